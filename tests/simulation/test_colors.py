"""Colour maps against Matplotlib."""

import pickle

import numpy as np
import pytest
from grids import grid
from matplotlib import colormaps
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from pictures import FLAT, quad

import deltaview as dv
from deltaview.core.update.color_bars import Bar

ColorMap = dv.shaders.ColorMap
RANDOM = np.random.default_rng(0)
GREY = (128, 128, 128)


@pytest.fixture
def drawn(renderer_for):
    """The colour that each row of some values gets, as a face of a strip."""

    def draw(values, **settings):
        strip, scene = dv.geometry.plane(2, (len(values), 1)), dv.Scene()
        strip["v"], shader = dv.per_face(values), ColorMap("v", lit=False, **settings)
        scene.add(strip, shader, scale=(len(values), 2, 1))
        pixels = renderer_for(scene, (2 * len(values), 2)).render(FLAT).pixels[0, ::2, :3].astype(int)
        assert np.abs(pixels - 255 * shader.colors(values)[:, :3]).max() <= 1
        return pixels

    return draw


def expected(cmap, places):
    return 255 * cmap.with_extremes(bad="0.5")(places)[:, :3]


@pytest.mark.parametrize("name", ["viridis", "turbo", "coolwarm_r", "tab20"])
def test_named_maps_are_matplotlibs(drawn, name):
    values = np.append(RANDOM.normal(size=99), np.nan)
    wanted = expected(colormaps[name], Normalize(-1, 2)(values))
    assert np.abs(drawn(values, cmap=name, range=(-1, 2)) - wanted).max() <= 2
    assert np.abs(drawn(values, cmap=colormaps[name], range=(-1, 2)) - wanted).max() <= 1


@pytest.mark.parametrize("limits", [None, (-0.5, 299.5), (0, 300)])
def test_each_label_gets_its_own_colour_of_a_list(drawn, limits):
    colors = RANDOM.integers(0, 256, (300, 3))
    assert np.abs(drawn(np.arange(300), cmap=ListedColormap(colors / 255), range=limits) - colors).max() <= 1
    if limits is None:
        assert np.abs(drawn(np.arange(300), cmap=colors / 255) - colors).max() <= 1


def test_a_log_scale_bands_a_component_and_a_magnitude(drawn):
    viridis, values = colormaps["viridis"], np.append(10 ** RANDOM.uniform(-9, 4, 60), [0, -1])
    assert np.abs(drawn(values, scale="log") - expected(viridis, LogNorm()(values))).max() <= 1
    assert np.abs(drawn(values, bands=5) - expected(viridis.resampled(5), Normalize()(values))).max() <= 2
    tensors = RANDOM.normal(size=(40, 6))
    for rows, settings, shown in [
        (tensors[:, :3], {"component": 2}, tensors[:, 2]),
        (tensors, {"component": 5}, tensors[:, 5]),
        (tensors, {"magnitude": True}, np.linalg.norm(tensors, axis=1)),
        (tensors + 1.7e9, {"component": 1}, tensors[:, 1]),
    ]:
        assert np.abs(drawn(rows, **settings) - expected(viridis, Normalize()(shown))).max() <= 1


def test_objects_far_from_zero_share_one_range_to_the_last_digit(renderer_for):
    scene, shader = dv.Scene(), ColorMap("t", lit=False)
    for left, geometry in ((-1, lambda mesh: mesh), (0, lambda mesh: dv.Instances(mesh, [(0, 0, 0)]))):
        scene.add(geometry(quad((left, left + 1), t=1.7e9 + 0.5 * np.array([0, 1, 1, 0]) + left / 2)), shader)
    renderer, wanted = renderer_for(scene), expected(colormaps["viridis"], (np.arange(64) + 0.6) / 64)
    assert np.abs(renderer.render(FLAT).pixels[9, :, :3] - wanted).max() <= 3
    assert shader.limits == (1.7e9 - 0.5, 1.7e9 + 0.5)
    shader.range = shader.limits
    assert np.abs(renderer.render(FLAT).pixels[9, :, :3] - wanted).max() <= 3


def test_categories_have_distinct_and_steady_colours(drawn):
    tab10 = 255 * np.array(colormaps["tab10"].colors)
    assert np.abs(drawn(np.array([7, 2, 7, 0]), categories=True) - tab10[[7, 2, 7, 0]]).max() <= 1
    for labels in ([-5, 10, 20, 30, 2**24, 10**9], 1.7e9 + np.arange(9), np.arange(700) * 0.1):
        assert len(np.unique(drawn(np.array(labels), categories=True), axis=0)) == len(labels)
    named = drawn(np.array([30, 10, 20, np.nan]), categories={10: "a", 30: "b"}, cmap=["red", "blue"])
    assert np.abs(named - [(0, 0, 255), (255, 0, 0), GREY, GREY]).max() <= 1


