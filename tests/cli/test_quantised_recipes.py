"""A quantised checkpoint and its export give the same files, whatever a recipe does to them."""

import math

import numpy as np
import pytest
from caches import contents, write_recipe
from test_pack_golden import VECTOR_SETS
from test_recipes import divisors

from quantised import FAMILIES, FLAVOURS, Checkpoint, quantised_llama, read_folder

# The export is in bfloat16, and this is the product that rounds to it as the export does.
ROUNDED = {"fp8_product": "'bfloat16'"}


@pytest.fixture
def assert_same_files(tilewright, write_checkpoint, tmp_path):
    def check(checkpoint, *runs):
        # Recipes read the folder's name.
        source = checkpoint.write(write_checkpoint, tmp_path / "stored" / "m", files=2)
        exported = tmp_path / "exported" / "m"
        tilewright("export", source, "-o", exported)
        for i, flags in enumerate(runs):
            tilewright("convert", exported, "-o", tmp_path / f"{i}", *flags)
            expected = contents(tmp_path / f"{i}")
            for threads, isa in enumerate(["scalar", *VECTOR_SETS], 1):
                cache = tmp_path / f"{i}-{isa}"
                more = ["--threads", threads, *product_of(checkpoint)]
                tilewright(
                    "convert", source, "-o", cache, *flags, *more, env={"TILEWRIGHT_ISA": isa}
                )
                found = contents(cache)
                assert found.keys() == expected.keys()
                assert [name for name in found if found[name] != expected[name]] == [], isa
            tilewright("verify", cache, "--against", source)

    return check


def product_of(checkpoint):
    return ["--set", "fp8_product=library"] if checkpoint.name.startswith("fp8-modelopt") else []


def weights(name, *shapes):
    """The checkpoint, and the name of each weight. Experts get a dim in front."""
    checkpoint, flavour = Checkpoint(name), FLAVOURS[name]
    front = (3,) * (len(flavour.shapes[0]) - 2)
    for i, shape in enumerate(shapes):
        checkpoint.add(flavour.module.format(i), (*front, *shape))
    return checkpoint, list(checkpoint.weights)


def cut(dim, begin, end, **more):
    return {"slice": {"dim": dim, "begin": begin, "end": end, **more}}


def join(dim, tensor, *steps, **more):
    return {"concat": {"dim": dim, "with": [{"tensor": tensor, "steps": steps}], **more}}


def transforms(other, rank):
    """For weights whose sides are 160 and 288, in either order. `plain` is one in bfloat16."""
    turn, few_rows = {"transpose": [-2, -1]}, cut(-2, 0, 45)
    chains = [
        [],
        [turn],
        [turn, turn],
        [{"permute": list(range(rank))[::-1]}],
        [{"reshape": [-1]}],
        [few_rows, {"reshape": [-1, 45]}],
        [few_rows, {"reshape": [-1, 9, 5, 2]}, {"permute": [2, 0, 3, 1]}, {"reshape": [90, -1]}],
        [{"reshape": [-1, 80, 2]}, cut(-1, 1, 2), {"reshape": [-1, 80]}],
        [turn, {"reshape": [-1, 2]}, cut(-1, 0, 1), {"reshape": [-1, 80]}],
        [{"reshape": [-1]}, cut(0, 287, 9000)],
        [turn, cut(-1, 3, 150), cut(-2, 17, 131), turn],
    ]
    for dim in (-1, -2):
        chains += [[cut(dim, *ends)] for ends in [(1, 160), (7, 8), (15, 49), (33, 38), (127, 130)]]
        chains += [
            [cut(dim, 31, 158), turn],
            [cut(dim, 3, 12, groups=8)],
            [{"pad": {"dim": dim, "before": 3, "size": 301}}],
            [{"pad": {"dim": dim, "before": 1, "size": 77, "groups": 4}}, turn],
            [{"repeat": {"dim": dim, "count": 2, "groups": 32}}],
            [{"rope": {"dim": dim, "head_size": 32}}],
            [{"rope": {"dim": dim, "head_size": 16}}, turn],
            [join(dim, other)],
            [join(dim, other, groups=4), turn],
            [cut(dim, 5, 42), join(dim, other, cut(dim, 9, 100))],
            [join(dim, "plain", groups=2)],
        ]
    return chains


SPECS = [
    {"dtype": "bfloat16", "layout": "row_major"},
    {"dtype": "bfloat8_b"},
    {"dtype": "bfloat16", "tile": [16, 32]},
    {"dtype": "bfloat4_b"},
    {"dtype": "float32", "layout": "row_major"},
]


def rules_for(tensor, chains, specs):
    return [
        {"tensor": tensor, "name": f"t{i}_{j}", "steps": steps, "keep": True} | spec
        for i, steps in enumerate(chains)
        for j, spec in enumerate(specs(i))
    ]


