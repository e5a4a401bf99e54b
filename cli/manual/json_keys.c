/* The keys that each command prints with --json. tests/cli/test_reference.py compares them with
 * what the commands really print. */
#include "json_keys.h"

/* clang-format off */
#define WARNINGS_KEY \
    {"warnings", "list of strings", "The warnings, which also go to standard error."}
#define RUN_KEYS \
    {"dry_run", "boolean", "Whether `--dry-run` was given."}, \
    {"part", "integer", "The K of `--part`, or 0."}, \
    {"part_count", "integer", "The N of `--part`, or 1."}
/* clang-format on */

static const json_key spec_keys[] = {
    {"shape", "list of integers",
     "The logical shape. With a mesh, it is that of one device's piece."},
    {"dtype", "string", "The dtype, such as `bfloat8_b`."},
    {"layout", "string", "`tile` or `row_major`."},
    {"tile", "list of integers", "The tile's height and width."},
    {"transpose_tile", "boolean", "Whether each tile is stored transposed."},
    {"memory", "object or null",
     "The memory config. It is null for a tensor that is interleaved in DRAM."},
    {"memory.layout", "string",
     "`interleaved`, `height`, `width`, `block` or `nd`. Only a sharded tensor has the "
     "keys after `memory.buffer`."},
    {"memory.buffer", "string", "`dram`, `l1`, `l1_small`, `system_memory` or `trace`."},
    {"memory.shard_shape", "list of integers", "One shard's shape, in elements."},
    {"memory.mode", "string",
     "`physical` if shards are cut after padding, and `logical` if before it."},
    {"memory.physical_shard_shape", "list of integers or null",
     "In logical mode, a shard's padded height and width, if the config gives them."},
    {"memory.grid", "list of lists of integers",
     "The cores, as ranges `[x0, y0, x1, y1]` with both ends included."},
    {"memory.orientation", "string",
     "`row_major` or `col_major`: the order in which cores receive shards."},
    {"memory.strategy", "string",
     "How ND shards are dealt to the cores. Other shardings lack this key."},
    {"memory.per_core_allocation", "boolean",
     "TT-NN's experimental flag of that name. It is present only if true."},
    {"memory.range_lockstep_allocation", "boolean",
     "TT-NN's experimental flag of that name. It is present only if true."},
    {"alignment", "list of integers", "The multiples to which the trailing dims are padded."},
    {"mesh", "object or null",
     "How the tensor is dealt over devices. It is null for a single tensor."},
    {"mesh.shape", "list of integers", "The shape of the mesh of devices."},
    {"mesh.distribution", "list of integers", "The mapper's grid."},
    {"mesh.dims", "list of integers and nulls",
     "For each axis of that grid, the dim that it splits, or null if it replicates."},
    {"mesh.devices", "list of integers", "The device at each point of that grid."},
    {0},
};
static const json_object spec = {
    .title = "Spec",
    .note = "A tensor's layout, in the form that `--spec` takes. [Files](../files.md) describes "
            "it.",
    .keys = spec_keys,
};

static const json_key chip_keys[] = {
    {"name", "string", "The chip's name, such as `N150`, or `custom`."},
    {"grid", "list of integers", "The worker cores along x and along y."},
    {"l1_bytes", "integer", "The L1 of one core, before firmware takes its part."},
    {"dram_banks", "integer", "The number of DRAM banks."},
    {"dram_bank_bytes", "integer", "The size of one DRAM bank."},
    {"l1_allocatable_bytes", "integer", "What the allocator can give in one core's L1."},
    {"dram_allocatable_bytes", "integer", "What the allocator can give in one DRAM bank."},
    {0},
};
static const json_object chip = {
    .title = "Chip",
    .note = "The chip that a layout was judged for.",
    .keys = chip_keys,
};

