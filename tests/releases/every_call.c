/* Calls every function of one release, and prints results that no later release may change. Each
 * release's folder holds what it printed then, so only add to it, under SINCE. It runs in a copy of
 * that folder's inputs. */
#include <tilewright/tilewright.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* c_programs.py names the release, as 1000 * major + minor. */
#define SINCE(major, minor) (RELEASE >= 1000 * (major) + (minor))

static tw_error error;
static tw_context *context;

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "%s failed: %s\n", what, error.message);
        exit(1);
    }
}

#define OK(call) require((call) == TW_OK, #call)
#define SHOW(value) printf("%s = %" PRIu64 "\n", #value, (uint64_t)(value))

/* The copy ends at a page that cannot be touched, so a library that takes the struct for a later
 * and larger one crashes. */
static void *guarded_copy(const void *value, size_t bytes) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0, "mmap");
    return memcpy(pages + page - bytes, value, bytes);
}

#define SIZED(type, ...)                                                                           \
    ((type *)guarded_copy(&(type){.size = sizeof(type), __VA_ARGS__}, sizeof(type)))

static void show_digest(const char *name, const void *data, size_t bytes) {
    uint64_t fnv = 0xCBF29CE484222325;
    for (size_t i = 0; i < bytes; i++) {
        fnv = (fnv ^ ((const uint8_t *)data)[i]) * 0x100000001B3;
    }
    printf("%s: %zu bytes, digest %016" PRIx64 "\n", name, bytes, fnv);
}

/* The wording of a text may change, so this looks only for one phrase. */
static void expect(tw_text *text, const char *phrase) {
    require(strlen(tw_text_data(text)) == tw_text_length(text), "tw_text_length");
    require(strstr(tw_text_data(text), phrase) != NULL, phrase);
    tw_text_free(text);
}

static void show_report(const char *name, tw_cache_report *report, const char *phrase) {
    require(*tw_cache_report_text(report) && strstr(tw_cache_report_json(report), phrase), phrase);
    printf("%s %s\n", name, tw_cache_report_passed(report) ? "passed" : "did not pass");
    tw_cache_report_free(report);
}

enum { ROWS = 50, COLUMNS = 70, PACKED_BYTES = 6 * 1088 };

static const tw_shape shape = {2, {ROWS, COLUMNS}};
static float values[ROWS * COLUMNS], restored[ROWS * COLUMNS];
static uint8_t packed[PACKED_BYTES], again[PACKED_BYTES];
static tw_array *array;
static tw_chip *chip;
static tw_spec *plain, *sharded;

static void set_up(void) {
    OK(tw_context_create(SIZED(tw_context_options, .threads = 2, .isa = TW_ISA_SCALAR), &context,
                         &error));
    SHOW(tw_context_threads(context));
    puts(tw_isa_name(tw_context_isa(context)));
    require(*tw_version(), "tw_version");
    tw_dtype dtype;
    OK(tw_dtype_from_name("bf16", &dtype, &error));
    printf("%s has %" PRIu32 " bytes\n", tw_dtype_name(dtype), tw_dtype_bytes(dtype));
    SHOW(tw_dtype_from_name("bf9", &dtype, &error));

    chip = SIZED(tw_chip, .name = NULL);
    OK(tw_chip_from_name("n150,banks=7", chip, &error));
    SHOW(chip->size == sizeof *chip);
    SHOW(chip->grid_x);
    SHOW(chip->dram_banks);
    SHOW(chip->dram_alignment);
    array = SIZED(tw_array, .dtype = TW_FLOAT32, .shape = shape);
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        values[i] = (float)(i % 251 - 125) / 16;
    }
}

