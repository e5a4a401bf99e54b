"""Constructs one of tt-metal's models on a mock device, which makes it load or write its cache.

Tests call `construct`, which runs this file in a process of its own. TT_METAL_MODELS names a
tt-metal source tree, of which only the Python, JSON and YAML files under models/ are needed.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

sys.path.append(str(Path(__file__).parent.parent / "conformance"))
import mock_device

# Each value of MESH_DEVICE, with a cluster that has it and the mesh.
SYSTEMS = {
    "N150": ("n150", (1, 1)),
    "N300": ("n300", (1, 2)),
    "N150x4": ("t3k", (1, 4)),
    "T3K": ("t3k", (1, 8)),
    "TG": (mock_device.wired("ubb", 8, 4, links=4), (8, 4)),
    "P100": ("p100", (1, 1)),
    "P150": ("p150", (1, 1)),
    "P300": ("p300", (1, 2)),
    "P150x4": (mock_device.wired("p150", 2, 2, links=4), (1, 4)),
    "P150x8": (mock_device.wired("p150", 2, 4, links=2), (1, 8)),
}
SEQUENCE = 1024


def construct(
    model, system, checkpoint, cache_root, preset="accuracy", *, env=None, cwd=None, check=True
):
    """`model` names one of MODELS, and `env` adds variables. Returns the ended process."""
    cluster, shape = SYSTEMS[system]
    own = {"HF_MODEL": str(checkpoint), "TT_CACHE_PATH": str(cache_root), "MESH_DEVICE": system}
    own |= {"HF_HUB_OFFLINE": "1", "TQDM_DISABLE": "1"}
    if shape != (1, 1):  # With fast dispatch, a mock of several chips has two ideas of its grid.
        own["TT_METAL_SLOW_DISPATCH_MODE"] = "1"
    with mock_device.environment(cluster) as variables:
        done = subprocess.run(
            [sys.executable, __file__, model, preset],
            env=variables | own | (env or {}),
            cwd=cwd or variables["TT_METAL_RUNTIME_ROOT"],
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0 or not check, done.stdout[-2000:] + done.stderr[-4000:]
    return done


def without_tokenizer(arguments_class):
    """Synthetic checkpoints have none."""
    arguments_class.create_tokenizer = arguments_class.create_processor = lambda self: None
    return arguments_class


def model_options(preset):
    from models.tt_transformers.tt.model_config import DecodersPrecision

    def precision(arguments):
        return getattr(DecodersPrecision, preset)(arguments.n_layers, arguments.model_name)

    return {"max_batch_size": 1, "max_seq_len": SEQUENCE, "optimizations": precision}


def tt_transformers(mesh, preset, **options):
    from models.tt_transformers.tt import common, model_config

    without_tokenizer(model_config.ModelArgs)
    common.create_tt_model(mesh, instruct=False, **model_options(preset), **options)


def hf_rope(mesh, preset):
    tt_transformers(mesh, preset, use_hf_rope=True)


def lazy_weight(mesh, preset):
    import ttnn
    from models.common.models.llama3_8b.model import Llama3Transformer1D
    from models.tt_transformers.tt import common, model_config

    arguments = without_tokenizer(model_config.ModelArgs)(mesh, **model_options(preset))
    weights, folder = arguments.load_state_dict(), arguments.weight_cache_path(ttnn.bfloat8_b)
    pages = common.PagedAttentionConfig(32, 32)
    model = Llama3Transformer1D.from_model_args(
        mesh, arguments, weights, folder, ttnn.bfloat8_b, pages
    )
    in_layers = [part for layer in model.layers for part in vars(layer).values()]
    for part in model.embedding, model.rope_setup, model.norm, model.lm_head, *in_layers:
        if hasattr(part, "load_device_weights"):  # As the first forward pass does.
            part.load_device_weights()


def gemma3(mesh, preset):
    """The text model alone."""
    import ttnn
    from models.demos.multimodal.gemma3.tt.model_config import ModelArgs
    from models.tt_transformers.tt.model import Transformer

    arguments = without_tokenizer(ModelArgs)(mesh, **model_options(preset))
    folder = arguments.weight_cache_path(ttnn.bfloat8_b)
    Transformer(arguments, ttnn.bfloat8_b, mesh, arguments.load_state_dict(), folder)


def gemma3_text(mesh, preset):
    """Gemma 3's own loader cannot read a checkpoint with no vision model, so this borrows the
    settings of its class for the usual one."""
    from models.demos.multimodal.gemma3.tt.model_config import ModelArgs as Gemma
    from models.tt_transformers.tt.model_config import ModelArgs

    ModelArgs._set_model_specific_params = Gemma._set_model_specific_params
    tt_transformers(mesh, preset)


def stand_in_for_unused_imports(folder):
    """A model's files import tests and other models, which constructing it never calls."""
    for path in Path(os.environ["TT_METAL_MODELS"], folder).rglob("*.py"):
        for name in re.findall(r"from (tests\S*|models.demos.deepseek\S*) ", path.read_text()):
            sys.modules[name] = MagicMock()


def gpt_oss(mesh, _preset):
    stand_in_for_unused_imports("models/demos/gpt_oss/tt")
    from models.demos.gpt_oss.tt import common, model_config

    model_config.AutoTokenizer = MagicMock()
    common.create_tt_model(mesh, 1, SEQUENCE)


def gemma4(mesh, _preset):
    from models.demos.gemma4.tt import common

    common.create_tt_model(mesh, 1, SEQUENCE)


def galaxy(mesh, preset):
    """Llama-70B or Qwen3-32B, with fewer layers. The prefetcher and the collectives cache nothing,
    and have stand-ins."""
    sys.modules["models.demos.t3000.llama2_70b.reference.llama.llama31_8b.model"] = MagicMock()
    import ttnn
    from models.demos.llama3_70b_galaxy.tt import llama_model, model_config, qwen_model_config

    is_qwen = "Qwen" in os.environ["HF_MODEL"]
    base = qwen_model_config.TtQwenModelArgs if is_qwen else model_config.TtModelArgs

    class Arguments(without_tokenizer(base)):
        is_70b = property(lambda self: True, lambda self, value: None)  # It counts the layers.

    class Model(llama_model.TtTransformer):
        def setup_decode(self):
            self.prefetcher_setup, self.tt_ccl = MagicMock(), MagicMock()

    precision = getattr(model_config.LlamaOptimizations, preset)
    arguments = Arguments(mesh, max_batch_size=32, max_seq_len=SEQUENCE, optimizations=precision)
    weights, folder = arguments.load_state_dict(), arguments.weight_cache_path(ttnn.bfloat8_b)
    options = {"use_paged_kv_cache": True, "mode": "prefill", "decode_mode_only": True}
    Model(arguments, ttnn.bfloat8_b, mesh, weights, folder, **options)


MODELS = tt_transformers, hf_rope, lazy_weight, gemma3, gemma3_text, gpt_oss, gemma4, galaxy

if __name__ == "__main__":
    sys.path.append(os.environ["TT_METAL_MODELS"])
    with mock_device.opened(SYSTEMS[os.environ["MESH_DEVICE"]][1]) as opened:
        {model.__name__: model for model in MODELS}[sys.argv[1]](opened, sys.argv[2])
