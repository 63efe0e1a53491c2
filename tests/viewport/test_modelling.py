from itertools import pairwise

import numpy as np
import pytest
from gestures import click, drag, handle, key, pixel_of, send, shown

import deltaview as dv

SIZE = (320, 280)


def volume(mesh):
    """By the divergence theorem, so it is right only if the mesh is closed and faces outwards."""
    fans = [(face[0], *pair) for face in mesh.faces for pair in pairwise(face[1:])]
    return np.linalg.det(mesh.positions[np.array(fans)] + 5.0).sum() / 6


@pytest.fixture
def grid(viewport_for):
    scene = dv.Scene()
    obj = scene.add(dv.geometry.plane(2, 4), dv.shaders.Lambert())
    return viewport_for(scene, dv.Camera(), size=SIZE), obj, obj.geometry


def middle(mesh, vertices):
    return mesh.positions[vertices].mean(axis=0)


def test_each_mode_selects_its_elements_and_takes_its_overlay_away_again(grid):
    viewport, obj, mesh = grid
    plain, viewport.gizmo = shown(viewport), None
    viewport.select_mode = "vertex"
    click(viewport, pixel_of(viewport, mesh.positions[6] + (0.15, 0.1, 0)))
    assert mesh.selected.tolist() == [6]
    viewport.select_mode = "edge"
    click(viewport, pixel_of(viewport, middle(mesh, [6, 7])) + 3)
    assert mesh.edges[mesh.selected_edges].tolist() == [[6, 7]] and viewport.selection[obj].tolist() == [6, 7]
    viewport.select_mode = "face"
    for face, modifiers in ((4, ()), (6, ["Shift"]), (9, ["Shift"]), (9, ["Shift"])):
        click(viewport, pixel_of(viewport, middle(mesh, mesh.faces[face])), *modifiers)
    assert mesh.selected_faces.tolist() == [4, 6]  # and not 5, although all its corners are selected
    red, _, blue, _ = shown(viewport)[
        tuple(pixel_of(viewport, middle(mesh, mesh.faces[4])).astype(int)[::-1])
    ]
    assert red > blue + 20
    drag(viewport, *pixel_of(viewport, np.array([middle(mesh, mesh.faces[f]) for f in (0, 5)])), "Control")
    assert mesh.selected_faces.tolist() == [0, 1, 4, 5]
    viewport.select_mode, viewport.selection = "object", None
    viewport.update()
    assert np.array_equal(shown(viewport), plain)


@pytest.mark.parametrize("split", [False, True], ids=["joined", "split at every edge"])
def test_extruding_adds_a_prisms_volume_and_undo_restores_the_pixels(viewport_for, split):
    box = dv.geometry.box()
    triangles = np.vstack([box.faces[:, :3], box.faces[:, [0, 2, 3]]])
    mesh = (
        dv.Mesh(box.positions[triangles.ravel()], np.arange(36).reshape(12, 3))
        if split
        else dv.Mesh(box.positions, triangles)
    )
    mesh["color"], mesh["part"] = dv.per_corner(np.tile((1.0, 0, 0), (36, 1))), dv.per_face(np.arange(12) % 6)
    mesh["heat"] = mesh.positions[:, 0]
    scene = dv.Scene()
    obj = scene.add(mesh, dv.shaders.Lambert())
    viewport = viewport_for(scene, dv.Camera((2, 2, 4)), size=SIZE)
    front = np.flatnonzero((mesh.positions[mesh.faces][..., 2] > 0).all(axis=1))
    viewport.select_mode, viewport.selection = "face", {obj: mesh.vertices_of(front)}
    viewport.update()
    before = shown(viewport)
    viewport.extrude(0.7)
    assert volume(mesh) == pytest.approx(1.7, abs=1e-4) and len(mesh.faces) == 16
    assert (mesh["color"] == (1, 0, 0)).all() and (mesh["part"][12:] == front[0]).all()
    assert np.array_equal(mesh["heat"], mesh.positions[:, 0]) and np.array_equal(mesh.selected_faces, front)
    viewport.update()
    drag(viewport, start := handle(viewport, "axis", "z"), start + np.array([-8, 6]))
    assert volume(mesh) == pytest.approx(mesh.positions[:, 2].max() + 0.5, abs=1e-4) and volume(mesh) > 1.8
    send(viewport, "pointer_leave")
    for _ in range(2):
        key(viewport, "z", "Control")
    assert np.array_equal(shown(viewport), before)
    key(viewport, "y", "Control")
    assert volume(mesh) == pytest.approx(1.7, abs=1e-4)


def test_an_extrusion_keeps_its_skin_morph_and_material(grid):
    viewport, obj, mesh = grid
    joint, other = viewport.scene.add(), viewport.scene.add(mesh, dv.shaders.Lambert(), faces=slice(8, None))
    obj.faces = slice(8)
    obj.deformers = [dv.Morph([np.tile((0.1, 0, 0), (25, 1))], [1]), dv.Skin([joint], [[0]] * 25, [[1]] * 25)]
    joint.position = (0, 0.2, 0)
    viewport.selection = {obj: mesh.faces[5]}
    key(viewport, "e")
    assert np.allclose(viewport.renderer.read(obj, "position") - mesh.positions, (0.1, 0.2, 0), atol=1e-6)
    assert obj.faces.tolist() == [*range(8), *range(16, 20)] and len(other.faces) == 8
    viewport.undo()
    assert obj.faces.tolist() == [*range(8)]
    viewport.redo()
    assert np.allclose(viewport.renderer.read(obj, "position") - mesh.positions, (0.1, 0.2, 0), atol=1e-6)


@pytest.mark.parametrize(
    ("mode", "faces", "vertices"), [("vertex", 12, 21), ("edge", 13, 22), ("face", 15, 24)]
)
def test_deleting_a_corner_of_a_grid(grid, mode, faces, vertices):
    viewport, obj, mesh = grid
    before = mesh.positions.copy(), mesh.faces.copy()
    viewport.select_mode, viewport.selection = mode, {obj: [0, 1, 5, 6]}
    key(viewport, "Delete")
    assert (len(mesh.faces), len(mesh.positions)) == (faces, vertices) and not viewport.selection
    viewport.undo()
    assert all(map(np.array_equal, (mesh.positions, mesh.faces), before))
    assert viewport.selection[obj].tolist() == [0, 1, 5, 6]


def test_undoing_a_drag_brings_back_supplied_normals(viewport_for):
    scene, mesh = dv.Scene(), dv.geometry.plane(2, 2)
    mesh["normal"] = np.tile((0.8, 0, 0.6), (9, 1))
    scene.add(mesh, dv.shaders.Lambert(), dv.shaders.ControlPoints())
    viewport = viewport_for(scene, dv.Camera())
    before = shown(viewport)
    drag(viewport, (80, 60), (95, 50))
    viewport.undo()
    key(viewport, "Escape")
    assert np.array_equal(shown(viewport), before)
