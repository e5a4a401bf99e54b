#include "ops/sharding/matmul.h"

static uint64_t batch_of(const twi_sketch *tensor) {
    const uint32_t rank = tensor->shape.rank;
    return rank > 2 ? twi_shape_product(&tensor->shape, 0, rank - 2) : 1;
}

/* The rows of tiles of all the left's matrices. */
static uint64_t all_rows(const twi_matmul *product) {
    return batch_of(&product->left) * product->m;
}

static tw_size2d left_shard_tiles(const twi_matmul *product) {
    const tw_size2d shard = product->left.memory.shard;
    return (tw_size2d){twi_div_up(shard.height, TWI_TILE_SIDE),
                       twi_div_up(shard.width, TWI_TILE_SIDE)};
}

static tw_core_range at_origin(tw_size2d size) {
    return (tw_core_range){0, 0, (uint32_t)size.width - 1, (uint32_t)size.height - 1};
}

/* The asked kind with that many tiles on each core. Returns the rows and columns of shards. */
static tw_size2d set_shard(const twi_matmul *product, tw_size2d per_core, twi_memory *memory) {
    *memory = product->output.memory;
    memory->shard = (tw_size2d){per_core.height * TWI_TILE_SIDE, per_core.width * TWI_TILE_SIDE};
    return (tw_size2d){twi_div_up(all_rows(product), per_core.height),
                       twi_div_up(product->n, per_core.width)};
}

/* TT-NN's 1-D programs take cores in turn from a grid. */
static twi_memory in_a_run(const twi_matmul *product, tw_size2d per_core, tw_size2d grid,
                           tw_orientation orientation) {
    twi_memory memory;
    const tw_size2d shards = set_shard(product, per_core, &memory);
    memory.orientation = orientation;
    memory.cores =
        twi_run_of_cores(at_origin(grid), 0, twi_mul(shards.height, shards.width), orientation);
    return memory;
}

/* Its 2-D programs lay the cores out as the shards are. */
static twi_memory in_a_rectangle(const twi_matmul *product, tw_size2d per_core,
                                 tw_orientation orientation) {
    twi_memory memory;
    const tw_size2d shards = set_shard(product, per_core, &memory);
    const twi_memory blocks = {.kind = TW_BLOCK_SHARDED, .orientation = orientation};
    memory.orientation = orientation;
    memory.cores = twi_cores_for(product->output.chip, &blocks, shards);
    return memory;
}

/* A 1-D program that divides `rows` of tiles, or else the columns. Block shards that were asked for
 * on one row or column of cores are kept, as width or height shards. */
static twi_memory along_one_side(const twi_matmul *product, uint64_t rows, bool divides_rows,
                                 tw_size2d grid) {
    twi_memory asked = product->output.memory;
    const tw_size2d box = twi_range_size(twi_bounding_box(&asked.cores));
    if (asked.kind == TW_BLOCK_SHARDED && twi_has_shards(&asked) &&
        (box.width == 1 || box.height == 1)) {
        asked.kind = box.width == 1 ? TW_HEIGHT_SHARDED : TW_WIDTH_SHARDED;
        return asked;
    }
    const uint64_t cores = grid.height * grid.width;
    const tw_size2d per_core = {divides_rows ? twi_div_up(rows, cores) : rows,
                                divides_rows ? product->n : twi_div_up(product->n, cores)};
    return in_a_run(product, per_core, grid, TW_ORIENTATION_ROW_MAJOR);
}

/* With a batch on the right, each core multiplies whole rows of its own. A sharded left decides the
 * size of the grid. */
static twi_memory batched(const twi_matmul *product, tw_size2d grid) {
    const twi_memory *left = &product->left.memory;
    const twi_memory *leader = twi_is_sharded(left) ? left : &product->right.memory;
    uint64_t rows = product->m;
    if (twi_is_sharded(left)) {
        rows = left_shard_tiles(product).height;
        grid = twi_range_size(twi_bounding_box(&left->cores));
    }
    twi_memory memory =
        in_a_run(product, (tw_size2d){rows, product->n}, grid,
                 twi_is_sharded(leader) ? leader->orientation : TW_ORIENTATION_COL_MAJOR);
    if (twi_has_shards(&product->output.memory)) {
        memory.cores = product->output.memory.cores;
    }
    return memory;
}

