"""The mlir command, and MLIR types as the spec of explain and pack."""

import json
import os
import re
import resource
import shutil
import subprocess

import numpy as np
import pytest

TILE = "!ttcore.tile<32x32, bf16>"


def layout(grid, shard, buffer="l1", rest="<interleaved>", element=TILE):
    memref = f"memref<{shard}x{element}, #ttnn.buffer_type<{buffer}>>"
    return f"#ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <{grid}>, {memref}, {rest}>"


def on_one_core(tiles):
    """A type that takes 2,048 bytes of L1 for each tile."""
    cores = "core_ranges = <[#ttnn.core_range<(0,0), (0,0)>]>"
    attribute = layout("1x1", f"1x{tiles}", rest=f"<width_sharded>, {cores}")
    return f"tensor<32x{32 * tiles}xbf16, {attribute}>"


BLOCKS = (
    "#ttnn.ttnn_layout<(d0, d1, d2) -> (d0 * 64 + d1, d2), <2x2>, "
    f"memref<2x2x{TILE}, #ttnn.buffer_type<l1>>, <block_sharded>, "
    "core_ranges = <[#ttnn.core_range<(0,0), (1,1)>]>>"
)
BATCH = f"tensor<2x50x100xbf16, {BLOCKS}>"
DUMP = f"""\
#blocks = {BLOCKS}
#whole = {layout("1x1", "2x32")}
#rows = {layout("8x8", "1x1025", element="bf16")}
#loc = loc("tensor<1xf32, #blocks>")
module attributes {{}} {{
  func.func @main(%arg0: tensor<2x50x100xbf16, #blocks>, %arg1: tensor<?xf32>) {{
    // CHECK: tensor<1xf32, #[[PATTERN]]>
    %0 = "ttnn.a"(%arg0) : ({BATCH}) -> tensor<49x1024xbf16, #whole> loc(#later)
    %1 = "ttnn.b"(%0) : (tensor<49x1024xbf16, #whole>) -> tensor<32x2049xbf16, #rows>
    %2 = "other.c"() : () -> tensor<4xf32, #other.encoding<(d0) -> (d0)>>
    return
  }}
}}
#later = loc(unknown)
"""


def read(tilewright, text, *flags):
    return tilewright.json("mlir", *flags, input=text)


def test_types_have_uses_bytes_and_waste_worst_first(tilewright):
    whole, blocks, rows = read(tilewright, DUMP)["types"]
    assert (whole["line"], whole["uses"], blocks["line"], blocks["uses"]) == (8, 2, 6, 2)
    assert (blocks["shard_bytes"], blocks["runtime_bytes"]) == (8192, 8192)
    assert (blocks["value_bytes"], blocks["padding_bytes"]) == (20000, 12768)
    # The attribute has it all on one core; at run time 64 cores hold a tile each.
    assert (whole["shard_bytes"], whole["runtime_bytes"]) == (131072, 2048)
    # The attribute splits scalars; at run time a core holds a whole row, aligned to 16 bytes.
    assert (rows["shard_bytes"], rows["runtime_bytes"]) == (2050, 4128)
    listing = tilewright("mlir", "-", input=DUMP).stdout
    assert re.search(r"12\.5 KiB +39\.0% +8,192 +8,192 +2 +6 +2x50x100 bfloat16", listing)


NOISE = """\
2026-01-01 12:00 | INFO | it's compiling module foo { (1/2 "
\x1b[31merror:\x1b[0m 'tensor<4xf32, #ttnn_layout9>' and tensor<8x!tt.tile<
#0 0x7f in main }}) https://example.com
"""


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(", ", " ,\t").replace("tensor<", "tensor < "),
        lambda text: text.replace(", ", ",\n").replace("// CHECK: tensor<1xf32,\n#[[", "// "),
        lambda text: NOISE + text + NOISE,
        lambda text: "".join(f"12:00:01.5Z {line}\n" for line in text.splitlines()),
    ],
    ids=["crlf and bom", "spaces", "line breaks", "log", "time stamps"],
)
def test_form_changes_nothing(tilewright, change):
    def essence(text):
        report = read(tilewright, text)
        types = [(t["type"], t["uses"]) for t in report["types"]]
        return types, [f["peak_l1_bytes"] for f in report["functions"]]

    text = DUMP.replace('"tensor<1xf32, #blocks>"', '"x"')
    assert essence(change(text)) == essence(DUMP)


