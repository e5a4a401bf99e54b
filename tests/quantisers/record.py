"""Writes tests/quantised/digests.json from the real libraries. It never runs Tilewright.

eval "$(scripts/setup-quantisers)"
PYTHONPATH=tests "$TILEWRIGHT_QUANTISERS/bin/python" tests/quantisers/record.py
"""

import json

from judges import decode

from quantised import FLAVOURS, RECORD, digest, sample


def entry(checkpoint, decoded):
    return {
        "judge": checkpoint.flavour.judge,
        "stored": checkpoint.stored_digest(),
        "decoded": [digest(values) for values in decoded],
    }


def main():
    lines = []
    for name in FLAVOURS:
        checkpoint = sample(name)
        decoded = [decode(*weight) for weight in checkpoint.weights.values()]
        lines.append(f'"{name}": {json.dumps(entry(checkpoint, decoded))}')
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
