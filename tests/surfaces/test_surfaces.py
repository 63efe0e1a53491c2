"""Surfaces as the GPU evaluates them, and what editing them costs."""

import numpy as np
import pytest
from pictures import unit
from surfaces.surface_oracles import (
    CUBE,
    FINS,
    HOUSE,
    OCTAHEDRON,
    grid,
    nurbs,
    read_obj,
    set_distance,
    subdivided,
)

import deltaview as dv
from deltaview.shaders import ControlPoints, Lambert


@pytest.mark.parametrize("shape", ["cube", "pyramid"])
def test_subdivision_matches_opensubdiv(view, assets, shape):
    points, faces, _ = read_obj(assets / f"subdiv/catmark_{shape}_level0.obj")
    obj = view.scene.add(dv.Subdivision(dv.Mesh(points, faces), levels=1), Lambert())
    for obj.geometry.levels in (1, 2):
        expected, *_ = read_obj(assets / f"subdiv/catmark_{shape}_level{obj.geometry.levels}.obj")
        assert view.read(obj).shape == expected.shape
        assert set_distance(view.read(obj), expected) < 1e-5


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        (HOUSE, {"creases": {(1, 2): 1.5}, "keep_corners": False}),
        (FINS, {}),
        (CUBE, {"creases": {(0, 1): np.inf, (1, 3): np.inf}, "corners": {6: 0.5}}),
        (OCTAHEDRON, {"scheme": "loop"}),
    ],
)
def test_subdivision_follows_the_rules_and_edits_of_its_cage(view, shape, options):
    cage = dv.Mesh(*shape)
    obj = view.scene.add(dv.Subdivision(cage, **options), Lambert())
    view.draw()
    cage.edit([1], position=(0.3, -2, 1))
    obj.geometry.edit([2, 4], position=[(2, 1, 0), (0, 2, 2)])
    rules = {name: value for name, value in options.items() if name != "scheme"}
    assert (
        set_distance(
            view.read(obj), subdivided(cage.positions, shape[1], 2, loop="scheme" in options, **rules)
        )
        < 1e-5
    )
    assert view.is_fresh()


def test_a_drag_uploads_one_point_and_redoes_only_its_support(view):
    surface = dv.Subdivision(dv.Mesh(*grid(14)), levels=2)
    obj = view.scene.add(surface, Lambert(), ControlPoints())
    view.draw()
    for height in (1, 2):
        surface.edit([5 * 14 + 5], position=(5, 5, height))
        stats = view.draw().stats
        assert stats.uploaded["position"] == 12
        assert not {"index", "stencils", "adjacency"} & stats.uploaded.keys()
        assert stats.computed["position"] == np.count_nonzero(view.read(obj)[:, 2]) == 13 * 13
        assert 13 * 13 < stats.computed["normal"] <= 15 * 15
    assert view.is_fresh()


def test_every_control_point_of_spot_reaches_under_15_percent(view, assets):
    points, faces, _ = read_obj(assets / "obj/spot/spot_control_mesh.obj")
    obj = view.scene.add(dv.Subdivision(dv.Mesh(points, faces), levels=2), Lambert())
    assert set_distance(view.read(obj), read_obj(assets / "obj/spot/spot_quadrangulated.obj")[0]) < 1e-5
    view.draw()
    for point in np.argsort(np.bincount(np.concatenate(faces)))[-12:]:
        obj.geometry.edit([point], position=points[point] * 1.1)
        assert 0 < view.draw().stats.computed["position"] < 0.15 * 2930


def test_streams_of_every_kind_reach_the_surface(view):
    points, faces = grid(4)
    wide = np.hstack([points, -points, 2 * points[:, :1]])
    cage = dv.Mesh(
        points, faces, heat=points[:, 0], wide=wide, label=np.arange(16), cell=dv.per_face(np.arange(9))
    )
    obj = view.scene.add(dv.Subdivision(cage), Lambert())
    refined = view.read(obj)
    centres = refined[obj.geometry.descriptor().topology.faces].mean(axis=1)
    assert np.allclose(view.read(obj, "heat"), refined[:, 0], atol=1e-6)
    assert np.allclose(view.read(obj, "wide"), np.hstack([refined, -refined, 2 * refined[:, :1]]), atol=1e-6)
    assert np.abs(points[view.read(obj, "label")] - refined).max() < 0.501
    assert np.array_equal(view.read(obj, "cell"), np.floor(centres) @ [3, 1, 0])
    assert np.array_equal(obj.geometry.cage_face(np.arange(len(centres))), np.floor(centres) @ [3, 1, 0])