static twi_memory on_a_given_grid(const twi_matmul *product, tw_size2d grid) {
    enum { NARROW_RATIO = 8 };
    const twi_memory *left = &product->left.memory;
    const uint64_t rows = all_rows(product);
    if (batch_of(&product->right) > 1) {
        return batched(product, grid);
    }
    if (left->kind == TW_BLOCK_SHARDED) {
        const tw_size2d shard = left_shard_tiles(product);
        const uint64_t columns = twi_max(twi_mul(product->n, shard.width) / product->k, 1);
        return in_a_rectangle(product, (tw_size2d){shard.height, columns}, left->orientation);
    }
    if (twi_is_sharded(left)) {
        return along_one_side(product, rows, left->kind == TW_HEIGHT_SHARDED, grid);
    }
    if (twi_max(rows, product->n) / twi_min(rows, product->n) > NARROW_RATIO || product->m == 1 ||
        product->k == 1 || product->n == 1) {
        return along_one_side(product, rows, rows > product->n, grid);
    }
    const tw_size2d per_core = {twi_div_up(rows, grid.height), twi_div_up(product->n, grid.width)};
    return in_a_rectangle(product, per_core, TW_ORIENTATION_ROW_MAJOR);
}

/* The result is divided as the left is, on its cores. */
static twi_memory from_left_shards(const twi_matmul *product, tw_size2d chip_grid) {
    const twi_memory *left = &product->left.memory;
    const tw_size2d grid = twi_range_size(twi_bounding_box(&left->cores));
    const tw_size2d parts = twi_parts_of(left);
    tw_size2d per_core = {twi_div_up(all_rows(product), parts.height),
                          twi_div_up(product->n, parts.width)};
    if (batch_of(&product->right) > 1) {
        return batched(product, grid);
    }
    if (left->kind == TW_BLOCK_SHARDED && grid.height > 1 && grid.width > 1) {
        return in_a_rectangle(product, per_core, left->orientation);
    }
    if (left->kind == TW_BLOCK_SHARDED) {
        return on_a_given_grid(product, chip_grid);
    }
    if (left->kind == TW_HEIGHT_SHARDED) {
        per_core.height = left_shard_tiles(product).height;
    }
    return in_a_run(product, per_core, grid, TW_ORIENTATION_ROW_MAJOR);
}

/* The side of the largest square of result tiles whose buffers fit in L1, by TT-NN's estimate. */
static uint64_t largest_square(const twi_matmul *product) {
    enum { INNER_TILES = 2, BUFFERS = 2, MOST = 16 };
    const uint64_t left = twi_usual_tile_bytes(product->left.dtype);
    const uint64_t inputs =
        left * (1 + product->transposes_left) + twi_usual_tile_bytes(product->right.dtype);
    const uint64_t for_side = inputs * INNER_TILES * BUFFERS;
    const uint64_t for_area = left + twi_max(twi_usual_tile_bytes(product->output.dtype),
                                             twi_usual_tile_bytes(TW_BFLOAT16));
    uint64_t side = MOST;
    while (side > 1 && side * for_side + side * side * for_area >= product->free_l1) {
        side /= 2;
    }
    return side;
}

/* One matrix is cut into such squares. If they do not make a rectangle of cores, the kind that was
 * asked for decides the program. */
static twi_memory from_interleaved(const twi_matmul *product, tw_size2d grid) {
    const twi_memory *asked = &product->output.memory;
    const uint64_t side = largest_square(product);
    const tw_size2d squares = {twi_div_up(product->m, side), twi_div_up(product->n, side)};
    const tw_size2d box = twi_range_size(twi_bounding_box(&asked->cores));
    if (squares.height * squares.width > 1 && squares.height <= grid.height &&
        squares.width <= grid.width) {
        if (squares.height == 1 || squares.width == 1) {
            return along_one_side(product, product->m, squares.height > 1, grid);
        }
    } else if (asked->kind != TW_BLOCK_SHARDED || (box.width == 1) != (box.height == 1)) {
        return along_one_side(product, product->m, asked->kind == TW_HEIGHT_SHARDED, grid);
    }
    const tw_size2d per_core = {twi_min(side, product->m), twi_min(side, product->n)};
    return in_a_rectangle(product, per_core, TW_ORIENTATION_ROW_MAJOR);
}

twi_memory twi_matmul_memory(const twi_matmul *product) {
    const tw_size2d chip_grid = twi_range_size(twi_chip_cores(product->output.chip));
    const tw_size2d given = product->core_grid;
    const bool fits = given.height <= chip_grid.height && given.width <= chip_grid.width;
    const tw_size2d grid = given.height && fits ? given : chip_grid;
    if (product->per_core.height && product->output.memory.kind == TW_BLOCK_SHARDED) {
        return in_a_rectangle(product, product->per_core,
                              product->transposes_grid ? TW_ORIENTATION_COL_MAJOR
                                                       : TW_ORIENTATION_ROW_MAJOR);
    }
    if (product->per_core.height) {
        return in_a_run(product, product->per_core, grid, TW_ORIENTATION_ROW_MAJOR);
    }
    if (given.height) {
        return on_a_given_grid(product, grid);
    }
    return twi_is_sharded(&product->left.memory) ? from_left_shards(product, grid)
                                                 : from_interleaved(product, grid);
}