static void call_specs(void) {
    static const tw_core_range cores = {0, 0, 2, 1};
    OK(tw_spec_create(context, &shape, SIZED(tw_tensor_layout, .dtype = TW_BFLOAT8_B), &plain,
                      &error));
    const tw_memory_config *blocks = SIZED(tw_memory_config, .layout = TW_BLOCK_SHARDED,
                                           .buffer = TW_BUFFER_L1, .grid = &cores, .grid_count = 1);
    OK(tw_spec_create(context, &shape,
                      SIZED(tw_tensor_layout, .dtype = TW_BFLOAT8_B, .memory = blocks), &sharded,
                      &error));
    SHOW(tw_spec_geometry(sharded)->physical_shard_shape.width);
    SHOW(tw_spec_geometry(sharded)->total_bytes);

    /* A program may copy the library's structs, with their `size`, into its own. */
    tw_tensor_layout *layout = guarded_copy(tw_spec_layout(sharded), sizeof *layout);
    layout->memory = guarded_copy(layout->memory, sizeof *layout->memory);
    tw_spec *copy;
    OK(tw_spec_create(context, &shape, layout, &copy, &error));
    SHOW(tw_spec_equal(copy, sharded) && tw_spec_hash(copy) == tw_spec_hash(sharded));
    tw_spec_free(tw_spec_retain(copy));
    tw_spec_free(copy);

    const tw_mesh *mesh = SIZED(tw_mesh, .shape = {2, {1, 2}}, .placements = {{0}, {true, -1}});
    OK(tw_spec_create_split(context, &shape, SIZED(tw_tensor_layout, .mesh = mesh), &copy, &error));
    SHOW(tw_spec_geometry(copy)->shape.dims[1]);
    tw_spec_free(copy);

    tw_text *json;
    OK(tw_spec_to_json(context, sharded, &json, &error));
    OK(tw_spec_from_json(context, tw_text_data(json), tw_text_length(json), array, &copy, NULL,
                         &error));
    SHOW(tw_spec_equal(copy, sharded));
    tw_spec_free(copy);
    OK(tw_spec_parse(context, tw_text_data(json), tw_text_length(json),
                     SIZED(tw_spec_parse_options, .shape = &shape, .chip = chip), &copy, NULL,
                     &error));
    SHOW(tw_spec_equal(copy, sharded));
    tw_spec_free(copy);
    tw_text_free(json);
}

static void call_packing(void) {
    const tw_pack_options *options = SIZED(tw_pack_options, .pad_value = 1);
    OK(tw_pack(context, array, values, sizeof values, sharded, options, packed, sizeof packed,
               &error));
    show_digest("packed", packed, sizeof packed);
    OK(tw_unpack(context, sharded, packed, sizeof packed, array, options, restored, sizeof restored,
                 &error));
    show_digest("unpacked", restored, sizeof restored);
    SHOW(tw_pack(context, array, values, sizeof values, sharded, options, again, 1, &error));

    tw_plan *plan;
    OK(tw_plan_pack(context, array, sharded, NULL, &plan, &error));
    OK(tw_plan_run(context, plan, values, sizeof values, again, sizeof again, &error));
    show_digest("packed by a plan", again, sizeof again);
    tw_plan_free(plan);
    OK(tw_plan_unpack(context, sharded, array, options, &plan, &error));
    OK(tw_plan_run(context, plan, again, sizeof again, restored, sizeof restored, &error));
    show_digest("unpacked by a plan", restored, sizeof restored);
    tw_plan_free(plan);
}

static void call_placement(void) {
    tw_footprint *footprint = SIZED(tw_footprint, .fits = false);
    OK(tw_spec_footprint(sharded, chip, footprint, &error));
    SHOW(footprint->bank_bytes);
    SHOW(footprint->padding_bytes);
    SHOW(footprint->fits && footprint->on_chip);
    tw_location *location = SIZED(tw_location, .bank = 0);
    tw_shape index = {2, {40, 37}};
    OK(tw_locate(sharded, chip, &index, location, &error));
    SHOW(location->bank);
    SHOW(location->packed_offset);
    location->offset++;
    OK(tw_element_at(sharded, chip, location, &index, &error));
    SHOW(index.dims[1]);
    tw_core core;
    uint64_t page;
    OK(tw_bank_core(sharded, 5, &core, &error));
    OK(tw_bank_pages(sharded, chip, 5, &page, 1, &error));
    printf("core %" PRIu32 ",%" PRIu32 " has page %" PRIu64 "\n", core.x, core.y, page);
    uint8_t image[1088];
    OK(tw_bank_gather(sharded, chip, 0, 4, packed, sizeof packed, image, sizeof image, &error));
    OK(tw_bank_scatter(sharded, chip, 0, 1, image, sizeof image, again, sizeof again, &error));
    show_digest("scattered", again, sizeof again);

    tw_split *split = SIZED(tw_split, .cores = 0);
    tw_tile_block blocks[64];
    OK(tw_split_work(plain, chip, TW_SPLIT_ROWS, split, blocks, 64, &error));
    SHOW(split->cores);
    SHOW(split->busiest_tiles);
    SHOW(blocks[1].row);
}

