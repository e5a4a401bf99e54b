#include "spec_flags.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MAX_RANGES = 256 };

/* These describe the memory config and the mesh, which a text already gives. */
static const char *const placement_flags[] = {"buffer",   "shard", "shard-shape", "orientation",
                                              "strategy", "mode",  "mesh",        "mesh-dims"};

static bool takes_sharding(const cli_call *call) {
    const cli_option *option = call->command->options;
    while (option->name && strcmp(option->name, "shard-shape") != 0) {
        option++;
    }
    return option->name != NULL;
}

static bool is_sharded(const cli_call *call) {
    return takes_sharding(call) && cli_flag(call, "shard");
}

static bool parse_pair(const char *text, uint32_t *first, uint32_t *second) {
    tw_shape pair;
    if (!cli_parse_shape(text, &pair) || pair.rank != 2 || !pair.dims[0] || !pair.dims[1] ||
        pair.dims[0] > UINT32_MAX || pair.dims[1] > UINT32_MAX) {
        return false;
    }
    *first = (uint32_t)pair.dims[0];
    *second = (uint32_t)pair.dims[1];
    return true;
}

static int read_pair(const cli_call *call, const char *name, uint32_t *first, uint32_t *second) {
    const char *value = cli_value(call, name);
    if (value && !parse_pair(value, first, second)) {
        return cli_usage(call, "--%s takes two sizes, as in %s, not \"%s\"", name,
                         strcmp(name, "tile") == 0 ? "16x32" : "1x8", value);
    }
    return CLI_OK;
}

int cli_chip(const cli_call *call, tw_chip *chip) {
    const char *name = cli_value(call, "chip");
    tw_error error;
    chip->size = sizeof *chip;
    if (tw_chip_from_name(name ? name : "n150", chip, &error) != TW_OK) {
        return cli_usage(call, "--chip: %s", error.message);
    }
    if (is_sharded(call)) {
        return CLI_OK;
    }
    const tw_chip card = *chip;
    CLI_TRY(read_pair(call, "grid", &chip->grid_x, &chip->grid_y));
    if (chip->grid_x > card.grid_x || chip->grid_y > card.grid_y) {
        chip->name = "custom";
    }
    return CLI_OK;
}

/* Takes the numbers four at a time, whatever brackets and dashes stand between them. */
static size_t parse_ranges(const char *text, tw_core_range ranges[MAX_RANGES]) {
    uint32_t corners[4];
    size_t count = 0;
    while (*(text += strspn(text, " ,-+;()[]"))) {
        uint64_t number;
        if (!cli_scan_number(&text, &number) || number > UINT32_MAX || count == 4 * MAX_RANGES) {
            return 0;
        }
        corners[count++ % 4] = (uint32_t)number;
        if (count % 4 == 0) {
            ranges[count / 4 - 1] = (tw_core_range){corners[0], corners[1], corners[2], corners[3]};
        }
    }
    return count % 4 ? 0 : count / 4;
}

static int read_grid(const cli_call *call, const tw_chip *chip, tw_memory_config *memory,
                     tw_core_range ranges[MAX_RANGES]) {
    const char *value = cli_value(call, "grid");
    const bool in_dram = memory->buffer == TW_BUFFER_DRAM;
    uint32_t x = in_dram ? chip->dram_banks : chip->grid_x, y = in_dram ? 1 : chip->grid_y;
    memory->grid = ranges;
    if (!value || parse_pair(value, &x, &y)) {
        ranges[0] = (tw_core_range){0, 0, x - 1, y - 1};
        memory->grid_count = 1;
        return CLI_OK;
    }
    memory->grid_count = parse_ranges(value, ranges);
    if (memory->grid_count == 0) {
        return cli_usage(call, "--grid takes 8x8, or ranges such as 0,0-7,3+0,4-1,4, not \"%s\"",
                         value);
    }
    return CLI_OK;
}

