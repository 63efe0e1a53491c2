"""Colour maps, their bars, and text."""

import numpy as np
import pytest
from floor import X, dark_room
from pictures import FLAT, difference, fresh_frame, limits_of, quad

import deltaview as dv

ColorMap = dv.shaders.ColorMap


def field(shader, low=10, high=30):
    scene = dv.Scene(background="black")
    scene.add(quad(heat=[low, high, high, low]), shader, name="field")
    return scene


def ink_box(frame):
    """Left, top, right and bottom of what is not black."""
    rows, columns = np.nonzero(frame.pixels[..., :3].any(axis=-1))
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


def test_values_become_the_maps_colours_and_a_new_range_uploads_no_stream(renderer_for):
    shader = ColorMap("heat", ["black", "#ff8000"], (10, 30), lit=False, nan_color="blue")
    renderer = renderer_for(field(shader))
    along = (X[..., None] + 1) / 2
    assert np.abs(renderer.render(FLAT).pixels[..., :3] - along * [255, 128, 0]).max() <= 1.5
    shader.range = (20, 0)
    frame = renderer.render(FLAT)
    assert dict(frame.stats.uploaded) == {"parameters": 8} and not frame.stats.computed
    assert np.abs(frame.pixels[..., :3] - (0.5 - along).clip(0) * [255, 128, 0]).max() <= 1.5
    shader.cmap = "viridis"
    frame = renderer.render(FLAT)
    assert "heat" not in frame.stats.uploaded and tuple(frame.pixels[0, -1]) == (68, 1, 84, 255)
    renderer.scene["field"].geometry["heat"] = np.full(4, np.nan)
    assert (renderer.render(FLAT).pixels == (0, 0, 255, 255)).all()


def test_an_automatic_range_follows_what_is_shown(renderer_for):
    shader = ColorMap("heat", lit=False)
    scene = field(shader)
    renderer, mesh = renderer_for(scene), scene["field"].geometry
    other = scene.add(quad(heat=[np.nan, -5, np.inf, 12]), shader, position=(9, 0, 0))
    for edit, limits in [
        (lambda: None, (-5, 30)),
        (lambda: mesh.edit([1], heat=50), (-5, 50)),
        (lambda: setattr(other, "visible", False), (10, 50)),
        (lambda: setattr(shader, "range", (0, 1)), (0, 1)),
        (lambda: setattr(shader, "range", None), (10, 50)),
    ]:
        edit()
        renderer.render(FLAT)
        assert limits_of(renderer, shader) == limits and not renderer.stale


def test_a_label_draws_a_bar_of_the_maps_own_colours_whatever_the_exposure(renderer_for):
    shader = ColorMap("heat", ["red", "blue"], lit=False)
    scene = field(shader)
    scene["field"].position = (9, 0, 0)
    renderer = renderer_for(scene, (120, 260), exposure=-2)
    assert not renderer.render(FLAT).pixels[..., :3].any()
    shader.label = "°C"
    frame = renderer.render(FLAT, aovs=["linear"])
    column = frame.pixels[:, ink_box(frame)[0] + 8].astype(int)
    bar = column[(column[:, 1] == 0) & (np.abs(column[:, 0] + column[:, 2] - 255) <= 1)]
    assert len(bar) == 196 and bar[0, 2] == bar[-1, 0] == 255 and (np.diff(bar[:, 0]) > 0).all()
    assert not frame.aovs["linear"][..., :3].any()
    shader.range = (0, 7)
    changed = renderer.render(FLAT)
    assert difference(frame, changed).any() and "heat" not in changed.stats.uploaded
    scene["field"].visible = False
    assert not renderer.render(FLAT).pixels[..., :3].any()


def test_text_follows_its_object_or_stays_on_the_screen(renderer_for):
    scene = dv.Scene(background="black")
    obj = scene.add(dv.Text("H", color="#ff8000", size=30), position=(0.5, 0.25, 0))
    renderer = renderer_for(scene, (128, 128))
    frame = renderer.render(FLAT)
    assert ink_box(frame).reshape(2, 2).mean(axis=0) == pytest.approx((96, 48), abs=1.5)
    assert (frame.pixels == (255, 128, 0, 255)).all(axis=-1).any()
    obj.position = (0, 0, 0)
    moved = renderer.render(FLAT)
    assert (ink_box(moved) - ink_box(frame) == (-32, 16, -32, 16)).all() and set(moved.stats.uploaded) == {
        "transform"
    }
    away = dv.Camera((0, 0, 1), (0, 0, 2))
    assert not renderer.render(away).pixels[..., :3].any()
    obj.fixture.screen = "bottom-right"
    frame = renderer.render(away)
    assert ink_box(frame)[2:] == pytest.approx((115, 108), abs=3)
    tile = renderer.render(away.view((128, 128), renderer.engine.bounds).cropped(64, 96, 64, 32))
    assert (tile.pixels == frame.pixels[96:, 64:]).all()


def test_a_counter_uploads_its_own_pixels_and_outlives_its_atlas(renderer_for):
    scene = dark_room()
    scene.background, counter = (0, 0, 0, 0), dv.Text("", screen="top-left", size=40)
    scene.remove(scene["floor"])
    scene.add(counter)
    scene.add(dv.Text("fixed\nwords", screen=(1, 1)))
    renderer, uploads = renderer_for(scene, (128, 128)), []
    for number in range(90):
        counter.text = f"n {number}"
        frame = renderer.render(FLAT)
        uploads.append(frame.stats.uploaded["texture"])
    assert np.median(uploads) < 20_000 and sum(size > 1e6 for size in uploads) == 2
    assert not difference(frame, fresh_frame(renderer, FLAT)).any()
    assert (frame.pixels[..., 3].min(), frame.pixels[..., 3].max()) == (0, 255)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ColorMap("heat", "virids"), "did you mean 'viridis'"),
        (lambda: ColorMap("heat", ["red"]), "at least two colours"),
        (lambda: ColorMap("heat", range=(0, np.nan)), "range must be 2 finite numbers"),
        (lambda: dv.Text(3), "must be a string"),
        (lambda: dv.Text("a", screen="upper left"), "top-left"),
        (lambda: dv.Text("a", font="missing.ttf"), r"missing\.ttf"),
        (lambda: dv.Text("a" * 2000, size=20), "4096"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(dv.Error, match=message):
        make()


@pytest.mark.parametrize("kind", ["text", "bar"])
def test_labels_keep_their_apparent_size_on_a_dense_screen(renderer_for, kind):
    scene = dv.Scene(background="black")
    if kind == "text":
        scene.add(dv.Text("Dense", screen="top-left", offset=(10, 0)))
    else:
        scene.add(
            quad(heat=1.0), ColorMap("heat", range=(0, 1), label="T", label_size=10), position=(99, 0, 0)
        )
    renderer = renderer_for(scene, (200, 200))
    plain = ink_box(renderer.render(FLAT))
    renderer.options.pixel_ratio, renderer.size = 2, (400, 400)
    assert np.abs(ink_box(renderer.render(FLAT)) - 2 * plain).max() <= 6