def test_an_edit_to_one_face_or_vertex_of_a_stream_is_partial(view):
    points, faces = grid(12)
    for color, rows in ((dv.per_face(np.ones((121, 3))), 16), (np.ones((144, 3)), 13 * 13)):
        obj = view.scene.add(dv.Subdivision(dv.Mesh(points / 4 - 1, faces, color=color)), Lambert())
        view.draw()
        obj.geometry.edit([65], color="red")
        assert view.draw().stats.computed == {"color": rows}
        assert view.is_fresh()


def test_seams_of_a_corner_stream_follow_its_values(view):
    points, faces = grid(5)
    uv = points[np.ravel(faces), :2]
    obj = view.scene.add(
        dv.Subdivision(dv.Mesh(points, faces, uv=dv.per_corner(uv))), Lambert(color_map=np.eye(4))
    )
    corners = view.read(obj)[obj.geometry.descriptor().topology.faces]
    view.draw()
    assert np.allclose(view.read(obj, "uv"), corners.reshape(-1, 3)[:, :2], atol=1e-5)
    obj.geometry.edit(slice(0, 32), uv=uv[:32] + 10)
    shifted = corners + 10 * (corners.mean(axis=1, keepdims=True)[..., :1] < 2)
    assert np.allclose(view.read(obj, "uv"), shifted.reshape(-1, 3)[:, :2], atol=1e-5)
    assert view.is_fresh()


def test_a_creased_box_has_flat_sides(view):
    edges = {(face[k - 1], face[k]): np.inf for face in CUBE[1] for k in range(4)}
    obj = view.scene.add(dv.Subdivision(dv.Mesh(*CUBE), creases=edges), Lambert())
    assert np.allclose(np.abs(view.read(obj, "normal")).max(axis=1), 1)


def test_tessellation_is_a_render_option_and_level_zero_shares_the_cages_buffer(view):
    obj = view.scene.add(dv.Subdivision(dv.Mesh(*CUBE), levels=1), Lambert(), ControlPoints())
    for view.renderer.options.tessellation, count in ((0, 26), (1, 98), (-3, 8)):
        view.draw()
        surface, points = view.renderer.render_items
        assert len(view.read(obj)) == count
        assert (surface.buffers["position"] == points.buffers["control_position"]) == (count == 8)
        assert np.array_equal(view.read(obj, "control_position"), CUBE[0])
        assert view.is_fresh()


def test_a_face_subset_is_in_the_cages_numbering(view):
    points, faces = grid(3)
    view.scene.add(dv.Subdivision(dv.Mesh(points - 1, faces)), dv.shaders.Unlit(), faces=[2])
    drawn = view.draw().pixels
    view.scene.remove(view.scene.objects[0])
    view.scene.add(dv.Mesh(points - 1, [faces[2]]), dv.shaders.Unlit())
    assert (drawn != view.draw().pixels).any(axis=2).sum() < 3 < (drawn[..., 0] == 255).sum()


def test_equal_cages_share_stencils_and_a_new_cage_gets_its_own(view):
    view.scene.add(dv.Subdivision(dv.Mesh(*CUBE)), Lambert())
    assert view.draw().stats.uploaded["stencils"]
    twin = CUBE[0] * 0.5
    obj = view.scene.add(dv.Subdivision(dv.Mesh(twin, CUBE[1]), creases={}), Lambert())
    assert "stencils" not in view.draw().stats.uploaded
    obj.geometry.creases = {(0, 1): 3, (6, 7): 3}
    obj.geometry.replace(*OCTAHEDRON)
    assert set_distance(view.read(obj), subdivided(*OCTAHEDRON, 2, creases={(0, 1): 3})) < 1e-5
    obj.geometry.replace([], [])
    assert view.is_fresh()


def test_a_surface_far_from_zero_keeps_its_precision(view):
    far = np.array([500_000, 5_000_000, 2000])
    obj = view.scene.add(dv.Subdivision(dv.Mesh(CUBE[0] + far, CUBE[1])), Lambert())
    assert set_distance(view.read(obj) - far, subdivided(*CUBE, 2)) < 1e-5


