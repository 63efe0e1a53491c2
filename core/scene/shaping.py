"""Turning characters into placed glyphs, with HarfBuzz, and glyphs into coverage, with FreeType.

Pillow does both, but shapes only where the system has FriBiDi, so text would differ between machines.
"""

import functools
import math
import threading
import unicodedata
from typing import TYPE_CHECKING, Any, NamedTuple

from deltaview.errors import FileError

if TYPE_CHECKING:
    from PIL.Image import Image

_SUBPIXELS = 64  # FreeType's unit of length is this part of a pixel
_RIGHT_TO_LEFT = ("R", "AL", "AN")
_STRONG_AND_WEAK = ("L", *_RIGHT_TO_LEFT, "EN", "ES", "ET", "CS", "NSM", "WS")

_loading = threading.Lock()  # a face holds one glyph at a time


class Glyph(NamedTuple):
    number: int
    x: float
    y: float
    """In pixels, to the right of and below the start of its run's baseline."""


def visual_order(text: str) -> list[tuple[int, bool]]:
    """From left to right: the index of each character, and whether it runs from right to left."""
    kinds = list(map(unicodedata.bidirectional, text))
    if not any(kind in _RIGHT_TO_LEFT for kind in kinds):
        return [(index, False) for index in range(len(text))]
    from bidi import algorithm

    # Joiners go with what they follow. Explicit embeddings and isolates count as neutral.
    kinds = ["NSM" if kind == "BN" else kind if kind in _STRONG_AND_WEAK else "ON" for kind in kinds]
    line, level = algorithm.get_empty_storage(), algorithm.get_base_level(text)
    characters = [
        {"index": index, "ch": text[index], "level": level, "type": kind, "orig": kind}
        for index, kind in enumerate(kinds)
    ]
    line |= {"base_level": level, "base_dir": "LR"[level], "chars": characters}
    for step in (
        algorithm.explicit_embed_and_overrides,
        algorithm.resolve_weak_types,
        _resolve_brackets,
        algorithm.resolve_neutral_types,
        algorithm.resolve_implicit_levels,
        algorithm.reorder_resolved_levels,
    ):
        step(line, False)
    return [(character["index"], character["level"] % 2 == 1) for character in line["chars"]]


def _resolve_brackets(line: dict[str, Any], _: bool) -> None:
    """Rule N0 of Unicode's algorithm, which the library leaves out: two brackets have one direction."""
    characters, base, opened = line["chars"], line["base_dir"], list[int]()

    def directions(some: list[dict[str, Any]]) -> list[str]:
        return ["L" if c["type"] == "L" else "R" for c in some if c["type"] in ("L", "R", "EN", "AN")]

    for index, character in enumerate(characters):
        if character["ch"] in "([{":
            opened.append(index)
        elif opened and characters[opened[-1]]["ch"] + character["ch"] in ("()", "[]", "{}"):
            start = opened.pop()
            if inside := directions(characters[start:index]):
                before = [base, *directions(characters[:start])][-1]
                characters[start]["type"] = character["type"] = base if base in inside else before


def shaped(text: str, path: str, size: float, right_to_left: bool) -> tuple[list[Glyph], float]:
    """The glyphs of some text in one font, script and direction, and its length in pixels."""
    import uharfbuzz

    font, buffer = _shaper(path), uharfbuzz.Buffer()
    buffer.add_codepoints(list(map(ord, text)))
    buffer.direction, buffer.language = "rtl" if right_to_left else "ltr", "und"  # and not the locale's
    buffer.guess_segment_properties()
    uharfbuzz.shape(font, buffer)
    glyphs, scale, pen = [], size / font.face.upem, 0
    for glyph, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
        glyphs.append(Glyph(glyph.codepoint, scale * (pen + place.x_offset), -scale * place.y_offset))
        pen += place.x_advance
    return glyphs, scale * pen


@functools.lru_cache(maxsize=1024)
def coverage(path: str, size: float, glyph: int, stroke: int) -> tuple["Image", int, int]:
    """A glyph's mask, or that of its outline `stroke` pixels to each side; then its left and its top."""
    import freetype
    from PIL import Image

    face = face_of(path)
    with _loading:
        _set_size(face, size)
        face.load_glyph(glyph, freetype.FT_LOAD_NO_BITMAP)
        outline = face.glyph.get_glyph()
    if stroke:
        stroker = freetype.Stroker()
        stroker.set(
            stroke * _SUBPIXELS, freetype.FT_STROKER_LINECAP_ROUND, freetype.FT_STROKER_LINEJOIN_ROUND, 0
        )
        outline.stroke(stroker, destroy=True)
    drawn = outline.to_bitmap(freetype.FT_RENDER_MODE_NORMAL, 0, destroy=True)
    bitmap = drawn.bitmap
    mask = Image.frombytes("L", (bitmap.width, bitmap.rows), bytes(bitmap.buffer), "raw", "L", bitmap.pitch)
    return mask, drawn.left, -drawn.top


def ascent_and_descent(path: str, size: float) -> tuple[int, int]:
    """In whole pixels, above and below the baseline, for the size at which FreeType hints the glyphs."""
    face = face_of(path)
    with _loading:
        _set_size(face, size)
        return math.ceil(face.size.ascender / _SUBPIXELS), math.ceil(-face.size.descender / _SUBPIXELS)


@functools.cache
def face_of(path: str) -> Any:
    """A font's FreeType face. Raises `FileError` unless HarfBuzz can read the font too."""
    import freetype

    try:
        face = freetype.Face(path)
    except (freetype.FT_Exception, OSError) as error:
        raise FileError(f"cannot read the font {path}: {error}") from error
    if not face.is_scalable:
        raise FileError(f"cannot read the font {path}: it has no outlines")
    if not _shaper(path).face.glyph_count:  # such as WOFF and Type 1
        raise FileError(f"cannot read the font {path}: convert it to TrueType or OpenType")
    return face


def _set_size(face: Any, pixels: float) -> None:
    face.set_char_size(max(int(pixels * _SUBPIXELS), 1))


@functools.cache
def _shaper(path: str) -> Any:
    import uharfbuzz

    return uharfbuzz.Font(uharfbuzz.Face(uharfbuzz.Blob.from_file_path(path)))