static const json_key placement_keys[] = {
    {"spec", "[Spec]", "The layout."},
    {"footprint", "object", "What one device's piece takes of the chip's memory."},
    {"footprint.shard_count", "integer", "The number of shards, or 0 for an interleaved tensor."},
    {"footprint.bank_count", "integer", "The banks that the tensor is dealt over."},
    {"footprint.banks_used", "integer", "Those of them that hold a page."},
    {"footprint.slot_count", "integer",
     "The slots in each bank. A slot holds a page or is a hole."},
    {"footprint.slot_bytes", "integer", "A page's bytes, rounded up to the memory's alignment."},
    {"footprint.bank_bytes", "integer", "What each bank reserves."},
    {"footprint.value_bytes", "integer",
     "The bytes that hold logical values. This and the next two add up to `banks_used` "
     "times `bank_bytes`."},
    {"footprint.padding_bytes", "integer", "The bytes of padding to tiles or to the alignment."},
    {"footprint.rounding_bytes", "integer", "The bytes of holes, and of the ends of slots."},
    {"footprint.capacity", "integer",
     "What one bank can allocate. It is 0 for system memory, which has no limit."},
    {"footprint.fits", "boolean",
     "Whether `bank_bytes` is within the capacity, with nothing else counted."},
    {"footprint.on_chip", "boolean", "Whether the chip has every core or bank of the grid."},
    {"ttnn", "string", "Python that makes this memory config with TT-NN."},
    {0},
};
static const json_object placement = {
    .title = "Placement",
    .note = "A layout, and what it takes of a chip. A bank is one core's L1 or one bank of DRAM.",
    .keys = placement_keys,
};

static const json_key mlir_type_keys[] = {
    {"type", "string", "The type, with its aliases expanded."},
    {"attribute", "string", "The kind of attribute, such as `ttnn_layout` or `memory_config`."},
    {"generations", "list of integers",
     "The first and the last generation of tt-mlir that the syntax fits."},
    {"shape", "list of integers or null", "The tensor's shape."},
    {"dtype", "string or null",
     "The dtype of the memref's element. One that TT-NN lacks keeps MLIR's spelling."},
    {"layout", "string or null", "`tile` or `row_major`."},
    {"buffer", "string or null", "The memory, such as `l1` or `dram`."},
    {"memory_layout", "string or null",
     "`none`, `interleaved`, `height`, `width`, `block`, `nd` or `single_bank`."},
    {"grid", "list of integers or null", "The grid, as rows by columns."},
    {"shard_shape", "list of integers or null",
     "The memref's dims, in its own elements, which may be tiles."},
    {"scalar_shard_shape", "list of integers or null", "The same in scalars."},
    {"element_type", "string or null", "The memref's element, as MLIR spells it."},
    {"scalar_element_type", "string or null",
     "The scalar within that element. For a block float it is the tile."},
    {"element_bytes", "integer or null", "The size of the memref's element."},
    {"shard_bytes", "integer or null",
     "The size of the memref, which the compiler's estimates of L1 use."},
    {"tiled_shape", "list of integers or null",
     "The shape in tiles, as the compiler's query gives it."},
    {"strides", "list of integers or null", "The strides, as the compiler's query gives them."},
    {"map", "string or null", "The affine map."},
    {"mesh", "string or null", "The mesh's name."},
    {"core_ranges", "list of lists of integers",
     "The ranges `[x0, y0, x1, y1]` that the text lists."},
    {"consistent", "boolean or null",
     "Whether the current compiler derives this memref from the shape, the map and the "
     "grid."},
    {"runtime_bytes", "integer or null",
     "What TT-NN reserves in each core or DRAM bank. This and the next three are null if "
     "TT-NN has no spec for the type."},
    {"value_bytes", "integer or null", "The bytes that hold values, over all cores."},
    {"padding_bytes", "integer or null", "The bytes of padding to tiles, over all cores."},
    {"rounding_bytes", "integer or null",
     "The bytes lost to whole shards and slots, over all cores."},
    {"no_spec", "string or null", "Why TT-NN has no spec for the type, or null if it has one."},
    {"findings", "list of objects", "What is wrong with the type."},
    {"findings[].rule", "string", "The name of the broken rule."},
    {"findings[].message", "string", "What is wrong, with the numbers."},
    {0},
};
static const json_object mlir_type = {
    .title = "MLIR type",
    .note = "What a tensor type's layout attribute says. A key is null if the attribute does not "
            "have it. [MLIR](../mlir.md) explains the attribute.",
    .keys = mlir_type_keys,
};

