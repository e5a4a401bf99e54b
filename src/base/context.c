#include "base/context.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sized.h"

#include <stdlib.h>
#include <strings.h>

static void *system_allocate(void *user, size_t bytes) {
    (void)user;
    return malloc(bytes);
}

static void system_release(void *user, void *memory) {
    (void)user;
    free(memory);
}

static const tw_allocator system_allocator = {system_allocate, system_release, NULL};

const char *tw_isa_name(tw_isa isa) {
    static const char *const names[] = {"auto", "scalar", "avx2", "avx512", "neon"};
    return (size_t)isa < TWI_COUNT(names) ? names[isa] : NULL;
}

static tw_status cap_from_environment(tw_isa *cap, tw_error *error) {
    const char *name = getenv("TILEWRIGHT_ISA");
    if (!name || !*name) {
        return TW_OK;
    }
    for (tw_isa isa = TW_ISA_AUTO; tw_isa_name(isa); isa++) {
        if (strcasecmp(name, tw_isa_name(isa)) == 0) {
            *cap = isa;
            return TW_OK;
        }
    }
    return twi_invalid(
        error, "TILEWRIGHT_ISA is \"%.80s\"; it must be scalar, avx2, avx512 or neon", name);
}

static tw_isa best_isa(tw_isa cap) {
    const bool any = cap == TW_ISA_AUTO;
    if ((any || cap == TW_ISA_AVX512) && twi_cpu_has(TW_ISA_AVX512)) {
        return TW_ISA_AVX512;
    }
    if ((any || cap == TW_ISA_AVX512 || cap == TW_ISA_AVX2) && twi_cpu_has(TW_ISA_AVX2)) {
        return TW_ISA_AVX2;
    }
    return (any || cap == TW_ISA_NEON) && twi_cpu_has(TW_ISA_NEON) ? TW_ISA_NEON : TW_ISA_SCALAR;
}

tw_status tw_context_create(const tw_context_options *options, tw_context **context,
                            tw_error *error) {
    tw_context_options chosen;
    TWI_TRY(twi_read_sized(&chosen, sizeof chosen, options, "tw_context_options", error));
    if (!tw_isa_name(chosen.isa)) {
        return twi_invalid(error, "%d is not an instruction set", (int)chosen.isa);
    }
    if (!chosen.allocator.allocate != !chosen.allocator.release) {
        return twi_invalid(error, "an allocator needs both allocate and release");
    }
    if (chosen.isa == TW_ISA_AUTO) {
        TWI_TRY(cap_from_environment(&chosen.isa, error));
    }
    const tw_allocator *allocator =
        chosen.allocator.allocate ? &chosen.allocator : &system_allocator;
    tw_context *made = twi_alloc(allocator, 1, sizeof *made);
    twi_pool *pool = made ? twi_pool_create(allocator) : NULL;
    if (!pool) {
        twi_free(allocator, made);
        return twi_out_of_memory(error);
    }
    *made = (tw_context){
        .allocator = *allocator,
        .threads =
            (uint32_t)twi_min(chosen.threads ? chosen.threads : twi_usable_cpus(), TW_MAX_THREADS),
        .isa = best_isa(chosen.isa),
        .no_sync = chosen.no_sync,
        .pool = pool,
    };
    *context = made;
    return TW_OK;
}

void tw_context_free(tw_context *context) {
    if (context) {
        twi_pool_free(&context->allocator, context->pool);
        twi_free(&context->allocator, context);
    }
}

uint32_t tw_context_threads(const tw_context *context) {
    return context ? context->threads : 1;
}

tw_isa tw_context_isa(const tw_context *context) {
    if (context) {
        return context->isa;
    }
    tw_isa cap = TW_ISA_AUTO;
    (void)cap_from_environment(&cap, NULL); /* Only creating a context can report a misspelling. */
    return best_isa(cap);
}

const tw_allocator *twi_allocator(const tw_context *context) {
    return context ? &context->allocator : &system_allocator;
}
