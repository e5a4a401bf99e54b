/* The .tensorbin format: a length, a FlatBuffers header, and each distinct piece of a mesh. */
#ifndef TWI_FORMATS_TENSORBIN_TENSORBIN_H
#define TWI_FORMATS_TENSORBIN_TENSORBIN_H

#include "io/file.h"
#include "io/tree.h"
#include "tensor/tensor.h"
#include "tilewright/files.h"

enum { TWI_MAX_TENSORBIN_HEADER = 16 << 20 };

/* All that a spec decides about the file that we write for it. */
typedef struct twi_tensorbin_header {
    uint8_t *bytes; /* The file's first `data_start` bytes. */
    uint64_t data_start;
    uint64_t piece_bytes, piece_count;
    uint64_t piece_stride; /* Pieces start on multiples of 64, with zeros between them. */
    uint64_t file_bytes;
} twi_tensorbin_header;

tw_status twi_tensorbin_header_create(const tw_allocator *allocator, const tw_spec *spec,
                                      twi_tensorbin_header *header, tw_error *error);
/* Accepts a zeroed header. */
void twi_tensorbin_header_free(const tw_allocator *allocator, twi_tensorbin_header *header);

/* Runs a streamed plan whose destination is the header's spec. `output->write` gets each byte of
 * the file exactly once, header and gaps included, at its offset in the file. So it can write to a
 * twi_new_file, hash, or compare. `output->progress` counts packed bytes. */
tw_status twi_tensorbin_stream(tw_context *context, const twi_tensorbin_header *header,
                               const tw_plan *plan, const twi_input *inputs,
                               const twi_output *output, tw_error *error);

struct tw_tensorbin {
    tw_allocator allocator;
    twi_file file; /* Owns its path. */
    twi_input input;
    tw_spec *spec; /* A plain host tensor has no mesh. */
    uint64_t data_start;
    /* Offsets in the file, all checked against its size. */
    uint64_t *piece_starts; /* For each piece. */
    uint64_t *point_starts; /* For each point of the mesh's distribution; one if no mesh. */
    /* The topology splits dims that the shape does not have, so the spec's mesh leaves it out. */
    bool has_stale_topology;
    char caveat[256]; /* For tw_tensorbin_caveat. */
};

/* Old files may store replicas apart, or say nothing of a split. Refuses a file in which devices
 * that should hold the same piece do not, or whose topology is stale. Reads data only if replicas
 * are stored apart. */
tw_status twi_tensorbin_check_replicas(const tw_tensorbin *tensorbin, tw_error *error);
/* The file's whole tensor, once its replicas are checked. Free it even after a failure. */
tw_status twi_tensorbin_tensor(const tw_tensorbin *tensorbin, twi_tensor *tensor, tw_error *error);
/* The piece at one point of the mesh's distribution. Free it even after a failure. */
tw_status twi_tensorbin_piece(const tw_tensorbin *tensorbin, uint64_t point, twi_tensor *tensor,
                              tw_error *error);

/* The .tensorbin files of a folder that may be a cache or a checkpoint. The tree is empty for a
 * checkpoint, even one with a cache in a subfolder. Free it even after a failure. */
tw_status twi_find_cache_files(const tw_allocator *allocator, const char *folder, twi_tree *tree,
                               tw_error *error);

#endif
