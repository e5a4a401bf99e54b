/* Describing a .tensorbin file, a tree of them or a checkpoint, as text or as JSON. */
#include "base/dtype.h"
#include "formats/checkpoint/containers.h"
#include "formats/spec_text/json.h"
#include "formats/tensorbin/tensorbin.h"
#include "io/tree.h"
#include "report/describe.h"
#include "report/inspect_quantised.h"

#include <string.h>

typedef struct tally {
    uint64_t count, bytes;
} tally;

typedef struct inspection {
    tw_context *context;
    bool wants_json;
    tw_text text;
    twi_json json;
    tally dtypes[TWI_DTYPE_COUNT], all;
    uint64_t bad_files;
    const char *left_out;
} inspection;

static void put_name(tw_text *text, const char *name) {
    twi_text_put_terminal(text, name, strlen(name));
}

static void put_memory(tw_text *text, const tw_memory_config *memory) {
    static const char *const buffers[] = {"DRAM", "L1", "system memory", "L1 small",
                                          "the trace region"};
    if (memory->layout == TW_INTERLEAVED) {
        twi_text_printf(text, "interleaved in %s", buffers[memory->buffer]);
        return;
    }
    const uint64_t cores = twi_core_count(memory);
    twi_text_printf(text, "%s sharded in %s, %s%s on %" PRIu64 " %s%s",
                    memory->layout == TW_ND_SHARDED ? "ND"
                                                    : twi_memory_layout_words[memory->layout],
                    buffers[memory->buffer], memory->mode == TW_SHARD_LOGICAL ? "logical " : "",
                    twi_shape_label(&memory->shard_shape).text, cores,
                    memory->buffer == TW_BUFFER_DRAM ? "bank" : "core", twi_plural(cores));
    twi_text_put(text, twi_allocation_suffix(memory));
}

static void put_mesh(tw_text *text, const tw_tensorbin *tensorbin) {
    const tw_mesh *mesh = &tensorbin->spec->mesh;
    bool splits = false;
    twi_text_put(text, twi_shape_label(&mesh->shape).text);
    for (uint32_t axis = 0; axis < mesh->distribution.rank; axis++) {
        if (mesh->placements[axis].split) {
            twi_text_printf(text, ", dim %" PRId32 " split in %" PRIu64, mesh->placements[axis].dim,
                            mesh->distribution.dims[axis]);
            splits = true;
        }
    }
    twi_text_put(text, splits || tensorbin->has_stale_topology ? "" : ", replicated");
}

static void put_bytes(tw_text *text, const char *heading, uint64_t bytes) {
    twi_text_printf(text, "\n  %-14s%s bytes", heading, twi_count_label(bytes).text);
    if (bytes >= 1024) {
        twi_text_printf(text, " (%s)", twi_bytes_label(bytes).text);
    }
}

/* Whether a split dim is among the leading dims of size 1. The header of a tensor that gained such
 * dims after its split is the same as that of one which was split along them. */
static bool may_be_unsqueezed(const tw_spec *spec) {
    const tw_shape *shape = &spec->geometry.shape;
    int32_t leading = 0;
    while ((uint32_t)leading < shape->rank && shape->dims[leading] == 1) {
        leading++;
    }
    for (uint32_t axis = 0; axis < spec->mesh.distribution.rank; axis++) {
        const tw_mesh_placement placement = spec->mesh.placements[axis];
        if (placement.split && spec->mesh.distribution.dims[axis] > 1 && placement.dim >= 0 &&
            placement.dim < leading) {
            return true;
        }
    }
    return false;
}

