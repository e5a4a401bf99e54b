"""SmolLM2's cache, exported and run by transformers."""

import os
import re
import subprocess
import sys
from pathlib import Path

from transformers import AutoModelForCausalLM, AutoTokenizer

EXAMPLE = Path(__file__).parents[2] / "examples/measure_dtypes.py"
RECIPE = "--recipe", "tt_transformers", "--set"


def test_the_way_back(tilewright, tmp_path):
    source = os.environ["TILEWRIGHT_MODEL"]
    cache, divergences = tmp_path / "cache", {}
    for preset in ("accuracy", "performance"):
        tilewright("convert", source, "-o", cache, *RECIPE, f"preset={preset}")
    for preset in ("accuracy", "performance"):
        out = tmp_path / preset
        tilewright("export", cache, "--against", source, "-o", out, "--set", f"preset={preset}")
        command = [sys.executable, EXAMPLE, source, out]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        print(preset, printed)
        divergences[preset] = float(re.search(r"divergence ([\d.]+)", printed)[1])
    assert 0 < divergences["accuracy"] < divergences["performance"] < 1

    tilewright("convert", out, "-o", tmp_path / "again", *RECIPE, "preset=performance")
    for path in (tmp_path / "again").glob("*.tensorbin"):
        assert path.read_bytes() == (cache / path.name).read_bytes(), path.name

    model, found = AutoModelForCausalLM.from_pretrained(out, output_loading_info=True)
    assert not any(found.values())
    assert not model.lm_head.weight.equal(model.model.embed_tokens.weight)
    tokenizer = AutoTokenizer.from_pretrained(out)
    prompt = tokenizer("The capital of France is", return_tensors="pt")
    assert "Paris" in tokenizer.decode(
        model.generate(**prompt, max_new_tokens=4, do_sample=False)[0]
    )