static const json_key loss_keys[] = {
    {"name", "string", "The name of the matrix's file, without its dtype and layout."},
    {"dtype", "string", "The dtype that was tried."},
    {"scheme", "string or null",
     "The quantisation that the checkpoint stores the matrix in, if any."},
    {"relative_rms_error", "number", "The RMS of the errors, divided by the RMS of the weights."},
    {"largest_error", "number", "The largest absolute error."},
    {"pcc", "number", "The Pearson correlation of the values before and after."},
    {"zeroed_share", "number", "The share of all the weights that were not 0 and became 0."},
    {"bytes", "integer", "The matrix's size in that dtype."},
    {0},
};
static const json_object loss = {
    .title = "Loss",
    .note = "What one matrix loses in one dtype.",
    .keys = loss_keys,
};

static const json_key total_loss_keys[] = {
    {"count", "integer", "The number of matrices."},
    {"bytes", "integer", "Their size."},
    {"relative_rms_error", "number",
     "The RMS of all their errors, divided by the RMS of all their weights."},
    {"zeroed_share", "number", "The share of all their weights that were not 0 and became 0."},
    {0},
};
static const json_object total_loss = {
    .title = "Total loss",
    .note = "What several matrices lose together.",
    .keys = total_loss_keys,
};

static const json_key accuracy_keys[] = {
    {"rounding", "string", "`host` or `device`."},
    {"tensors", "list of [Loss]", "One entry for each matrix in each dtype, worst first."},
    {"mix", "object",
     "The same matrices in the dtypes that the recipe gives them. It is present only with "
     "a recipe."},
    {"mix.tensors", "list of [Loss]", "One entry for each matrix, worst first."},
    {"mix.dtypes", "object", "The totals by dtype."},
    {"mix.dtypes.*", "[Total loss]", "The matrices that have the dtype of this name."},
    {"mix.total", "[Total loss]", "All the matrices."},
    WARNINGS_KEY,
    {0},
};
static const json_object accuracy = {
    .title = "Accuracy report",
    .keys = accuracy_keys,
};

static const json_key conversion_keys[] = {
    {"folder", "string", "The cache's folder. With `--cache-root`, it is the one below the root."},
    {"recipe", "string or null", "The recipe's name or path, if there is one."},
    {"like", "string", "The cache that `--like` named. It is present only with that flag."},
    RUN_KEYS,
    {"values", "object", "The recipe's values."},
    {"values.*", "integer or string", "The value of this name, which `--set` can replace."},
    {"files", "list of objects", "The files of this share."},
    {"files[].name", "string", "The file's path from the folder."},
    {"files[].shape", "list of integers", "The whole tensor's shape."},
    {"files[].dtype", "string", "Its dtype."},
    {"files[].bytes", "integer", "The file's size."},
    {"files[].state", "string",
     "What the run found: `new`, `current`, `stale`, `damaged`, `adopted` or "
     "`overwritten`, as [Converting](../converting.md) explains. In a dry run it is "
     "`planned`."},
    {"written", "integer", "How many files this run wrote."},
    {"bytes", "integer", "The size of all the files in `files`, written or not."},
    {"skipped", "list of strings", "The tensors that a rule skips."},
    {"unmatched", "list of strings", "The tensors that no rule matched."},
    {"variants", "list of strings",
     "The variants that were written together, such as the presets `accuracy` and "
     "`performance`. It is empty if the recipe ran once."},
    {"notes", "list of strings", "The remarks that end the summary."},
    {"environment", "object", "The variables to export before starting the model."},
    {"environment.*", "string", "The value of the variable of this name."},
    {"left_to_model", "list of strings",
     "The files that only the model's own loader can make. It is present only with "
     "`--like`."},
    WARNINGS_KEY,
    {0},
};
static const json_object conversion = {
    .title = "Conversion report",
    .note = "With `--like`, it has only `folder`, `like`, `dry_run`, `part`, `part_count`, "
            "`files`, `written`, `bytes`, `left_to_model` and `warnings`.",
    .keys = conversion_keys,
};