def test_a_rational_torus_matches_its_closed_form(view):
    obj = view.scene.add(dv.geometry.nurbs_torus(1, 0.4, levels=3), Lambert())
    points = view.read(obj)
    centres = unit(points * (1, 1, 0))
    normals, tangents = (points - centres) / 0.4, np.cross((0, 0, 1), centres)
    assert np.allclose(np.linalg.norm(points - centres, axis=1), 0.4, atol=1e-5)
    assert np.allclose(view.read(obj, "normal"), normals, atol=1e-5)
    assert np.allclose(view.read(obj, "tangent"), tangents, atol=1e-5)
    assert np.allclose(view.read(obj, "bitangent"), np.cross(normals, tangents), atol=1e-5)
    assert len(np.unique(points + 0.0, axis=0)) == 32 * 32  # so no seam can crack


def test_an_edited_nurbs_matches_scipy(view):
    random = np.random.default_rng(0)
    x, y = np.meshgrid(np.linspace(-1, 1, 12), np.linspace(-1, 1, 9), indexing="ij")
    net, knots = np.dstack([x, y, random.normal(0, 0.1, x.shape)]), (np.arange(16) ** 1.2, np.arange(12))
    surface = dv.Nurbs(net, (3, 2), knots=knots, levels=1, heat=x)
    obj = view.scene.add(surface, Lambert())
    surface.weights = weights = random.uniform(0.5, 2, x.shape)
    view.draw()
    net[5, 4, 2] = 1
    surface.edit([5 * 9 + 4], position=net[5, 4])
    assert view.draw().stats.computed["normal"] == 8 * 6
    points, along_u, along_v = nurbs(net, weights, knots, (3, 2), view.read(obj, "uv") * (1, -1) + (0, 1))
    assert np.allclose(view.read(obj), points, atol=1e-5)
    assert np.allclose(view.read(obj, "heat"), points[:, 0], atol=1e-5)
    assert np.allclose(view.read(obj, "normal"), unit(np.cross(along_u, along_v)), atol=1e-4)


@pytest.mark.parametrize("swapped", [False, True])
def test_normals_are_exact_at_the_poles_of_a_sphere(view, swapped):
    torus = dv.geometry.nurbs_torus(0, 1)  # a sphere, twice over
    half = [6, 7, 0, 1, 2]
    net, weights = torus.positions.reshape(8, 8, 3)[:, half], torus.weights.reshape(8, 8)[:, half]
    order = slice(None, None, -1 if swapped else 1)
    knots = [0, 1, 1, 2, 2, 3, 3, 4, 4], [0, 0, 0, 1, 1, 2, 2, 2]
    if swapped:
        net, weights = net.swapaxes(0, 1), weights.T
    sphere = dv.Nurbs(net, 2, knots=knots[order], weights=weights, periodic=(True, False)[order], levels=2)
    obj = view.scene.add(sphere, Lambert())
    assert np.allclose(view.read(obj, "normal"), view.read(obj) * order.step, atol=1e-5)


def test_a_nurbs_curve_is_drawn_as_lines(view):
    ring = dv.geometry.nurbs_torus(1, 0)
    knots = [0, 1, 1, 2, 2, 3, 3, 4, 4]
    circle = dv.Nurbs(ring.positions[::8], 2, knots=knots, weights=ring.weights[::8], periodic=True)
    empty = view.draw().pixels
    obj = view.scene.add(circle, dv.shaders.Unlit())
    assert (view.draw().pixels != empty).any()
    assert np.allclose(np.linalg.norm(view.read(obj), axis=1), 1, atol=1e-6)
    assert np.allclose(view.read(obj, "tangent"), np.cross((0, 0, 1), view.read(obj)), atol=1e-5)


def test_a_tessellation_that_would_not_fit_is_an_error_and_nothing_is_lost(view):
    view.scene.add(dv.Subdivision(dv.Mesh(*CUBE), levels=9), Lambert())
    view.renderer.options.tessellation = -8
    before = view.draw().pixels
    view.renderer.options.tessellation = 5
    with pytest.raises(dv.Error, match="level 14 would make"):
        view.draw()
    view.renderer.options.tessellation = -8
    assert np.array_equal(view.draw().pixels, before)


@pytest.mark.parametrize("surface", [dv.Subdivision(dv.Mesh(*CUBE)), dv.Nurbs(CUBE[0])], ids=repr)
def test_a_surface_has_every_property_of_a_geometry(surface):
    names = [name for name, member in vars(dv.Geometry).items() if isinstance(member, property)]
    assert "primitive" in names
    assert [name for name in names if not hasattr(surface, name)] == []
