"""The device sorts the adjacency of large or many meshes. The oracle is NumPy's stable sort."""

import pickle

import numpy as np
from pictures import FLAT, area_weighted_normals

import deltaview as dv


def soup(seed, vertices, triangles):
    """With vertices that nothing uses, and one that a thousand triangles do."""
    random = np.random.default_rng(seed)
    faces = random.integers(0, vertices // 2, (triangles, 3)) * 2
    faces[random.choice(triangles, 1000, replace=False), 0] = 1
    return dv.Mesh(random.normal(size=(vertices, 3)) / 1e4, faces)


def test_the_device_sorts_what_numpy_does(renderer_for):
    scene = dv.Scene()
    objects = [scene.add(soup(*each), dv.shaders.Lambert()) for each in ((0, 9001, 22000), (1, 4096, 30000))]
    renderer = renderer_for(scene)
    stats = renderer.render(FLAT).stats
    assert (stats.uploaded["adjacency"], stats.computed["adjacency"]) == (0, 9001 + 4096)
    assert_sorted(renderer, objects)


def assert_sorted(renderer, objects):
    for obj in objects:
        held, named = renderer.engine.cache.sync.view_of(obj).geometry, obj.geometry.faces.ravel()
        fans = renderer.engine.read(
            renderer.engine.cache.buffer, [held.range(held.graph.known("fans"))]
        ).view("i4")
        head = 2 * len(obj.geometry.positions)
        ends = head + np.bincount(named, minlength=head // 2).cumsum()
        assert np.array_equal(fans[:head], np.stack([[head, *ends[:-1]], ends], axis=1).ravel())
        assert np.array_equal(fans[head:], np.argsort(named, kind="stable"))


def test_a_large_mesh_that_was_drawn_can_be_copied_lit_later_and_edited(renderer_for):
    scene, source = dv.Scene(), dv.geometry.torus(segments=(120, 100))
    scene.add(dv.Mesh(source.positions, source.topology.triangles.array), dv.shaders.Lambert())
    renderer_for(scene).render(FLAT)
    scene = pickle.loads(pickle.dumps(scene))
    (obj,), renderer = scene, renderer_for(scene)
    for shader in (dv.shaders.Unlit(), dv.shaders.Lambert()):
        obj.shaders = [shader]
        renderer.render(FLAT)
    mesh = obj.geometry
    mesh.edit([7], position=mesh.positions[7] + 0.01)
    assert renderer.render(FLAT).stats.computed["normal"] == 7
    expected = area_weighted_normals(mesh.positions, mesh.faces)
    assert np.allclose(renderer.read(obj, "normal"), expected, atol=1e-4)


def test_many_small_meshes_are_sorted_together_in_memory_that_others_had(renderer_for):
    """Those with fewer corners than vertices are left to the host."""
    random, scene, shader = np.random.default_rng(0), dv.Scene(), dv.shaders.Lambert()
    renderer = renderer_for(scene)
    for _ in range(2):
        for obj in scene.objects:
            scene.remove(obj)
        renderer.render(FLAT)
        counts = [(1, 1), (2, 1), (5, 0), *random.integers(1, 300, (80, 2)).tolist()]
        for vertices, faces in counts:
            positions = random.normal(size=(vertices, 3)) / 1e4
            scene.add(dv.Mesh(positions, random.integers(0, vertices, (faces, 3))), shader)
        stats = renderer.render(FLAT).stats
        assert stats.computed["adjacency"] == sum(v for v, f in counts if 3 * f > v)
        assert stats.uploaded["adjacency"] == sum(8 * v + 12 * f for v, f in counts if 3 * f <= v)
    assert_sorted(renderer, scene.objects[:40])
    last = scene.objects[-1]
    last.geometry.remove_faces([0])  # for which the host sorts them too
    fresh = renderer_for(scene)
    assert np.array_equal(renderer.read(last, "normal"), fresh.read(last, "normal"))
