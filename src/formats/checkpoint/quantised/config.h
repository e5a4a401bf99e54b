/* What a checkpoint's config says about its quantisation. Each tensor is recognised by its
 * companions and dtypes, since one checkpoint may mix schemes. The config gives block sizes, and a
 * cross-check. */
#ifndef TWI_FORMATS_CHECKPOINT_QUANTISED_CONFIG_H
#define TWI_FORMATS_CHECKPOINT_QUANTISED_CONFIG_H

#include "base/text.h"
#include "io/json_reader.h"

#define TWI_MODELOPT_CONFIG "hf_quant_config.json"
/* The end of a message that refuses a quantised checkpoint. */
#define TWI_USE_UNQUANTISED                                                                        \
    "; use an unquantised release of the model, or --raw for the stored codes"

typedef enum twi_method {
    TWI_METHOD_NONE,
    TWI_METHOD_FP8, /* DeepSeek's and transformers' own, and MXFP8. */
    TWI_METHOD_MXFP4,
    TWI_METHOD_COMPRESSED_TENSORS,
    TWI_METHOD_MODELOPT,
    TWI_METHOD_FBGEMM
} twi_method;

/* One of compressed-tensors' groups of weights. */
typedef struct twi_weight_format {
    bool is_integer, is_symmetric;
    uint32_t bits;
    tw_size2d block; /* That shares a scale. A side of UINT64_MAX is the whole matrix's. */
} twi_weight_format;

enum { TWI_MAX_WEIGHT_FORMATS = 32 };

typedef struct twi_quantisation {
    twi_method method;
    /* The method, format or algorithm that names the one kind of weight; "" if there may be
     * several. */
    twi_label kind;
    tw_size2d fp8_block;
    twi_weight_format formats[TWI_MAX_WEIGHT_FORMATS]; /* Distinct. */
    size_t format_count;
} twi_quantisation;

/* The keys under which a config, or that of a part, may state a quantisation. Ends in NULL. */
extern const char *const twi_quantisation_keys[];
/* The object in a config.json that states its quantisation; NULL if there is none, or no config. */
const json_t *twi_stated_quantisation(const json_t *config);
/* Takes that object, a whole TWI_MODELOPT_CONFIG, or NULL. Refuses what we cannot decode by name.
 */
tw_status twi_quantisation_read(const json_t *stated, twi_quantisation *quantisation,
                                tw_error *error);

#endif