static void put_tensorbin(tw_text *text, const tw_tensorbin *tensorbin) {
    const tw_tensor_layout *layout = &tensorbin->spec->layout;
    const tw_geometry *geometry = &tensorbin->spec->geometry;
    put_name(text, tensorbin->file.path);
    twi_text_printf(text, "\n  shape         %s", twi_shape_label(&geometry->shape).text);
    if (geometry->piece_count > 1) {
        twi_text_printf(text, " on each device, of %s",
                        twi_shape_label(&geometry->whole_shape).text);
    }
    twi_text_printf(text, "\n  padded shape  %s", twi_shape_label(&geometry->padded_shape).text);
    twi_text_printf(text, "\n  dtype         %s", tw_dtype_name(layout->dtype));
    twi_text_printf(text, "\n  layout        %s", twi_layout_words[layout->layout]);
    if (layout->layout == TW_LAYOUT_TILE) {
        twi_text_printf(text, " %" PRIu32 "x%" PRIu32 "%s", layout->tile.height, layout->tile.width,
                        layout->tile.transposed ? ", transposed" : "");
    }
    twi_text_put(text, "\n  memory        ");
    put_memory(text, layout->memory);
    if (layout->mesh) {
        twi_text_put(text, "\n  mesh          ");
        put_mesh(text, tensorbin);
    }
    put_bytes(text, layout->mesh ? "each device" : "data", geometry->bytes);
    put_bytes(text, "file", tensorbin->file.bytes);
    const char *const warnings[] = {tw_tensorbin_warning(tensorbin->spec),
                                    tw_tensorbin_caveat(tensorbin)};
    for (size_t i = 0; i < TWI_COUNT(warnings); i++) {
        if (warnings[i]) {
            twi_text_printf(text, "\n  warning       %s", warnings[i]);
        }
    }
    if (may_be_unsqueezed(tensorbin->spec)) {
        twi_text_put(text, "\n  note          if the tensor gained dims after it was split, as by "
                           "unsqueeze_to_4D, its pieces join along a later dim than this");
    }
    twi_text_put(text, "\n");
}

static void write_tensorbin_json(twi_json *json, const tw_tensorbin *tensorbin) {
    const tw_geometry *geometry = &tensorbin->spec->geometry;
    twi_json_begin_object(json, NULL);
    twi_json_string(json, "path", tensorbin->file.path);
    twi_json_spec_fields(json, tensorbin->spec);
    twi_json_shape(json, "padded_shape", &geometry->padded_shape);
    twi_json_shape(json, "whole_shape", &geometry->whole_shape);
    twi_json_uint(json, "bytes", geometry->bytes);
    twi_json_uint(json, "total_bytes", geometry->total_bytes);
    twi_json_uint(json, "file_bytes", tensorbin->file.bytes);
    if (tw_tensorbin_caveat(tensorbin)) {
        twi_json_string(json, "caveat", tw_tensorbin_caveat(tensorbin));
    }
    twi_json_end_object(json);
}

static tw_status inspect_tensorbin(inspection *state, const char *path, tw_error *error) {
    tw_tensorbin *tensorbin;
    TWI_TRY(tw_tensorbin_open(state->context, path, &tensorbin, error));
    if (state->wants_json) {
        write_tensorbin_json(&state->json, tensorbin);
    } else {
        put_tensorbin(&state->text, tensorbin);
    }
    tw_tensorbin_free(tensorbin);
    return TW_OK;
}

static void add_to(tally *sum, uint64_t bytes) {
    sum->count++;
    sum->bytes += bytes;
}

static void begin_listing(inspection *state, const char *path, const char *key) {
    if (state->wants_json) {
        twi_json_begin_object(&state->json, NULL);
        twi_json_string(&state->json, "path", path);
        twi_json_begin_array(&state->json, key);
    }
}

/* The name comes last, since it is the one column of any length. */
static void put_row(tw_text *text, const char *dtype, const tw_shape *shape, uint64_t bytes,
                    const char *name) {
    twi_text_printf(text, "%-12s%-22s %10s  ", dtype, twi_shape_label(shape).text,
                    twi_bytes_label(bytes).text);
    put_name(text, name);
}

static void put_tally(tw_text *text, const char *heading, tally sum, const char *noun) {
    twi_text_printf(text, "%-12s%s %s%s, %s\n", heading, twi_count_label(sum.count).text, noun,
                    twi_plural(sum.count), twi_bytes_label(sum.bytes).text);
}

static void write_tally(twi_json *json, const char *key, tally sum) {
    twi_json_begin_object(json, key);
    twi_json_uint(json, "count", sum.count);
    twi_json_uint(json, "bytes", sum.bytes);
    twi_json_end_object(json);
}

