/* Weight caches: making one from a checkpoint, and checking it. Not in a core-only build. See
 * docs/converting.md and docs/recipes.md. */
#ifndef TILEWRIGHT_CACHE_H
#define TILEWRIGHT_CACHE_H

#include "tilewright/chip.h"
#include "tilewright/files.h"

TW_BEGIN_DECLS

/* What a call in this header or in export.h found or did. */
typedef struct tw_cache_report tw_cache_report;

/* False if tw_cache_verify found a bad file, or tw_cache_diff a difference. */
TW_API bool tw_cache_report_passed(const tw_cache_report *report);
/* The report as lines for people. They live as long as the report. */
TW_API const char *tw_cache_report_text(const tw_cache_report *report);
/* The report as one JSON object, which lives as long as the report. docs/reference/commands.md
 * lists its keys. */
TW_API const char *tw_cache_report_json(const tw_cache_report *report);
/* What the user should hear even of a quiet run that passed: one line for each warning, or "". The
 * text leaves them out, and the JSON has them under "warnings". It lives as long as the report. */
TW_API const char *tw_cache_report_warnings(const tw_cache_report *report);
/* Releases the report and its three texts. */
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
    /* As in tw_pack_options, for every file. With neither this nor `round_once`, each file is
     * rounded as the recipe says, or else as the current TT-NN would round it. */
    bool via_bfloat16;
    bool dry_run;    /* List the files and their sizes, and write nothing. */
    bool force;      /* Overwrite files that the manifest does not know. */
    uint8_t unused;  /* It was padding in 0.1.0, so it may hold anything. */
    bool round_once; /* Go straight to a block float, even where TT-NN would not. */
    /* Take each tensor as it is stored, so that quantised ones give their codes and scales. */
    bool raw;
    /* `folder` is what the model will have as TT_CACHE_PATH, and the cache goes where it looks
     * below that. Without `force`, a folder that holds another model's cache is refused. */
    bool folder_is_root;
    /* A value of tt-metal's MESH_DEVICE, such as "T3K", in place of `chip` and `mesh`.
     *
     * With this or `folder_is_root`, config.json chooses the recipe if none is named, and the files
     * of every preset are written unless `settings` names one. TW_ERROR_UNSUPPORTED if no built-in
     * recipe is for the model. */
    const char *mesh_device;
} tw_convert_options;

/* Brings the cache in `folder` up to date with a checkpoint, as tw_checkpoint_open takes it.
 * Mistakes in the recipe are found before anything is written. After a failure every file under a
 * final name is whole, and another call finishes the job, also after a power cut. On success the
 * files and the manifest are on the disk, unless the context has `no_sync`. Replacing another
 * conversion's files gives a warning. Fails as tw_checkpoint_open does, and:
 *   TW_ERROR_INVALID: an option or the recipe has a mistake, a value does not fit its dtype, or
 *     another's file is in the way. In that last case the rest is done.
 *   TW_ERROR_NOT_FOUND: there is no such recipe, or no tensor that it names.
 *   TW_ERROR_FORMAT: the recipe is malformed.
 *   TW_ERROR_UNSUPPORTED: the work is past a limit, or the manifest is of a newer release.
 *   TW_ERROR_IO: the folder cannot be written or has too little room, which is checked first; or a
 *     write fails.
 *   TW_ERROR_CANCELLED: `progress` asked to stop. */
TW_API tw_status tw_cache_convert(tw_context *context, const char *checkpoint, const char *folder,
                                  const tw_convert_options *options, const tw_progress *progress,
                                  tw_cache_report **report, tw_error *error);

/* Makes the files of the cache `like` from another checkpoint, such as a fine-tune. The manifests
 * in and below `like` decide the files, so only `part`, `part_count`, `threads`, `dry_run` and
 * `force` may be set in the options. The report lists the files that only the model's own loader
 * can make. Fails as tw_cache_convert does, and before it writes:
 *   TW_ERROR_INVALID: the checkpoint's tensors, shapes, dtypes or architecture are not those that
 *     `like` was made from; `like` is `folder`, mixes two models, or traces no file to a
 *     checkpoint; or `folder` holds another model's files that only its loader can make again.
 *   TW_ERROR_FORMAT: the manifest of `like` is damaged.
 *   TW_ERROR_UNSUPPORTED: that manifest is of 0.1.0, which did not describe the model. */
