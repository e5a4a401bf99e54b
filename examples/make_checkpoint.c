/* Writes a small Llama-style Hugging Face model with random weights, for the demo and for trying
 * the manual's examples. The bytes are the same on every run.
 * Usage: make_checkpoint FOLDER */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Large enough to be split over eight chips. */
enum { LAYERS = 2, HIDDEN = 512, HEADS = 16, KV_HEADS = 8, MLP = 768, VOCABULARY = 1000 };
enum { KV = HIDDEN / HEADS * KV_HEADS };

typedef struct weight {
    char name[64];
    unsigned rows, columns; /* No rows: a norm's vector. */
} weight;

static const weight outer_weights[] = {
    {"model.embed_tokens", VOCABULARY, HIDDEN},
    {"model.norm", 0, HIDDEN},
    {"lm_head", VOCABULARY, HIDDEN},
};
static const weight layer_weights[] = {
    {"input_layernorm", 0, HIDDEN},       {"self_attn.q_proj", HIDDEN, HIDDEN},
    {"self_attn.k_proj", KV, HIDDEN},     {"self_attn.v_proj", KV, HIDDEN},
    {"self_attn.o_proj", HIDDEN, HIDDEN}, {"post_attention_layernorm", 0, HIDDEN},
    {"mlp.gate_proj", MLP, HIDDEN},       {"mlp.up_proj", MLP, HIDDEN},
    {"mlp.down_proj", HIDDEN, MLP},
};
enum {
    OUTER = sizeof outer_weights / sizeof(weight),
    PER_LAYER = sizeof layer_weights / sizeof(weight),
    WEIGHTS = OUTER + LAYERS * PER_LAYER,
    HEADER_BYTES = 4096 - 8
};

static weight weight_at(unsigned index) {
    if (index < OUTER) {
        return outer_weights[index];
    }
    const weight *pattern = &layer_weights[(index - OUTER) % PER_LAYER];
    weight named = *pattern;
    snprintf(named.name, sizeof named.name, "model.layers.%u.%.32s", (index - OUTER) / PER_LAYER,
             pattern->name);
    return named;
}

static unsigned volume(weight w) {
    return (w.rows ? w.rows : 1) * w.columns;
}

static void put_little_endian(FILE *file, uint64_t value, unsigned bytes) {
    for (unsigned i = 0; i < bytes; i++) {
        putc((int)(value >> 8 * i & 0xFF), file);
    }
}

/* Roughly normal, with a deviation of 0.02: the sum of four random bytes. */
static float noise(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    int sum = -510;
    for (int shift = 32; shift < 64; shift += 8) {
        sum += (int)(*state >> shift & 0xFF);
    }
    return (float)sum / 7400;
}

static void write_header(FILE *file) {
    put_little_endian(file, HEADER_BYTES, 8);
    int length = fprintf(file, "{\"__metadata__\":{\"format\":\"pt\"}");
    for (unsigned i = 0, offset = 0; i < WEIGHTS; i++) {
        const weight w = weight_at(i);
        length += fprintf(file, ",\"%s.weight\":{\"dtype\":\"BF16\",\"shape\":[", w.name);
        length += w.rows ? fprintf(file, "%u,", w.rows) : 0;
        length += fprintf(file, "%u],\"data_offsets\":[%u,%u]}", w.columns, offset,
                          offset + 2 * volume(w));
        offset += 2 * volume(w);
    }
    fprintf(file, "%-*s", HEADER_BYTES - length, "}");
}

static void write_weights(FILE *file) {
    write_header(file);
    uint64_t state = 1;
    for (unsigned i = 0; i < WEIGHTS; i++) {
        const weight w = weight_at(i);
        for (unsigned left = volume(w); left > 0; left--) {
            const float value = noise(&state) + (w.rows ? 0.0F : 1.0F);
            uint32_t bits;
            memcpy(&bits, &value, sizeof bits);
            put_little_endian(file, bits >> 16, 2);
        }
    }
}

static void write_config(FILE *file) {
    fprintf(file,
            "{\n  \"architectures\": [\"LlamaForCausalLM\"],\n  \"model_type\": \"llama\",\n"
            "  \"num_hidden_layers\": %d,\n  \"hidden_size\": %d,\n"
            "  \"num_attention_heads\": %d,\n  \"num_key_value_heads\": %d,\n"
            "  \"intermediate_size\": %d,\n  \"vocab_size\": %d,\n"
            "  \"tie_word_embeddings\": false,\n  \"torch_dtype\": \"bfloat16\"\n}\n",
            LAYERS, HIDDEN, HEADS, KV_HEADS, MLP, VOCABULARY);
}

static _Noreturn void give_up(const char *path) {
    perror(path);
    exit(1);
}

static void write_file(const char *folder, const char *name, void (*fill)(FILE *)) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "wbx"); /* Never over a real model. */
    if (!file) {
        give_up(path);
    }
    fill(file);
    if (ferror(file) || fclose(file) != 0) {
        give_up(path);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: make_checkpoint FOLDER\n", stderr);
        return 2;
    }
    if (mkdir(argv[1], 0777) != 0 && errno != EEXIST) {
        give_up(argv[1]);
    }
    write_file(argv[1], "config.json", write_config);
    write_file(argv[1], "model.safetensors", write_weights);
    printf("Wrote a %d-layer model of %d tensors to %s\n", LAYERS, WEIGHTS, argv[1]);
    return 0;
}