@pytest.mark.parametrize(
    "noise",
    [
        "in.mlir:3:3: error: bad\n  func.func @f(%a: tensor<1xf32, #gone>) {\n  ^\n",
        "12:00 module {\r\n12:00 \x1b[32m^\r\n",
        "running on func.func @main\nchose tensor<4xf32, #gone>\n",
        "DEBUG #a = #ttnn.ttnn_layout<(d0, d1) -> ...\n",
        "DEBUG read #ttcore.system_desc<[{l1_size = 16, ...\n",
        "DEBUG workerGrid = #tt.grid<2x2>\n",
    ],
    ids=["diagnostic", "coloured diagnostic", "function", "alias", "system", "worker grid"],
)
def test_a_log_may_quote_pieces_of_mlir(tilewright, noise):
    blank = "\n" * noise.count("\n")
    assert read(tilewright, noise + DUMP + noise) == read(tilewright, blank + DUMP)


def test_an_error_in_the_dump_itself_is_not_taken_for_a_log(tilewright):
    broken = f"#a = {layout('1x1', '1x1', 'drom')}\n"
    use = "module { // ^\nfunc.func @f(%a: tensor<1x1xbf16, #a>) {\n// ^\n}\n}"
    assert "found 'drom'" in tilewright.refuses("mlir", input=broken + "module {}")
    assert "found 'drom'" in tilewright.refuses("mlir", input=f"12:00 {broken}{use}")


def test_a_trace_id_is_an_encoding_but_no_layout(tilewright):
    traced = DUMP.replace("tensor<?xf32>", "tensor<ui32, #ttnn.trace_id>")
    assert read(tilewright, traced) == read(tilewright, DUMP)
    misspelt = BATCH.replace("ttnn_layout", "ttnn_layuot")
    assert "1:23: expected #ttnn.ttnn_layout" in tilewright.refuses("mlir", input=misspelt)


def test_an_alias_holds_until_it_is_defined_again(tilewright):
    use = "func.func @f(%a: tensor<32x32xbf16, #a>) {\n}\n"
    first, second = (f"#a = {layout('1x1', '1x1', buffer)}\n{use}" for buffer in ("l1", "dram"))
    assert [t["buffer"] for t in read(tilewright, first + second)["types"]] == ["l1", "dram"]
    ruled = read(tilewright, "// -----\n".join([first, use, second, use, use]))
    assert [(t["buffer"], t["uses"]) for t in ruled["types"]] == [("l1", 2), ("dram", 3)]


def findings(tilewright, shape, attribute):
    text = f"func.func @f(%a: tensor<{shape}xbf16, {attribute}>) {{\n}}\n"
    return [found["rule"] for found in read(tilewright, text, "--generation=6")["findings"]]


@pytest.mark.parametrize(("element", "whole"), [(TILE, "3x16"), ("bf16", "96x512")])
def test_interleaved_l1_may_hold_the_whole_tensor(tilewright, element, whole):
    assert findings(tilewright, "96x512", layout("1x1", whole, element=element)) == []
    assert findings(tilewright, "96x512", layout("1x1", "3x8", element=element)) == ["memref"]
    assert findings(tilewright, "96x512", layout("8x8", whole, element=element)) == ["memref"]


@pytest.mark.parametrize(
    ("kind", "shape", "flat"), [("height", "384x32", "12x1"), ("width", "32x384", "1x12")]
)
def test_a_grid_may_be_the_rectangle_of_its_cores(tilewright, kind, shape, flat):
    def attribute(shard, last_core):
        ranges = f"core_ranges = <[#ttnn.core_range<(0,0), {last_core}>]>"
        return layout("6x2", shard, rest=f"<{kind}_sharded>, {ranges}")

    assert findings(tilewright, shape, attribute("1x1", "(1,5)")) == []
    assert findings(tilewright, shape, attribute("1x1", "(1,4)")) == ["memref"]
    assert findings(tilewright, shape, attribute("3x3", "(1,5)")) == ["memref"]
    text = f"tensor<{shape}xbf16, {attribute('1x1', '(1,5)')}>"
    assert tilewright("explain", text, "--mlir").stdout == text + "\n"
    older = tilewright("explain", text, "--generation=5").stdout
    assert f"<{flat}, virt_to_physical_map" in older
    assert tilewright.json("explain", older)["spec"] == tilewright.json("explain", text)["spec"]


