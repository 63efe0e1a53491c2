"""Fonts with fallback. A character is drawn in the first of these that has it: the chosen font, the DejaVu
Sans that ships with deltaview, and the installed fonts. Those are opened only if the others lack something.
"""

import functools
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from deltaview.core.scene.shaping import Glyph, coverage, face_of, shaped, visual_order
from deltaview.errors import ContentWarning, FileError

if TYPE_CHECKING:
    from PIL.ImageDraw import ImageDraw

DEFAULT = str(Path(__file__).with_name("typeface") / "DejaVuSans.ttf")
_MOST_NAMED = 5


class Run(NamedTuple):
    """Consecutive characters in one font, script and direction."""

    text: str
    font: str
    glyphs: list[Glyph]
    length: float
    """In pixels."""


class Line(NamedTuple):
    runs: tuple[Run, ...]
    """From left to right."""
    size: float

    @property
    def length(self) -> float:
        return sum(run.length for run in self.runs)

    def draw(self, pen: "ImageDraw", left: float, baseline: float, ink: Any, stroke: int = 0) -> None:
        """Each glyph lies on whole pixels, where its hinting makes it sharp."""
        for run in self.runs:
            for number, x, y in run.glyphs:
                mask, across, down = coverage(run.font, self.size, number, stroke)
                pen.bitmap((round(left + x) + across, round(baseline + y) + down), mask, ink)
            left += run.length


def line_of(text: str, font: str | None, size: float) -> Line:
    """Set one line. Characters that no font has are named in a `ContentWarning`."""
    styles, runs = list(zip(_fonts_for(text, font or DEFAULT), _scripts_of(text), strict=True)), []
    for ((path, _), is_reversed), run in groupby(visual_order(text), lambda at: (styles[at[0]], at[1])):
        characters = "".join(text[index] for index, _ in sorted(run))
        runs.append(Run(characters, path, *shaped(characters, path, size, is_reversed)))
    return Line(tuple(runs), size)


def _fonts_for(text: str, chosen: str) -> list[str]:
    """The path of each character's."""
    paths, current, missing = [], chosen, dict[str, None]()
    for character in text:
        category = unicodedata.category(character)
        # Accents, joiners and spaces stay with what they follow, so that it is shaped as a whole.
        follows = category[0] in "MZ" or category == "Cf"
        preferred = (current, chosen, DEFAULT) if follows else (chosen, DEFAULT, current)
        path = next((path for path in preferred if _has(path, character)), None) or _installed_with(character)
        if path is None and category != "Cf":  # a format character has no shape to miss
            missing[character] = None
        paths.append(current := path or current)
    if missing:
        named = ", ".join(f"{c!r} (U+{ord(c):04X})" for c in list(missing)[:_MOST_NAMED])
        others = f" and {len(missing) - _MOST_NAMED} more" * (len(missing) > _MOST_NAMED)
        message = f"no installed font has {named}{others}; install one, such as Noto Sans, or give font="
        warnings.warn(message, ContentWarning, stacklevel=3)
    return paths


def _scripts_of(text: str) -> list[str]:
    """A letter's name begins with its script. Any other character goes with the letter before it."""
    own = [unicodedata.name(c, "").partition(" ")[0] if c.isalpha() else "" for c in text]
    first = next(filter(None, own), "")
    return list(accumulate(own, lambda before, script: script or before, initial=first))[1:]


def _has(path: str, character: str) -> bool:
    return bool(face_of(path).get_char_index(ord(character)))


@functools.lru_cache(maxsize=1 << 16)
def _installed_with(character: str) -> str | None:
    return next((path for path in _installed() if _has(path, character)), None)


@functools.cache
def _installed() -> list[str]:
    """Regular before bold and italic, and without serifs first, to go with the default."""
    return [path for *_, path in sorted(_ranked())]


def _ranked() -> Iterator[tuple[int, bool, str]]:
    from find_system_fonts_filename import FindSystemFontsFilenameException, get_system_fonts_filename

    with suppress(FindSystemFontsFilenameException):  # such as a container without Fontconfig
        for path in get_system_fonts_filename():
            with suppress(FileError):
                face = face_of(path)
                family = (face.family_name or b"").lower().replace(b" ", b"")
                if b"lastresort" not in family:  # macOS's has a box for everything
                    yield face.style_flags & 3, b"sans" not in family, path