TW_API tw_status tw_cache_convert_like(tw_context *context, const char *checkpoint,
                                       const char *folder, const char *like,
                                       const tw_convert_options *options,
                                       const tw_progress *progress, tw_cache_report **report,
                                       tw_error *error);

/* This process's rank and the number of ranks, from the variables that mpirun or srun set. The one
 * process of an sbatch script is rank 0 of 1.
 *   TW_ERROR_NOT_FOUND: no such variables are set.
 *   TW_ERROR_INVALID: they are not a rank and a number of ranks. */
TW_API tw_status tw_cache_part_from_launcher(uint32_t *part, uint32_t *part_count, tw_error *error);

/* The names of the built-in recipes, as static text; NULL past the last. */
TW_API const char *tw_recipe_name(size_t index);
/* A built-in recipe's JSON text, which is static. The name may also be that of a part that a recipe
 * includes, such as "parts/decoder", or "schema/recipe" for a JSON Schema.
 *   TW_ERROR_NOT_FOUND: there is none of that name. */
TW_API tw_status tw_recipe_text(const char *name, const char **text, tw_error *error);

typedef struct tw_verify_options {
    size_t size;
    const char *against; /* A checkpoint that must still give the same files. NULL: none. */
    /* How `against` gives the files, for a cache that has no manifest to say so. Only the fields
     * that decide the files are read. NULL: as each manifest says. */
    const tw_convert_options *conversion;
} tw_verify_options;

/* Checks each cache in or below `folder` against its manifest, and the structure and values of
 * files that have no record. Writes nothing. Bad files and unreadable subfolders are findings of
 * the report, not failures of the call.
 *   TW_ERROR_NOT_FOUND: there is no such folder or checkpoint, or the folder holds no cache.
 *   TW_ERROR_INVALID: `conversion` has a mistake or no checkpoint, or fits several caches.
 *   TW_ERROR_UNSUPPORTED: the folder's manifest is of a newer release, or past a limit.
 *   TW_ERROR_FORMAT: the checkpoint or the recipe is damaged.
 *   TW_ERROR_IO: the folder, its manifest or the checkpoint cannot be read.
 *   TW_ERROR_CANCELLED: `progress` asked to stop. */
TW_API tw_status tw_cache_verify(tw_context *context, const char *folder,
                                 const tw_verify_options *options, const tw_progress *progress,
                                 tw_cache_report **report, tw_error *error);

typedef struct tw_diff_options {
    size_t size;
    /* Values a and b agree if |a - b| <= absolute + relative * |b|. NaN agrees with NaN. */
    double absolute_tolerance, relative_tolerance;
    bool raw; /* As in tw_convert_options. */
} tw_diff_options;

/* Compares values by logical index, whatever their layouts and dtypes. Each path is a .tensorbin
 * file, a cache or a checkpoint. Differences are findings of the report, not failures of the call.
 * Fails as tw_checkpoint_open and tw_tensorbin_open do for the two paths, and:
 *   TW_ERROR_INVALID: a tolerance is negative or NaN.
 *   TW_ERROR_CANCELLED: `progress` asked to stop. */
TW_API tw_status tw_cache_diff(tw_context *context, const char *path_a, const char *path_b,
                               const tw_diff_options *options, const tw_progress *progress,
                               tw_cache_report **report, tw_error *error);

/* Measures what each of `dtypes` would lose of each tiled floating matrix that tw_cache_convert
 * would write with these options. No dtypes means bfloat8_b and bfloat4_b. Writes nothing.
 * Fails as tw_cache_convert does when it plans and reads.
 *   TW_ERROR_INVALID: also if a dtype is no float of TT-NN's. */
TW_API tw_status tw_cache_accuracy(tw_context *context, const char *checkpoint,
                                   const tw_dtype *dtypes, size_t dtype_count,
                                   const tw_convert_options *options, const tw_progress *progress,
                                   tw_cache_report **report, tw_error *error);

TW_END_DECLS
#endif