def peak(tilewright, function):
    aliases = "".join(f"!t{tiles} = {on_one_core(tiles)}\n" for tiles in (1, 2, 4, 8))
    (found,) = read(tilewright, aliases + function)["functions"]
    assert found["name"] == "f"
    return found["peak_l1_bytes"] // 2048, found["peak_line"] - found["line"]


def test_a_tensor_is_held_until_it_is_deallocated(tilewright):
    function = """func.func @f(%arg0: !t1 {name = "a"}, %d: !ttnn.device) -> !t8 attributes {x} {
      %0 = "ttnn.a"(%arg0) <{map = affine_map<(d0) -> (d0)>}> : (!t1) -> !t8
      %1 = "ttnn.b"(%0) : (!t8) -> !t2
      "ttnn.deallocate"(%arg0) : (!t1) -> ()
      %2 = "ttnn.c"(%1) : (!t2) -> !t4
      "ttnn.deallocate"(%0) : (!t8) -> ()
      "ttnn.deallocate"(%1) : (!t2) -> ()
      %3 = "ttnn.d"(%2) : (!t4) -> !t8
      return %3 : !t8
    }"""
    assert peak(tilewright, function) == (8 + 2 + 4, 4)


def test_a_tensor_that_is_never_deallocated_is_held_until_its_last_use(tilewright):
    function = """"func.func"() <{function_type = (!t1) -> !t8, sym_name = "f"}> ({
    ^bb0(%arg0: !t1):
      %0:3 = "ttnn.a"(%arg0) : (!t1) -> (!t4, !ttnn.device, !t2)
      %1, %x = "ttnn.b"(%0#0) : (!t4) -> (!t1, tensor<1xf32>)
      %2 = ttnn.c %1, %0#2 : !t8
      "func.return"(%2) : (!t8) -> ()
    }) : () -> ()"""
    assert peak(tilewright, function) == (1 + 2 + 1 + 8, 4)


def test_a_result_written_into_an_empty_tensor_counts_once(tilewright):
    function = """func.func @f(%arg0: !t1) {
      %0 = "ttnn.empty"() : () -> !t4
      %1 = "ttnn.relu"(%arg0, %0) : (!t1, !t4) -> !t4
      return %1 : !t4
    }"""
    assert peak(tilewright, function) == (1 + 4, 1)


def test_check_names_file_line_and_column(tilewright, tmp_path):
    path = tmp_path / "a dümp.mlir"
    path.write_text(
        f"#unused = {layout('1x1', '1x1', 'system_memory')}\n"
        f"#stale = {layout('2x2', '49x2', 'dram')}\n"
        f"func.func @f(%a: {on_one_core(733)},\n   %b: tensor<100352x64xbf16, #stale>) {{\n"
        '  "ttnn.a"() {m = #ttnn.memory_config<<dram>, <block_sharded>>} : () -> ()\n'
    )
    lines = tilewright("mlir", path, "--check", status=1).stdout.splitlines()
    pattern = re.escape(str(path)) + r":(\d+:\d+): error: .* \[(.*)\]"
    assert [re.fullmatch(pattern, line).groups() for line in lines] == [
        ("1:11", "V2"),
        ("3:18", "l1"),
        ("4:8", "V1"),
        ("4:8", "memref"),
        ("5:19", "V3"),
        ("3:1", "truncated"),
    ]
    assert "is 49x2 tiles, but the shape [100352, 64] on a 2x2 grid gives 1568x1" in lines[3]
    tilewright("mlir", path)


@pytest.mark.parametrize("text", ["\n", "compiling module foo\nSegmentation fault\n"])
def test_a_dump_with_no_mlir_fails_the_check(tilewright, text):
    assert "the file is empty" in tilewright("mlir", "--check", input=text, status=1).stdout
    tilewright("mlir", "--check", input="module {}")


@pytest.mark.parametrize("ending", ["\r\n", "\r"], ids=["crlf", "cr"])
def test_lines_are_counted_with_any_ending(tilewright, ending):
    assert read(tilewright, DUMP.replace("\n", ending)) == read(tilewright, DUMP)


