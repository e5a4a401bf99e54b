#include "report/scene.h"

#include "spec/locate.h"

#include <stdio.h>

static bool is_interleaved(const twi_scene *scene) {
    return scene->placement->spec->memory.layout == TW_INTERLEAVED;
}

static bool is_in_l1(const twi_scene *scene) {
    return twi_is_in_l1(&scene->placement->spec->memory);
}

static tw_size2d cell_size(const tw_spec *spec) {
    const tw_shape *shard = &spec->memory.shard_shape;
    switch (spec->memory.layout) {
    case TW_INTERLEAVED: return spec->geometry.page_shape;
    case TW_ND_SHARDED: return (tw_size2d){twi_dim_from_end(shard, 2), twi_dim_from_end(shard, 1)};
    default: return spec->geometry.physical_shard_shape;
    }
}

/* An interleaved tensor's banks have no fixed cores, so they are simply set out in rows. */
static tw_core place_of_bank(const twi_scene *scene, uint64_t bank) {
    const twi_placement *placement = scene->placement;
    if (!is_interleaved(scene)) {
        return twi_core_of_bank(placement->spec, &placement->map, bank);
    }
    const uint64_t width = is_in_l1(scene) ? placement->chip.grid_x : placement->chip.dram_banks;
    return (tw_core){(uint32_t)(bank % width), (uint32_t)(bank / width)};
}

static void fill_range(twi_scene *scene, tw_core_range range, int32_t value) {
    for (uint32_t y = range.y0; y <= range.y1; y++) {
        for (uint32_t x = range.x0; x <= range.x1; x++) {
            scene->map[y][x] = value;
        }
    }
}

static void build_map(twi_scene *scene) {
    const twi_placement *placement = scene->placement;
    const tw_memory_config *memory = &placement->spec->memory;
    uint64_t width = is_in_l1(scene) ? placement->chip.grid_x : placement->chip.dram_banks;
    uint64_t height = is_in_l1(scene) ? placement->chip.grid_y : 1;
    for (size_t i = 0; i < memory->grid_count; i++) {
        width = twi_max(width, memory->grid[i].x1 + 1);
        height = twi_max(height, memory->grid[i].y1 + 1);
    }
    if (twi_max(width, height) > TWI_MAX_MAP_SIDE || memory->buffer == TW_BUFFER_SYSTEM_MEMORY) {
        return;
    }
    scene->map_width = (uint32_t)width;
    scene->map_height = (uint32_t)height;
    for (size_t i = 0; i < memory->grid_count; i++) {
        fill_range(scene, memory->grid[i], TWI_PLACE_IDLE);
    }
    for (uint64_t bank = 0; bank < placement->map.bank_count; bank++) {
        const tw_core place = place_of_bank(scene, bank);
        const bool used = bank < placement->footprint.banks_used;
        scene->map[place.y][place.x] = used ? (int32_t)bank + 1 : TWI_PLACE_IDLE;
    }
}

static twi_scene_axis make_axis(const twi_padding *padding, uint64_t extent, uint64_t size,
                                uint64_t mark) {
    return (twi_scene_axis){
        .padding = padding,
        .origin = mark == TWI_GAP ? 0 : twi_round_down(mark, extent),
        .extent = extent,
        .cell_size = size,
        .cell_count = twi_div_up(extent, size),
        .mark = mark == TWI_GAP ? mark : mark % extent,
    };
}

void twi_scene_begin(twi_scene *scene, const twi_subject *subject) {
    const tw_spec *spec = subject->placement.spec;
    const tw_size2d cell = cell_size(spec);
    const twi_point mark = subject->options.at ? twi_physical_point(spec, subject->options.at)
                                               : (twi_point){TWI_GAP, TWI_GAP};
    const tw_size2d whole = spec->geometry.physical_shape;
    const uint64_t height = spec->memory.shard_shape.rank > 2
                                ? twi_dim_from_end(&spec->geometry.padded_shape, 2)
                                : whole.height;
    *scene = (twi_scene){
        .placement = &subject->placement,
        .rows = make_axis(&spec->rows, height, cell.height, mark.row),
        .columns = make_axis(&spec->columns, whole.width, cell.width, mark.column),
        .is_one_matrix = height < whole.height,
    };
    build_map(scene);
}

