"""A terminal's colours and bold, as classes from a fixed palette.

The palette is mixed with the page's own text colour, and a background is only a tint. So no code
can hide text, in either theme.
"""

from __future__ import annotations

import colorsys
from collections.abc import Iterator
from typing import NamedTuple

COLOUR_CODE = r"\x1b\[[0-9;:]*m"

_NAMES = ("grey", "red", "green", "yellow", "blue", "magenta", "cyan", "")
_BY_HUE = (1, 3, 2, 6, 4, 5)  # the palette's places around the colour wheel
_GREY, _PLAIN = 0, 7
_LEAST_COLOURFUL = 0.15
_SWITCHES = {
    1: {"is_bold": True},
    22: {"is_bold": False},
    4: {"is_underlined": True},
    24: {"is_underlined": False},
}


class Style(NamedTuple):
    colour: int = _PLAIN
    background: int = _PLAIN
    is_bold: bool = False
    is_underlined: bool = False

    def after(self, code: str) -> Style:
        """Return the style once a colour code has been obeyed."""
        style = self._asdict()
        groups = (group.split(":") for group in code[2:-1].split(";"))
        for first, *rest in groups:
            number = int(first or 0)
            decade, digit = divmod(number, 10)
            if decade in (3, 4, 5, 9, 10):
                # After 38, 48 and 58, the next numbers are one colour: behind colons, or as more.
                if digit == 8 and decade < 9:
                    digit = _nearest(iter(rest[:1] + rest[1:][-3:] or (each[0] for each in groups)))
                if decade != 5:
                    style["colour" if decade in (3, 9) else "background"] = min(digit, _PLAIN)
            style |= Style()._asdict() if number == 0 else _SWITCHES.get(number, {})
        return Style(**style)

    def code(self) -> str:
        """Return the code that sets this style, whatever came before."""
        switches = (";1" if self.is_bold else "") + (";4" if self.is_underlined else "")
        return f"\x1b[0;3{self.colour};4{self.background}{switches}m"

    def classes(self) -> str:
        names = [
            _NAMES[self.colour],
            _NAMES[self.background] and f"on-{_NAMES[self.background]}",
            "bold" if self.is_bold else "",
            "underlined" if self.is_underlined else "",
        ]
        return " ".join(f"ips-{name}" for name in names if name)


def _nearest(words: Iterator[str]) -> int:
    """Read one of 256 colours or a true colour, and return the nearest in the palette."""
    numbers = (int(word or 0) for word in words)
    if next(numbers, 0) == 2:
        rgb = [min(next(numbers, 0), 255) / 255 for _ in range(3)]
    elif (number := next(numbers, _PLAIN)) < 16:
        return number % 8
    elif number < 232:  # a cube with six steps to an edge
        rgb = [(number - 16) // step % 6 / 5 for step in (36, 6, 1)]
    else:
        return _GREY
    if max(rgb) - min(rgb) < _LEAST_COLOURFUL:
        return _GREY
    return _BY_HUE[round(colorsys.rgb_to_hsv(*rgb)[0] * 6) % 6]