@pytest.mark.parametrize("rasterizer", ["raster", pytest.param("compute", marks=pytest.mark.system)])
@pytest.mark.parametrize("settings", [{"categories": True}, {"cmap": "tab10", "range": (0, 9)}])
def test_labels_on_vertices_are_never_blended(renderer_for, settings, rasterizer):
    scene, labels = dv.Scene(background="black"), np.array([0, 9, 4, 7])
    obj = scene.add(quad(label=labels), ColorMap("label", lit=False, **settings))
    renderer, colors = renderer_for(scene, rasterizer=rasterizer), obj.shaders[0].colors(labels) * 255
    pixels = renderer.render(FLAT).pixels
    assert np.abs(pixels[[-9, -9, 9, 9], [9, -9, -9, 9]] - colors).max() <= 1
    assert len(np.unique(pixels.reshape(-1, 4), axis=0)) == 4
    obj.geometry, obj.shaders[0].size = dv.Lines([(-1, 0, 0), (1, 0, 0)], label=labels[:2]), 4
    assert np.abs(renderer.render(FLAT).pixels[32] - colors[:2].repeat(32, axis=0)).max() <= 1
    obj.geometry, obj.clip = dv.Cells(*grid(1), label=labels.repeat(2)), (0, 0.3, -1, 0)
    assert len(np.unique(renderer.render(FLAT).pixels.reshape(-1, 4), axis=0)) == 4


@pytest.mark.parametrize("offset", [0, pytest.param(1.7e9, marks=pytest.mark.system)])
def test_isolines_lie_at_even_values(renderer_for, offset):
    scene = dv.Scene()
    shader = ColorMap("t", ["white", "white"], lit=False, isolines=3, isoline_color="black", isoline_width=2)
    scene.add(quad(t=offset + np.array([0.0, 8, 8, 0])), shader)
    assert np.flatnonzero(renderer_for(scene).render(FLAT).pixels[5, :, 0] < 128).tolist() == [
        15,
        16,
        31,
        32,
        47,
        48,
    ]


def test_an_automatic_range_is_that_of_the_very_values_that_are_coloured(renderer_for):
    dv.derived_stream(
        "doubled",
        "import deltaview;\nstruct Sources { Stream<float> t; }\n"
        "float derive(Sources s, Element e) { return 2 * s.t[e]; }",
        ["t"],
    )
    mesh = dv.Mesh(
        [(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 1), (9, 9, 9)], [(0, 1, 2), (1, 3, 2)], t=[1.0, 2, 3, 4, 99]
    )
    scene, shader = dv.Scene(), ColorMap("t", lit=False)
    obj, renderer = scene.add(mesh, shader), renderer_for(scene)
    positions, cubes = grid(2)
    for edit, limits in [
        (lambda: None, (1, 4)),
        (lambda: setattr(shader, "stream", "doubled"), (2, 8)),
        (lambda: mesh.edit([3], t=7), (2, 14)),
        (lambda: setattr(obj, "faces", [0]), (2, 6)),
        (lambda: (setattr(shader, "stream", "position"), setattr(shader, "component", 1)), (0, 1)),
        (lambda: setattr(obj, "position", (0, 5, 0)), (5, 6)),
        (
            lambda: (
                setattr(obj, "faces", None),
                setattr(shader, "stream", "t"),
                setattr(shader, "component", 0),
            ),
            (1, 7),
        ),
        (
            lambda: setattr(
                obj, "geometry", dv.Cells(positions, cubes, t=100 - np.abs(positions).sum(axis=1))
            ),
            (97, 100),
        ),
        (
            lambda: setattr(obj, "geometry", dv.Points([(0, 0, 0), (np.nan, 0, 0), (1, 0, 0)], t=[1, 9, 2])),
            (1, 2),
        ),
        (lambda: obj.geometry.edit([1], position=(0, 1, 0)), (1, 9)),
        (lambda: obj.geometry.edit([0], position=(np.nan, 0, 0)), (2, 9)),
    ]:
        edit()
        renderer.render(FLAT)
        assert shader.limits == pytest.approx(limits) and not renderer.stale


@pytest.mark.parametrize(
    ("settings", "texts"),
    [
        ({"range": (0, 1)}, "0.0 0.2 0.4 0.6 0.8 1.0"),
        ({"range": (12, -7)}, "−5 0 5 10"),
        ({"range": (0, 3e9)}, "0 5.0e+08 1.0e+09 1.5e+09 2.0e+09 2.5e+09 3.0e+09"),
        ({"range": (100.01, 100.04)}, "100.010 100.015 100.020 100.025 100.030 100.035 100.040"),
        ({"range": (4, 4)}, "4"),
        ({"range": (1.7e9, 1.7e9 + 15)}, "1700000000 1700000005 1700000010 1700000015"),
        ({"range": (3e-5, 0.2), "scale": "log"}, "10⁻⁴ 10⁻³ 10⁻² 10⁻¹"),
        ({"range": (1, 30), "scale": "log"}, "1 2 5 10 20"),
        ({"range": (0, 10), "bands": 4}, "0.0 2.5 5.0 7.5 10.0"),
        ({"range": (0, 1), "bands": 2, "format": "{:.0%} RH"}, "0% RH 50% RH 100% RH"),
        ({"range": (0, 1), "bands": 1, "format": "%.2f"}, "0.00 1.00"),
        ({"range": (0, 1), "bands": 1, "format": ".1e"}, "0.0e+00 1.0e+00"),
    ],
)
def test_ticks_are_round_distinct_and_in_their_places(settings, texts):
    shader = ColorMap("t", **settings)
    marks = Bar.of(shader, shader.color_scale(np.empty(0)), (0, 0, 0, 1)).ticks()
    assert " ".join(text for _, text in marks) == texts
    for along, text in marks if settings.keys() == {"range"} else ():
        assert np.interp(along, (0, 1), shader.range) == pytest.approx(
            float(text.replace("−", "-")), rel=1e-12
        )


