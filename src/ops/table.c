/* Every operation. ROW(name) stands for the twi_operation called twi_op_name, and ONE_OF(family,
 * name) gives that name to twi_op_family. New rows go at the end, since tw_op_name counts them. */
#include "ops/table.h"

#include <string.h>

#define OPERATIONS                                                                                 \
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
    ONE_OF(extreme, max)                                                                           \
    ONE_OF(extreme, min)                                                                           \
    ROW(argmax)                                                                                    \
    ROW(topk)                                                                                      \
    ROW(softmax)                                                                                   \
    ONE_OF(norm, layer_norm)                                                                       \
    ROW(max_pool2d)                                                                                \
    ROW(avg_pool2d)                                                                                \
    ROW(conv2d)                                                                                    \
    ROW(scaled_dot_product_attention)                                                              \
    ROW(all_gather)                                                                                \
    ROW(reduce_scatter)                                                                            \
    ROW(full_like)                                                                                 \
    ROW(index_fill)                                                                                \
    ROW(repeat)                                                                                    \
    ROW(repeat_interleave)                                                                         \
    ROW(split)                                                                                     \
    ROW(squeeze)                                                                                   \
    ROW(unsqueeze)                                                                                 \
    ROW(nlp_create_qkv_heads)                                                                      \
    ROW(nlp_create_qkv_heads_decode)                                                               \
    ROW(split_query_key_value_and_split_heads)                                                     \
    ROW(nlp_concat_heads)                                                                          \
    ROW(nlp_concat_heads_decode)                                                                   \
    ROW(concatenate_heads)                                                                         \
    ROW(linear)                                                                                    \
    ROW(prod)                                                                                      \
    ONE_OF(variance, std)                                                                          \
    ONE_OF(variance, var)                                                                          \
    ONE_OF(running_total, cumsum)                                                                  \
    ONE_OF(running_total, cumprod)                                                                 \
    ROW(sort)                                                                                      \
    ROW(moe)                                                                                       \
    ONE_OF(norm, rms_norm)                                                                         \
    ROW(group_norm)                                                                                \
    ROW(layer_norm_pre_all_gather)                                                                 \
    ROW(rms_norm_pre_all_gather)                                                                   \
    ONE_OF(norm_post_all_gather, layer_norm_post_all_gather)                                       \
    ONE_OF(norm_post_all_gather, rms_norm_post_all_gather)                                         \
    ROW(global_avg_pool2d)                                                                         \
    ROW(scaled_dot_product_attention_decode)                                                       \
    ROW(paged_scaled_dot_product_attention_decode)                                                 \
    ROW(rotary_embedding_llama)                                                                    \
    ROW(where)                                                                                     \
    ONE_OF(binary, add)                                                                            \
    ONE_OF(binary, bias_gelu)                                                                      \
    ONE_OF(binary, bitwise_and)                                                                    \
    ONE_OF(binary, bitwise_or)                                                                     \
    ONE_OF(binary, bitwise_xor)                                                                    \
    ONE_OF(quotient, div)                                                                          \
    ONE_OF(quotient, divide)                                                                       \
    ONE_OF(binary, eq)                                                                             \
    ONE_OF(binary, ge)                                                                             \
    ONE_OF(binary, gt)                                                                             \
    ONE_OF(binary, ldexp)                                                                          \
    ONE_OF(binary, le)                                                                             \
    ONE_OF(binary, logaddexp)                                                                      \
    ONE_OF(binary, logaddexp2)                                                                     \
    ONE_OF(binary, logical_and)                                                                    \
    ONE_OF(binary, logical_or)                                                                     \
    ONE_OF(binary, logical_xor)                                                                    \
    ONE_OF(binary, lt)                                                                             \
    ONE_OF(binary, maximum)                                                                        \
    ONE_OF(binary, minimum)                                                                        \
    ONE_OF(product, mul)                                                                           \
    ONE_OF(product, multiply)                                                                      \
    ONE_OF(binary, ne)                                                                             \
    ONE_OF(binary, pow)                                                                            \
    ONE_OF(binary, rsub)                                                                           \
    ONE_OF(binary, squared_difference)                                                             \
    ONE_OF(binary, sub)                                                                            \
    ONE_OF(binary, subtract)                                                                       \
    ONE_OF(binary, xlogy)                                                                          \
    ONE_OF(unary, abs)                                                                             \
    ONE_OF(unary, acos)                                                                            \
    ONE_OF(unary, acosh)                                                                           \
    ONE_OF(unary, asin)                                                                            \
    ONE_OF(unary, asinh)                                                                           \
    ONE_OF(unary, atan)                                                                            \
    ONE_OF(unary, atanh)                                                                           \
    ONE_OF(unary, bitwise_not)                                                                     \
    ONE_OF(unary, cbrt)                                                                            \
    ONE_OF(unary, ceil)                                                                            \
    ONE_OF(unary, celu)                                                                            \
    ONE_OF(unary, cos)                                                                             \
    ONE_OF(unary, cosh)                                                                            \
    ONE_OF(unary, deg2rad)                                                                         \
    ONE_OF(unary, digamma)                                                                         \
    ONE_OF(unary, elu)                                                                             \
    ONE_OF(unary, eqz)                                                                             \
    ONE_OF(unary, erf)                                                                             \
    ONE_OF(unary, erfc)                                                                            \
    ONE_OF(unary, erfinv)                                                                          \
    ONE_OF(unary, exp)                                                                             \
    ONE_OF(unary, exp2)                                                                            \
    ONE_OF(unary, expm1)                                                                           \
    ONE_OF(unary, floor)                                                                           \
    ONE_OF(unary, frac)                                                                            \
    ONE_OF(unary, gelu)                                                                            \
    ONE_OF(unary, gez)                                                                             \
    ONE_OF(unary, gtz)                                                                             \
    ONE_OF(unary, hardmish)                                                                        \
    ONE_OF(unary, hardshrink)                                                                      \
    ONE_OF(unary, hardsigmoid)                                                                     \
    ONE_OF(unary, hardswish)                                                                       \
    ONE_OF(unary, hardtanh)                                                                        \
    ONE_OF(unary, i0)                                                                              \
    ONE_OF(unary, i1)                                                                              \
    ONE_OF(unary, identity)                                                                        \
    ONE_OF(unary, isfinite)                                                                        \
    ONE_OF(unary, isinf)                                                                           \
    ONE_OF(unary, isnan)                                                                           \
    ONE_OF(unary, isneginf)                                                                        \
    ONE_OF(unary, isposinf)                                                                        \
    ONE_OF(unary, leaky_relu)                                                                      \
    ONE_OF(unary, lez)                                                                             \
    ONE_OF(unary, log)                                                                             \
    ONE_OF(unary, log10)                                                                           \
    ONE_OF(unary, log1p)                                                                           \
    ONE_OF(unary, log2)                                                                            \
    ONE_OF(unary, log_sigmoid)                                                                     \
    ONE_OF(unary, logical_not)                                                                     \
    ONE_OF(unary, ltz)                                                                             \
    ONE_OF(unary, mish)                                                                            \
    ONE_OF(unary, neg)                                                                             \
    ONE_OF(unary, nez)                                                                             \
    ONE_OF(unary, rad2deg)                                                                         \
    ONE_OF(unary, reciprocal)                                                                      \
    ONE_OF(unary, relu)                                                                            \
    ONE_OF(unary, relu6)                                                                           \
    ONE_OF(unary, round)                                                                           \
    ONE_OF(unary, rsqrt)                                                                           \
    ONE_OF(unary, selu)                                                                            \
    ONE_OF(unary, sigmoid)                                                                         \
    ONE_OF(unary, sign)                                                                            \
    ONE_OF(unary, signbit)                                                                         \
    ONE_OF(unary, silu)                                                                            \
    ONE_OF(unary, sin)                                                                             \
    ONE_OF(unary, sinh)                                                                            \
    ONE_OF(unary, softplus)                                                                        \
    ONE_OF(unary, softshrink)                                                                      \
    ONE_OF(unary, softsign)                                                                        \
    ONE_OF(unary, sqrt)                                                                            \
    ONE_OF(unary, square)                                                                          \
    ONE_OF(unary, swish)                                                                           \
    ONE_OF(unary, tan)                                                                             \
    ONE_OF(unary, tanh)                                                                            \
    ONE_OF(unary, tanhshrink)                                                                      \
    ONE_OF(unary, trunc)
#define ROW(name) ONE_OF(name, name)

#define ONE_OF(family, name) extern const twi_operation twi_op_##family;
OPERATIONS
#undef ONE_OF

#define ONE_OF(family, name) {#name, &twi_op_##family},
static const struct {
    const char *name;
    const twi_operation *operation;
} table[] = {OPERATIONS};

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
    return twi_invalid(error,
                       "unknown operation \"%.80s\"; tw_op_name lists the %zu that there are",
                       name ? name : "", TWI_COUNT(table));
}
