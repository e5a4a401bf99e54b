#include "spec/words.h"

const char *const twi_layout_words[] = {"tile", "row_major", NULL};
const char *const twi_memory_layout_words[] = {"interleaved", "height", "width",
                                               "block",       "nd",     NULL};
const char *const twi_buffer_words[] = {"dram", "l1", "system_memory", "l1_small", "trace", NULL};
const char *const twi_shard_mode_words[] = {"physical", "logical", NULL};
const char *const twi_orientation_words[] = {"row_major", "col_major", NULL};
const char *const twi_strategy_words[] = {"round_robin_1d", "grid_2d", "contiguous_1d", NULL};
const char *const twi_long_memory_layout_words[] = {
    "interleaved", "height_sharded", "width_sharded", "block_sharded", "nd_sharded", NULL};

twi_label twi_ttnn_word(const char *word) {
    twi_label label = {{0}};
    for (size_t i = 0; word[i] && i + 1 < sizeof label.text; i++) {
        label.text[i] = (char)(word[i] >= 'a' && word[i] <= 'z' ? word[i] - 'a' + 'A' : word[i]);
    }
    return label;
}