static int read_memory(const cli_call *call, const tw_chip *chip, tw_memory_config *memory,
                       tw_core_range ranges[MAX_RANGES]) {
    static const char *const sharding_flags[] = {"shard-shape", "orientation", "mode", "strategy"};
    const bool sharded = is_sharded(call);
    const bool in_l1 = cli_flag(call, "buffer") ? cli_choice(call, "buffer") == 1 : sharded;
    *memory = (tw_memory_config){
        .size = sizeof *memory,
        .layout = sharded ? (tw_memory_layout)(TW_HEIGHT_SHARDED + cli_choice(call, "shard"))
                          : TW_INTERLEAVED,
        .buffer = in_l1 ? TW_BUFFER_L1 : TW_BUFFER_DRAM,
        .orientation = (tw_orientation)cli_choice(call, "orientation"),
        .mode = (tw_shard_mode)cli_choice(call, "mode"),
        .strategy = (tw_shard_strategy)cli_choice(call, "strategy"),
    };
    for (size_t i = 0; !sharded && i < sizeof sharding_flags / sizeof *sharding_flags; i++) {
        if (cli_flag(call, sharding_flags[i])) {
            return cli_usage(call, "--%s needs --shard", sharding_flags[i]);
        }
    }
    if (memory->layout == TW_ND_SHARDED && !cli_flag(call, "shard-shape")) {
        return cli_usage(call, "--shard nd needs --shard-shape");
    }
    if (memory->layout != TW_ND_SHARDED && cli_flag(call, "strategy")) {
        return cli_usage(call, "--strategy needs --shard nd");
    }
    CLI_TRY(cli_shape(call, "shard-shape", &memory->shard_shape));
    return sharded ? read_grid(call, chip, memory, ranges) : CLI_OK;
}

/* Returns how many there are, or 0 for a malformed list. */
static uint32_t parse_placements(const char *text, tw_mesh_placement *placements) {
    const char *closer = *text == '(' ? ")" : *text == '[' ? "]" : "";
    text += strlen(closer);
    for (uint32_t count = 0; count < TW_MAX_MESH_RANK; text++) {
        text += strspn(text, " ");
        const bool split = strncasecmp(text, "none", 4) != 0, negative = *text == '-';
        text += !split ? 4 : negative || *text == '+';
        uint64_t dim = 0;
        if (split && (!cli_scan_number(&text, &dim) || dim > TW_MAX_RANK)) {
            return 0;
        }
        placements[count++] = (tw_mesh_placement){split, negative ? -(int32_t)dim : (int32_t)dim};
        if (*text != ',') {
            return strcmp(text, closer) == 0 ? count : 0;
        }
    }
    return 0;
}

static int read_mesh(const cli_call *call, tw_mesh *mesh) {
    const char *dims = cli_value(call, "mesh-dims");
    uint32_t rows = 0, columns = 0;
    CLI_TRY(read_pair(call, "mesh", &rows, &columns));
    if (dims && !rows) {
        return cli_usage(call, "--mesh-dims needs --mesh");
    }
    *mesh = (tw_mesh){.size = sizeof *mesh, .shape = {2, {rows, columns}}};
    const uint32_t axes = parse_placements(dims ? dims : "none", mesh->placements);
    if (axes != 1 && axes != 2) {
        return cli_usage(call, "--mesh-dims takes a dim, or two as in none,-1, not \"%s\"", dims);
    }
    if (axes == 1) {
        mesh->distribution = (tw_shape){1, {(uint64_t)rows * columns}};
    }
    return CLI_OK;
}

static int spec_from_flags(const cli_call *call, const cli_spec_source *source, tw_spec **spec) {
    tw_core_range ranges[MAX_RANGES];
    tw_memory_config memory;
    tw_mesh mesh;
    CLI_TRY(read_memory(call, &source->chip, &memory, ranges));
    CLI_TRY(read_mesh(call, &mesh));

    tw_tensor_layout layout = source->defaults;
    if (!cli_flag(call, "dtype")) {
        layout.dtype = tw_dtype_nearest(layout.dtype);
    }
    tw_error error;
    layout.memory = &memory;
    layout.mesh = cli_flag(call, "mesh") ? &mesh : NULL;
    if (tw_spec_create_split(call->context, &source->shape, &layout, spec, &error) != TW_OK) {
        return cli_fail(&error);
    }
    return CLI_OK;
}

/* What people give in place of a spec. */
static int check_not_mistaken(const char *argument) {
    tw_shape shape;
    if (cli_holds_values(argument)) {
        return cli_error("%s holds values, and no layout; 'tilewright inspect' lists its shapes, "
                         "for --shape",
                         argument);
    }
    if (cli_parse_shape(argument, &shape) && access(argument, F_OK) != 0) {
        return cli_error("\"%s\" is no spec and no file; give a shape with --shape", argument);
    }
    return CLI_OK;
}

static int read_defaults(const cli_call *call, const tw_array *data, cli_spec_source *source) {
    tw_tensor_layout *defaults = &source->defaults;
    *defaults = (tw_tensor_layout){
        .size = sizeof *defaults,
        .dtype = data ? data->dtype : TW_BFLOAT16,
        .layout = (tw_layout)cli_choice(call, "layout"),
    };
    source->shape = data ? data->shape : (tw_shape){0};
    source->options = (tw_spec_parse_options){
        .size = sizeof source->options,
        .shape = data || cli_flag(call, "shape") ? &source->shape : NULL,
        .defaults = defaults,
        .chip = &source->chip,
    };
    CLI_TRY(cli_chip(call, &source->chip));
    CLI_TRY(cli_shape(call, "shape", &source->shape));
    CLI_TRY(cli_dtype(call, "dtype", &defaults->dtype));
    return read_pair(call, "tile", &defaults->tile.height, &defaults->tile.width);
}

