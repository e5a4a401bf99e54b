#include "cache/replay/readback.h"

#include "base/arith.h"
#include "base/sort.h"
#include "io/checksum.h"
#include "spec/mesh.h"

static bool is_embedding(const char *tensor) {
    return twi_ends_with(tensor, "embed_tokens.weight") || twi_ends_with(tensor, "wte.weight");
}

static bool is_head(const char *tensor) {
    return twi_ends_with(tensor, "lm_head.weight");
}

/* A model that stores both matrices and does not tie them never has one stand for the other. */
static bool may_be_tied(const twi_model *model) {
    bool has_embedding = false, has_head = false;
    for (size_t i = 0; i < model->tensor_count; i++) {
        has_embedding |= is_embedding(model->tensors[i].name);
        has_head |= is_head(model->tensors[i].name);
    }
    return !has_embedding || !has_head ||
           json_is_true(twi_json_get(model->config, "tie_word_embeddings"));
}

static twi_role role_of(const twi_model *model, const char *tensor, const char *file) {
    const bool is_head_file = strstr(file, "lm_head") || strstr(file, "output");
    if (is_head_file) {
        return is_embedding(tensor) && may_be_tied(model) ? TWI_ROLE_HEAD : TWI_ROLE_OWN;
    }
    return is_head(tensor) && strstr(file, "embed") && may_be_tied(model) ? TWI_ROLE_EMBEDDING
                                                                          : TWI_ROLE_OWN;
}

static uint64_t hash_arithmetic(const twi_arithmetic *arithmetic) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < arithmetic->count; i++) {
        const twi_scalar_step *step = &arithmetic->steps[i];
        if (step->kind != TWI_CAST) {
            hash = twi_hash(&step->operand, sizeof step->operand, hash + step->kind) | 1;
        }
    }
    return hash;
}

/* The readback's last held tensors are the weight's sources, in order. */
static tw_status add_piece(twi_readback *readback, const twi_weight *weight, uint32_t piece,
                           tw_error *error) {
    const twi_tensor *tensor = &weight->tensor;
    const tw_shape *shape = &weight->spec->geometry.shape;
    const twi_piece_place place = {(uint32_t)readback->file_count - 1, piece};
    twi_held_tensor *held = &readback->held[readback->count - tensor->source_count];
    uint64_t origin[TW_MAX_RANK] = {0};
    twi_piece_origin(weight->spec, piece, origin);
    twi_view view;
    tw_status status = twi_view_crop(&tensor->view, origin, shape, &view, error);
    for (size_t i = 0; i < view.count && status == TW_OK; i++) {
        const twi_box *box = &view.boxes[i];
        status =
            twi_inverse_add(view.allocator, &held[box->source].inverse, box,
                            twi_source_unit(&tensor->sources[box->source]), shape, place, error);
    }
    twi_view_free(&view);
    return status;
}

static tw_status add_weight(twi_readback *readback, const twi_recorded_file *file,
                            const twi_weight *weight, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(readback->context);
    const twi_tensor *tensor = &weight->tensor;
    if (!twi_reserve(allocator, &readback->files, &readback->file_capacity,
                     readback->file_count + 1, sizeof *readback->files) ||
        !twi_reserve(allocator, &readback->held, &readback->capacity,
                     readback->count + tensor->source_count, sizeof *readback->held)) {
        return twi_out_of_memory(error);
    }
    readback->files[readback->file_count++] = (twi_held_file){
        .name = file->name, .checksum = file->checksum, .spec = tw_spec_retain(weight->spec)};
    for (size_t i = 0; i < tensor->source_count; i++) {
        const twi_source *source = &tensor->sources[i];
        readback->held[readback->count++] = (twi_held_tensor){
            .logical = twi_model_lookup(&file->plan->model, source->name),
            .role = role_of(&file->plan->model, source->name, file->planned->name),
            .arithmetic = hash_arithmetic(&source->arithmetic),
            .dtype = weight->spec->layout.dtype};
    }
    for (uint32_t piece = 0; piece < weight->spec->geometry.piece_count; piece++) {
        TWI_TRY(add_piece(readback, weight, piece, error));
    }
    return TW_OK;
}

static tw_status add_file(twi_readback *readback, const twi_recorded_file *file, tw_error *error) {
    twi_weight weight;
    tw_status status = twi_cache_plan_weight(file->plan, file->planned, &weight, error);
    if (status == TW_OK) {
        status = add_weight(readback, file, &weight, error);
    }
    twi_weight_free(&weight);
    return status;
}

static int compare_numbers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

int twi_compare_held(const twi_held_tensor *a, const twi_held_tensor *b) {
    int order = strcmp(a->logical->name, b->logical->name);
    order = order ? order : compare_numbers(a->role, b->role);
    return order ? order : compare_numbers(a->arithmetic, b->arithmetic);
}

static uint32_t first_file(const twi_held_tensor *held) {
    return held->inverse.count > 0 ? held->inverse.holdings[0].place.file : 0;
}

static int compare_with_files(const void *left, const void *right) {
    const twi_held_tensor *a = left;
    const twi_held_tensor *b = right;
    int order = twi_compare_held(a, b);
    order = order ? order : compare_numbers(a->dtype, b->dtype);
    return order ? order : compare_numbers(first_file(a), first_file(b));
}

static bool move_holdings(const tw_allocator *allocator, twi_inverse *to, twi_inverse *from) {
    if (!twi_reserve(allocator, &to->holdings, &to->capacity, to->count + from->count,
                     sizeof *to->holdings)) {
        return false;
    }
    for (size_t i = 0; i < from->count; i++) {
        to->holdings[to->count++] = from->holdings[i];
    }
    twi_free(allocator, from->holdings);
    *from = (twi_inverse){0};
    return true;
}

static tw_status join_held(twi_readback *readback, tw_error *error) {
    twi_held_tensor *held = readback->held;
    twi_sort(held, readback->count, sizeof *held, compare_with_files);
    size_t kept = 0;
    for (size_t i = 0; i < readback->count; i++) {
        twi_held_tensor *last = kept > 0 ? &held[kept - 1] : NULL;
        if (!last || twi_compare_held(last, &held[i]) != 0 || last->dtype != held[i].dtype) {
            const twi_held_tensor moved = held[i];
            held[i].inverse = (twi_inverse){0};
            held[kept++] = moved;
        } else if (!move_holdings(twi_allocator(readback->context), &last->inverse,
                                  &held[i].inverse)) {
            return twi_out_of_memory(error);
        }
    }
    readback->count = kept;
    return TW_OK;
}

tw_status twi_readback_create(twi_recording *recording, twi_readback *readback, tw_error *error) {
    *readback = (twi_readback){.context = recording->context, .folder = recording->root};
    for (size_t i = 0; i < recording->file_count; i++) {
        const twi_recorded_file *file = &recording->files[i];
        file->plan->model.is_outline = true;
        if (file->is_present) {
            TWI_TRY(add_file(readback, file, error));
        }
    }
    return join_held(readback, error);
}

void twi_readback_free(twi_readback *readback) {
    const tw_allocator *allocator = twi_allocator(readback->context);
    for (size_t i = 0; i < readback->count; i++) {
        twi_free(allocator, readback->held[i].inverse.holdings);
    }
    for (size_t i = 0; i < readback->file_count; i++) {
        tw_spec_free(readback->files[i].spec);
    }
    twi_free(allocator, readback->held);
    twi_free(allocator, readback->files);
}
