/* What pooling and convolution share: a window that slides over N images, each pixel a row. Their
 * output is [1, 1, pixels, C]. */
#ifndef TWI_OPS_SPECS_ONLY_WINDOW_H
#define TWI_OPS_SPECS_ONLY_WINDOW_H

#include "ops/outputs.h"

/* One direction of the image. `steps` is the output's size along it. */
typedef struct twi_window_side {
    uint64_t size, kernel, stride, dilation, before, after, steps;
} twi_window_side;

typedef struct twi_window {
    uint64_t batch, channels;
    twi_window_side down, across;
} twi_window;

#define TWI_WINDOW_PARAMETERS                                                                      \
    {"batch_size", TWI_POSITIVE, TWI_REQUIRED},                                                    \
        {"kernel_size", TWI_POSITIVE, TWI_LIST | TWI_REQUIRED},                                    \
        {"stride", TWI_POSITIVE, TWI_LIST}, {"padding", TWI_UNSIGNED, TWI_LIST},                   \
        {"dilation", TWI_POSITIVE, TWI_LIST}, {                                                    \
        "output_layout", TWI_LAYOUT, TWI_OPTIONAL                                                  \
    }

/* The three names are those of the arguments that give the images' height, width and channels. */
tw_status twi_read_window(const twi_call *call, const char *height, const char *width,
                          const char *channels, twi_window *window, tw_error *error);
/* How many pixels the kernel spans along a side. */
uint64_t twi_window_reach(const twi_window_side *side);
uint64_t twi_output_pixels(const twi_window *window);
twi_draft twi_draft_image(const twi_call *call, const twi_window *window, uint64_t channels,
                          tw_layout usual);
/* The most cores, up to `most`, that `units` can be dealt over in equal runs with none left idle.
 */
uint64_t twi_busy_cores(uint64_t units, uint64_t most);
/* The largest number, up to `most`, that divides both. */
uint64_t twi_common_divisor(uint64_t a, uint64_t b, uint64_t most);
/* Shards of that kind in L1, with no size yet, on the most cores that keep busy: `units` counts the
 * rows and the channels in the units in which they are dealt. */
twi_memory twi_on_busy_cores(const tw_chip *chip, tw_memory_layout kind, tw_size2d units);

#endif
