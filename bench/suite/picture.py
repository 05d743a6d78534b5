"""Charts, as SVG."""

from html import escape
from typing import Any

from suite.markdown import TIMES

WIDTH, HEIGHT = 760, 320
LEFT, TOP, RIGHT, BOTTOM = 64, 36, 16, 44
COLOURS = ("#4477aa", "#66ccee", "#228833", "#ccbb44", "#ee6677", "#aa3377")


def label(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def of_plan(plan: dict[str, Any], title: str) -> str:
    """Offset against time. `plan` is that of `leat info --json`."""
    step_count = 1 + max(value["last_step"] for value in plan["values"])
    per_step = (WIDTH - LEFT - RIGHT) / step_count
    per_byte = (HEIGHT - TOP - BOTTOM) / plan["arena_bytes"]
    floor = HEIGHT - BOTTOM

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
        'font-family="sans-serif" font-size="13">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        label(LEFT, TOP - 14, "start", f"{title}: each value's place in the arena"),
        label(LEFT - 6, TOP + 10, "end", f"{plan['arena_bytes'] / 1e6:.1f} MB"),
        label(LEFT - 6, floor, "end", "0"),
        label(WIDTH / 2, HEIGHT - 8, "middle", "step"),
        f'<path d="M{LEFT} {TOP}V{floor}H{WIDTH - RIGHT}" fill="none" stroke="black"/>',
    ]
    for step in range(0, step_count, max(step_count // 10, 1)):
        parts.append(label(LEFT + (step + 0.5) * per_step, floor + 16, "middle", str(step)))

    for index, value in enumerate(plan["values"]):
        steps = value["last_step"] + 1 - value["first_step"]
        parts.append(
            f'<rect x="{LEFT + value["first_step"] * per_step:.1f}" '
            f'y="{floor - (value["offset"] + value["bytes"]) * per_byte:.1f}" '
            f'width="{steps * per_step:.1f}" height="{value["bytes"] * per_byte:.1f}" '
            f'fill="{COLOURS[index % len(COLOURS)]}" stroke="white">'
            f"<title>{escape(value['node'])}</title></rect>"
        )
    return "\n".join([*parts, "</svg>\n"])


def of_ratios(ratios: dict[str, float], title: str, subtitle: str, name_of_one: str) -> str:
    """A bar for each, and a line at 1. It has its own background, so it reads on a dark page."""
    row_height, left, first_top = 24, 250, 66
    bottom = first_top + row_height * len(ratios)
    height = bottom + 30
    per_unit = (WIDTH - left - 70) / max(1, *ratios.values())

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
        'font-family="sans-serif" font-size="13">',
        f'<rect width="{WIDTH}" height="{height}" rx="8" fill="white"/>',
        f'<g font-size="15" font-weight="bold">{label(WIDTH / 2, 26, "middle", title)}</g>',
        label(WIDTH / 2, 46, "middle", subtitle),
    ]
    for row, (name, ratio) in enumerate(ratios.items()):
        top, length = first_top + row * row_height, ratio * per_unit
        parts += [
            label(left - 8, top + 14, "end", name.replace("`", "")),
            f'<rect x="{left}" y="{top}" width="{length:.0f}" height="18" fill="{COLOURS[0]}"/>',
            label(left + max(length, per_unit) + 6, top + 14, "start", f"{ratio:.2f}{TIMES}"),
        ]
    parts += [
        f'<path d="M{left + per_unit:.0f} {first_top - 6}V{bottom}" stroke="black"/>',
        label(left + per_unit, bottom + 16, "middle", name_of_one),
    ]
    return "\n".join([*parts, "</svg>", ""])
