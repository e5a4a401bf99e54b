"""Recipes: transforms against NumPy, rules, FP8, and mistakes."""

import json

import ml_dtypes
import numpy as np
import pytest
from caches import contents, file_name, packed, states, write_recipe

import model
from llama_models import SMALL, llama_tensors


def divisors(size):
    return [d for d in range(1, size + 1) if size % d == 0]


def random_step(rng, values, tensors):
    """A step, and what NumPy makes of it."""
    dim = int(rng.integers(values.ndim))
    size = values.shape[dim]
    groups = int(rng.choice(divisors(size)[:3]))
    run = size // groups

    def in_groups(change):
        return np.concatenate([change(part) for part in np.split(values, groups, dim)], dim)

    where = {"dim": dim - values.ndim, "groups": groups}
    kind = rng.choice(["permute", "reshape", "slice", "pad", "repeat", "rope", "concat"])
    if kind == "reshape":
        first = int(rng.choice(divisors(values.size)))
        shape = [first, -1, int(rng.choice(divisors(values.size // first)))][: rng.integers(2, 4)]
        return {"reshape": shape}, values.reshape(shape)
    if kind == "slice":
        begin, end = sorted(map(int, rng.choice(run + 1, 2, replace=False)))
        changed = in_groups(lambda part: part.take(range(begin, end), dim))
        return {"slice": where | {"begin": begin, "end": end}}, changed
    if kind == "pad":
        widths = [(1, 2) if d == dim else (0, 0) for d in range(values.ndim)]
        changed = in_groups(lambda part: np.pad(part, widths))
        return {"pad": where | {"before": 1, "size": run + 3}}, changed
    if kind == "repeat":
        changed = in_groups(lambda part: np.concatenate([part, part], dim))
        return {"repeat": where | {"count": 2}}, changed
    if kind == "rope" and run % 2 == 0:
        order = [j // 2 + j % 2 * (run // 2) for j in range(run)]
        return {"rope": {"dim": dim, "head_size": run}}, in_groups(lambda x: x.take(order, dim))
    if kind == "concat":
        shape = [2 * groups if d == dim else n for d, n in enumerate(values.shape)]
        other = rng.integers(1, 1 << 20, shape).astype(np.int32)
        name = f"other{len(tensors)}"
        tensors[name] = other.T
        part = {"tensor": name, "steps": [{"permute": list(range(other.ndim))[::-1]}]}
        runs = zip(np.split(values, groups, dim), np.split(other, groups, dim), strict=True)
        return {"concat": where | {"with": [part]}}, np.concatenate(
            [x for r in runs for x in r], dim
        )
    order = rng.permutation(values.ndim).tolist()
    return {"permute": order}, values.transpose(order)


def test_random_chains_of_transforms(tilewright, write_checkpoint, tmp_path):
    rng = np.random.default_rng(7)
    tensors, rules, expected = {}, [], {}
    for case in range(400):
        shape = rng.choice([1, 2, 3, 4, 6, 8], rng.integers(1, 4))
        values = tensors[f"t{case}"] = rng.integers(1, 1 << 20, shape).astype(np.int32)
        rules.append({"tensor": f"t{case}", "steps": []})
        while len(rules[-1]["steps"]) < 6 and values.size < 600:
            step, values = random_step(rng, values, tensors)
            rules[-1]["steps"].append(step)
        expected[file_name(f"t{case}", "int32", "row_major")] = values
    source = write_checkpoint(tmp_path / "m", tensors)
    recipe = write_recipe(tmp_path, *rules)
    for file in tilewright.json("convert", source, "-o", tmp_path, "--recipe", recipe)["files"]:
        values = expected.pop(file["name"])
        assert file["shape"] == list(values.shape), file["name"]
        assert packed(tmp_path / file["name"]) == values.tobytes(), file["name"]
    assert not expected


@pytest.fixture
def source(write_checkpoint, tmp_path):
    matrix = np.arange(64 * 96, dtype=np.float32).reshape(64, 96)
    names = ["layers.0.a", "layers.0.b", "layers.1.a", "layers.1.b", "layers.1.deep.a", "rest"]
    return write_checkpoint(tmp_path / "m", dict.fromkeys(names, matrix), {"n": 3, "in": {"k": 2}})


@pytest.fixture
def convert(tilewright, source, tmp_path):
    def run(*rules, flags=(), status=0, **more):
        recipe = write_recipe(tmp_path, *rules, **more)
        command = ["convert", source, "-o", tmp_path / "out", "--recipe", recipe, *flags]
        if status == 0:
            return tilewright.json(*command)
        message = tilewright.refuses(*command)
        assert not (tmp_path / "out").exists()
        return message

    return run


def test_rules_take_tensors_in_order(convert):
    joined = {"concat": {"dim": 0, "with": [{"tensor": "layers.{i}.b"}]}}
    report = convert(
        {"match": "layers.0.*", "skip": True},
        {"match": "layers.{i}.a", "keep": True, "name": "copy{i + 1}"},
        {"match": "layers.{i}.a", "name": "joined{i}_{size(0)}", "steps": [joined]},
        {"match": "layers.{tail*}", "for_each": {"k": "config.in.k"}, "name": "{tail}.{k}"},
    )
    assert set(states(report)) == {"copy2", "joined1_128", "1.deep.a.0", "1.deep.a.1"}
    assert (report["skipped"], report["unmatched"]) == (["layers.0.a", "layers.0.b"], ["rest"])


def test_expressions(convert):
    expected = {
        "1 + 2 * 3 - (4 - 1)": 4,
        "-7 // 2 + -7 % 2": -3,
        "div_up(7, 2) + round_up(7, 4) + min(1, 2) + max(1, 2)": 15,
        "first_divisor(18, 8, 6, 9)": 6,
        "default(config.absent, config.n)": 3,
        "1 or 1 / 0": 1,
        "not 0 and 2 >= 2 and 1 < 2 and 'a' != 'b'": 1,
        "has('rest') + has('res') + starts_with('abc', 'x', 'ab') + contains('abc', 'bc')": 3,
        "devices * dram_banks": 8 * 7,
        "architecture": "blackhole",
    }
    values = {f"v{i}": text for i, text in enumerate(expected)}
    values |= {"given": "1 / 0", "case": [{"when": "given < 5", "use": 1}, {"use": "'large'"}]}
    flags = ["--mesh", "2x4", "--chip", "p100", "--set", "given = 5"]
    found = convert({"match": "rest"}, values=values, flags=flags)["values"]
    assert list(found.values()) == ["bfloat16", *expected.values(), 5, "large"]


def test_the_order_of_values_does_not_matter(convert):
    rule = {"match": "rest", "name": "{a}_{b}", "values": {"a": "b + 1", "b": "b * 10"}}
    assert list(states(convert(rule, values={"b": "c + 1", "c": 2}))) == ["31_30"]


def test_a_rule_sets_the_whole_spec(tilewright, convert, tmp_path):
    memory = {"layout": "height", "buffer": "l1", "grid": [[0, 0, "config.n", 0]]}
    rule = {"match": "rest", "dtype": "{dtype}", "tile": [16, 32], "pad_value": 7}
    rule |= {"memory": memory | {"shard_shape": [16, 64]}, "mapper": {"dims": [None, -1]}}
    convert(rule, flags=["--mesh", "2x2", "--dtype", "float32"])
    path = tmp_path / "out" / file_name("rest", "float32")
    spec = tilewright.json("inspect", path)
    assert (spec["memory"]["grid"], spec["mesh"]["dims"]) == ([[0, 0, 3, 0]], [None, -1])
    halves = np.split(np.arange(64 * 96, dtype=np.float32).reshape(64, 96), 2, 1)
    plain = {"dtype": "float32", "tile": [16, 32], "pad_value": 7}
    assert packed(path) == b"".join(model.pack(half, plain).tobytes() for half in halves)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"dtpye": "bf8"}, "dtpye"),
        ({"dtype": "bfloat9"}, "dtype"),
        ({"dtype": "bfloat8_b", "layout": "row_major"}, "bfloat8_b"),
        ({"tensor": "rest"}, "either"),
        ({"name": "../x"}, "no part of it may be . or .."),
        ({"name": "{nobody}"}, 'name: "{nobody}": there is no value named nobody'),
        ({"values": {"a": "b", "b": "a"}}, "depend on each other"),
        ({"when": "config.absent"}, 'config.json has no "absent"'),
        ({"when": "7 / 2"}, "7 is not a multiple of 2"),
        ({"when": "1 1"}, "expected an operator"),
        ({"when": "999999999999 * 999999999999"}, "overflows"),
        ({"when": "(" * 5000}, "levels of brackets"),
        ({"when": False, "steps": [{"slice": {"dims": 0}}]}, "dims"),
        ({"steps": [{"transpose": [0, 2]}]}, "step 1 (transpose): the shape [64, 96] has no dim 2"),
        ({"steps": [{"permute": [0, 0]}]}, "once"),
        ({"steps": [{"reshape": [5, -1]}]}, "6144 elements"),
        ({"steps": [{"slice": {"dim": 0, "end": 65}}]}, "0 to 65"),
        ({"steps": [{"pad": {"dim": 0}}]}, "size is missing"),
        ({"steps": [{"rope": {"dim": 0, "head_size": 5}}]}, "head_size is 5"),
        ({"steps": [{"concat": {"dim": 0, "with": [{"tensor": "gone"}]}}]}, "gone"),
        ({"steps": [{"pad": {"dim": 0, "size": 2**31}}]}, "4096 times the size"),
        ({"steps": [{"repeat": {"dim": 0, "count": 2**60}}]}, "2^56"),
        ({"mapper": {"dim": 5}}, "dim 5"),
        ({"memory": {"layout": "wide"}}, "memory.layout"),
        ({"for_each": {"i": 2**60}, "when": 0}, "too much work"),
    ],
)
def test_a_mistake_names_its_rule_and_key(convert, rule, message):
    refusal = convert({"match": "layers.*"}, {"match": "rest"} | rule, status=1)
    assert "recipe recipe.json: rule 2 (rest): " in refusal
    assert message in refusal


def test_mistakes_of_the_whole_recipe(convert):
    rule = {"match": "*"}
    assert "version 2" in convert(rule, tilewright_recipe=2, status=1)
    assert "would both write same_" in convert(rule | {"name": "same"}, status=1)
    assert "no rule makes a file" in convert({"match": "nothing"}, status=1)
    assert "there are: a" in convert(rule, values={"a": 1}, flags=["--set", "b=1"], status=1)
    needs = [{"that": "config.n > 5", "message": "only {config.n}"}]
    assert "only 3" in convert(rule, require=needs, status=1)


@pytest.mark.parametrize("product", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("suffix", "block", "config"),
    [
        ("_scale_inv", (128, 128), None),
        ("_scale_inv", (16, 48), {"quantization_config": {"weight_block_size": [16, 48]}}),
        ("_scale", (1, 200), None),
        ("_scale", (150, 200), None),
    ],
)
def test_fp8_is_scaled(tilewright, write_checkpoint, tmp_path, product, suffix, block, config):
    rng = np.random.default_rng(0)
    codes = (rng.standard_normal((150, 200)) * 50).astype(ml_dtypes.float8_e4m3fn)
    factors = rng.uniform(0.1, 2, (-(-150 // block[0]), -(-200 // block[1]))).astype(np.float32)
    source = write_checkpoint(tmp_path / "m", {"w": codes, "w" + suffix: factors}, config)
    spread = factors.repeat(block[0], 0).repeat(block[1], 1)[:150, :200]
    values = (codes.astype(np.float32) * spread).astype(model.numpy_dtype(product))
    flags = ["convert", source, "--dtype", "bfloat8_b", "--set", f"fp8_product={product}", "-o"]
    rule = {"match": "*", "steps": [{"transpose": [0, 1]}]}
    recipe = write_recipe(tmp_path, rule, values={"fp8_product": 0})
    tilewright(*flags, tmp_path / "plain")
    tilewright(*flags, tmp_path / "turned", "--recipe", recipe)
    for folder, expected in (("plain", values), ("turned", values.T)):
        [name] = contents(tmp_path / folder)
        data = model.pack(expected, {"dtype": "bfloat8_b"})
        assert packed(tmp_path / folder / name) == data.tobytes()


def test_fp8_with_a_vector_of_row_scales(tilewright, write_checkpoint, tmp_path):
    codes = np.arange(12).reshape(3, 4).astype(ml_dtypes.float8_e4m3fn)
    factors = np.array([0.5, 2, 3], np.float32)
    source = write_checkpoint(tmp_path / "m", {"w": codes, "w_scale": factors})
    tilewright("convert", source, "-o", tmp_path)
    expected = model.pack(codes.astype(np.float32) * factors[:, None], {"dtype": "bfloat16"})
    assert packed(tmp_path / file_name("w")) == expected.tobytes()


def test_fp8_exponents_are_not_taken_for_factors(tilewright, write_checkpoint, tmp_path):
    codes, exponents = np.ones((2, 32), ml_dtypes.float8_e4m3fn), np.full((2, 1), 127, np.uint8)
    source = write_checkpoint(tmp_path / "m", {"w": codes, "w_scale": exponents})
    tilewright("convert", source, "-o", tmp_path)
    expected = model.pack(np.ones((2, 32), np.float32), {"dtype": "bfloat16"})
    assert packed(tmp_path / file_name("w")) == expected.tobytes()


def test_fp8_mistakes(tilewright, write_checkpoint, tmp_path):
    tensors = {"w": np.ones((200, 200), ml_dtypes.float8_e4m3fn), "w_scale_inv": np.ones((3, 2))}
    flags = ["convert", write_checkpoint(tmp_path / "m", tensors), "-o", tmp_path / "out"]
    assert "[3, 2]" in tilewright.refuses(*flags)
    write_checkpoint(tmp_path / "m", tensors | {"w_scale_inv": np.ones((2, 2))})
    recipe = write_recipe(tmp_path, {"match": "*"})
    assert "fp8_product" in tilewright.refuses(*flags, "--recipe", recipe)
    config = {"quantization_config": {"weight_block_size": [128, 128]}}
    write_checkpoint(tmp_path / "m", {"w": tensors["w"]}, config)
    assert "has no w_scale_inv" in tilewright.refuses(*flags)


@pytest.fixture(scope="module")
def llama(write_checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub") / "models--meta--Llama-3.2-1B" / "snapshots" / "abc"
    return write_checkpoint(folder, llama_tensors(SMALL), SMALL)


def test_the_printed_recipe_works_as_saved_on_windows(tilewright, llama, tmp_path):
    assert "tt_transformers" in tilewright("recipe").stdout.splitlines()
    text = tilewright("recipe", "tt_transformers").stdout
    (tmp_path / "copy.json").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    flags = ["convert", llama, "--mesh", "1x2", "--recipe"]
    report = tilewright.json(*flags, "tt_transformers", "-o", tmp_path / "a")
    tilewright(*flags, tmp_path / "copy.json", "-o", tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert file_name("layers.1.attention.wqkv_sharded_2d", "bfloat8_b") in contents(tmp_path / "a")
    assert "N300/tensor_cache_bfp8" in report["notes"][0]
    (tmp_path / "copy.json").unlink()
    tilewright("verify", tmp_path / "b", "--against", llama)


@pytest.mark.parametrize(
    ("name", "preset", "attention", "w1", "mlp_size"),
    [
        ("Llama-3.1-8B-Instruct", "accuracy", "bfloat8_b", "bfloat8_b", 512),
        ("Meta-Llama-3-8B", "accuracy", "bfloat8_b", "bfloat8_b", 512),
        ("Llama-3.1-70B", "accuracy", "bfloat8_b", "bfloat4_b", 512),
        ("Llama-3.3-70B-Instruct", "accuracy", "bfloat8_b", "bfloat8_b", 512),
        ("DeepSeek-R1-Distill-Llama-70B", "accuracy", "bfloat8_b", "bfloat4_b", 512),
        ("Mistral-7B-Instruct-v0.3", "accuracy", "bfloat8_b", "bfloat8_b", 512),
        ("Qwen3-32B", "accuracy", "bfloat16", "bfloat8_b", 512),
        ("Qwen2.5-72B-Instruct", "accuracy", "bfloat16", "bfloat8_b", 2048),
        ("QwQ-32B", "performance", "bfloat8_b", "bfloat4_b", 1024),
        ("Qwen2.5-7B-Instruct", "performance", "bfloat16", "bfloat8_b", 1024),
    ],
)
def test_dtypes_and_padding_follow_the_model(
    tilewright, llama, tmp_path, name, preset, attention, w1, mlp_size
):
    flags = ["--mesh", "1x2", "--set", f"model={name},preset={preset}", "--dry-run"]
    report = tilewright.json("convert", llama, "-o", tmp_path, "--recipe=tt_transformers", *flags)
    names = {file["name"] for file in report["files"]}
    padded = "" if mlp_size == SMALL["intermediate_size"] else f".hidden_dim_{mlp_size}"
    assert file_name("layers.0.attention.wo", attention) in names
    assert file_name("layers.0.feed_forward.w1_sharded" + padded, w1) in names


@pytest.mark.parametrize(
    ("flags", "folder"),
    [
        (["--set", "hf_rope=true"], "N150/hf_rope/tensor_cache_bfp8"),
        (["--set", "model=LLAMA-INSTRUCT", "--chip", "p100"], "P100/tensor_cache_instruct_bfp8"),
        (["--dtype", "bfloat16", "--mesh", "1x8"], "T3K/tensor_cache_bf16"),
    ],
)
def test_the_summary_names_the_models_folder(tilewright, llama, tmp_path, flags, folder):
    command = ["convert", llama, "-o", tmp_path, "--recipe", "tt_transformers", "--dry-run"]
    assert f"$TT_CACHE_PATH/{folder}." in tilewright.json(*command, *flags)["notes"][0]


def test_a_null_head_dim_is_worked_out(tilewright, write_checkpoint, tmp_path):
    config = SMALL | {"num_attention_heads": 8}
    source = write_checkpoint(tmp_path / "m", llama_tensors(config), config | {"head_dim": None})
    command = ["convert", source, "-o", tmp_path / "out", "--recipe", "tt_transformers"]
    assert tilewright.json(*command, "--dry-run")["values"]["head_size"] == 32


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--mesh", "2x4"], "not 2x4"),
        (["--set", "preset=fast"], "not fast"),
        (["--set", "layers=3"], "model.layers.2.input_layernorm.weight"),
        (["--mesh", "1x8", "--set", "kv_heads=4"], "do not divide over 8 devices"),
    ],
)
def test_what_the_llama_recipe_refuses(tilewright, llama, tmp_path, flags, message):
    command = ["convert", llama, "-o", tmp_path, "--recipe", "tt_transformers", *flags]
    assert message in tilewright.refuses(*command)


def test_verify_notices_a_changed_config(tilewright, convert, source, tmp_path):
    convert({"match": "rest", "steps": [{"slice": {"dim": 0, "end": "config.n"}}]})
    (source / "config.json").write_text(json.dumps({"n": 4}))
    assert "stale" in tilewright("verify", tmp_path / "out", "--against", source, status=1).stdout


@pytest.mark.parametrize(
    ("setting", "stem", "shape"), [("-1", "last_-1", [2, 1]), ("-2", "other_-2", [1, 3])]
)
def test_a_setting_may_be_negative(tilewright, write_checkpoint, tmp_path, setting, stem, shape):
    source = write_checkpoint(tmp_path / "m", {"w": np.ones((2, 3), np.float32)})
    name = [{"when": "dim == -1", "use": "last_{dim}"}, {"use": "other_{dim}"}]
    rule = {"match": "w", "name": name, "steps": [{"slice": {"dim": "dim", "end": 1}}]}
    flags = ["--recipe", write_recipe(tmp_path, rule, values={"dim": 0}), "--set", f"dim={setting}"]
    [file] = tilewright.json("convert", source, "-o", tmp_path / "c", *flags)["files"]
    assert (file["name"], file["shape"]) == (file_name(stem), shape)