def test_the_rest_of_a_dump_dates_its_types(tilewright):
    early = f"tensor<32x32xbf16, {layout('1x1', '1x1', rest='<width_sharded>')}>\n"
    passed = tilewright("mlir", "--check", input=early)
    assert passed.stdout == ""
    assert "older compiler: a newer one's rule V4 fails at line 1." in passed.stderr
    assert "[V4]" in tilewright("mlir", "--check", input=early + BATCH, status=1).stdout
    assert "[V4]" in tilewright("mlir", "--check", "--generation=g6", input=early, status=1).stdout


def cores(*ranges):
    return "core_ranges = <[" + ", ".join(f"#ttnn.core_range<{r}>" for r in ranges) + "]>"


BREACHES = {
    "V1": layout("2x2", "1x1", "dram"),
    "V2": layout("1x1", "2x2", "system_memory"),
    "V3": layout("2x2", "1x1", "dram", "<block_sharded>, " + cores("(0,0), (1,1)")),
    "V4": layout("2x2", "1x1", rest="<block_sharded>"),
    "V5": layout("2x2", "1x1", rest="<interleaved>, " + cores("(0,0), (1,1)")),
    "V6": layout("2x2", "1x1", rest="<block_sharded>, " + cores("(0,0), (1,1)", "(1,1), (1,1)")),
    "memref": layout("8x8", "8x8", element="bf16"),
}


@pytest.mark.parametrize("rule", BREACHES)
def test_each_rule_is_caught_in_a_dump_of_today(tilewright, rule):
    text = DUMP.replace("tensor<?xf32>", f"tensor<64x64xbf16, {BREACHES[rule]}>")
    assert [f["rule"] for f in read(tilewright, text)["findings"] if f["line"] == 6] == [rule]


def test_the_dump_states_its_chip(tilewright):
    chip = (
        "#d = #ttcore.system_desc<[{arch = <blackhole>, grid = 10x13, l1_size = 1572864, "
        "l1_unreserved_base = 4096, num_dram_channels = 8}]>\n"
        "ttcore.device @d = <workerGrid = #ttcore.grid<10x11>>\n"
    )
    assert read(tilewright, chip)["chip"] == {
        "name": "Blackhole",
        "worker_grid": [10, 11],
        "l1_bytes": 1572864,
        "l1_reserved_bytes": 4096,
        "dram_banks": 8,
    }
    tilewright("mlir", "--check", input=chip + on_one_core(766))
    tilewright("mlir", "--check", input=chip + on_one_core(767), status=1)
    tilewright("mlir", "--check", "--chip", "n150", input=chip + on_one_core(766), status=1)


def cap_resources():
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    if not os.environ.get("TILEWRIGHT_SANITIZED"):
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))


DOUBLING = "#a0 = 1\n" + "".join(f"#a{i + 1} = [#a{i}, #a{i}]\n" for i in range(30))
RANGES = ", ".join(["#ttnn.core_range<(0,0), (0,0)>"] * 257)
HOSTILE = {
    "parentheses": ("tensor<1xf32, #ttnn.ttnn_layout<(d0) -> " + "(" * 10**6, "limit of 64"),
    "brackets": ("tensor<" * 10**5, "limit of 64"),
    "long map": ("#ttnn.ttnn_layout<(d0) -> (" + "d0 + " * 10**5, "limit of 128 terms"),
    "cycle": ("#a = #b\n#b = #a\ntensor<1xf32, #a>", "cycle"),
    "cycle in a list": ("#a = [#a]\ntensor<1xf32, #a>", "limit of 64"),
    "doubling": (DOUBLING + "tensor<1xf32, #a30>", "aliases expand past the limit"),
    "ranges": (layout("1x1", "1x1", rest=f"core_ranges = <[{RANGES}]>"), "256 core ranges"),
    "long name": (f'#ttnn.ttnn_layout<() -> (), <1>, mesh = <"{"m" * 2000}">', "1024 characters"),
}


@pytest.mark.parametrize("command", ["mlir", "explain"])
@pytest.mark.parametrize("name", HOSTILE)
def test_limits_are_refused_within_caps(tilewright, tmp_path, command, name):
    text, message = HOSTILE[name]
    (tmp_path / "in.mlir").write_text(text)
    refusal = tilewright.refuses(command, tmp_path / "in.mlir", preexec_fn=cap_resources)
    assert message in refusal
    assert re.search(r"in\.mlir: ?\d+:\d+: ", refusal)