static void call_operations(void) {
    static uint8_t result[6 * 2048];
    const tw_tensor input = {plain, packed, sizeof packed};
    const tw_argument arguments[] = {
        tw_integer_argument("dtype", TW_BFLOAT16),
        tw_memory_argument("memory_config", SIZED(tw_memory_config, .buffer = TW_BUFFER_L1)),
    };
    const tw_op *op = SIZED(tw_op, "typecast", &input, 1, arguments, 2);
    tw_op_outputs *outputs = SIZED(tw_op_outputs, .count = 0);
    OK(tw_op_output_specs(context, op, outputs, &error));
    SHOW(outputs->effect);
    SHOW(tw_spec_layout(outputs->specs[0])->memory->buffer);
    OK(tw_op_run(context, op, &(tw_tensor){outputs->specs[0], result, sizeof result}, 1, &error));
    show_digest("cast", result, sizeof result);
    tw_spec_free(outputs->specs[0]);
    puts(tw_op_name(0));
    SHOW(tw_check_device_typecast(TW_ARCHITECTURE_WORMHOLE, TW_FLOAT32, TW_BFLOAT16, &error));
}

static void call_reports(void) {
    static const char spec[] = "{\"shape\": [64, 64]}";
    const tw_explain_options *options = SIZED(tw_explain_options, .chip = chip, .json = true);
    tw_text *text;
    OK(tw_explain(context, sharded, options, &text, &error));
    expect(text, "\"page_count\": 6");
    OK(tw_explain_text(context, spec, strlen(spec), SIZED(tw_spec_parse_options, .chip = chip),
                       options, &text, &error));
    expect(text, "\"page_count\": 4");
    OK(tw_suggest(context, plain, SIZED(tw_suggest_options, .chip = chip, .json = true, .limit = 1),
                  &text, &error));
    expect(text, "\"suggestions\": [{");
    OK(tw_split_report(context, plain, chip, TW_FORMAT_JSON, &text, &error));
    expect(text, "\"tiles\": [2, 3]");
    OK(tw_draw(context, sharded, TW_FORMAT_SVG, options, &text, &error));
    OK(tw_text_save(text, "picture.svg", &error));
    expect(text, "<svg");
}

static void call_mlir(void) {
    const tw_mlir_options *options = SIZED(tw_mlir_options, .chip = chip, .generation = 6);
    tw_mlir_type *type, *other;
    tw_text *text, *findings;
    OK(tw_mlir_from_spec(context, sharded, chip, &type, NULL, &error));
    OK(tw_mlir_print(context, type, options, &text, &error));
    puts(tw_text_data(text));
    OK(tw_mlir_parse(context, tw_text_data(text), tw_text_length(text), &other, &error));
    OK(tw_mlir_check(context, other, options, &findings, &error));
    SHOW(tw_text_length(findings));
    tw_text_free(findings);
    tw_spec *spec;
    OK(tw_mlir_to_spec(context, other, chip, &spec, NULL, &error));
    SHOW(tw_spec_equal(spec, sharded));
    tw_spec_free(spec);
    tw_mlir_type_free(other);

    tw_mlir_request *request = SIZED(tw_mlir_request, .dtype = NULL);
    OK(tw_mlir_request_from_type(type, request, &error));
    request->dtype = "f32";
    OK(tw_mlir_build(context, request, chip, &other, &error));
    SHOW(tw_mlir_query(other)->shard_bytes);
    SHOW(tw_mlir_query(other)->tiled_shape.dims[1]);
    tw_mlir_type_free(other);
    tw_mlir_type_free(type);

    tw_mlir_dump *dump;
    OK(tw_mlir_dump_parse(context, tw_text_data(text), tw_text_length(text), "dump", options, &dump,
                          &error));
    tw_text_free(text);
    SHOW(tw_mlir_dump_finding_count(dump));
    OK(tw_mlir_dump_report(context, dump, TW_MLIR_REPORT_JSON, &text, &error));
    expect(text, "\"uses\": 1");
    tw_mlir_dump_free(dump);
}

