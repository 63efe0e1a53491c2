"""What each call does with its arguments. No device."""

import tracemalloc

import numpy as np
import pytest
from calls import calls_of
from topology.mesh_model import Model, grid

import deltaview as dv
from deltaview.geometry.journal import Journal

BAD = {
    "out of range for 26": lambda m: m.append([(0, 0, 0)], [(0, 1, 26)]),
    "must be finite": lambda m: m.append([(0, 0, np.nan)]),
    "heat has shape": lambda m: m.append([(0, 0, 0)], [(0, 1, 25)], label=1, heat=[1, 2]),
    "wear has shape": lambda m: m.append(None, [(0, 1, 2)], wear=[1, 2]),
    "did you mean 'heat'": lambda m: m.append([(0, 0, 0)], haet=1),
    "per face, not per corner": lambda m: m.append(None, [(0, 1, 2)], label=dv.per_corner([1, 2, 3])),
    "needs at least 3": lambda m: m.edit_faces([0, 1], [(0, 1, 2), (3, 4)]),
    "2 ids, but 1 faces": lambda m: m.edit_faces([0, 1], [(0, 1, 2)]),
    "face 3 is given more than once": lambda m: m.edit_faces([3, 3], [(0, 1, 2), (3, 4, 5)]),
    "writes no vertex": lambda m: m.edit_faces([0], [(0, 1, 2, 3, 4)], heat=1),
    "out of range for 22": lambda m: m.remove_faces([0, 22]),
    "whole numbers": lambda m: m.remove([0.5]),
    "a mask of ids": lambda m: m.remove([True]),
    "smooth_angle must be": lambda m: setattr(m, "smooth_angle", 200),
    "out of range for 46": lambda m: setattr(m, "selected_edges", [46]),
    "edit_faces": lambda m: m.faces.__setitem__(0, (0, 1, 2)),
    "needs 46": lambda m: m.__setitem__("length", dv.geometry.per_edge([1, 2])),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_argument_is_named_and_changes_nothing(message):
    model = Model(*grid(4, "mixed"))
    mesh = model.mesh()
    revision = mesh.revision
    with pytest.raises(dv.Error, match=message):
        BAD[message](mesh)
    model.check(mesh)
    assert mesh.revision is revision


def test_loop_subdivision_refuses_a_quad():
    surface = dv.Subdivision(dv.Mesh(*grid(2, "triangles")), scheme="loop")
    for call in (lambda: surface.append(None, [(0, 1, 2, 3)]), lambda: surface.edit_faces(0, (0, 1, 2, 3))):
        with pytest.raises(dv.Error, match="needs triangles"):
            call()
    assert surface.faces.shape == (8, 3)


def test_mixed_faces_are_a_view_that_takes_any_index():
    positions, faces = grid(3, "mixed")
    mesh = dv.Mesh(positions, faces)
    view = mesh.faces
    assert (view[2].tolist(), view[-1].tolist(), view.tolist()) == (faces[2], faces[-1], faces)
    assert view[np.array([4, 2])].tolist() == [faces[4], faces[2]]
    assert view[1:3].sizes.tolist() == [3, 4]
    with pytest.raises(ValueError, match="read-only"):
        view[2][0] = 1
    with pytest.raises(IndexError):
        view[len(faces)]
    mesh.remove_faces(view.sizes == 3)
    assert mesh.faces.shape == (6, 4)


def test_rows_that_are_left_out_get_defaults():
    copies = dv.Instances(dv.geometry.box(), [(0, 0, 0)], color="red", rotation=(1, 0, 0, 0), scale=2, age=7)
    copies.append([(1, 0, 0)])
    assert [copies[name][1].tolist() for name in ("rotation", "scale", "age")] == [[0, 0, 0, 1], 1, 0]
    assert (copies["color"][1] == 1).all()
    arrows = dv.Arrows([(0, 0, 0)], [(0, 0, 1)])
    arrows.append([(1, 0, 0)], vector=(0, 0, 3))
    arrows.append([(2, 0, 0)])
    assert arrows["scale"].tolist() == [1, 3, 0]


def test_appended_values_lose_nothing():
    far = np.array([500_000.125, 5_000_000.125, 2000])
    scan = dv.Points([])
    scan.append(far + np.eye(3), color=np.ones((3, 3)), hits=[1, 2, 3], time=1.7e9 + np.arange(3) / 8)
    scan.append([far], color=(1, 0, 0, 0.5), hits=0.5, time=1.7e9 + 0.5)
    assert np.array_equal(scan.positions[3], far)
    assert (scan["hits"][3], scan["color"][3, 3], scan["time"][3] - 1.7e9) == (0.5, 0.5, 0.5)
    assert scan.descriptor().translucent


def test_a_polyline_goes_on_from_its_end_wherever_that_has_moved():
    trail = dv.Lines([])
    for x in range(8):
        trail.append([(x, 0, 0)], age=dv.geometry.per_edge(x))
        if x >= 3:
            trail.remove([trail.positions[:, 0].argmin()])
    ends = trail.positions[trail.segments][..., 0]
    assert sorted(ends.tolist()) == [[5, 6], [6, 7]]
    assert np.array_equal(trail["age"], ends[:, 1])
    apart = dv.Lines(np.eye(3), [(0, 1)])
    apart.append([(1, 1, 1)])
    apart.append(None, segments=[(3, 2)])
    assert apart.segments.tolist() == [[0, 1], [3, 2]]


def test_an_empty_mesh_takes_faces_of_any_size_and_gives_them_up():
    mesh = dv.Mesh([], [])
    for faces in ([[0, 1, 2, 3]], [[0, 1, 2]], [[0, 1, 2], [0, 1, 2, 3, 4]], [[3, 2, 1, 0]]):
        mesh.append(np.random.default_rng(0).random((5, 3)), faces)
        assert mesh.faces.tolist() == faces
        mesh.remove(slice(None))
        assert (len(mesh.faces), len(mesh.edges), mesh.bounds) == (0, 0, None)


def test_replace_keeps_streams_on_their_corners_and_edges():
    mesh = Model(*grid(3, "mixed")).mesh()
    mesh["length"] = dv.geometry.per_edge(np.arange(len(mesh.edges)))
    mesh.remove_faces([0, 1])
    wear, lengths = mesh["wear"], dict(zip(map(tuple, mesh.edges.tolist()), mesh["length"], strict=True))
    mesh.replace(mesh.positions, mesh.faces)
    assert np.array_equal(mesh["wear"], wear)
    assert dict(zip(map(tuple, mesh.edges.tolist()), mesh["length"], strict=True)) == lengths


def test_a_shared_morph_follows_each_geometry_apart():
    scene, (positions, faces) = dv.Scene(), grid(2)
    morph = dv.Morph([positions])
    first, second = (scene.add(dv.Mesh(positions, faces), deformers=[morph]) for _ in range(2))
    first.geometry.remove([0])
    second.geometry.remove([3, 4])
    morph.weights = [0.5]
    for obj in (first, second):
        assert np.array_equal(obj.deformers[0].offsets["position"][0], obj.geometry.positions)
        assert obj.deformers[0].weights.tolist() == [0.5]


def test_undo_after_an_unrecorded_change_of_topology_is_refused():
    mesh = dv.geometry.plane(1, 2)
    with Journal(mesh) as journal:
        mesh.edit([8], position=(0, 0, 1))
    mesh.remove([0])
    with pytest.raises(dv.Error, match="outside the undo history"):
        journal.reverse()
    assert mesh.positions[0].tolist() == [0, 0, 1]


def split_and_heal(mesh, random):
    """A local edit of every kind, after which the mesh has the same counts."""
    face = int(random.integers(len(mesh.faces)))
    old = mesh.faces[face].tolist()
    (middle,) = mesh.append([mesh.positions[old[:2]].mean(axis=0)])
    mesh.edit_faces(face, [old[0], middle, *old[1:]])
    mesh.remove([middle])
    mesh.append(None, [old])


def test_an_edit_and_its_undo_take_the_same_work_and_memory_in_a_larger_mesh():
    def cost(side):
        mesh = dv.geometry.torus(segments=side)
        mesh.selected_edges = [0]
        for _ in range(2):  # the first edits build tables, and take slack
            split_and_heal(mesh, np.random.default_rng(0))
        tracemalloc.start()
        with Journal(mesh) as journal:
            split_and_heal(mesh, np.random.default_rng(1))
        journal.reverse()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([calls_of(journal.reverse), peak])  # apart, since profiling allocates

    assert (cost(200) < 1.3 * cost(20)).all()


def test_tables_stay_bounded_through_many_edits():
    mesh, random = dv.geometry.torus(segments=(8, 6)), np.random.default_rng(0)
    topology, sizes = mesh.copy().topology, []
    for _ in range(130):
        split_and_heal(mesh, random)
        sizes.append(len(mesh.topology.scattered.array) + len(mesh.topology.triangles.adjacency.array))
    assert max(sizes) < 12_000 and (np.diff(sizes) < 0).any()
    assert sorted(mesh.faces.tolist()) == sorted(topology.faces.tolist())