def test_a_type_that_shares_an_alias_name_is_skipped(tilewright):
    report = tilewright.json("mlir", input=f"!t = {BATCH}\n!t<1> !t", preexec_fn=cap_resources)
    assert [described["uses"] for described in report["types"]] == [1]


def test_a_long_alias_is_not_read_without_bound(tilewright):
    text = f"#a = {layout('1x1' + ' ' * 10**6, '1x1')}\n"
    text += "".join(f"tensor<{i}x1xbf16, #a>\n" for i in range(10**4))
    assert "expand past" in tilewright.refuses("mlir", input=text, preexec_fn=cap_resources)


def test_many_aliases_types_and_values_stay_within_caps(tilewright):
    count = 20_000
    aliases = "".join(f"#a{i} = {layout('8x8', '1x1')}\n" for i in range(count))
    body = "".join(
        f'%{i} = "a.b"() : () -> tensor<{1 + i % 200}x{1 + i // 200}xbf16, #a{i}>\n'
        for i in range(count)
    )
    operands = ", ".join(f"%{i}" for i in range(count))
    text = f"{aliases}func.func @f() {{\n{body}return {operands}\n}}"
    listing = tilewright("mlir", input=text, preexec_fn=cap_resources).stdout
    assert "20,000 tensor types and 0 findings" in listing
    assert "@f: 40,960,000 bytes" in listing


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"ML\xefR\x0d", "bytecode"),
        (DUMP.encode("utf-16"), "UTF-16"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x10\x00\x00\x00{}", "binary file"),
    ],
    ids=["bytecode", "utf-16", "lfs", "binary"],
)
def test_other_files_are_named(tilewright, tmp_path, data, message):
    (tmp_path / "in.mlir").write_bytes(data)
    assert message in tilewright.refuses("mlir", tmp_path / "in.mlir")


@pytest.mark.parametrize("flags", [["--json", "--html"], ["--generation", "g7"], ["a", "b"]])
def test_malformed_command_lines(tilewright, flags):
    tilewright("mlir", *flags, input="", status=2)


MARKUP = "<img src=x onerror=alert(1)>\x1b[2J\u202e&amp;"


@pytest.fixture
def dump_with_markup(tmp_path):
    marked = BATCH.replace("memref", f'mesh = <"{MARKUP}</script>">, memref')
    path = tmp_path / f"{MARKUP}.mlir"
    path.write_text(f'{DUMP}func.func @"{MARKUP}"(%a: {marked}, %b: {on_one_core(800)}) {{\n}}')
    return path


def test_text_stays_text(tilewright, dump_with_markup):
    report = tilewright.json("mlir", dump_with_markup)
    assert (report["file"], report["functions"][1]["name"]) == (str(dump_with_markup), MARKUP)
    for flag in ("--quiet", "--check", "--json", "--html"):
        output = tilewright("mlir", dump_with_markup, flag, status=None).stdout
        assert "onerror" in output
        assert not set(output) & {"\x1b", "\u202e"}
    assert "<img" not in output
    assert output.count("</script>") == 1
    assert not re.search(r"<[^<>]*(src|href)=|url\(|@import", output)


# Added to the page: clicks on headings, and leaves what it saw where --dump-dom shows it.
BROWSER_PROBE = """<script>
const table = document.querySelector('#types');
const click = title => {
  const heading = [...table.tHead.rows[0].cells].find(cell => cell.textContent === title);
  heading.querySelector('button').click();
  const cells = [...table.tBodies[0].rows].map(row => row.cells[heading.cellIndex]);
  return cells.map(cell => cell.innerText.split(' ')[0]);
};
table.querySelector('svg').dispatchEvent(new MouseEvent('click', {bubbles: true}));
const seen = {
  enlarged: document.querySelector('dialog svg').clientWidth > 400,
  orders: [click('Attribute bytes'), click('Attribute bytes'), click('Type')],
  pictures: [...table.querySelectorAll('svg')].filter(svg => svg.clientHeight > 20).length,
  images: document.images.length,
};
document.body.textContent = 'SEEN' + JSON.stringify(seen) + 'SEEN';
</script>"""