static bool note_the_end(void *user, uint64_t done, uint64_t total) {
    *(bool *)user = done == total;
    return true;
}

static void call_files(void) {
    bool has_ended = false;
    const tw_progress progress = {note_the_end, &has_ended};
    OK(tw_tensorbin_write(context, sharded, packed, sizeof packed, "a.tensorbin", NULL, &error));
    OK(tw_tensorbin_pack(context, array, values, sizeof values, plain, NULL, "b.tensorbin",
                         &progress, &error));
    SHOW(has_ended);
    SHOW(tw_tensorbin_warning(sharded) == NULL);
    tw_tensorbin *file;
    SHOW(tw_tensorbin_open(context, "missing.tensorbin", &file, &error));
    OK(tw_tensorbin_open(context, "a.tensorbin", &file, &error));
    OK(tw_tensorbin_read(file, again, sizeof again, &error));
    SHOW(tw_spec_equal(tw_tensorbin_spec(file), sharded) && !memcmp(again, packed, sizeof packed));
    OK(tw_tensorbin_export(context, file, SIZED(tw_export_options, .threads = 1), "a.npy", NULL,
                           &error));
    tw_tensorbin_free(file);

    tw_checkpoint *checkpoint;
    tw_dtype dtype;
    tw_shape found;
    OK(tw_checkpoint_open(context, "a.npy", &checkpoint, &error));
    OK(tw_checkpoint_describe(checkpoint, NULL, &dtype, &found, &error));
    printf("%s is %s\n", tw_checkpoint_name(checkpoint, 0), tw_dtype_name(dtype));
    OK(tw_checkpoint_pack(context, checkpoint, NULL, plain, NULL, "c.tensorbin", NULL, &error));
    tw_checkpoint_free(checkpoint);

    tw_text *text;
    uint64_t bad_files;
    OK(tw_inspect(context, "cut", SIZED(tw_inspect_options, .json = true), &text, &bad_files,
                  &error));
    expect(text, "\"count\": 1");
    SHOW(bad_files);
}

static void call_caches(void) {
    const char *recipe;
    require(tw_recipe_name(0) != NULL, "tw_recipe_name");
    OK(tw_recipe_text("tt_transformers", &recipe, &error));
    const tw_convert_options *options =
        SIZED(tw_convert_options, .recipe = "tt_transformers", .settings = "preset=performance",
              .chip = chip, .mesh = {1, 1}, .force = true);
    tw_cache_report *report;
    OK(tw_cache_convert(context, "llama", "cache", options, NULL, &report, &error));
    show_report("convert", report, "\"written\": 13");
    OK(tw_cache_verify(context, "cache", SIZED(tw_verify_options, .against = "llama"), NULL,
                       &report, &error));
    show_report("verify", report, "\"complete\": true");
    OK(tw_cache_diff(context, "a.tensorbin", "x.npy", SIZED(tw_diff_options, 0.5), NULL, &report,
                     &error));
    show_report("diff", report, "\"other_shape\"");
    OK(tw_cache_accuracy(context, "llama", NULL, 0, options, NULL, &report, &error));
    show_report("accuracy", report, "\"bfloat4_b\"");
    uint32_t part, part_count;
    OK(tw_cache_part_from_launcher(&part, &part_count, &error));
    printf("share %" PRIu32 " of %" PRIu32 "\n", part, part_count);
}

