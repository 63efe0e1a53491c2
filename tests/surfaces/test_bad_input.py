"""Surfaces and deformers refuse bad input at the call, name the cause, and stay as they were. No device."""

import numpy as np
import pytest
from surfaces.surface_oracles import CUBE, OCTAHEDRON

import deltaview as dv

NET = np.random.default_rng(0).random((4, 5, 3))
CLAMPED = [0, 0, 0, 0, 1, 1, 1, 1]
ONE = np.ones((8, 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": 14}, r"level 14 would make 1,610,612,736 faces and need .* GiB"),
        ({"levels": -1}, "levels must be from 0"),
        ({"levels": 1.5}, "whole number"),
        ({"scheme": "loop"}, "face 0 has 4 corners"),
        ({"scheme": "catmark"}, "'catmull-clark', 'loop'"),
        ({"creases": {(0, 7): 1}}, r"\(0, 7\) is not an edge"),
        ({"creases": {(0, 8): 1}}, "index 8"),
        ({"creases": {(0, 1): -1}}, r"-1.0 for \(0, 1\)"),
        ({"creases": {(0, 1, 3): 1}}, "pairs of vertices"),
        ({"creases": [(0, 1)]}, "pairs of vertices"),
        ({"creases": np.array([(0, 1, 2)])}, "pairs of vertices"),
        ({"corners": {0: np.nan}}, "nan for 0"),
    ],
)
def test_subdivision(options, message):
    with pytest.raises(dv.Error, match=message):
        dv.Subdivision(dv.Mesh(*CUBE), **options)


def test_a_subdivision_is_unchanged_by_a_refused_edit():
    surface = dv.Subdivision(dv.Mesh(*OCTAHEDRON), scheme="loop", creases={(0, 1): 2})
    refused = (
        ("levels", 20, "levels"),
        ("creases", {(0, 2): 1}, "not an edge"),
        ("faces", [[0, 1, 2, 3]], "triangles"),
    )
    for name, value, cause in refused:
        with pytest.raises(dv.Error, match=cause):
            setattr(surface, name, value)
    with pytest.raises(dv.Error, match="needs triangles"):
        surface.replace(*CUBE)
    assert (surface.levels, surface.creases, surface.faces.tolist()) == (2, {(0, 1): 2}, OCTAHEDRON[1])


def test_the_size_limit_counts_the_wide_stencils_of_a_huge_face():
    angles = np.linspace(0, 6, 20_000)
    with pytest.raises(dv.Error, match="GiB"):
        dv.Subdivision(dv.Mesh(np.c_[np.cos(angles), np.sin(angles), 0 * angles], [range(20_000)]), 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"points": NET[..., :2]}, r"shape \(U, V, 3\)"),
        ({"points": NET * np.nan}, "must be finite"),
        ({"points": NET[0] * np.nan}, "must be finite"),
        ({"degree": 4}, "the degree in u is 4, but with 4 control points"),
        ({"degree": (2, 0)}, "the degree in v is 0"),
        ({"degree": (1, 1, 1)}, "one for each direction"),
        ({"knots": CLAMPED}, "a pair"),
        ({"knots": (CLAMPED, CLAMPED)}, "v needs 9 knots"),
        ({"knots": (CLAMPED, None), "periodic": True}, "u needs 5 knots"),
        ({"knots": ([0, 0, 0, 0, 2, 1, 1, 1], None)}, "knot 5 in u"),
        ({"knots": ([0, 0, 0, 0, 1, 1, 1, np.inf], None)}, "knot 7 in u is not finite"),
        ({"knots": ([0, 0, 0, 1, 1, 2, 2, 2], None)}, "no interval"),
        ({"knots": (None, [0, 0, 0, 0, 0, 1, 1, 1, 1])}, "repeated 5 times"),
        ({"weights": np.ones((5, 4))}, r"shape \(4, 5\)"),
        ({"weights": np.arange(20)}, "control point 0 is 0"),
        ({"weights": np.full(20, np.nan)}, "must be positive"),
        ({"levels": 13}, "GiB"),
        ({"normal": NET}, "derives its normal"),
        ({"uv": dv.per_corner(np.zeros((48, 2)))}, "per corner"),
    ],
)
def test_nurbs(options, message):
    with pytest.raises(dv.Error, match=message):
        dv.Nurbs(**{"points": NET} | options)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda joint: dv.Morph(np.zeros((8, 3))), r"\(T, V, 3\)"),
        (lambda joint: dv.Morph(np.zeros((1, 7, 3))), "7 vertices, but the geometry has 8"),
        (lambda joint: dv.Morph(np.full((1, 8, 3), np.nan)), "must be finite"),
        (lambda joint: dv.Morph(np.zeros((2, 8, 3)), [1]), "2 finite numbers"),
        (lambda joint: dv.Morph(np.zeros((2, 8, 3)), normal=np.zeros((1, 8, 3))), "normal offsets"),
        (lambda joint: dv.Skin([], ONE, ONE), "one or more objects"),
        (lambda joint: dv.Skin([joint], ONE, ONE), "row 0 of joint indices holds index 1"),
        (lambda joint: dv.Skin([joint], -ONE, ONE), "index -1"),
        (lambda joint: dv.Skin([joint], 0 * ONE, -ONE), "must not be negative, but row 0"),
        (lambda joint: dv.Skin([joint], 0 * ONE, ONE * np.nan), "must be finite"),
        (lambda joint: dv.Skin([joint], 0 * ONE, np.ones((8, 2))), r"\(V, n\)"),
        (lambda joint: dv.Skin([joint], 0 * ONE[:5], ONE[:5]), "5 vertices"),
        (lambda joint: dv.Skin([joint], 0 * ONE, ONE, np.eye(4)), r"\(1, 4, 4\)"),
        (lambda joint: dv.Skin([dv.Scene().add()], 0 * ONE, ONE), "not in this scene"),
        (lambda joint: "bend", "expected a deformer"),
    ],
)
def test_deformers(make, message):
    scene = dv.Scene()
    joint = scene.add(dv.Mesh(*CUBE))
    with pytest.raises(dv.Error, match=message):
        scene.add(joint.geometry, deformers=[make(joint)])
    with pytest.raises(dv.Error, match=message):
        joint.deformers.append(make(joint))
    assert scene.objects == [joint]
    assert not joint.deformers


def test_displacement(tmp_path):
    path = tmp_path / "lift.slang"
    source = """
        struct Inputs { float height; }
        struct Parameters { float amount; }
        float3 displace(Inputs v, Parameters p) { return float3(0, v.height * p.amount, 0); }
    """
    path.write_text(source.replace("p.amount", "p.amuont"))
    with pytest.raises(dv.Error, match=r"lift\.slang:4"):
        dv.Displacement(path)
    with pytest.raises(dv.Error, match="did you mean 'amount'"):
        dv.Displacement(source, amuont=1)
    with pytest.raises(dv.Error, match="needs the stream 'height'"):
        dv.Scene().add(dv.Mesh(*CUBE), deformers=[dv.Displacement(source)])