def test_the_page_sorts_in_a_browser(tilewright, dump_with_markup, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("Chromium is not installed")
    page = tmp_path / "page.html"
    tilewright("mlir", dump_with_markup, "--html", "-o", page)
    page.write_text(page.read_text().replace("</body>", BROWSER_PROBE + "</body>"))
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    line = [browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", page.as_uri()]
    shown = subprocess.run(line, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(shown.split("SEEN")[1])
    descending = ["1,638,400", "131,072", "8,192", "8,192", "2,050"]
    by_name = ["2x50x100", "2x50x100", "32x2049", "32x25600", "49x1024"]
    assert seen == {
        "orders": [descending, descending[::-1], by_name],
        "pictures": 5,
        "images": 0,
        "enlarged": True,
    }


def test_explain_takes_a_type_as_it_takes_any_spec(tilewright):
    flags = ["--shape", "2x50x100", "--shard", "block", "--grid", "2x2"]
    extras = ["--pages", "--at", "1,49,99"]
    from_type = tilewright.json("explain", f"#a = {BLOCKS}\ntensor<2x50x100xbf16, #a>", *extras)
    from_flags = tilewright.json("explain", *flags, *extras)
    assert from_type["mlir"]["type"] == from_flags["mlir_type"] == BATCH
    assert from_flags["mlir_losses"] == []
    common = from_flags.keys() - {"mlir_type", "mlir_losses"}
    assert {key: from_type[key] for key in common} == {key: from_flags[key] for key in common}
    assert tilewright("explain", *flags, "--mlir").stdout == BATCH + "\n"


@pytest.mark.parametrize(
    ("definition", "alias", "buffer"),
    [
        ("", "#l1", "l1"),
        ("", "#l1_", "l1"),
        ("", "#dram", "dram"),
        ("#l1 = #ttnn.buffer_type<dram>\n", "#l1", "dram"),
    ],
)
def test_a_pasted_type_may_lack_the_alias_of_its_buffer(tilewright, definition, alias, buffer):
    text = f"tensor<32x32xbf16, {layout('1x1', '1x1')}>".replace("#ttnn.buffer_type<l1>", alias)
    assert tilewright.json("explain", f"{definition}{text} loc(#loc3)")["mlir"]["buffer"] == buffer
    assert f"{alias} is not defined" in tilewright.refuses("mlir", input=text)


def test_explain_says_what_a_type_loses(tilewright):
    flags = ["--shape", "320x32", "--shard", "height", "--grid", "4x1", "--shard-shape", "128x32"]
    printed = tilewright("explain", *flags, "--mlir")
    assert f"<4x1>, memref<3x1x{TILE}" in printed.stdout
    assert "the shard shape 128x32: the compiler derives 96x32" in printed.stderr


def test_explain_serves_a_type_with_no_spec(tilewright):
    text = f"tensor<4x4xf16, {layout('1x1', '4x4', 'dram', element='f16')}>"
    assert tilewright.json("explain", text)["mlir"]["dtype"] == "f16"
    assert "TT-NN has no dtype for f16" in tilewright("explain", text).stdout


def test_an_nd_layout_has_a_spec(tilewright):
    memref = f"memref<1x1x1x{TILE}, #ttnn.buffer_type<l1>>"
    attribute = f"#ttnn.ttnn_nd_layout<<2x2>, {memref}, <block_sharded>, <grid_2d>>"
    text = f"tensor<2x32x64xbf16, {attribute}>"
    described = tilewright.json("explain", text)["mlir"]
    assert (described["scalar_shard_shape"], described["runtime_bytes"]) == ([1, 32, 32], 2048)
    assert "leading dims of 1" in described["spec_losses"][0]


@pytest.mark.parametrize("text", [BATCH, BLOCKS])
def test_pack_takes_a_type_as_its_spec(tilewright, tmp_path, text):
    source = tmp_path / "in.npy"
    np.save(source, np.arange(10_000, dtype=np.float32).reshape(2, 50, 100))
    tilewright("pack", source, "--spec", text, "-o", tmp_path / "a.tensorbin")
    spec = tilewright.json("explain", "--shape", "2x50x100", "--shard", "block", "--grid", "2x2")
    tilewright("pack", source, "--spec", spec["spec"], "-o", tmp_path / "b.tensorbin")
    assert (tmp_path / "a.tensorbin").read_bytes() == (tmp_path / "b.tensorbin").read_bytes()
    message = tilewright.refuses("pack", source, "--spec", on_one_core(1), "-o", tmp_path / "c")
    assert "[32, 32]" in message
