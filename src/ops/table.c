/* Every operation. A row NAME stands for the twi_operation called twi_op_NAME. */
#include "ops/table.h"

#include <string.h>

#define OPERATIONS(ROW)                                                                            \
    ROW(tilize)                                                                                    \
    ROW(tilize_with_val_padding)                                                                   \
    ROW(untilize)                                                                                  \
    ROW(untilize_with_unpadding)                                                                   \
    ROW(to_layout)                                                                                 \
    ROW(typecast)                                                                                  \
    ROW(to_memory_config)                                                                          \
    ROW(reshard)                                                                                   \
    ROW(pad)                                                                                       \
    ROW(slice)                                                                                     \
    ROW(reshape)                                                                                   \
    ROW(permute)                                                                                   \
    ROW(transpose)                                                                                 \
    ROW(concat)                                                                                    \
    ROW(downsample)                                                                                \
    ROW(upsample)                                                                                  \
    ROW(embedding)                                                                                 \
    ROW(fill_cache)                                                                                \
    ROW(update_cache)                                                                              \
    ROW(paged_update_cache)                                                                        \
    ROW(full)                                                                                      \
    ROW(matmul)                                                                                    \
    ROW(sum)                                                                                       \
    ROW(mean)                                                                                      \
    ROW(max)                                                                                       \
    ROW(min)                                                                                       \
    ROW(argmax)                                                                                    \
    ROW(topk)                                                                                      \
    ROW(softmax)                                                                                   \
    ROW(layer_norm)                                                                                \
    ROW(max_pool2d)                                                                                \
    ROW(avg_pool2d)                                                                                \
    ROW(conv2d)                                                                                    \
    ROW(scaled_dot_product_attention)                                                              \
    ROW(all_gather)                                                                                \
    ROW(reduce_scatter)

#define DECLARE(name) extern const twi_operation twi_op_##name;
OPERATIONS(DECLARE)

#define ENTRY(name) {#name, &twi_op_##name},
static const struct {
    const char *name;
    const twi_operation *operation;
} table[] = {OPERATIONS(ENTRY)};

const char *tw_op_name(size_t index) {
    return index < TWI_COUNT(table) ? table[index].name : NULL;
}

tw_status twi_find_operation(const char *name, const twi_operation **operation, tw_error *error) {
    for (size_t i = 0; name && i < TWI_COUNT(table); i++) {
        if (strcmp(name, table[i].name) == 0) {
            *operation = table[i].operation;
            return TW_OK;
        }
    }
    twi_error_set(error, TW_ERROR_INVALID, "unknown operation \"%.80s\"; there are",
                  name ? name : "");
    for (size_t i = 0; i < TWI_COUNT(table); i++) {
        twi_error_append(error, "%s %s", i ? "," : "", table[i].name);
    }
    return TW_ERROR_INVALID;
}