@pytest.mark.parametrize(
    ("side", "axis", "end"), [("left", 1, 0), ("right", 1, 1), ("top", 0, 0), ("bottom", 0, 1)]
)
def test_a_legend_shows_each_category_on_its_side_and_framing_leaves_it_room(renderer_for, side, axis, end):
    scene = dv.Scene(background="black")
    names = {1: "steel", 5: "concrete", 6: "soil"}
    shader = ColorMap(
        "t", ["red", "lime", "blue"], categories=names, label="Material", label_side=side, lit=False
    )
    obj = scene.add(quad(t=np.full(4, 9)), shader)
    renderer = renderer_for(scene, (360, 360))
    camera = dv.Camera.framing(scene, size=renderer.size, direction=(0, 0, 1))
    model = renderer.render(camera, aovs=["object_id"]).aovs["object_id"] > 0
    obj.position = (99, 0, 0)
    pixels = renderer.render(camera).pixels[..., :3]
    assert all((pixels == color).all(axis=-1).sum() > 100 for color in 255 * np.eye(3))
    assert model.sum() > 10_000 and not pixels[model].any()
    assert round(np.nonzero(pixels.any(axis=-1))[axis].mean() / 360) == end


def test_a_new_palette_measures_nothing_again_but_a_new_subset_does(renderer_for, monkeypatch):
    scene, shader, measured = dv.Scene(), ColorMap("position"), []
    obj = scene.add(dv.geometry.plane(2, (2, 1)), shader, faces=[0])
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    ranges = renderer.engine.cache.sync.color_ranges
    monkeypatch.setattr(
        ranges, "_measure", lambda each, measure=ranges._measure: measured.append(measure(each))
    )
    shader.cmap = "magma"
    renderer.render(FLAT)
    assert shader.limits == (-1, 0) and not measured
    for faces, limits in (([1], (0, 1)), (None, (-1, 1))):
        obj.faces = faces
        renderer.render(FLAT)
        assert shader.limits == limits
    obj.shaders, obj.position = [shader], (5, 0, 0)
    renderer.render(FLAT)
    assert shader.limits == (4, 6)


def test_shaders_with_one_scale_share_a_bar():
    def bars(*shaders):
        return {Bar.of(shader, shader.color_scale(np.empty(0)), (0, 0, 0, 1)) for shader in shaders}

    scale = {"cmap": "magma", "range": (0, 2), "label": "T"}
    assert len(bars(dv.shaders.RayMarch(np.ones((1, 1, 1)), **scale), ColorMap("a", **scale))) == 1
    assert len(bars(*(ColorMap(name, bands=4, **scale) for name in "ab"), ColorMap("a", **scale))) == 2


def test_settings_survive_a_copy(renderer_for):
    scene, values = dv.Scene(), RANDOM.uniform(1, 9, (4, 5))
    banded = ColorMap("t", "magma", (1, 9), scale="log", component=4, bands=3, isolines=True)
    scene.add(quad((-1, 0), t=values), banded)
    scene.add(quad((0, 1), t=[0, 20, 30, 70]), ColorMap("t", categories=True))
    original, twin = (renderer_for(each).render(FLAT) for each in (scene, pickle.loads(pickle.dumps(scene))))
    assert (original.pixels == twin.pixels).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scale": "log", "range": (0, 1)}, "above 0"),
        ({"scale": "ln"}, "'log'"),
        ({"bands": 2.5}, "whole number"),
        ({"format": "%z"}, "format must be like"),
        ({"component": 1, "magnitude": True}, "not both"),
        ({"categories": ["a"]}, "mapping"),
        ({"label_side": "up"}, "'top'"),
        ({"component": 1, "range": (0, 1)}, "no component 1"),
        ({"categories": True, "cmap": ["red", "blue"]}, "4 categories, but cmap has 2"),
    ],
)
def test_bad_settings_are_named(renderer_for, settings, message):
    scene = dv.Scene()
    with pytest.raises(dv.Error, match=message):
        scene.add(quad(t=np.arange(4)), ColorMap("t", **settings))
        renderer_for(scene).render(FLAT)
