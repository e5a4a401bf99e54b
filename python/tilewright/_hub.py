"""Fetching a model from the Hugging Face Hub, so that the library finds it in the local cache."""

from __future__ import annotations

import glob
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import _core
from ._types import StrPath

_USUAL_FILE = "model.safetensors"
_USUAL_INDEX = "model.safetensors.index.json"
_CONFIGS = "config.json", "generation_config.json", "hf_quant_config.json", "quantize_config.json"
# What an export copies: the tokenizer's files, the model's own code and its licence.
_TOKENIZER = (
    *("*.json", "*.txt", "*.model", "*.tiktoken", "*.jinja", "*.spm", "*.vocab", "*.codes"),
    *("*.py", "LICENSE*", "NOTICE*"),
)
_CHAT_TEMPLATES = "additional_chat_templates/*"


def _member(path: Path, key: str) -> Any:
    """None if the file is missing or malformed, which the library reports better than we could."""
    try:
        return json.loads(path.read_bytes()).get(key)
    except (AttributeError, FileNotFoundError, ValueError):
        return None


def _download(hub: Any, model: str, tokenizer: bool) -> str:
    """Fetches one copy of the weights, though a repository may hold several.

    The config names the index and the index names the files, so this goes in steps.
    """
    snapshot = Path(hub.snapshot_download(model, allow_patterns=[*_CONFIGS, _USUAL_INDEX]))

    def get(patterns: Iterable[str], *, top_level: bool = False) -> None:
        hub.snapshot_download(
            model,
            revision=snapshot.name,
            allow_patterns=list(patterns),
            ignore_patterns=["*/*"] if top_level else None,
        )

    named = _member(snapshot / "config.json", "transformers_weights")
    file, index = (named, named) if isinstance(named, str) else (_USUAL_FILE, _USUAL_INDEX)
    get([glob.escape(file)])
    weight_map = _member(snapshot / index, "weight_map") if index.endswith(".json") else None
    if isinstance(weight_map, dict):
        get({glob.escape(str(shard)) for shard in weight_map.values()})
    elif not (snapshot / file).exists():
        get(["*.safetensors", "*.safetensors.index.json"], top_level=True)
    if tokenizer:
        get(_TOKENIZER, top_level=True)
        get([_CHAT_TEMPLATES])
    return os.fspath(snapshot)


def fetched(source: StrPath, *, tokenizer: bool = False) -> bytes:
    """A checkpoint's source as the library takes it, downloaded first if it is a Hub id.

    As in huggingface_hub, only a str can be downloaded. Without that package, the library looks in
    the cache by itself.
    """
    path = os.fsencode(source)
    if not isinstance(source, str) or not _core.is_hub_id(path):
        return path
    try:
        import huggingface_hub
    except ImportError:
        return path
    try:
        return os.fsencode(_download(huggingface_hub, source, tokenizer))
    except OSError as error:
        if error.errno:  # The disk failed. The Hub's own errors have no errno.
            raise
        message = f"there is no path {source}, and no such model could be fetched: {error}"
        raise FileNotFoundError(message) from error
