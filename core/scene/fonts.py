"""Fonts with fallback. A character is drawn in the first of these that has it: the chosen font, the DejaVu
Sans that ships with deltaview, and the installed fonts. Those are opened only if the others lack something.
"""

import functools
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from deltaview.errors import ContentWarning, FileError

if TYPE_CHECKING:
    from PIL.ImageDraw import ImageDraw
    from PIL.ImageFont import FreeTypeFont

DEFAULT = str(Path(__file__).with_name("typeface") / "DejaVuSans.ttf")
_MOST_NAMED = 5


class Run(NamedTuple):
    """Consecutive characters in one font."""

    text: str
    font: "FreeTypeFont"
    pieces: tuple[tuple[str, float], ...]
    """What is drawn at once, and its length in pixels."""

    @property
    def length(self) -> float:
        return sum(length for _, length in self.pieces)


class Line(NamedTuple):
    runs: tuple[Run, ...]

    @property
    def length(self) -> float:
        return sum(run.length for run in self.runs)

    def draw(self, pen: "ImageDraw", left: float, baseline: float, ink: Any, stroke: int = 0) -> None:
        for run in self.runs:
            for piece, length in run.pieces:
                pen.text((left, baseline), piece, ink, run.font, "ls", stroke_width=stroke)
                left += length


def line_of(text: str, font: str | None, size: float) -> Line:
    """Set one line. Characters that no font has are named in a `ContentWarning`."""
    chosen = font or DEFAULT
    pieces: list[tuple[str, list[str]]] = []
    missing: dict[str, None] = {}
    for character in text:
        current, category = pieces[-1][0] if pieces else chosen, unicodedata.category(character)
        # Accents, joiners and spaces stay with what they follow, so that it is shaped as a whole.
        follows = category[0] in "MZ" or category == "Cf"
        preferred = (current, chosen, DEFAULT) if follows else (chosen, DEFAULT, current)
        path = next((path for path in preferred if _has(path, character)), None) or _installed_with(character)
        if path is None and category != "Cf":  # a format character has no shape to miss
            missing[character] = None
        if not pieces or (path or current) != current:
            pieces.append((path or current, []))
        pieces[-1][1].append(character)
    if missing:
        named = ", ".join(f"{c!r} (U+{ord(c):04X})" for c in list(missing)[:_MOST_NAMED])
        others = f" and {len(missing) - _MOST_NAMED} more" * (len(missing) > _MOST_NAMED)
        message = f"no installed font has {named}{others}; install one, such as Noto Sans, or give font="
        warnings.warn(message, ContentWarning, stacklevel=2)
    return Line(tuple(_run("".join(characters), path, size) for path, characters in pieces))


def _run(text: str, path: str, size: float) -> Run:
    """Without the FriBiDi library Pillow rounds each advance to pixels, and text would be wider on some
    machines than on others. There, each character is placed by the font's own metrics.
    """
    from freetype import FT_KERNING_UNSCALED, FT_LOAD_NO_SCALE
    from PIL.ImageFont import Layout

    font = font_of(path, size)
    if font.layout_engine != Layout.BASIC:
        return Run(text, font, ((text, font.getlength(text)),))
    face = _face(path)
    scale, pieces = size / face.units_per_EM, []
    for character, following in zip_longest(text, text[1:], fillvalue="\0"):
        advance = face.get_advance(face.get_char_index(ord(character)), FT_LOAD_NO_SCALE)
        kerning = face.get_kerning(character, following, FT_KERNING_UNSCALED).x
        pieces.append((character, scale * (advance + kerning)))
    return Run(text, font, tuple(pieces))


@functools.lru_cache(maxsize=32)
def font_of(path: str | None, size: float) -> "FreeTypeFont":
    """One font alone, with no fallback."""
    from PIL import ImageFont

    try:
        return ImageFont.truetype(path or DEFAULT, size)
    except OSError as error:
        raise FileError(f"cannot read the font {path}: {error}") from error


def _has(path: str, character: str) -> bool:
    return bool(_face(path).get_char_index(ord(character)))


@functools.cache
def _face(path: str) -> Any:
    """Pillow does not say which characters a font has, so FreeType is asked directly."""
    import freetype

    try:
        return freetype.Face(path)
    except (freetype.FT_Exception, OSError) as error:
        raise FileError(f"cannot read the font {path}: {error}") from error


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
                face = _face(path)
                family = (face.family_name or b"").lower().replace(b" ", b"")
                if face.is_scalable and b"lastresort" not in family:  # macOS's has a box for everything
                    yield face.style_flags & 3, b"sans" not in family, path