static void end_listing_as_json(inspection *state) {
    twi_json *json = &state->json;
    twi_json_end_array(json);
    twi_json_begin_object(json, "dtypes");
    for (int dtype = 0; dtype < TWI_DTYPE_COUNT; dtype++) {
        if (state->dtypes[dtype].count) {
            write_tally(json, twi_dtypes[dtype].name, state->dtypes[dtype]);
        }
    }
    twi_json_end_object(json);
    twi_json_uint(json, "count", state->all.count);
    twi_json_uint(json, "bytes", state->all.bytes);
    twi_json_uint(json, "bad_files", state->bad_files);
    if (state->left_out) {
        twi_json_string(json, "left_out", state->left_out);
    }
}

static void end_description(inspection *state) {
    if (state->wants_json) {
        twi_json_end_object(&state->json);
    }
}

static void end_listing(inspection *state, const char *noun) {
    if (state->wants_json) {
        end_listing_as_json(state);
        return;
    }
    twi_text_put(&state->text, "\n");
    for (int dtype = 0; dtype < TWI_DTYPE_COUNT; dtype++) {
        if (state->dtypes[dtype].count) {
            put_tally(&state->text, twi_dtypes[dtype].name, state->dtypes[dtype], noun);
        }
    }
    put_tally(&state->text, "total", state->all, noun);
    if (state->left_out) {
        put_name(&state->text, state->left_out);
        twi_text_put(&state->text, "\n");
    }
}

static void list_tensorbin(inspection *state, const tw_tensorbin *tensorbin, const char *name) {
    const tw_tensor_layout *layout = &tensorbin->spec->layout;
    const tw_geometry *geometry = &tensorbin->spec->geometry;
    add_to(&state->dtypes[layout->dtype], geometry->total_bytes);
    add_to(&state->all, geometry->total_bytes);
    if (state->wants_json) {
        write_tensorbin_json(&state->json, tensorbin);
        return;
    }
    tw_text *text = &state->text;
    put_row(text, tw_dtype_name(layout->dtype), &geometry->whole_shape, geometry->total_bytes,
            name);
    if (layout->memory->layout != TW_INTERLEAVED || layout->memory->buffer != TW_BUFFER_DRAM) {
        twi_text_put(text, "; ");
        put_memory(text, layout->memory);
    }
    if (layout->mesh) {
        twi_text_put(text, "; mesh ");
        put_mesh(text, tensorbin);
    }
    if (tw_tensorbin_caveat(tensorbin)) {
        twi_text_printf(text, "; %s", tw_tensorbin_caveat(tensorbin));
    }
    twi_text_put(text, "\n");
}

static void list_bad_file(inspection *state, const char *path, const tw_error *fault) {
    state->bad_files++;
    if (state->wants_json) {
        twi_json_begin_object(&state->json, NULL);
        twi_json_string(&state->json, "path", path);
        twi_json_string(&state->json, "error", fault->message);
        twi_json_end_object(&state->json);
    } else {
        twi_text_printf(&state->text, "%-12s%s\n", "unreadable", fault->message);
    }
}

static tw_status list_unlisted(inspection *state, const char *root,
                               const twi_unlisted_folder *folder, tw_error *error) {
    char *path = twi_path_join(&state->text.allocator, root, folder->name);
    if (!path) {
        return twi_out_of_memory(error);
    }
    tw_error fault;
    twi_explain_unlisted(folder, &fault);
    list_bad_file(state, path, &fault);
    twi_free(&state->text.allocator, path);
    return TW_OK;
}

static tw_status inspect_cache(inspection *state, const char *folder, const twi_tree *tree,
                               tw_error *error) {
    const twi_string_list *names = &tree->files;
    begin_listing(state, folder, "files");
    for (size_t i = 0; i < tree->unlisted_count; i++) {
        TWI_TRY(list_unlisted(state, folder, &tree->unlisted[i], error));
    }
    for (size_t i = 0; i < names->count; i++) {
        char *path = twi_path_join(&state->text.allocator, folder, names->items[i]);
        tw_tensorbin *tensorbin = NULL;
        tw_error fault;
        const tw_status status =
            path ? tw_tensorbin_open(state->context, path, &tensorbin, &fault) : TW_ERROR_MEMORY;
        if (status == TW_OK) {
            list_tensorbin(state, tensorbin, names->items[i]);
        } else if (status != TW_ERROR_MEMORY) {
            list_bad_file(state, path, &fault);
        }
        tw_tensorbin_free(tensorbin);
        twi_free(&state->text.allocator, path);
        if (status == TW_ERROR_MEMORY) {
            return twi_out_of_memory(error);
        }
    }
    end_listing(state, "file");
    end_description(state);
    return TW_OK;
}

