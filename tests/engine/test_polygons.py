"""Polygons are covered exactly, however they have moved. The oracle is the shoelace formula."""

import itertools

import numpy as np
import pytest
from pictures import FLAT, difference, fresh_frame
from scipy.spatial.transform import Rotation

import deltaview as dv
from deltaview.geometry.polygons import MOST_CORNERS, TRIANGULATED


def area_of(outline):
    x, y = np.asarray(outline, float)[:, :2].T
    return (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def ring(count, radii=0.9):
    turns = np.arange(count) * 2 * np.pi / count
    return np.column_stack([radii * np.cos(turns), radii * np.sin(turns), 0 * turns])


def flat(*points):
    return np.pad(np.array(points, float), ((0, 0), (0, 1)))


def spiral(count):
    turns = np.linspace(0, 15, count // 2)
    radii, turns = np.r_[0.1 + turns / 20, (turns / 20)[::-1]] + 0.05, np.r_[turns, turns[::-1]]
    return flat(*np.column_stack([radii * np.cos(turns), radii * np.sin(turns)]))


def drawn_triangles(renderer, obj):
    held = renderer.engine.cache.sync.view_of(obj).geometry
    region = held.range(held.graph.known(TRIANGULATED["index"]))
    return renderer.engine.read(renderer.engine.cache.buffer, [region]).view("i4").reshape(-1, 3)


def covered(renderer, **options):
    return 4 * renderer.render(FLAT, **options).pixels[..., 3].mean() / 255


COMB = flat(
    (0, 0), (3, 0), (5, 0), (5, 3), (4, 3), (4, 1), (3, 1), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)
)
KEYHOLE = flat((0, 0), (4, 0), (4, 4), (0, 4), (0, 0), (1, 1), (1, 3), (3, 3), (3, 1), (1, 1))
TOUCHING = [
    flat((0, 0), (2, 0), (2, 2), (4, 2), (4, 4), (2, 4), (2, 2), (0, 2)),  # two squares, at a corner
    flat((0, 0), (4, 0), (4, 2), (3, 2), (4, 2), (4, 4), (2, 1), (0, 4)),  # a slit
    flat((0, 0), (4, 0), (4, 2), (6, 2), (4, 2), (4, 4), (2, 1), (0, 4)),  # a spike
    flat((0, 0), (4, 0), (4, 4), (2, 0), (0, 4)),  # a notch that reaches an edge
    flat((0, 0), (5, 0), (5, 1), (1, 1), (1, 3), (2, 3), (3, 1), (4, 4), (0, 4)),  # a hook that closes
]
REPEATS = flat((0, 0), (4, 0), (4, 0), (1, 1), (1, 1), (1, 1), (0, 4), (0, 0))


@pytest.mark.parametrize("seed", range(4))
def test_any_simple_outline_is_cut_without_gaps_or_overlaps(renderer_for, seed):
    random = np.random.default_rng(seed)
    stars = [ring(n, random.uniform(0.1, 1, n)) for n in (3, 4, 5, 6, 7, *random.integers(5, 200, 40))]
    shapes = [*stars, spiral(300), COMB, KEYHOLE, REPEATS, flat((0, 0), (1, 1), (2, 0), (1, 3))]
    shapes = [np.roll(shape, shift, axis=0) for shape in shapes for shift in range(3)]
    for shape, turn in itertools.product(TOUCHING, Rotation.from_rotvec(np.outer(range(8), (0, 0, 1)))):
        shapes += [turn.apply(np.roll(shape, shift, axis=0)) for shift in range(len(shape))]
    sizes, outlines = [len(shape) for shape in shapes], np.concatenate(shapes)
    mesh = dv.Mesh(np.concatenate([ring(n) for n in sizes]), dv.Polygons(sizes, np.arange(sum(sizes))))
    scene = dv.Scene()
    obj, renderer = scene.add(mesh, dv.shaders.Lambert()), renderer_for(scene)
    turn = Rotation.random(rng=random) if seed else Rotation.identity()
    mesh.positions = turn.apply(outlines) * (1, 1e-9, 1e9, 1)[seed]
    renderer.render(FLAT)

    a, b, c = outlines[drawn_triangles(renderer, obj).T]
    areas, firsts = np.cross(b - a, c - a)[:, 2] / 2, np.cumsum([0, *sizes[:-1]]) - 2 * np.arange(len(sizes))
    assert areas.min() > -1e-6
    assert np.add.reduceat(areas, firsts) == pytest.approx([area_of(shape) for shape in shapes], rel=1e-5)
    assert np.allclose(renderer.read(obj, "normal"), turn.apply([0, 0, 1]), atol=1e-4)


@pytest.mark.parametrize("rasterizer", ["raster", "compute"])
@pytest.mark.parametrize("corners", [4, 7])
@pytest.mark.parametrize("streams", [{}, {"normal": (0, 0, 1)}], ids=["derived", "supplied"])
def test_a_polygon_that_an_edit_makes_concave_covers_its_area(renderer_for, corners, streams, rasterizer):
    convex = ring(corners)
    scene, mesh = dv.Scene((0, 0, 0, 0)), dv.Mesh(convex, [range(corners)], **streams)
    obj, renderer = scene.add(mesh, dv.shaders.Lambert()), renderer_for(scene, rasterizer=rasterizer)
    for dent in range(corners):
        mesh.positions = convex
        renderer.render(FLAT)
        mesh.edit([dent], position=-0.3 * convex[dent])
        assert covered(renderer) == pytest.approx(area_of(mesh.positions), abs=0.04)
        assert renderer.read(obj, "normal") == pytest.approx(np.tile([0, 0, 1], (corners, 1)))


def test_corner_streams_follow_the_new_triangles(renderer_for):
    dart = ring(4)
    dart[1] *= -0.3
    scene, mesh = dv.Scene(), dv.Mesh(ring(4), [range(4)], across=dv.per_corner(dart[:, 0] + 2 * dart[:, 1]))
    scene.add(mesh, dv.shaders.Unlit())
    mesh.positions = dart
    aovs = renderer_for(scene).render(FLAT, aovs=["across", "object_id"]).aovs
    row, column = np.nonzero(aovs["object_id"])
    x, y = (column + 0.5) / 32 - 1, 1 - (row + 0.5) / 32
    assert aovs["across"][row, column].ravel() == pytest.approx(x + 2 * y, abs=2e-3)


def test_a_concave_quad_has_the_tangents_of_the_triangles_that_are_drawn(renderer_for):
    dart, scene = ring(4) * [[1], [-0.3], [1], [1]], dv.Scene()
    bumpy = dv.shaders.PBR(normal_map=np.full((1, 1, 3), (128, 128, 255), np.uint8))
    whole, cut = (
        scene.add(dv.Mesh(dart, faces, uv=ring(4)[:, :2] * (1, -1)), bumpy)
        for faces in ([range(4)], [(1, 2, 3), (1, 3, 0)])
    )
    renderer = renderer_for(scene)
    for name in ("tangent", "bitangent"):
        assert np.allclose(renderer.read(whole, name), renderer.read(cut, name), atol=1e-5)


def test_tilting_a_face_outdates_all_its_supplied_normals(renderer_for):
    scene, mesh = dv.Scene(), dv.Mesh(ring(4), [range(4)], normal=(0, 0, 1))
    obj = scene.add(mesh, dv.shaders.Lambert())
    mesh.edit([1], position=(0, 0.9, 1.8))
    assert np.allclose(renderer_for(scene).read(obj, "normal"), (0, -(0.5**0.5), 0.5**0.5), atol=1e-5)


def test_no_stream_takes_the_place_of_a_polygons_own():
    with pytest.raises(dv.Error, match="uses that name itself"):
        dv.Mesh(ring(4), [range(4)], **{TRIANGULATED["index"]: 1.0})


def test_each_object_is_cut_for_its_own_deformers(renderer_for):
    convex, star = ring(8), ring(8, np.tile([0.9, 0.2], 4))
    scene, mesh = dv.Scene((0, 0, 0, 0)), dv.Mesh(convex, [range(8)])
    plain = scene.add(mesh, dv.shaders.Unlit())
    dented = scene.add(mesh, dv.shaders.Unlit(), deformers=[dv.Morph([star - convex], weights=[1])])
    renderer = renderer_for(scene)
    for shown, outline in ((plain, convex), (dented, star)):
        plain.visible, dented.visible = shown is plain, shown is dented
        assert covered(renderer) == pytest.approx(area_of(outline), abs=0.04)


def test_a_corner_on_a_straight_edge_can_leave_it(renderer_for):
    mesh = dv.Mesh(COMB / 4 - (0.6, 0.3, 0), [range(len(COMB))])
    scene = dv.Scene((0, 0, 0, 0))
    scene.add(mesh, dv.shaders.Lambert())
    renderer = renderer_for(scene)
    renderer.render(FLAT)
    mesh.edit([1], position=(0, -0.9, 0))
    assert covered(renderer) == pytest.approx(area_of(mesh.positions), abs=0.04)


def test_an_edit_cuts_only_the_faces_that_it_moves(renderer_for):
    scene, sheet = dv.Scene(), dv.geometry.plane(2, segments=40)
    obj, renderer = scene.add(sheet, dv.shaders.Lambert()), renderer_for(scene)
    renderer.render(FLAT)
    for vertex, shift in ((500, (0.035, -0.035, 0)), (900, (0.035, 0.035, 0))):
        sheet.edit([vertex], position=sheet.positions[vertex] + shift)
        stats = renderer.render(FLAT).stats
        assert (stats.uploaded, stats.computed["triangulation"]) == ({"position": 12}, 4 + 8)
        a, b, c = sheet.positions[drawn_triangles(renderer, obj).T]
        assert np.cross(b - a, c - a)[:, 2].min() > 0


def test_a_face_too_long_for_the_gpu_is_cut_on_the_host(renderer_for):
    count = MOST_CORNERS + 2
    scene, mesh = dv.Scene((0, 0, 0, 0)), dv.Mesh(ring(count), [range(count)])
    obj = scene.add(mesh, dv.shaders.Unlit())
    mesh.positions = ring(count, 0.6 + 0.3 * np.cos(np.arange(count) * 10 * np.pi / count))
    assert covered(renderer_for(scene)) == pytest.approx(area_of(mesh.positions), abs=0.04)
    with pytest.raises(dv.Error, match="16,386 corners"):
        obj.deformers = [dv.Morph([np.zeros((count, 3))])]


def test_a_saved_file_has_the_present_triangles(tmp_path):
    scene, mesh = dv.Scene(), dv.Mesh(ring(8), [range(8)])
    scene.add(mesh)
    mesh.positions = ring(8, np.tile([0.9, 0.2], 4))
    dv.save(scene, tmp_path / "star.glb")
    loaded = next(obj.geometry for obj in dv.load(tmp_path / "star.glb") if obj.geometry)
    a, b, c = loaded.positions[loaded.faces.T]
    assert np.abs(np.cross(b - a, c - a)[:, 2]).sum() / 2 == pytest.approx(area_of(mesh.positions))


@pytest.mark.parametrize("streams", [{}, {"normal": (0, 0, 1)}], ids=["derived", "supplied"])
def test_edits_that_fold_faces_reach_all_that_they_change(renderer_for, streams):
    random, grid = np.random.default_rng(1), dv.geometry.plane(1.8, segments=8)
    left, right = grid.faces[::2], grid.faces[1::2]
    hexagons = np.hstack([left[::2, :3], right[::2, 2:], left[::2, 3:]])
    mesh = dv.Mesh(grid.positions, [*hexagons, *left[1::2], *right[1::2]], uv=grid["uv"], **streams)
    scene = dv.Scene()
    scene.add(mesh, dv.shaders.PBR(normal_map=random.integers(100, 255, (8, 8, 3), np.uint8)))
    renderer = renderer_for(scene)
    for step in range(12):
        ids = random.choice(81, 2, replace=False)
        mesh.edit(ids, position=grid.positions[ids] + random.uniform(-0.2, 0.2, (2, 3)) * (1, 1, 0.1))
        if step % 3 == 2:
            renderer.render(FLAT)
            mesh.edit(random.choice(81, 9, replace=False), uv=random.random((9, 2)))
        assert not difference(renderer.render(FLAT), fresh_frame(renderer, FLAT)).any()
