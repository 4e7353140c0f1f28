#!/usr/bin/env python3
"""Draws the README's chart from a comparison's figures.

Usage: chart.py figures.csv > ../docs/images/speed.svg     (after `cargo run --release -- --csv figures.csv`)
"""

import csv
import sys

ROWS: dict[str, str] = {
    "arena-20k": "The arena, 20,000 units",
    "trees-20k": "The arena with a hierarchy, 20,000 units",
    "iter-10k": "position += velocity * dt, 10,000 entities",
    "tiny-2t": "100 tiny systems, 2 threads",
}
NAMES: dict[str, str] = {"ours": "ecs-core", "bevy": "bevy_ecs", "flecs": "flecs_ecs", "sky": "sky_ecs"}
PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, LINE = 400, 75, 240, 20


def read_times(path: str) -> dict[str, dict[str, float]]:
    """Each library's best time, by row."""
    times: dict[str, dict[str, float]] = {row: {} for row in ROWS}
    with open(path, newline="", encoding="utf-8") as file:
        for row, library, _idiom, value, _unit in csv.reader(file):
            if row in times and library != "plain":
                times[row][library] = min(float(value), times[row].get(library, float("inf")))
    return times


def label(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def panel(title: str, times: dict[str, float], x: int, y: int) -> list[str]:
    shapes = [f'<text x="{x}" y="{y + 14}" font-weight="bold">{title}</text>']
    for line, (library, seconds) in enumerate(sorted(times.items(), key=lambda item: item[1]), start=1):
        top, width = y + line * LINE + 2, max(1, round(BAR_WIDTH * seconds / max(times.values())))
        colour = "#d9480f" if library == "ours" else "#8d99a6"
        shapes += [
            f'<text x="{x}" y="{top + 12}">{NAMES.get(library, library)}</text>',
            f'<rect x="{x + LABEL_WIDTH}" y="{top}" width="{width}" height="15" fill="{colour}"/>',
            f'<text x="{x + LABEL_WIDTH + width + 6}" y="{top + 12}">{label(seconds)}</text>',
        ]
    return shapes


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    times = read_times(sys.argv[1])
    if missing := [row for row in ROWS if not times[row]]:
        sys.exit(f"{sys.argv[1]} has no figures for {', '.join(missing)}; run the comparison with those rows")
    # A panel has a line for its title, one for each library and an empty one. Two stand side by side.
    heights = [(len(times[row]) + 2) * LINE for row in ROWS]
    upper, lower = max(heights[:2]), max(heights[2:])
    size = f'width="{2 * PANEL_WIDTH}" height="{upper + lower}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#212529">')
    print(f'<rect {size} fill="white"/>')
    for index, (row, title) in enumerate(ROWS.items()):
        print(*panel(title, times[row], 12 + index % 2 * PANEL_WIDTH, 8 + index // 2 * upper), sep="\n")
    print("</svg>")


if __name__ == "__main__":
    main()