static const json_key diff_keys[] = {
    {"tensors", "list of objects",
     "One entry for each pair of tensors, and for each tensor that has no partner."},
    {"tensors[].name", "string", "The name by which they were paired."},
    {"tensors[].file_a", "string or null", "The name in A, or null if A lacks the tensor."},
    {"tensors[].file_b", "string or null", "The name in B, or null if B lacks the tensor."},
    {"tensors[].state", "string",
     "`equal`, `different`, `other_shape`, `only_in_a`, `only_in_b` or `unreadable`."},
    {"tensors[].elements", "integer",
     "The number of values. This and the next four are present only for `equal` and "
     "`different`."},
    {"tensors[].differing", "integer",
     "How many values are further apart than the tolerances allow."},
    {"tensors[].relative_rms_error", "number",
     "The RMS of the differences, divided by the RMS of the values in B."},
    {"tensors[].largest_error", "number", "The largest absolute difference."},
    {"tensors[].pcc", "number", "The Pearson correlation of the two tensors."},
    {"tensors[].first_difference", "object",
     "The first values that differ, in row-major order. It is present only for "
     "`different`."},
    {"tensors[].first_difference.index", "list of integers", "Their logical index."},
    {"tensors[].first_difference.a", "number", "The value in A."},
    {"tensors[].first_difference.b", "number", "The value in B."},
    {"tensors[].message", "string",
     "Why the values were not compared, for `other_shape` and `unreadable`."},
    {"passed", "boolean", "Whether every pair is `equal`."},
    WARNINGS_KEY,
    {0},
};
static const json_object diff = {
    .title = "Diff report",
    .keys = diff_keys,
};

static const json_key explanation_keys[] = {
    {"shape", "list of integers", "The logical shape."},
    {"padded_shape", "list of integers", "The shape after padding, as TT-NN reports it."},
    {"alignment", "list of integers", "The multiples to which the trailing dims are padded."},
    {"strides", "list of integers",
     "The strides as TT-NN reports them. They do not address the data."},
    {"logical_2d_shape", "list of integers",
     "The logical shape as a matrix, with its leading dims joined."},
    {"physical_shape", "list of integers", "The buffer as a matrix, padding included."},
    {"physical_shard_shape", "list of integers",
     "One shard of that matrix. It is present only for height, width and block sharding."},
    {"logical_volume", "integer", "The number of logical values."},
    {"physical_volume", "integer", "The number of values, padding included."},
    {"page_shape", "list of integers", "A page's height and width."},
    {"page_bytes", "integer", "A page's size."},
    {"page_count", "integer", "The number of pages."},
    {"bytes", "integer", "The size of all the pages."},
    {"whole_shape", "list of integers", "The shape before a mesh splits the tensor."},
    {"piece_count", "integer", "The number of distinct pieces. Replicas count once."},
    {"total_bytes", "integer", "The size of all the distinct pieces."},
    {"chip", "[Chip]", "The chip."},
    {"at", "object", "Where the element of `--at` lies. It is present only with that flag."},
    {"at.index", "list of integers", "The element's index in the whole shape."},
    {"at.device", "integer", "The first device that holds it, counted row by row."},
    {"at.piece", "integer", "The piece that holds it."},
    {"at.bank", "integer", "The bank that holds it."},
    {"at.core", "list of integers",
     "That bank's core, as x and y. It is present only for a sharded tensor."},
    {"at.shard", "integer", "The shard that holds it. It is present only for a sharded tensor."},
    {"at.slot", "integer", "Its slot within the bank."},
    {"at.offset", "integer", "Its byte within the bank."},
    {"at.bit", "integer", "4 for a bfloat4_b code in the high half of its byte, and otherwise 0."},
    {"at.page", "integer", "Its page."},
    {"at.page_offset", "integer", "Its byte within the page."},
    {"at.exponent_offset", "integer",
     "Its shared exponent's byte within the page. It is present only for a block float."},
    {"at.packed_offset", "integer", "Its byte within the packed data."},
    {"cores", "list of objects",
     "Each core of a sharded tensor. It is present only with `--pages`."},
    {"cores[].core", "list of integers", "The core's x and y."},
    {"cores[].pages", "list of integers", "The page in each of its slots, or -1 for a hole."},
    {"banks", "list of objects",
     "Each bank of an interleaved tensor. It is present only with `--pages`."},
    {"banks[].bank", "integer", "The bank's number."},
    {"banks[].pages", "list of integers", "The page in each of its slots, or -1 for a hole."},
    {"mlir_type", "string or null",
     "The layout as an MLIR tensor type, or null if none describes it."},
    {"mlir_losses", "list of strings", "What that type does not keep of the layout."},
    {"mlir", "[MLIR type]", "What the attribute says. It is present only if SPEC is an MLIR type."},
    {"mlir.spec_losses", "list of strings", "What TT-NN's spec does not keep of that type."},
    {"notes", "list of strings", "What was chosen or assumed in reading SPEC."},
    {0},
};
static const json_object explanation = {
    .title = "Explanation",
    .note = "If TT-NN has no spec for an MLIR type, only `mlir` and `notes` are present. With a "
            "mesh, the keys before `whole_shape` describe one device's piece.",
    .base = &placement,
    .keys = explanation_keys,
};