#if SINCE(0, 2)
static void call_queries_of_0_2(void) {
    char line[16];
    SHOW(tw_escape_controls(line, sizeof line, "a\033b", 3));
    puts(tw_format_bytes(line, sizeof line, 1536));
    puts(tw_dtype_name(tw_dtype_nearest(TW_FLOAT16)));
    SHOW(tw_ttnn_via_bfloat16(TW_FLOAT32, sharded));
    SHOW(tw_is_hub_id("owner/model"));
    tw_memory_config *other = SIZED(tw_memory_config, .grid = NULL);
    OK(tw_spec_other_sharding(sharded, other, &error));
    SHOW(other->layout);

    tw_checkpoint *checkpoint;
    tw_text *warning;
    OK(tw_checkpoint_open(context, "fp8", &checkpoint, &error));
    OK(tw_checkpoint_warning(checkpoint, "w.weight", &warning, &error));
    SHOW(tw_text_length(warning) > 0);
    tw_text_free(warning);
    tw_checkpoint_free(checkpoint);
}

static void call_caches_of_0_2(void) {
    tw_cache_report *report;
    OK(tw_cache_convert_like(context, "llama", "like", "cache",
                             SIZED(tw_convert_options, .threads = 1), NULL, &report, &error));
    SHOW(strlen(tw_cache_report_warnings(report)));
    show_report("convert like", report, "\"written\": 13");
    OK(tw_cache_export(context, "cache", "exported",
                       SIZED(tw_cache_export_options, .against = "llama"), NULL, &report, &error));
    show_report("export", report, "\"not_in_cache\": []");
}

static void call_weights_of_0_2(void) {
    static const char account[] =
        "{\"tensor\": \"w.weight\", \"steps\": [{\"transpose\": [0, 1]}]}";
    tw_model *model;
    tw_model_tensor *tensor = SIZED(tw_model_tensor, .file = NULL);
    OK(tw_model_open(context, "fp8", &model, &error));
    OK(tw_model_describe(model, "w.weight", tensor, &error));
    printf("%s with %s\n", tensor->scheme, tensor->scales);
    tw_spec *spec;
    uint64_t checksum;
    OK(tw_spec_create(context, &(tw_shape){2, {32, 32}}, SIZED(tw_tensor_layout, TW_BFLOAT16),
                      &spec, &error));
    require(mkdir("recorded", 0777) == 0, "mkdir");
    OK(tw_model_write(context, model, account, spec, "recorded/w.tensorbin", NULL, &checksum,
                      &error));
    tw_spec_free(spec);
    tw_tensorbin *file;
    bool same;
    OK(tw_tensorbin_open(context, "recorded/w.tensorbin", &file, &error));
    OK(tw_model_sample(context, model, account, file, &same, &error));
    SHOW(same && !tw_tensorbin_caveat(file));
    tw_tensorbin_free(file);

    tw_recorder *recorder;
    tw_record_match match;
    OK(tw_recorder_open(context, "recorded", &recorder, &error));
    OK(tw_recorder_add(recorder, "w.tensorbin", model, account, &checksum, &error));
    OK(tw_recorder_close(recorder, &error));
    OK(tw_recorder_open(context, "recorded", &recorder, &error));
    OK(tw_recorder_check(recorder, "w.tensorbin", &match, NULL, &error));
    SHOW(match);
    tw_recorder_free(recorder);
    tw_model_free(model);
}
#endif

int main(void) {
    set_up();
    call_specs();
    call_packing();
    call_placement();
    call_operations();
    call_reports();
    call_mlir();
    call_files();
    call_caches();
#if SINCE(0, 2)
    call_queries_of_0_2();
    call_caches_of_0_2();
    call_weights_of_0_2();
#endif
    tw_spec_free(plain);
    tw_spec_free(sharded);
    tw_context_free(context);
    return 0;
}
