"""Edits of topology against a mesh in plain Python. No device."""

import pickle

import numpy as np
import pytest
from topology.mesh_model import Editor, Model, grid, marked

import deltaview as dv
from deltaview.geometry import bounds
from deltaview.geometry.arrays import box_of
from deltaview.geometry.journal import Journal
from deltaview.geometry.subsets import Subset

CASES = [("triangles", 3), ("quads", 4), ("triangles", None), ("quads", None), ("mixed", None)]


def start(kind, size, seed, side=4):
    model = Model(*grid(side, kind))
    return Editor(model.mesh(), model, seed, size)


def check_tables(topology, outlines):
    """Each face's triangles use just its corners, and each vertex lists its places, face by face."""
    triangles, faces = topology.triangles.array, np.arange(len(outlines))
    rows = topology.triangles_of(faces)
    assert sorted(rows) == list(range(len(triangles)))
    assert sorted(topology.corners_of(faces)) == list(range(topology.corner_count))
    assert topology.face_of(rows).tolist() == [i for i, face in enumerate(outlines) for _ in face[2:]]
    for i, face in enumerate(outlines):
        assert set(triangles[topology.triangles_of(np.array([i]))].ravel()) == set(face)
    if topology.triangle_corners:
        assert np.array_equal(topology.vertices_at(topology.triangle_corners.array), triangles)
    places = np.arange(triangles.size)
    counts, listed = topology.triangles.adjacency.lists(np.arange(topology.vertex_count))
    assert np.array_equal(listed, np.lexsort((places, topology.face_of(places // 3), triangles.ravel())))
    assert np.array_equal(counts, np.bincount(triangles.ravel(), minlength=topology.vertex_count))


@pytest.mark.parametrize(("kind", "size"), CASES)
def test_random_edits_match_the_model(kind, size):
    editor = start(kind, size, seed=1)
    mesh, model, twin = editor.geometry, editor.model, Model(*grid(4, kind))
    sharer = twin.mesh()
    subset = Subset(np.arange(0, len(model.faces), 2, dtype=np.int32))
    mesh.add_follower(subset)
    for face in model.faces[::2]:
        face["in subset"] = True
    for step in range(90):
        editor.edit({20: "select", 30: "measure_edges", 60: "select"}.get(step))
        model.check(mesh)
        check_tables(mesh.topology, model.outlines())
        assert subset.ids.tolist() == marked(model.faces, "in subset")
        tables = [subset.table(mesh.descriptor(), name) for name in ("index", "edge")[: 1 + (step > 20)]]
        for table, rows_of in zip(tables, (mesh.topology.triangles_of, mesh.edges_of), strict=False):
            assert sorted(table.array) == sorted(rows_of(subset.ids))
        assert np.array_equal(mesh.bounds, [mesh.positions.min(axis=0), mesh.positions.max(axis=0)])
    twin.check(sharer)
    for other in (mesh.copy(), pickle.loads(pickle.dumps(mesh))):
        copied = Editor(other, model.copy(), 2, size)
        for _ in range(8):
            copied.edit()
        copied.model.check(other)
        check_tables(other.topology, copied.model.outlines())
    model.check(mesh)


@pytest.mark.parametrize(("kind", "size"), CASES)
def test_undo_and_redo_pass_through_the_same_states(kind, size):
    editor = start(kind, size, seed=3)
    mesh, states, journals = editor.geometry, [editor.model.copy()], []
    for step in range(30):
        with Journal(mesh) as journal:
            editor.edit("measure_edges" if step in (10, 20) else None)
            editor.edit()
        journals.append(journal)
        states.append(editor.model.copy())
    for _ in range(2):
        for journal, state in zip(journals[::-1], states[-2::-1], strict=True):
            journal.reverse()
            state.check(mesh)
            check_tables(mesh.topology, state.outlines())
        assert "length" not in mesh
        for journal, state in zip(journals, states[1:], strict=True):
            journal.reverse()
            state.check(mesh)


def test_edit_state_brings_back_what_the_arrays_do_not_say():
    editor = start("mixed", None, seed=5)
    mesh = editor.geometry
    mesh["normal"], mesh["tangent"] = (0, 0, 1), dv.per_corner((1, 0, 0))
    assert mesh.edit_state is None
    for kind in ("select", "split", "split", "remove", "extrude", *["move"] * 40):
        editor.edit(kind)
    state, twin = (
        mesh.edit_state,
        editor.model.mesh(normal=mesh["normal"], tangent=dv.per_corner(mesh["tangent"])),
    )
    assert {"edges", "weld", "stale_normal", "stale_tangent"} <= state.keys()
    for name in state:
        with pytest.raises(dv.Error, match=name):
            twin.edit_state = state | {name: state[name][1:]}
    assert twin.edit_state is None
    twin.edit_state = state
    assert np.array_equal(twin.edges, mesh.edges)
    np.testing.assert_equal(twin.edit_state, state)


def evaluated(surface, by_corner):
    """By NumPy: each refined face's parent, corners and per-corner values; the points; the isoparms."""
    descriptor = surface.descriptor()

    def refined(owner, control):
        entries, spans = (
            descriptor.stream(f"stencils@{owner}").array,
            descriptor.stream(f"spans@{owner}").array,
        )
        weights, columns = entries[:, 1].view(np.float32), entries[:, 0]
        return np.array([weights[a:b] @ control[columns[a:b]] for a, b in spans])

    points, faces = refined("", surface.positions), descriptor.topology.faces
    wear = np.zeros(faces.size)
    if by_corner:
        wear = refined("corner:wear", descriptor.streams["wear@cage"].array)
        wear = wear[descriptor.stream("rows@corner:wear").array]
    parents = surface.cage_face(np.arange(len(faces)))
    rows = np.column_stack([parents, points[faces].reshape(len(faces), -1), wear.reshape(len(faces), -1)])
    assert len(np.unique(faces)) == len(points)
    return descriptor, (rows, points, points[descriptor.stream("isoparm_edge").array].mean(axis=1))


@pytest.mark.parametrize(
    ("kind", "size", "levels", "by_corner"),
    [("quads", None, 2, False), ("mixed", None, 1, True), ("triangles", 3, 2, True)],
)
def test_a_surface_that_is_refined_in_patches_equals_a_fresh_one(kind, size, levels, by_corner):
    from surfaces.surface_oracles import set_distance

    model, options = Model(*grid(7, kind)), {"scheme": "loop" if size else "catmull-clark", "levels": levels}
    for face in model.faces:
        for corner in face["corners"]:
            corner["wear"] = corner["vertex"] + (face["label"] > 20) * 0.5  # one seam
    surface = dv.Subdivision(model.mesh(), **options)
    editor, descriptor = Editor(surface, model, 4, size), evaluated(surface, by_corner)[0]
    for step in range(24):
        if step % 3 == 0:
            pairs = [pair for pair in model.edges if editor.random.random() < 0.04]
            model.edges |= {pair: {"crease": editor.random.choice([0.5, 2, 10])} for pair in pairs}
            surface.creases = {**surface.creases, **{pair: model.edges[pair]["crease"] for pair in pairs}}
            vertex = editor.some(model.vertices, 1)[0]
            model.vertices[vertex]["corner"] = 1.5
            surface.corners = {**surface.corners, vertex: 1.5}
        editor.edit()
        creases = {pair: row["crease"] for pair, row in model.edges.items() if "crease" in row}
        corners = dict.fromkeys(marked(model.vertices, "corner"), 1.5)
        assert (surface.creases, surface.corners) == (creases, corners)
        before, (descriptor, ours) = descriptor, evaluated(surface, by_corner)
        assert descriptor.topology is before.topology
        fresh = evaluated(
            dv.Subdivision(model.mesh(), creases=creases, corners=corners, **options), by_corner
        )[1]
        for a, b in zip(ours, fresh, strict=True):
            assert a.shape == b.shape
            assert set_distance(a, b) < 1e-3


def test_the_bounds_of_many_points_follow_edits_by_measuring_few(monkeypatch):
    random, measured = np.random.default_rng(0), []
    cloud = dv.Points(random.random((200_000, 3)))
    monkeypatch.setattr(bounds, "box_of", lambda points: measured.append(len(points)) or box_of(points))
    for step in range(12):
        assert np.array_equal(cloud.bounds, box_of(np.array(cloud.positions)))
        assert step < 2 or sum(measured) < 25_000
        measured.clear()
        cloud.edit([5], position=(-step, 0, 0))
        if step % 2:
            cloud.append(random.random((3000, 3)) * step)
        else:
            cloud.remove([cloud.positions[:, 1].argmax(), *range(len(cloud.positions))[-2000:]])


def test_isoparms_along_creases_survive_faces_that_are_only_renumbered():
    from surfaces.surface_oracles import set_distance

    cage = dv.Mesh(*grid(5))
    surface = dv.Subdivision(cage, 2, creases=dict.fromkeys(map(tuple, cage.edges[::2].tolist()), 10))
    kept = surface.descriptor()
    for face in (0, 7, 3, 12):
        surface.remove_faces([face])
        fresh = dv.Subdivision(dv.Mesh(cage.positions, cage.faces), 2, creases=surface.creases)
        for a, b in zip(evaluated(surface, False)[1], evaluated(fresh, False)[1], strict=True):
            assert a.shape == b.shape
            assert set_distance(a, b) < 1e-5
    assert surface.descriptor().topology is kept.topology