static void list_tensor(inspection *state, const twi_stored_tensor *tensor, const char *path) {
    const twi_source *source = &tensor->source;
    const char *dtype = tensor->unsupported_dtype;
    add_to(&state->all, source->bytes);
    if (!dtype) {
        dtype = tw_dtype_name(source->dtype);
        add_to(&state->dtypes[source->dtype], source->bytes);
    }
    if (!state->wants_json) {
        put_row(&state->text, dtype, &tensor->shape, source->bytes, tensor->name);
        twi_text_put(&state->text, "\n");
        return;
    }
    twi_json_begin_object(&state->json, NULL);
    twi_json_string(&state->json, "name", tensor->name);
    twi_json_shape(&state->json, "shape", &tensor->shape);
    twi_json_string(&state->json, "dtype", dtype);
    twi_json_uint(&state->json, "bytes", source->bytes);
    twi_json_string(&state->json, "path", path);
    twi_json_end_object(&state->json);
}

static tw_status inspect_checkpoint(inspection *state, const char *path, tw_error *error) {
    tw_checkpoint *checkpoint;
    TWI_TRY(tw_checkpoint_open(state->context, path, &checkpoint, error));
    begin_listing(state, path, "tensors");
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        const twi_stored_tensor *tensor = &checkpoint->tensors[i];
        list_tensor(state, tensor, checkpoint->files[tensor->source.input].path);
    }
    state->left_out = checkpoint->left_out;
    end_listing(state, "tensor");
    const tw_status status = twi_inspect_quantised(checkpoint, &state->text,
                                                   state->wants_json ? &state->json : NULL, error);
    end_description(state);
    tw_checkpoint_free(checkpoint);
    return status;
}

static tw_status inspect_folder(inspection *state, const char *folder, tw_error *error) {
    twi_tree tree;
    tw_status status = twi_find_cache_files(&state->text.allocator, folder, &tree, error);
    if (status == TW_OK) {
        status = tree.files.count || tree.unlisted_count
                     ? inspect_cache(state, folder, &tree, error)
                     : inspect_checkpoint(state, folder, error);
    }
    twi_tree_free(&state->text.allocator, &tree);
    return status;
}

/* By its name, and failing that by its first bytes. */
static bool is_checkpoint(const char *path) {
    if (tw_is_hub_id(path) || twi_ends_with(path, ".safetensors") || twi_ends_with(path, ".npy") ||
        twi_ends_with(path, ".json")) {
        return true;
    }
    twi_file file;
    if (twi_ends_with(path, ".tensorbin") || twi_file_open(path, &file, NULL) != TW_OK) {
        return false;
    }
    const bool found = twi_is_npy(&file) || twi_is_safetensors(&file);
    twi_file_close(&file);
    return found;
}

tw_status tw_inspect(tw_context *context, const char *path, const tw_inspect_options *options,
                     tw_text **report, uint64_t *bad_files, tw_error *error) {
    tw_inspect_options given;
    TWI_TRY(twi_read_sized(&given, sizeof given, options, "tw_inspect_options", error));
    inspection state = {.context = context,
                        .wants_json = given.json,
                        .text = twi_text_begin(twi_allocator(context)),
                        .json.text = &state.text};
    const tw_status status = twi_is_folder(path)   ? inspect_folder(&state, path, error)
                             : is_checkpoint(path) ? inspect_checkpoint(&state, path, error)
                                                   : inspect_tensorbin(&state, path, error);
    if (status != TW_OK) {
        twi_text_discard(&state.text);
        return status;
    }
    TWI_TRY(twi_text_finish(&state.text, report, error));
    if (bad_files) {
        *bad_files = state.bad_files;
    }
    return TW_OK;
}
