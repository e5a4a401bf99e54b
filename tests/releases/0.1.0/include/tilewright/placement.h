/* Where a tensor's pages lie on a chip.
 *
 * A bank is one core's L1 or one bank of DRAM. A sharded tensor's banks are the cores of its grid,
 * numbered in the order in which they receive shards; block sharding leaves out the spare ones.
 * An interleaved tensor's banks are all the chip's.
 * A bank's image is a run of equal slots, each of which holds a page or is a hole.
 * With a mesh, banks and images are those of one device.
 * A spec from a file may have ND shards that no device could hold; these calls refuse it. */
#ifndef TILEWRIGHT_PLACEMENT_H
#define TILEWRIGHT_PLACEMENT_H

#include "tilewright/chip.h"
#include "tilewright/spec.h"

TW_BEGIN_DECLS

#define TW_NO_PAGE UINT64_MAX

typedef struct tw_footprint {
    size_t size;
    uint64_t shard_count; /* 0 unless sharded. */
    uint64_t bank_count;
    uint64_t banks_used; /* Those that hold a page. */
    uint64_t slot_count; /* In each bank. */
    uint64_t slot_bytes; /* A page's bytes, rounded up to the memory's alignment. */
    uint64_t bank_bytes; /* The image that each bank reserves: slot_count * slot_bytes. */
    /* These three add up to banks_used * bank_bytes. */
    uint64_t value_bytes;    /* The logical elements' share of the pages. */
    uint64_t padding_bytes;  /* The rest of the pages: padding to tiles or to the alignment. */
    uint64_t rounding_bytes; /* Holes in shards and banks, and the ends of slots. */
    uint64_t capacity;       /* Of one bank. 0 for system memory, which has no limit. */
    bool fits;               /* bank_bytes is within the capacity, with nothing else counted. */
    bool on_chip;            /* The chip has every core or bank of the grid. */
} tw_footprint;

/* Set `footprint->size` first. The cost does not depend on the size of the tensor. */
TW_API tw_status tw_spec_footprint(const tw_spec *spec, const tw_chip *chip,
                                   tw_footprint *footprint, tw_error *error);

/* In DRAM, x is the bank and y is 0. */
typedef struct tw_core {
    uint32_t x, y;
} tw_core;

typedef struct tw_location {
    size_t size;
    /* These four say where the element is, and are all that tw_element_at reads. */
    uint64_t device; /* Row-major in the mesh; the first of them, if several hold replicas. */
    uint64_t bank;
    uint64_t offset; /* The byte within the bank's image. */
    uint32_t bit;    /* 4 for a bfloat4_b code in the high half of its byte, and otherwise 0. */
    /* The rest follows from them. */
    tw_core core; /* Sharded only: which core has an interleaved L1 bank is decided at run time. */
    uint64_t shard;
    uint64_t slot;
    uint64_t page;
    uint64_t page_offset;     /* The byte within the page. */
    uint64_t exponent_offset; /* Block floats: the shared exponent's byte within the page. */
    uint64_t piece;
    uint64_t packed_offset; /* The byte within what tw_pack writes. */
} tw_location;

/* `index` has one entry for each dim of the whole shape. Set `location->size` first. */
TW_API tw_status tw_locate(const tw_spec *spec, const tw_chip *chip, const tw_shape *index,
                           tw_location *location, tw_error *error);
/* The reverse, from any of an element's bytes. TW_ERROR_NOT_FOUND, with a message that says which,
 * if the byte is padding, a hole or an exponent. */
TW_API tw_status tw_element_at(const tw_spec *spec, const tw_chip *chip,
                               const tw_location *location, tw_shape *index, tw_error *error);

/* The core that is a sharded tensor's bank. */
TW_API tw_status tw_bank_core(const tw_spec *spec, uint64_t bank, tw_core *core, tw_error *error);
/* The page in each of a bank's slots, or TW_NO_PAGE. `capacity` must reach the slot_count. */
TW_API tw_status tw_bank_pages(const tw_spec *spec, const tw_chip *chip, uint64_t bank,
                               uint64_t *pages, uint64_t capacity, tw_error *error);

/* Copy between the packed tensor, all total_bytes of it, and one bank's image of bank_bytes.
 * Gathering zeroes holes and the ends of slots. Scattering changes only that bank's pages. */
TW_API tw_status tw_bank_gather(const tw_spec *spec, const tw_chip *chip, uint64_t device,
                                uint64_t bank, const void *packed, uint64_t packed_bytes,
                                void *image, uint64_t image_bytes, tw_error *error);
TW_API tw_status tw_bank_scatter(const tw_spec *spec, const tw_chip *chip, uint64_t device,
                                 uint64_t bank, const void *image, uint64_t image_bytes,
                                 void *packed, uint64_t packed_bytes, tw_error *error);

TW_END_DECLS
#endif