static const json_key export_report_keys[] = {
    {"folder", "string", "The new model's folder."},
    RUN_KEYS,
    {"files", "list of objects", "The files of this share."},
    {"files[].name", "string", "The file's name."},
    {"files[].bytes", "integer", "Its size."},
    {"files[].state", "string",
     "`written`, `current` if it was already right, or `planned` in a dry run."},
    {"written", "integer", "How many files this run wrote."},
    {"bytes", "integer", "The size of all the files in `files`, written or not."},
    {"decoded", "list of strings", "The quantised weights that were decoded."},
    {"not_bfloat16", "list of strings",
     "The tensors that have another dtype, because bfloat16 would change them."},
    {"from_cache", "list of strings",
     "The tensors that have the cache's values. This and the next three are present only "
     "with `--against`."},
    {"not_in_cache", "list of strings",
     "The tensors that come from the checkpoint, because the cache lacks them."},
    {"partly_in_cache", "list of strings",
     "The tensors of which the cache holds only a part. The rest comes from the "
     "checkpoint."},
    {"not_inverted", "list of strings",
     "The tensors that come from the checkpoint, because the cache's form of them cannot "
     "be undone exactly."},
    {"skipped", "list of strings", "The scales of activations, which are left out."},
    WARNINGS_KEY,
    {0},
};
static const json_object export_report = {
    .title = "Export report",
    .keys = export_report_keys,
};

static const json_key tensor_file_keys[] = {
    {"path", "string", "The file's path."},
    {"padded_shape", "list of integers", "The shape of one device's piece after padding."},
    {"whole_shape", "list of integers", "The shape before a mesh splits the tensor."},
    {"bytes", "integer", "The size of one device's piece."},
    {"total_bytes", "integer", "The size of all the distinct pieces."},
    {"file_bytes", "integer", "The size of the file."},
    {"caveat", "string",
     "What the header holds that the spec leaves out. It is present only if the file is "
     "not fully understood."},
    {0},
};
static const json_object tensor_file = {
    .title = "Tensor file",
    .note = "One `.tensorbin` file. The whole object is a valid SPEC.",
    .base = &spec,
    .keys = tensor_file_keys,
};

