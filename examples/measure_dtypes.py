"""Measures what a cache's dtypes cost a language model, by running its export beside the original.

tilewright export cache --against MODEL -o as-served
python measure_dtypes.py MODEL as-served [TEXT_FILE]
"""

import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

SAMPLE = """A lighthouse keeper on a northern island kept a log of the weather for forty years. Each
morning she wrote down the wind, the height of the waves and the birds that had arrived in the
night. When the light was automated, the books went to a museum, where nobody opened them until a
student came looking for old records of the sea ice. He found that spring now comes three weeks
earlier than it did when she began."""
MOST_TOKENS = 1024


def log_probabilities(folder: str, tokens: torch.Tensor) -> torch.Tensor:
    """In float32, so that only the weights differ between the two models."""
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.inference_mode():
        logits: torch.Tensor = model(tokens).logits[0]
    return logits.log_softmax(-1)


def main(original: str, exported: str, text_file: str | None = None) -> None:
    text = Path(text_file).read_text(encoding="utf-8") if text_file else SAMPLE
    tokenizer = AutoTokenizer.from_pretrained(exported)
    tokens = tokenizer(text, return_tensors="pt").input_ids[:, :MOST_TOKENS]
    exact, rounded = log_probabilities(original, tokens), log_probabilities(exported, tokens)
    divergence = (exact.exp() * (exact - rounded)).sum(-1).mean()
    agreement = (exact.argmax(-1) == rounded.argmax(-1)).float().mean()
    print(
        f"Over {len(exact)} tokens: KL divergence {divergence:.4f}, top-1 agreement {agreement:.1%}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
