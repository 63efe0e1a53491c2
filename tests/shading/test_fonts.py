"""Which font draws a character. The oracle is Pillow, drawing with that one font."""

import struct
from pathlib import Path

import freetype
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import deltaview as dv
from deltaview.core.scene import fonts
from deltaview.core.update.lettering import Words

UNASSIGNED = "\u0378"


def drawn(text, font=None):
    picture = Image.new("L", (200, 50))
    fonts.line_of(text, font, 30).draw(ImageDraw.Draw(picture), 0, 35, 255)
    return np.asarray(picture)


def drawn_by_pillow(text, font):
    picture = Image.new("L", (200, 50))
    ImageDraw.Draw(picture).text((0, 35), text, 255, ImageFont.truetype(font, 30), "ls")
    return np.asarray(picture)


@pytest.fixture
def install(monkeypatch):
    """Makes these files the only installed fonts."""

    def clear():
        fonts._installed.cache_clear()
        fonts._installed_with.cache_clear()

    clear()
    target = "find_system_fonts_filename.get_system_fonts_filename"
    yield lambda *paths: monkeypatch.setattr(target, lambda: set(map(str, paths)))
    clear()


@pytest.fixture
def small_font(tmp_path):
    """Pillow's own font, which has Latin letters and no symbols."""
    path = tmp_path / "small.ttf"
    path.write_bytes(ImageFont.load_default(30).font_bytes)
    return str(path)


def test_mathematical_symbols_need_no_installed_font(install):
    install()
    box = drawn_by_pillow(UNASSIGNED, fonts.DEFAULT)
    for symbol in "∇→∂∑≤σ−":
        assert drawn(symbol).any() and (drawn(symbol) != box).any()
        assert (drawn(symbol) == drawn_by_pillow(symbol, fonts.DEFAULT)).all()


def test_what_a_chosen_font_lacks_comes_from_the_default(small_font):
    assert (drawn("Ab", small_font) == drawn_by_pillow("Ab", small_font)).all()
    assert (drawn("∇", small_font) == drawn_by_pillow("∇", fonts.DEFAULT)).all()
    runs = fonts.line_of("div ∇ →u", small_font, 30).runs
    assert [(run.text, run.font) for run in runs] == [
        ("div ", small_font),
        ("∇ →", fonts.DEFAULT),
        ("u", small_font),
    ]


def test_installed_fonts_come_last_and_a_damaged_one_is_passed_over(
    install, small_font, monkeypatch, tmp_path
):
    (damaged := tmp_path / "damaged.ttf").write_bytes(b"no font")
    install(damaged, installed := fonts.DEFAULT)
    monkeypatch.setattr(fonts, "DEFAULT", small_font)
    assert (drawn("∇") == drawn_by_pillow("∇", installed)).all()


def test_a_character_that_no_font_has_is_named(install):
    install()
    with pytest.warns(dv.ContentWarning, match=r"no installed font has '温' \(U\+6E29\), '度'"):
        dv.Text("温度 in \u200d°C, unshown")


@pytest.mark.system
def test_chinese_is_drawn_whole_in_an_installed_font():
    latin, chinese = fonts.line_of("T 温度", None, 30).runs
    assert (latin.text, chinese.text) == ("T ", "温度")
    ink = Words("温度", 30, (1, 1, 1, 1)).picture()[..., 0]
    assert ink.sum() == pytest.approx(drawn_by_pillow("温度", chinese.font).sum(), rel=0.01)
    assert (drawn("温") != drawn("度")).any()


def test_text_is_kerned():
    assert fonts.line_of("AVATAR, Temperature 10.25", None, 11).length == pytest.approx(153.0, abs=0.1)


@pytest.mark.parametrize(
    ("text", "as_it_shows"),
    [
        ("T (שם) 12", "T (םש) 12"),
        ("של (ם) 12", "12 (ם) לש"),
        ("سلام", "\u0645\ufefc\ufeb3"),
        ("e\u0301", "é"),
    ],
    ids=["Hebrew in Latin", "brackets and digits in Hebrew", "Arabic joins", "an accent"],
)
def test_text_is_ordered_and_shaped(text, as_it_shows):
    """The oracle is written from the left, in the forms that the letters take."""
    found = [glyph.number for run in fonts.line_of(text, None, 30).runs for glyph in run.glyphs]
    assert found == [freetype.Face(fonts.DEFAULT).get_char_index(character) for character in as_it_shows]


def test_a_font_that_cannot_be_shaped_is_refused_rather_than_drawn_as_boxes(tmp_path):
    sfnt = Path(fonts.DEFAULT).read_bytes()
    tables = [*struct.iter_unpack(">4sIII", sfnt[12 : 12 + 16 * sfnt[5]])]
    shift = 32 + 4 * len(tables)  # by which WOFF's header and directory are longer
    header = struct.pack(">4s4sIH2xI24x", b"wOFF", sfnt[:4], len(sfnt) + shift, len(tables), len(sfnt))
    entries = [struct.pack(">4s4I", tag, at + shift, size, size, check) for tag, check, at, size in tables]
    (tmp_path / "web.woff").write_bytes(b"".join([header, *entries, sfnt[12 + 16 * len(tables) :]]))
    with pytest.raises(dv.Error, match="convert it to TrueType"):
        dv.Text("a", font=tmp_path / "web.woff")