static const json_key listing_keys[] = {
    {"path", "string", "The path that was given."},
    {"files", "list of [Tensor file]", "Each file, at any depth."},
    {"files[].error", "string",
     "Why a file or a subfolder cannot be read. Such an entry has only this key and "
     "`path`."},
    {"tensors", "list of objects", "Each tensor, as it is stored."},
    {"tensors[].name", "string", "The tensor's name."},
    {"tensors[].shape", "list of integers", "Its shape."},
    {"tensors[].dtype", "string", "Its dtype."},
    {"tensors[].bytes", "integer", "Its size."},
    {"tensors[].path", "string", "The file that holds it."},
    {"dtypes", "object", "The totals by dtype."},
    {"dtypes.*", "object", "The tensors that have the dtype of this name."},
    {"dtypes.*.count", "integer", "Their number."},
    {"dtypes.*.bytes", "integer", "The size of their data."},
    {"count", "integer", "The number of tensors."},
    {"bytes", "integer", "The size of all their data."},
    {"bad_files", "integer", "How many files and subfolders cannot be read."},
    {"left_out", "string",
     "A sentence on the folder's weights that are not the model's. It is present only if "
     "there are any."},
    {"refusal", "string or null",
     "Why `convert` and `export` would refuse the checkpoint's quantisation, or null if "
     "they would not."},
    {"quantised", "list of objects", "Each quantised weight, as those two commands decode it."},
    {"quantised[].name", "string", "The weight's name."},
    {"quantised[].shape", "list of integers", "Its shape once it is decoded."},
    {"quantised[].scheme", "string", "`fp8`, `mxfp8`, `mxfp4`, `nvfp4`, `int8` or `int4`."},
    {"quantised[].block", "list of integers", "The rows and columns of codes that share a scale."},
    {"quantised[].parts", "list of strings", "The stored tensors that make it up."},
    {0},
};
static const json_object listing = {
    .title = "Listing",
    .note = "A folder of `.tensorbin` files has `files`. A checkpoint or a `.npy` file has "
            "`tensors`, `refusal` and `quantised`.",
    .keys = listing_keys,
};

static const json_key dump_keys[] = {
    {"file", "string", "The dump's path, or `<stdin>`."},
    {"generations", "list of integers",
     "The first and the last generation of tt-mlir that the dump's syntax fits."},
    {"chip", "object", "The chip that the dump was judged for."},
    {"chip.name", "string", "The chip's name."},
    {"chip.worker_grid", "list of integers", "Its worker cores, as rows by columns."},
    {"chip.l1_bytes", "integer", "The L1 of one core."},
    {"chip.l1_reserved_bytes", "integer", "What the dump says is reserved of that, or 0."},
    {"chip.dram_banks", "integer", "The number of DRAM banks."},
    {"types", "list of [MLIR type]",
     "Each distinct tensor type. Those that waste the most come first."},
    {"types[].uses", "integer", "How often the type appears in the text."},
    {"types[].line", "integer", "The line of its first appearance."},
    {"types[].column", "integer", "The column of its first appearance."},
    {"functions", "list of objects", "Each function."},
    {"functions[].name", "string", "The function's name."},
    {"functions[].line", "integer", "The line on which it begins."},
    {"functions[].peak_l1_bytes", "integer",
     "An estimate of the most L1 that its tensors hold at once in each core."},
    {"functions[].peak_tensors", "integer", "How many tensors are in L1 then."},
    {"functions[].peak_line", "integer or null",
     "The line of that peak, or null if there is none."},
    {"findings", "list of objects", "All the findings of the dump."},
    {"findings[].line", "integer", "The finding's line."},
    {"findings[].column", "integer", "Its column."},
    {"findings[].rule", "string", "The name of the broken rule."},
    {"findings[].message", "string", "What is wrong, with the numbers."},
    {0},
};
static const json_object dump = {
    .title = "Dump report",
    .keys = dump_keys,
};

