/* The plan of a conversion: a model, a request, and the list of files that they give. Making one
 * checks everything but the tensors' values, and writes nothing. */
#ifndef TWI_CACHE_CACHE_PLAN_H
#define TWI_CACHE_CACHE_PLAN_H

#include "cache/file_name.h"
#include "formats/checkpoint/quantised/scheme.h"
#include "recipe/advice.h"
#include "recipe/recipe.h"
#include "tensor/weight.h"
#include "tilewright/cache.h"

/* Enough to make the weight again. A weight is too large to keep for each of 100,000 files. */
typedef struct twi_planned_file {
    char *name;
    size_t rule;
    const twi_logical_tensor *matched; /* NULL for a rule that names its tensor. */
    uint64_t repetition;               /* Of the rule's for_each. */
    size_t variant;                    /* The first of the plan's that has the file. */
    uint64_t digest;                   /* Of its spec, and of where its values come from. */
    tw_dtype dtype;
    tw_shape shape;        /* Before a mesh splits it. */
    uint64_t bytes;        /* Of the file. */
    uint64_t source_bytes; /* That it is made from. */
} twi_planned_file;

typedef enum twi_tensor_use {
    TWI_TENSOR_UNMATCHED,
    TWI_TENSOR_SKIPPED,
    TWI_TENSOR_CONVERTED
} twi_tensor_use;

/* Whether values are rounded to bfloat16 on their way to a block float. */
typedef enum twi_route {
    TWI_ROUTE_VIA_BFLOAT16,
    TWI_ROUTE_DIRECT,
    TWI_ROUTE_RECIPE_OR_TTNN,
    TWI_ROUTE_RECIPE_OR_DIRECT /* The default of 0.1.0, which its manifests still ask for. */
} twi_route;

typedef struct twi_cache_plan {
    tw_context *context;
    const tw_checkpoint *checkpoint;
    json_t *request; /* As the manifest stores it. */
    twi_model model;
    json_t *accounts; /* In place of a recipe, as twi_accounts_read gives them; or NULL. */
    const json_t *recipe;
    const char *recipe_name; /* NULL with no recipe. */
    tw_rounding rounding;
    twi_route route;
    bool offers_everything; /* As 0.1.0 did: the scales of activations get files too. */
    twi_scope built_in;
    twi_variants variants;
    uint64_t budget;
    twi_planned_file *files; /* Sorted by name, with no name twice. */
    size_t file_count, file_capacity;
    uint8_t *uses;       /* A twi_tensor_use for each of the model's tensors. */
    uint64_t digest;     /* Of the files' names, specs and boxes. */
    const char *warning; /* About some file's spec, or NULL. */
    twi_filled note;     /* The recipe's words for the summary. */
    /* Only a plan from a caller's options has these. */
    twi_advice advice;
    const char *lone_chip; /* See twi_lone_chip. */
} twi_cache_plan;

/* options_json.c. A request is all that decides the files, other than the checkpoint's contents. */
tw_status twi_request_create(tw_context *context, const tw_checkpoint *checkpoint,
                             const tw_convert_options *options, json_t **request, tw_error *error);
/* Sets all of the plan that its request decides. */
tw_status twi_request_read(twi_cache_plan *plan, tw_error *error);
/* Tells conversions apart, the same on every machine: by their files, their requests and their
 * models' ids. */
tw_status twi_cache_plan_identify(const twi_cache_plan *plan, uint64_t model_id, uint64_t *id,
                                  tw_error *error);

/* list_files.c. Fills a plan that has only its context, checkpoint, request and any accounts. */
tw_status twi_list_planned_files(twi_cache_plan *plan, tw_error *error);
/* NULL if no file has the name. */
const twi_planned_file *twi_cache_plan_find(const twi_cache_plan *plan, const char *name);

/* cache_plan.c. `accounts` is NULL unless a model's own loader made the files. The plan retains
 * them and the request, and the checkpoint must outlive it. */
tw_status twi_cache_plan_create(tw_context *context, const tw_checkpoint *checkpoint,
                                json_t *request, json_t *accounts, twi_cache_plan **plan,
                                tw_error *error);
/* The same, from a caller's options that twi_read_sized has copied. */
tw_status twi_cache_plan_from_options(tw_context *context, const tw_checkpoint *checkpoint,
                                      const tw_convert_options *options, twi_cache_plan **plan,
                                      tw_error *error);
/* Likewise, but where that would list every preset's files, this lists the default one's. */
tw_status twi_cache_plan_of_one_variant(tw_context *context, const tw_checkpoint *checkpoint,
                                        const tw_convert_options *options, twi_cache_plan **plan,
                                        tw_error *error);
void twi_cache_plan_free(twi_cache_plan *plan);
/* Once the files' weights have been read: what the user should hear about the checkpoint. */
void twi_cache_plan_warn(const twi_cache_plan *plan, tw_text *warnings);

/* file_weight.c. Makes a file's weight. Free it even after a failure. Any thread may call this. */
tw_status twi_cache_plan_weight(const twi_cache_plan *plan, const twi_planned_file *file,
                                twi_weight *weight, tw_error *error);

static inline bool twi_is_complex(const twi_logical_tensor *tensor) {
    return twi_has_dtype_word(tensor->parts[0], "C64");
}

#endif
