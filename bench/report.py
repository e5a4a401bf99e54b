"""The results as Markdown tables and as a chart."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable
from typing import Any, cast

from timing import Figure

Row = dict[str, Any]

CHARTED = (
    "tilize bfloat16",
    "untilize bfloat16",
    "float32 to bfloat16",
    "bfloat16 to bfloat8_b",
    "bfloat8_b to bfloat16",
)
COLOURS = {
    "Tilewright": "#0f766e",
    "oneDNN": "#7c8db5",
    "PyTorch": "#d08c60",
    "NumPy": "#b8a94f",
    "TT-NN": "#9d7bb0",
}


def number(value: float) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.0f}"


def with_spread(value: Figure | None) -> str:
    if not value:
        return ""
    return f"{number(value['median'])} ({number(value['low'])}-{number(value['high'])})"


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    """Leaves out the columns that are empty."""
    body = list(rows)
    kept = [i for i in range(len(header)) if any(row[i] for row in body)]
    lines = [header, ["---"] * len(header), *body]
    return "\n".join("| " + " | ".join(line[i] for i in kept) + " |" for line in lines)


def verdict(row: Row) -> str:
    if row["target"] is None:
        return ""
    figures = row["real_shapes"] or [row.get("against_twin", row["reused"]["Tilewright"])]
    judged = figures[-1]["median"]
    return f"{row['target']}" + (" **missed**" if round(judged, 2) > row["target"] else "")


def peer_cell(row: Row, kind: str, name: str) -> str:
    if name not in row[kind]:
        return ""
    differing = row["differing_bytes"].get(name)
    note = f" ({100 * differing:.2g}% of bytes differ)" if differing else ""
    return number(row[kind][name]["median"]) + note


def shape_cells(shapes: list[Row]) -> list[str]:
    if not shapes:
        return [""] * 4
    worst = shapes[-1]
    speeds = sorted(shape["bytes_per_second"] / 1e9 for shape in shapes)
    return [
        with_spread(cast(Figure, worst)),
        "x".join(map(str, worst["shape"])),
        number(statistics.median(shape["median"] for shape in shapes)),
        f"{speeds[0]:.1f}-{speeds[-1]:.1f}",
    ]


def reused_table(rows: list[Row]) -> str:
    others = ["AVX2 alone", "oneDNN", "PyTorch", "NumPy"]
    return table(
        [
            "Path",
            "Worst shape",
            "Which",
            "Median shape",
            "GB/s",
            "Tilewright",
            "Against its twin",
            "Target",
            *others,
        ],
        (
            [
                row["name"],
                *shape_cells(row["real_shapes"]),
                with_spread(row["reused"]["Tilewright"]),
                with_spread(row.get("against_twin")),
                verdict(row),
                *(peer_cell(row, "reused", name) for name in others),
            ]
            for row in rows
        ),
    )


def fresh_table(rows: list[Row]) -> str:
    return table(
        ["Path", *COLOURS],
        ([row["name"], *(peer_cell(row, "fresh", name) for name in COLOURS)] for row in rows),
    )


def threads_table(rows: list[Row]) -> str:
    columns = ["two threads", "by rows alone", "two processes", "threads / processes"]
    return table(
        ["bfloat16 to bfloat8_b", *(column.capitalize() for column in columns)],
        ([row["name"], *(with_spread(row.get(column)) for column in columns)] for row in rows),
    )


def chart(rows: list[Row], caption: str) -> str:
    """Bars on a logarithmic scale. TT-NN has no reused output, so each kind has its own panel."""
    label_width, panel_width, bar_height, top = 170, 330, 15, 62
    shapes = []

    def text(x: float, y: float, content: str, style: str = "") -> None:
        shapes.append(f'<text x="{x:.0f}" y="{y:.0f}" {style}>{content}</text>')

    def length(ratio: float) -> float:
        return 62 * max(math.log10(ratio) + 1, 0.05)

    y = top
    for row in (row for row in rows if row["name"] in CHARTED):
        text(12, y + 11, row["name"], 'font-weight="600"')
        names = [name for name in COLOURS if name in row["fresh"]]
        for panel, kind in enumerate(("reused", "fresh")):
            x = label_width + panel * panel_width
            for i, name in enumerate(names):
                if name in row[kind]:
                    ratio, line = row[kind][name]["median"], y + i * bar_height
                    shapes.append(
                        f'<rect x="{x}" y="{line}" width="{length(ratio):.0f}" height="12" '
                        f'fill="{COLOURS[name]}"/>'
                    )
                    end = x + max(length(ratio), length(1)) + 5
                    text(end, line + 10, f"{number(ratio)}x {name}", 'font-size="11"')
        y += len(names) * bar_height + 12
    for panel, title in enumerate(("into a reused buffer", "into fresh memory")):
        x = label_width + panel * panel_width
        text(x, top - 14, title, 'font-weight="600"')
        shapes.append(
            f'<path d="M{x + length(1):.0f} {top - 6}V{y - 8}" stroke="#111" stroke-dasharray="3"/>'
        )
    text(
        12, 22, "Time against memcpy (dashed), on one thread. Shorter is faster.", 'font-size="15"'
    )
    text(12, y + 10, f"Logarithmic scale. {caption}", 'font-size="11" fill="#555"')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 {y + 22}" width="800" '
        'font-family="system-ui, sans-serif" font-size="12" fill="#111">\n'
        '<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )
