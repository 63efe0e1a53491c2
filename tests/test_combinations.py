"""Every feature meets every other, pair by pair.

Each geometry is the same unit square, or lies on it, and each deformer shifts it by the same amount. So its
AOVs have closed forms, and its picture is that of an object placed there, drawn in the plainest way.
"""

import itertools
import random
import warnings

import numpy as np
import pytest
from pictures import FLAT, difference

import deltaview as dv
from deltaview import shaders

SIZE, SHIFT = 48, np.array([0.25, 0.125, 0.5])
DEPTH = FLAT.position[2] - SHIFT[2]
SQUARE = dv.geometry.plane(1, 2)
GRID, QUADS = SQUARE.positions, SQUARE.faces
CORNERS = np.array([(-0.5, -0.5, 0), (0.5, -0.5, 0), (0.5, 0.5, 0), (-0.5, 0.5, 0)])
BLOCK = np.concatenate([CORNERS - (0, 0, 0.25), CORNERS])
TRACED = """import deltaview;
import deltaview.trace;
struct Inputs { float3 position; }
struct Parameters {}
float4 shade(Inputs v, Parameters p, Shading s)
{ return float4(occlusion(s, float3(0, 0, 1), 2, 1), 0.5, 0, 1); }"""
SHIFTED = f"""import deltaview;
struct Inputs {{ float3 position; }}
struct Parameters {{}}
float3 displace(Inputs v, Parameters p) {{ return float3{tuple(SHIFT.tolist())}; }}"""


def streams(positions):
    return {"heat": positions[:, 0], "uv": positions[:, :2] + 0.5}


GEOMETRIES = {
    "mesh": lambda: dv.Mesh(GRID, QUADS, **streams(GRID)),
    "polygons": lambda: dv.Mesh(GRID, [(0, 1, 4), (0, 4, 3), (1, 2, 5, 8, 7, 6, 3, 4)], **streams(GRID)),
    "subdivision": lambda: dv.Subdivision(dv.Mesh(GRID, QUADS, **streams(GRID)), 1),
    "nurbs": lambda: dv.Nurbs(
        GRID.reshape(3, 3, 3).swapaxes(0, 1), 2, levels=1, heat=np.repeat(GRID[:3, 0], 3)
    ),
    "instances": lambda: dv.Instances(dv.Mesh(GRID, QUADS, **streams(GRID)), [(0, 0, 0), (0, 0, -0.25)]),
    "cells": lambda: dv.Cells(BLOCK, [range(8)], **streams(BLOCK)),
    "points": lambda: dv.Points(GRID, **streams(GRID)),
    "lines": lambda: dv.Lines(GRID, **streams(GRID)),
}
SHADERS = {
    "unlit": lambda: shaders.Unlit(color="teal", size=4),
    "lambert": shaders.Lambert,
    "pbr": lambda: shaders.PBR(color="orange"),
    "normals": shaders.Normals,
    "mapped": lambda: shaders.ColorMap("heat"),
    "textured": lambda: shaders.Unlit(color_map=np.linspace((1, 0, 0), (0, 0, 1), 4).reshape(2, 2, 3)),
    "translucent": lambda: shaders.Unlit(color="red", opacity=0.5),
    "traced": lambda: dv.Shader(TRACED),
}
OVERLAYS = {
    "bare": list,
    **{name: lambda name=name: [getattr(shaders, name)()] for name in ("Wireframe", "ControlPoints", "Hull")},
    **{name: lambda name=name: [getattr(shaders, name)()] for name in ("Isoparms", "Outline", "Vectors")},
}
UNSEEN_IN_AOVS = ("bare", "Outline", "Vectors")
DEFORMERS = {
    "rigid": None,
    "morph": lambda scene, count: dv.Morph([np.tile(2 * SHIFT, (count, 1))], [0.5]),
    "skin": lambda scene, count: dv.Skin(
        [scene.add(position=SHIFT)], [[0]] * count, [[1]] * count, [np.eye(4)]
    ),
    "displacement": lambda scene, count: dv.Displacement(SHIFTED),
}
OUTPUTS = {
    "render": lambda renderer, aovs: renderer.render(FLAT, aovs),
    "submit": lambda renderer, aovs: renderer.submit(FLAT, aovs).result(),
    "many": lambda renderer, aovs: renderer.render_many([dv.Camera(), FLAT], aovs)[1],
}
AXES = {
    "geometry": GEOMETRIES,
    "shader": SHADERS,
    "overlay": OVERLAYS,
    "aov": ("object_id", "instance_id", "face_id", "normal", "albedo", "linear", "heat"),
    "deformer": DEFORMERS,
    "rasterizer": ("raster", "compute"),
    "output": OUTPUTS,
    "suffix": (".dv", ".glb", ".obj", ".ply", ".stl"),
}
REFUSED = {
    **{(kind, "Isoparms"): "isoparm_edge" for kind in GEOMETRIES if kind not in ("subdivision", "nurbs")},
    **{(kind, "Vectors"): "needs faces" for kind in ("points", "lines")},
    ("points", "Hull"): "control_edge",
}
"""The pairs that cannot be, and what their error says."""


def covering():
    """Cases that between them have every pair of values that is not refused."""
    chance, cases = random.Random(0), []
    left = {p for a, b in itertools.combinations(AXES.values(), 2) for p in itertools.product(a, b)} - set(
        REFUSED
    )
    while left:
        wanted = min(left)
        tries = (
            [next((v for v in wanted if v in a), chance.choice(list(a))) for a in AXES.values()]
            for _ in range(99)
        )
        allowed = (case for case in tries if REFUSED.keys().isdisjoint(itertools.combinations(case, 2)))
        cases.append(max(allowed, key=lambda case: len(left.intersection(itertools.combinations(case, 2)))))
        left -= set(itertools.combinations(cases[-1], 2))
    return cases


def scene_with(geometry, shader="unlit", overlay="bare", deformer="rigid"):
    scene, made = dv.Scene(), GEOMETRIES[geometry]()
    obj = scene.add(made, SHADERS[shader](), *OVERLAYS[overlay](), name="it")
    if DEFORMERS[deformer]:
        obj.deformers = [DEFORMERS[deformer](scene, len(getattr(made, "geometry", made).positions))]
    else:
        obj.position = SHIFT
    return scene


def places():
    """Of each pixel's centre, on the square."""
    along = (np.arange(SIZE) + 0.5) / SIZE * 2 - 1
    return np.meshgrid(along - SHIFT[0], -along - SHIFT[1])


def saved_and_loaded(scene, path):
    """With what saving said that it left out."""
    with warnings.catch_warnings(record=True) as losses:
        warnings.simplefilter("always", dv.ContentWarning)
        dv.save(scene, path)
    return dv.load(path), " ".join(str(loss.message) for loss in losses)


@pytest.mark.system
@pytest.mark.parametrize(tuple(AXES), covering())
def test_a_combination(
    renderer_for, tmp_path, geometry, shader, overlay, aov, deformer, rasterizer, output, suffix
):
    scene, aovs, size = scene_with(geometry, shader, overlay, deformer), ["depth", aov], (SIZE, SIZE)
    frame = OUTPUTS[output](renderer_for(scene, size, rasterizer=rasterizer), aovs)
    plain = renderer_for(scene_with(geometry, shader, overlay), size, rasterizer="raster").render(FLAT, aovs)
    assert (difference(frame, plain) > 1).sum() == 0
    np.testing.assert_allclose(frame.aovs[aov], plain.aovs[aov], atol=2e-3)

    (x, y), depth = places(), frame.aovs["depth"]
    reach, covered = np.maximum(abs(x), abs(y)), np.isfinite(depth)
    inside = reach < 0.5
    assert covered.sum() >= 9 and not covered[reach > 0.75].any()
    forms = {"depth": DEPTH, "object_id": scene["it"].id, "normal": (0, 0, 1), "heat": x[inside]}
    forms["instance_id"] = 0 if geometry == "instances" else -1
    if geometry not in ("points", "lines"):
        assert covered[inside].all()
        for name in forms.keys() & aovs if overlay in UNSEEN_IN_AOVS else ():
            values = frame.aovs[name][inside]
            np.testing.assert_allclose(values, np.broadcast_to(forms[name], values.shape), atol=1e-3)

    loaded, losses = saved_and_loaded(scene, tmp_path / f"scene{suffix}")
    if suffix == ".dv":
        assert not losses and (difference(renderer_for(loaded, size).render(FLAT), frame) > 1).sum() == 0
    elif "points and lines" in losses and geometry in ("points", "lines"):
        assert loaded.bounds() is None
    else:
        at_rest = "deformers" in losses or f"the {deformer} of" in losses.lower()
        np.testing.assert_allclose(loaded.bounds()[1], CORNERS[2] + (0 if at_rest else SHIFT), atol=1e-3)


@pytest.mark.parametrize(("geometry", "overlay"), REFUSED)
def test_a_pair_that_cannot_be_says_why(renderer_for, geometry, overlay):
    with pytest.raises(dv.Error, match=REFUSED[geometry, overlay]):
        renderer_for(scene_with(geometry, overlay=overlay)).render(FLAT)
