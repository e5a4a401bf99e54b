/* Weight caches: making one from a checkpoint, and checking it. Not in a core-only build. See
 * docs/converting.md and docs/recipes.md. */
#ifndef TILEWRIGHT_CACHE_H
#define TILEWRIGHT_CACHE_H

#include "tilewright/chip.h"
#include "tilewright/files.h"

TW_BEGIN_DECLS

/* What a call in this header found or did. */
typedef struct tw_cache_report tw_cache_report;

/* False if tw_cache_verify found a bad file, or tw_cache_diff a difference. */
TW_API bool tw_cache_report_passed(const tw_cache_report *report);
/* Lines for people, and one JSON object. Both live as long as the report. */
TW_API const char *tw_cache_report_text(const tw_cache_report *report);
TW_API const char *tw_cache_report_json(const tw_cache_report *report);
TW_API void tw_cache_report_free(tw_cache_report *report);

typedef struct tw_convert_options {
    size_t size;
    /* The name of a built-in recipe, or the path of a recipe file. NULL: one file for each tensor,
     * under the tensor's own name. */
    const char *recipe;
    const char *settings;  /* Replaces values of the recipe: "NAME=VALUE,NAME=VALUE". */
    const tw_dtype *dtype; /* For floating matrices. NULL: the recipe's choice, or bfloat16. */
    tw_rounding rounding;
    const tw_chip *chip; /* For the recipe. */
    tw_size2d mesh;      /* Rows and columns of devices, for the recipe. Zero: one device. */
    /* Do only share `part` of `part_count`. Share N of N is share 0, so ranks may count from 0 or
     * from 1. A count of 0 means everything. */
    uint32_t part, part_count;
    /* At most this many of the context's. 0: at most 8, which keeps memory under 256 MiB. */
    uint32_t threads;
    bool via_bfloat16; /* As in tw_pack_options, for every file. */
    bool dry_run;      /* List the files and their sizes, and write nothing. */
    bool force;        /* Overwrite files that the manifest does not know. */
} tw_convert_options;

/* Brings the cache in `folder` up to date with a checkpoint, as tw_checkpoint_open takes it.
 * Mistakes in the recipe are found before anything is written. After a failure every file under a
 * final name is whole, and another call finishes the job. */
TW_API tw_status tw_cache_convert(tw_context *context, const char *checkpoint, const char *folder,
                                  const tw_convert_options *options, const tw_progress *progress,
                                  tw_cache_report **report, tw_error *error);

/* This process's rank and the number of ranks, from the variables that mpirun or srun set. */
TW_API tw_status tw_cache_part_from_launcher(uint32_t *part, uint32_t *part_count, tw_error *error);

/* The names of the built-in recipes; NULL past the last. */
TW_API const char *tw_recipe_name(size_t index);
/* A built-in recipe's JSON text, which is static. */
TW_API tw_status tw_recipe_text(const char *name, const char **text, tw_error *error);

typedef struct tw_verify_options {
    size_t size;
    const char *against; /* A checkpoint that must still give the same files. NULL: none. */
} tw_verify_options;

/* Checks a cache against its manifest, and the structure of files that have no record. Bad files
 * are findings of the report, not failures of the call. */
TW_API tw_status tw_cache_verify(tw_context *context, const char *folder,
                                 const tw_verify_options *options, const tw_progress *progress,
                                 tw_cache_report **report, tw_error *error);

typedef struct tw_diff_options {
    size_t size;
    /* Values a and b agree if |a - b| <= absolute + relative * |b|. NaN agrees with NaN. */
    double absolute_tolerance, relative_tolerance;
} tw_diff_options;

/* Compares values by logical index, whatever their layouts and dtypes. Each path is a .tensorbin
 * file, a cache or a checkpoint. */
TW_API tw_status tw_cache_diff(tw_context *context, const char *path_a, const char *path_b,
                               const tw_diff_options *options, const tw_progress *progress,
                               tw_cache_report **report, tw_error *error);

/* Measures what each of `dtypes` would lose of each tiled floating matrix that tw_cache_convert
 * would write with these options. No dtypes means bfloat8_b and bfloat4_b. Writes nothing. */
TW_API tw_status tw_cache_accuracy(tw_context *context, const char *checkpoint,
                                   const tw_dtype *dtypes, size_t dtype_count,
                                   const tw_convert_options *options, const tw_progress *progress,
                                   tw_cache_report **report, tw_error *error);

TW_END_DECLS
#endif
