#include "formats/checkpoint/file_names.h"

#include "base/arith.h"
#include "base/error.h"
#include "formats/checkpoint/download.h"

#include <stdio.h>
#include <stdlib.h>

enum { NAME_BYTES = 512, MAX_DIGITS = 9 };

/* A name as STEM-PART-of-TOTAL.safetensors. `rest` begins at "-of-". */
typedef struct shard_name {
    twi_slice stem, digits;
    const char *rest;
    long part, total;
} shard_name;

static bool parse_shard_name(const char *name, shard_name *shard) {
    for (const char *dash = name; (dash = strchr(dash, '-')); dash++) {
        const size_t digits = strspn(dash + 1, "0123456789");
        const char *rest = dash + 1 + digits;
        const size_t more = twi_starts_with(rest, "-of-") ? strspn(rest + 4, "0123456789") : 0;
        if (digits > 0 && more > 0 && digits <= MAX_DIGITS && more <= MAX_DIGITS) {
            *shard = (shard_name){twi_slice_between(name, dash), twi_slice_between(dash + 1, rest),
                                  rest, strtol(dash + 1, NULL, 10), strtol(rest + 4, NULL, 10)};
            return true;
        }
    }
    return false;
}

/* Writes the name of another part, and says whether the folder has it. From "10" alone we cannot
 * tell whether the one before is "09" or "9". */
static bool has_part(const twi_string_list *names, const shard_name *shard, long part,
                     char name[NAME_BYTES]) {
    const int widths[] = {(int)shard->digits.length, 1};
    for (size_t i = 0; i < (shard->digits.start[0] == '0' ? 1 : 2); i++) {
        snprintf(name, NAME_BYTES, "%.*s-%0*ld%s", (int)shard->stem.length, shard->stem.start,
                 widths[i], part, shard->rest);
        if (twi_string_list_has(names, name)) {
            return true;
        }
    }
    return false;
}

tw_status twi_check_neighbours(const char *folder, const twi_string_list *names, const char *name,
                               tw_error *error) {
    shard_name shard;
    if (!parse_shard_name(name, &shard)) {
        return TW_OK;
    }
    char other[NAME_BYTES];
    const long last = shard.total - has_part(names, &shard, 0, other); /* Some count from 0. */
    for (long part = shard.part - 1; part <= shard.part + 1; part += 2) {
        if (part >= 1 && part <= last && !has_part(names, &shard, part, other)) {
            return twi_fail(error, TW_ERROR_NOT_FOUND,
                            "%s has %s but not %s, so the download is incomplete", folder, name,
                            other);
        }
    }
    return TW_OK;
}

/* Where a variant's word begins, at its dot: before the shard's number or after it. */
static const char *find_variant(const char *name) {
    static const char *const words[] = {".fp32", ".fp16", ".bf16", ".fp8", ".ema", ".non_ema"};
    for (size_t i = 0; i < TWI_COUNT(words); i++) {
        const char *found = strstr(name, words[i]);
        if (found && strspn(found + strlen(words[i]), ".-") > 0) {
            return found;
        }
    }
    return NULL;
}

/* The name without its variant, its shard's number and its suffix. */
static twi_slice stem_of(const char *name) {
    const char *end = name + strlen(name) - strlen(".safetensors");
    const char *variant = find_variant(name);
    shard_name shard;
    if (parse_shard_name(name, &shard)) {
        end = name + shard.stem.length;
    }
    return twi_slice_between(name, variant && variant < end ? variant : end);
}

static bool is_weights(const char *name) {
    return name[0] != '.' && twi_ends_with(name, ".safetensors");
}

static bool has_plain_twin(const twi_string_list *names, const char *variant) {
    const twi_slice stem = stem_of(variant);
    for (size_t i = 0; i < names->count; i++) {
        const char *other = names->items[i];
        if (strncmp(other, variant, stem.length) == 0 && is_weights(other) &&
            !find_variant(other) && twi_slice_equal(stem_of(other), stem)) {
            return true;
        }
    }
    return false;
}

twi_file_role twi_role_of(const twi_string_list *names, const char *name) {
    if (!is_weights(name)) {
        return TWI_ROLE_NONE;
    }
    if (twi_starts_with(name, "consolidated")) {
        return TWI_ROLE_CONSOLIDATED;
    }
    if (twi_starts_with(name, "adapter") || twi_ends_with(name, "_adapters.safetensors") ||
        strstr(name, "lora_weights")) {
        return TWI_ROLE_ADAPTER;
    }
    if (twi_starts_with(name, "optimizer")) {
        return TWI_ROLE_TRAINING;
    }
    if (find_variant(name)) {
        return has_plain_twin(names, name) ? TWI_ROLE_VARIANT : TWI_ROLE_OTHER;
    }
    shard_name shard;
    const bool is_model =
        parse_shard_name(name, &shard) &&
        (twi_slice_is(shard.stem, "model") || twi_slice_is(shard.stem, "model.safetensors"));
    return is_model ? TWI_ROLE_MODEL_SHARD : TWI_ROLE_OTHER;
}

tw_status twi_refuse_folder(const char *folder, const twi_string_list *names, tw_error *error) {
    static const char pickle[] =
        "is a PyTorch pickle, which is not read; get the model's "
        ".safetensors files, or save them with safetensors.torch.save_file";
    static const char *const hints[][2] = {
        {".incomplete", TWI_UNFINISHED},
        {".part", TWI_UNFINISHED},
        {".crdownload", TWI_UNFINISHED},
        {"?download=true", "has kept the end of its link; rename it"},
        {".tensorbin", "belongs to a weight cache, which is converted already"},
        {"_layout_TILE.bin", "belongs to an old TT-NN cache; convert the model's checkpoint again"},
        {".bin", pickle},
        {".pt", pickle},
        {".pth", pickle},
        {".gguf", "is a GGUF model, which is not read; get the model's .safetensors files"},
        {".npy", "is an array; name it instead of its folder"},
    };
    for (size_t i = 0; i < TWI_COUNT(hints); i++) {
        for (size_t j = 0; j < names->count; j++) {
            const char *name = names->items[j];
            if (name[0] != '.' && twi_ends_with(name, hints[i][0])) {
                return twi_fail(error, TW_ERROR_NOT_FOUND, "%s holds no .safetensors files; %s %s",
                                folder, name, hints[i][1]);
            }
        }
    }
    return twi_fail(error, TW_ERROR_NOT_FOUND, "%s holds no .safetensors or .tensorbin files",
                    folder);
}
