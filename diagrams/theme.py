"""Colours. They stay apart for colour-blind readers, and a shape or a word always says the same."""

from typing import NamedTuple


class Theme(NamedTuple):
    paper: str
    ink: str
    faint: str  # secondary text and frames
    state: str  # fill
    group: str  # fill of a state with states inside
    end: str  # fill of a final or terminal state
    deadline: str
    late: str
    send: str
    fault: str
    fault_fill: str


THEMES = {
    "light": Theme(
        "#ffffff", "#1f2328", "#59636e", "#eef4fb", "#f8f9fb", "#e4e7eb",
        "#0064a0", "#8a5a00", "#007355", "#b83c00", "#fde9dc",
    ),
    "dark": Theme(
        "#0d1117", "#e6edf3", "#a3adb8", "#1b2a3d", "#141a22", "#2d333b",
        "#6cbcf0", "#e6b84c", "#4cc9a0", "#ff9663", "#45210f",
    ),
}  # fmt: skip