static const json_key split_method_keys[] = {
    {"cores", "integer", "The number of cores that get work."},
    {"busiest_tiles", "integer", "The tiles of the core that gets the most."},
    {"form", "string",
     "`one_core`, `rows`, `columns`, `squares`, `bands`, `dealt_rows`, `dealt_columns` or "
     "`row_pieces`."},
    {"repeats", "integer",
     "The number of matrices in which each core has its block. It is 1 if the batch is "
     "stacked into one matrix."},
    {"groups", "list of objects", "The cores, grouped by the kind of their block."},
    {"groups[].kind", "string",
     "`full`, `cliff_row`, `cliff_column`, `corner`, `last_band` or `last_band_corner`."},
    {"groups[].cores", "integer", "How many cores have such a block."},
    {"groups[].block", "list of integers", "The block's height and width, in tiles."},
    {0},
};
static const json_object split_method = {
    .title = "Split method",
    .note = "One way to divide the tiles. [Layouts](../layouts.md) describes the methods and "
            "their forms.",
    .keys = split_method_keys,
};

static const json_key split_keys[] = {
    {"tiles", "list of integers", "The height and width of one matrix, in tiles."},
    {"batch", "integer", "The number of such matrices in the tensor."},
    {"grid_cores", "integer", "The number of cores in the grid."},
    {"l1_tiles", "integer", "The longest run of tiles whose input and output fit in L1 together."},
    {"rows", "[Split method]", "The split by whole rows of tiles."},
    {"columns", "[Split method]", "The split by whole columns."},
    {"blocks", "[Split method]", "The split of `ttnn.tilize`."},
    {"balanced", "[Split method]",
     "The split into oblong blocks, which is never worse than the others."},
    {"untilize", "[Split method]", "The split of `ttnn.untilize`."},
    {0},
};
static const json_object split = {
    .title = "Split report",
    .keys = split_keys,
};

static const json_key suggestions_keys[] = {
    {"chip", "[Chip]", "The chip."},
    {"count", "integer", "How many shardings were found, whatever `--limit` says."},
    {"suggestions", "list of [Placement]", "The shardings, best first."},
    {0},
};
static const json_object suggestions = {
    .title = "Suggestion report",
    .keys = suggestions_keys,
};

static const json_key verification_keys[] = {
    {"folder", "string", "The folder that was given. Files are named by their paths from it."},
    {"problems", "list of objects", "Each bad file, manifest or subfolder."},
    {"problems[].name", "string", "Its path."},
    {"problems[].state", "string", "`missing`, `damaged`, `stale`, `suspect` or `unchecked`."},
    {"problems[].message", "string", "What is wrong with it."},
    {"unrecorded", "list of strings", "The files that have no checksum in a manifest."},
    {"not_compared", "list of strings",
     "With `--against`, the files that have no problem but could not be compared with the "
     "checkpoint."},
    {"manifests", "list of strings", "The manifests that were found."},
    {"file_count", "integer", "The number of files, missing ones included."},
    {"compared", "integer", "How many of them were compared with the checkpoint."},
    {"bytes", "integer", "The size of the files that are there."},
    {"has_manifest", "boolean", "Whether there is any manifest."},
    {"complete", "boolean or null",
     "Whether every file is there. It is null if no manifest or recipe says which files "
     "there should be."},
    {"passed", "boolean", "Whether `problems` is empty."},
    WARNINGS_KEY,
    {0},
};
static const json_object verification = {
    .title = "Verification report",
    .keys = verification_keys,
};

const json_output json_outputs[] = {
    {"accuracy", "an [Accuracy report]"},
    {"convert", "a [Conversion report]"},
    {"diff", "a [Diff report]"},
    {"explain", "an [Explanation]"},
    {"export", "an [Export report]"},
    {"inspect", "a [Tensor file] for one such file, and otherwise a [Listing]"},
    {"mlir", "a [Dump report]"},
    {"pack", "the [Tensor file] that it wrote"},
    {"split", "a [Split report]"},
    {"suggest", "a [Suggestion report]"},
    {"unpack", "a [Listing] of the file that it wrote"},
    {"verify", "a [Verification report]"},
    {0},
};

const json_object *const json_objects[] = {
    &accuracy, &loss,         &total_loss,    &conversion,   &diff,    &explanation, &placement,
    &spec,     &chip,         &export_report, &tensor_file,  &listing, &dump,        &mlir_type,
    &split,    &split_method, &suggestions,   &verification, NULL,
};