int cli_read_spec_source(const cli_call *call, const char *operand, const tw_array *data,
                         cli_spec_source *source) {
    *source = (cli_spec_source){0};
    CLI_TRY(read_defaults(call, data, source));
    if (operand && cli_flag(call, "spec")) {
        return cli_usage(call, "give the spec once: as an argument or with --spec");
    }
    const char *argument = operand ? operand : cli_value(call, "spec");
    if (!argument) {
        return source->options.shape
                   ? CLI_OK
                   : cli_usage(call, "%s needs a spec or --shape", call->command->name);
    }
    for (size_t i = 0; i < sizeof placement_flags / sizeof *placement_flags; i++) {
        const bool is_mesh = strncmp(placement_flags[i], "mesh", 4) == 0;
        if ((is_mesh || takes_sharding(call)) && cli_flag(call, placement_flags[i])) {
            return cli_usage(call, "--%s cannot be added to a spec; use --shape and flags instead",
                             placement_flags[i]);
        }
    }
    if (cli_has_suffix(argument, ".tensorbin")) {
        source->tensorbin = argument;
        return CLI_OK;
    }
    CLI_TRY(check_not_mistaken(argument));
    return cli_read_argument(argument, &source->input);
}

int cli_fail_in_source(const cli_spec_source *source, const tw_error *error) {
    const char *path = source->input.path;
    return path ? cli_error("%s: %s", path, error->message) : cli_fail(error);
}

static bool same_shape(const tw_shape *a, const tw_shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof a->dims[0]) == 0;
}

/* Refuses --shape, --dtype, --layout or --tile if the spec says otherwise. */
static int check_agreement(const cli_call *call, const cli_spec_source *source,
                           const tw_spec *spec) {
    const tw_tensor_layout *flags = &source->defaults, *found = tw_spec_layout(spec);
    const struct {
        const char *name;
        bool agrees;
    } checks[] = {
        {"shape", same_shape(&source->shape, &tw_spec_geometry(spec)->whole_shape)},
        {"dtype", flags->dtype == found->dtype},
        {"layout", flags->layout == found->layout},
        {"tile",
         flags->tile.height == found->tile.height && flags->tile.width == found->tile.width},
    };
    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
        const char *value = cli_value(call, checks[i].name);
        if (value && !checks[i].agrees) {
            return cli_error("--%s %s is not what the spec says", checks[i].name, value);
        }
    }
    return CLI_OK;
}

static int spec_from_tensorbin(const cli_call *call, const char *path, tw_spec **spec) {
    tw_tensorbin *file;
    tw_error error;
    if (tw_tensorbin_open(call->context, path, &file, &error) != TW_OK) {
        return cli_fail(&error);
    }
    if (tw_tensorbin_caveat(file)) {
        cli_warn("%s: %s", path, tw_tensorbin_caveat(file));
    }
    *spec = tw_spec_retain(tw_tensorbin_spec(file));
    tw_tensorbin_free(file);
    return CLI_OK;
}

static int spec_from_text(const cli_call *call, const cli_spec_source *source, tw_spec **spec,
                          double *pad_value) {
    tw_text *notes;
    tw_spec_parse_options options = source->options;
    options.notes = &notes;
    tw_error error;
    if (tw_spec_parse(call->context, source->input.text, source->input.length, &options, spec,
                      pad_value, &error) != TW_OK) {
        return cli_fail_in_source(source, &error);
    }
    cli_warn_of_each_line(tw_text_data(notes));
    tw_text_free(notes);
    return CLI_OK;
}

int cli_spec_from_source(const cli_call *call, const cli_spec_source *source, tw_spec **spec,
                         double *pad_value) {
    if (pad_value) {
        *pad_value = 0;
    }
    if (source->tensorbin) {
        CLI_TRY(spec_from_tensorbin(call, source->tensorbin, spec));
    } else if (!source->input.text) {
        return spec_from_flags(call, source, spec);
    } else {
        CLI_TRY(spec_from_text(call, source, spec, pad_value));
    }
    const int status = check_agreement(call, source, *spec);
    if (status != CLI_OK) {
        tw_spec_free(*spec);
        *spec = NULL;
    }
    return status;
}

int cli_spec(const cli_call *call, const char *operand, const tw_array *data, tw_spec **spec,
             double *pad_value) {
    cli_spec_source source;
    CLI_TRY(cli_read_spec_source(call, operand, data, &source));
    const int status = cli_spec_from_source(call, &source, spec, pad_value);
    free(source.input.text);
    return status;
}