static void show_run(twi_scene_axis *axis, uint64_t begin, uint64_t end) {
    const uint64_t next = axis->shown_count ? axis->shown[axis->shown_count - 1] + 1 : 0;
    if (begin > next) {
        axis->shown[axis->shown_count++] = begin == next + 1 ? next : TWI_GAP;
    }
    for (uint64_t cell = begin; cell < end; cell++) {
        axis->shown[axis->shown_count++] = cell;
    }
}

void twi_scene_show(twi_scene_axis *axis, uint32_t most) {
    most = (uint32_t)twi_min(twi_max(most, 5), TWI_MAX_SHOWN);
    axis->shown_count = 0;
    if (axis->cell_count <= most) {
        show_run(axis, 0, axis->cell_count);
        return;
    }
    const uint64_t tail = most > 6 ? 2 : 1, head = most - tail - 1;
    const uint64_t marked = axis->mark == TWI_GAP ? 0 : axis->mark / axis->cell_size;
    if (marked >= head && marked < axis->cell_count - tail) {
        show_run(axis, 0, head - 2);
        show_run(axis, marked, marked + 1);
    } else {
        show_run(axis, 0, head);
    }
    show_run(axis, axis->cell_count - tail, axis->cell_count);
}

uint64_t twi_scene_values(const twi_scene_axis *axis, uint64_t begin, uint64_t end) {
    return twi_logical_before(axis->padding, axis->origin + twi_min(end, axis->extent)) -
           twi_logical_before(axis->padding, axis->origin + twi_min(begin, axis->extent));
}

twi_scene_cell twi_scene_cell_at(const twi_scene *scene, uint64_t row, uint64_t column) {
    const tw_geometry *geometry = &scene->placement->spec->geometry;
    const tw_size2d page = geometry->page_shape;
    const uint64_t top = scene->rows.origin + row * scene->rows.cell_size;
    const uint64_t first_page = top / page.height * (geometry->physical_shape.width / page.width) +
                                column * scene->columns.cell_size / page.width;
    twi_scene_cell cell = {.bank = twi_slot_of_page(&scene->placement->map, first_page).bank};
    cell.place = place_of_bank(scene, cell.bank);
    if (!is_interleaved(scene) && (is_in_l1(scene) || cell.place.y > 0)) {
        snprintf(cell.label.text, sizeof cell.label.text, "%" PRIu32 ",%" PRIu32, cell.place.x,
                 cell.place.y);
    } else {
        snprintf(cell.label.text, sizeof cell.label.text, "%" PRIu64,
                 is_interleaved(scene) ? cell.bank : cell.place.x);
    }
    return cell;
}

twi_label twi_scene_bank_label(const twi_scene *scene, uint64_t bank) {
    const twi_page_map *map = &scene->placement->map;
    const bool has_more = !is_interleaved(scene) && map->shards_per_bank > 1 &&
                          twi_shard_in_bank(map, bank, 1) < map->shard_count;
    twi_label label;
    snprintf(label.text, sizeof label.text, "%" PRIu64 "%s", twi_shard_in_bank(map, bank, 0),
             has_more ? "+" : "");
    return label;
}

void twi_scene_put_caption(tw_text *text, const twi_scene *scene) {
    const tw_spec *spec = scene->placement->spec;
    twi_text_printf(text, "%s of %s", is_interleaved(scene) ? "Pages" : "Shards",
                    spec->memory.layout == TW_ND_SHARDED
                        ? twi_shape_label(&spec->memory.shard_shape).text
                        : twi_size_label(cell_size(spec)).text);
    twi_text_put(text, is_in_l1(scene) && !is_interleaved(scene) ? " and their cores (x,y)"
                                                                 : " and their banks");
    if (scene->is_one_matrix) {
        twi_text_printf(text, ", in matrix %" PRIu64 " of %" PRIu64,
                        scene->rows.origin / scene->rows.extent + 1,
                        spec->geometry.physical_shape.height / scene->rows.extent);
    }
}

const char *twi_scene_map_caption(const twi_scene *scene) {
    if (is_interleaved(scene)) {
        return is_in_l1(scene) ? "L1 banks, one to a core" : "DRAM banks";
    }
    if (scene->placement->map.shards_per_bank > 1) {
        return is_in_l1(scene) ? "Cores and their first shards, + for more"
                               : "DRAM banks and their first shards, + for more";
    }
    return is_in_l1(scene) ? "Cores and their shards" : "DRAM banks and their shards";
}
