/* What a type costs on a chip, and what is wrong with it. */
#ifndef TWI_MLIR_CHECK_H
#define TWI_MLIR_CHECK_H

#include "mlir/type.h"

/* What a text is judged against. */
typedef struct twi_mlir_target {
    tw_chip chip;
    bool chip_was_given;
    uint64_t l1_reserved; /* Of each core, where a dump states it. */
    twi_era era;          /* What is known of the compiler beyond the type's own spelling. */
    uint32_t generation;  /* The one that the user named, or 0. */
} twi_mlir_target;

tw_status twi_mlir_read_target(const tw_mlir_options *given, twi_mlir_target *target,
                               tw_error *error);

static inline uint64_t twi_mlir_l1_capacity(const twi_mlir_target *target) {
    return target->chip.l1_bytes - target->l1_reserved;
}

/* Without a spec, only `attribute_bytes` is known. */
typedef struct twi_mlir_cost {
    uint64_t attribute_bytes; /* Of the memref. */
    bool has_spec;
    uint64_t runtime_bytes; /* In each core or bank. */
    uint64_t value_bytes, padding_bytes, rounding_bytes;
} twi_mlir_cost;

/* The bytes for each core as well as they are known. */
static inline uint64_t twi_mlir_core_bytes(const twi_mlir_cost *cost) {
    return cost->has_spec ? cost->runtime_bytes : cost->attribute_bytes;
}

static inline uint64_t twi_mlir_waste_bytes(const twi_mlir_cost *cost) {
    return cost->padding_bytes + cost->rounding_bytes;
}

enum { TWI_MLIR_MAX_FINDINGS = 12 };

typedef struct twi_mlir_finding {
    const char *rule;
    char message[1280];
} twi_mlir_finding;

typedef struct twi_mlir_verdict {
    twi_mlir_cost cost;
    tw_error no_spec; /* The reason, if there is none. */
    size_t finding_count;
    twi_mlir_finding findings[TWI_MLIR_MAX_FINDINGS];
    /* NULL, unless the newest generation that it fits would find more: then its first rule. */
    const char *excused_rule;
} twi_mlir_verdict;

/* Fails only for lack of memory. */
tw_status twi_mlir_judge(tw_context *context, const twi_mlir_parts *parts,
                         const twi_mlir_target *target, twi_mlir_verdict *verdict, tw_error *error);

#endif