@pytest.mark.parametrize("name", FAMILIES)
def test_each_transform(assert_same_files, tmp_path, name):
    checkpoint, (first, second) = weights(name, (160, 288), (160, 288))
    rank = len(FLAVOURS[name].shapes[0])
    sides = (288, 160) if name == "mxfp4-gpt-oss" else (160, 288)
    checkpoint.tensors["plain"] = checkpoint.random.floats((3,) * (rank - 2) + sides)
    chains = transforms(second, rank)
    rules = rules_for(first, chains, lambda i: [SPECS[(i + len(name)) % len(SPECS)]])
    for i, dims in enumerate([[None, -1], [-2, None], [-2, -1], [-1, -2]]):
        pieces = [cut(-1, 3, 3 + 4 * 37), cut(-2, 1, 1 + 4 * 35)]
        mapped = {"tensor": first, "keep": True, "mapper": {"dims": dims}}
        rules.append(mapped | {"name": f"even{i}", "dtype": "bfloat8_b"})
        rules.append(mapped | {"name": f"odd{i}", "steps": pieces} | SPECS[i])
    memory = {"layout": "width", "buffer": "dram", "grid": [[0, 0, 2, 0]]}
    rules.append({"tensor": first, "name": "sharded", "dtype": "bfloat4_b", "memory": memory})
    recipe = write_recipe(tmp_path, *rules, values=ROUNDED)
    assert_same_files(checkpoint, ["--recipe", recipe, "--mesh", "2x4"])


def random_chain(rng, shape):
    shape, steps = list(shape), []
    for kind in rng.choice(["permute", "reshape", "slice", "slice", "pad"], rng.integers(1, 6)):
        dim = int(rng.integers(len(shape)))
        if kind == "permute":
            order = rng.permutation(len(shape)).tolist()
            steps.append({"permute": order})
            shape = [shape[d] for d in order]
        elif kind == "reshape":
            size = math.prod(shape[dim : dim + 2])
            first = int(rng.choice(divisors(size)))
            shape[dim : dim + 2] = [first, size // first]
            steps.append({"reshape": list(shape)})
        elif kind == "slice":
            begin, end = sorted(map(int, rng.choice(shape[dim] + 1, 2, replace=False)))
            steps.append(cut(dim, begin, end))
            shape[dim] = end - begin
        else:
            shape[dim] += 3
            steps.append({"pad": {"dim": dim, "before": 1, "size": shape[dim]}})
    return steps


@pytest.mark.parametrize("name", FAMILIES)
def test_random_chains_of_transforms(assert_same_files, tmp_path, name):
    checkpoint, (tensor,) = weights(name, (160, 160))
    shape = (3,) * (len(FLAVOURS[name].shapes[0]) - 2) + (160, 160)
    rng = np.random.default_rng(FAMILIES.index(name))
    chains = [random_chain(rng, shape) for _ in range(40)]
    rules = rules_for(tensor, chains, lambda i: SPECS[:1])
    assert_same_files(checkpoint, ["--recipe", write_recipe(tmp_path, *rules, values=ROUNDED)])


@pytest.mark.parametrize("name", ["mxfp4-gpt-oss", "nvfp4-ct", "int4-packed-asym-group-f16"])
@pytest.mark.parametrize("shape", [(1100, 1568), (3, 300_000 + 32), (70_001, 32)], ids=str)
def test_weights_of_many_tasks(assert_same_files, tmp_path, name, shape):
    checkpoint, (tensor,) = weights(name, shape)
    chains = [[{"transpose": [-2, -1]}], [cut(-1, 1, "size(-1)"), cut(-2, 1, "size(-2)")]]
    rules = rules_for(tensor, chains, lambda i: [SPECS[min(shape) > 32]])
    assert_same_files(checkpoint, ["--recipe", write_recipe(tmp_path, *rules)])


@pytest.mark.parametrize(
    ("flavour", "attention", "mesh"),
    [
        ("int8-sym-channel-f32", None, "1x1"),
        ("int4-packed-asym-group-f16", None, "1x8"),
        ("mxfp4-ct", None, "1x2"),
        ("mxfp8-ct", None, "1x4"),
        ("nvfp4-ct", None, "1x8"),
        ("nvfp4-modelopt", None, "1x2"),
        ("fp8-block-f32", None, "1x8"),
        ("fp8-ct-channel-bf16", None, "1x2"),
        ("mxfp4-deepseek", "fp8-block-e8m0", "1x4"),
    ],
)
def test_tt_transformers(assert_same_files, tmp_path, flavour, attention, mesh):
    flags = ["--recipe", "tt_transformers", "--mesh", mesh]
    fast = [*flags, "--chip", "p150", "--set", "preset=performance"]
    assert_same_files(quantised_llama(flavour, attention), flags, fast)
    assert not any("scale" in name for name in read_folder(tmp_path / "exported" / "m"))
