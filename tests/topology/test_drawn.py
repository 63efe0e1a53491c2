"""What the GPU derives and draws after edits of topology, and what that costs."""

import numpy as np
import pytest
from pictures import FLAT, difference, fresh_frame, quad
from topology.mesh_model import Editor, Model, grid, sides

import deltaview as dv
from deltaview.geometry import ordering
from deltaview.shaders import ColorMap, Hull, Isoparms, Lambert, SelectedFaces, Unlit, Wireframe

CAMERA = dv.Camera((0.3, -1.2, 3))
READS = """import deltaview;
struct Inputs { float3 first; float3 second; }
struct Parameters {}
float4 shade(Inputs v, Parameters p, Shading s) { return float4(abs(v.first + v.second) / 2, 1); }
"""
LOOKS_DOWN = """import deltaview;
import deltaview.trace;
struct Inputs {}
struct Parameters {}
float4 shade(Inputs v, Parameters p, Shading s)
{
    return float4(anyHit(leaving(s, float3(0, 0, -1), 9)) ? float3(1) : float3(0), 1);
}
"""


def slow(value):
    return pytest.param(value, marks=pytest.mark.system)


def reading(first, second="position"):
    return dv.Shader(READS).feed(first=first, second=second)


def face_areas(model):
    points = np.array(model.column("position"), float)
    return [
        np.cross(points[face], np.roll(points[face], -1, axis=0)).sum(axis=0) for face in model.outlines()
    ]


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-30)


def smooth_normals(model):
    sums = np.zeros((len(model.vertices), 3))
    for face, area in zip(model.outlines(), face_areas(model), strict=True):
        sums[face] += area
    return unit(sums)


def creased_normals(model, degrees):
    """For each corner: over the faces that smooth edges join to its own, at its vertex."""
    outlines, areas, normals = model.outlines(), face_areas(model), []
    for own, face in enumerate(outlines):
        for vertex in face:
            around = {i: {e for e in sides(f) if vertex in e} for i, f in enumerate(outlines) if vertex in f}
            group = [own]
            for i in group:
                smooth = [j for j in around if unit(areas[i]) @ unit(areas[j]) >= np.cos(np.radians(degrees))]
                group += [j for j in smooth if j not in group and around[i] & around[j]]
            normals.append(sum(areas[i] for i in group))
    return unit(np.array(normals))


@pytest.mark.parametrize("kind", ["triangles", slow("quads"), slow("mixed")])
def test_an_edit_costs_the_same_in_a_mesh_ten_times_as_large(renderer_for, kind):
    def costs(side):
        positions, faces = grid(side, kind)
        mesh, scene = (
            dv.Mesh(positions, faces, uv=dv.per_corner(positions[np.concatenate(faces), :2])),
            dv.Scene(),
        )
        scene.add(mesh, reading("tangent", "normal"), Wireframe())
        scene.add(mesh, Unlit(), Wireframe(), faces=slice(None, None, 2))
        renderer, first = renderer_for(scene), mesh.faces[0].copy()
        for edit in (
            lambda: mesh.append(positions[first] + 0.1, [len(mesh.positions) + np.arange(len(first))]),
            lambda: mesh.remove_faces([40]),
            lambda: mesh.edit_faces([7], [first[::-1]]),
            lambda: mesh.remove([3 * side]),
            lambda: mesh.append(positions[first] + 0.2, [len(mesh.positions) + np.arange(len(first))]),
        ):
            edit()
            stats = renderer.render(CAMERA).stats
            yield sum(stats.uploaded.values()), sum(stats.computed.values())
        assert not difference(renderer.render(CAMERA), fresh_frame(renderer, CAMERA)).any()

    small, large = (np.array([*costs(side)])[1:] for side in (30, 95))
    assert (large < 1.5 * small).all() and (large < (4096, 600)).all()


def test_objects_that_name_the_same_faces_share_them_until_one_names_others(renderer_for):
    mesh, other, scene = dv.geometry.plane(2, 30), dv.geometry.plane(1, 30), dv.Scene()
    ids, shader = np.arange(0, 900, 2), Unlit()
    first = scene.add(mesh, shader, faces=ids, scale=0.5)
    elsewhere = scene.add(other, shader, faces=ids, position=(1, 0, 0))
    renderer = renderer_for(scene)
    renderer.render(CAMERA)
    second = scene.add(mesh, shader, faces=ids[::-1].tolist(), position=(-1, 0, 0))
    assert sum(renderer.render(CAMERA).stats.uploaded.values()) < 256

    mesh.remove_faces([898, 899])
    later = scene.add(mesh, shader, faces=ids[:-2], position=(0, 1, 0))
    second.faces = [5]
    assert np.array_equal(first.faces, ids[:-1]) and np.array_equal(elsewhere.faces, ids)
    assert np.array_equal(later.faces, ids[:-2]) and second.faces.tolist() == [5]
    mesh.append(None, mesh.faces[:2])
    assert np.array_equal(scene.add(mesh, shader, faces=ids).faces, ids)
    assert not difference(renderer.render(CAMERA), fresh_frame(renderer, CAMERA)).any()


def test_a_surface_is_refined_again_only_around_an_edit(renderer_for):
    torus, scene = dv.geometry.torus(segments=(40, 20)), dv.Scene()
    surface = dv.Subdivision(torus, 2)
    scene.add(surface, reading("uv", "normal"), Isoparms())
    scene.add(surface, Unlit(), faces=slice(0, 400, 3), scale=1.1)
    renderer = renderer_for(scene)
    whole = renderer.render(CAMERA).stats
    for edit in (
        lambda: surface.remove_faces([100]),
        lambda: setattr(surface, "creases", {tuple(surface.edges[600].tolist()): 10}),
        lambda: setattr(surface, "corners", {300: 2}),
        lambda: surface.remove([420]),
        lambda: surface.edit([50], uv=(0.5, 0.5)),
        lambda: surface.edit([421], position=(0, 0, 1)),
    ):
        edit()
        frame = renderer.render(CAMERA)
        assert 0 < frame.stats.computed["position"] < whole.computed["position"] / 8
        assert frame.stats.computed["uv"] < whole.computed["uv"] / 8
        assert frame.stats.uploaded["stencils"] < whole.uploaded["stencils"] / 8
    assert not difference(frame, fresh_frame(renderer, CAMERA)).any()


def test_points_lines_and_instances_upload_what_is_appended(renderer_for):
    random, scene = np.random.default_rng(0), dv.Scene()
    points = random.uniform(-1, 1, (5000, 3))
    clouds = dv.Points(points), dv.Lines(points[:200]), dv.Instances(dv.geometry.box(0.05), points[:300])
    for cloud in clouds:
        scene.add(cloud, Lambert())
    renderer = renderer_for(scene)
    renderer.render(CAMERA)
    for step in range(3):
        for cloud in clouds:
            cloud.append(random.uniform(-1, 1, (70, 3)))
        assert renderer.render(CAMERA).stats.uploaded["position"] == 3 * 70 * 12
        for cloud in clouds:
            cloud.remove(random.permutation(len(cloud.positions))[: 90 * step + 1])
        assert not difference(renderer.render(CAMERA), fresh_frame(renderer, CAMERA)).any()


@pytest.mark.parametrize("kind", [slow("triangles"), "mixed"])
def test_smooth_angle_keeps_sharp_edges_hard_through_edits(renderer_for, kind):
    model, scene = Model(*grid(5, kind)), dv.Scene()
    editor = Editor(model.mesh(smooth_angle=25), model, 1, 3 if kind == "triangles" else None)
    mesh = editor.geometry
    obj, renderer = scene.add(mesh, Lambert()), renderer_for(scene)
    for step in ("extrude", "move", "remove_faces", "extrude", "split", "move"):
        editor.edit(step)
        assert np.allclose(renderer.read(obj, "normal"), creased_normals(model, 25), atol=1e-3)
    renderer.render(CAMERA)
    editor.geometry.edit([0], position=model.vertices[0]["position"])
    assert 0 < renderer.render(CAMERA).stats.computed["normal"] < mesh.topology.corner_count / 3
    for mesh.smooth_angle in (0, 100):
        assert np.allclose(renderer.read(obj, "normal"), creased_normals(model, mesh.smooth_angle), atol=1e-3)
    mesh.smooth_angle = None
    assert np.allclose(renderer.read(obj, "normal"), smooth_normals(model), atol=1e-3)


def test_supplied_normals_hold_until_faces_are_written_and_seams_stay_smooth(renderer_for):
    positions = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (5, 5, 5)], float)
    mesh, scene = dv.Mesh(positions, [(0, 1, 2), (3, 4, 5)], normal=(0, 0.6, 0.8)), dv.Scene()
    obj, renderer = scene.add(mesh, Lambert()), renderer_for(scene)
    mesh.remove([6])
    assert np.allclose(renderer.read(obj, "normal"), (0, 0.6, 0.8))
    mesh.append([(1, 0, -1)], [(3, 6, 4)])
    normals = renderer.read(obj, "normal")
    assert np.allclose(normals[[0, 1, 3, 6]], [(0, 0.6, 0.8), *[unit(np.array([1, 0, 2]))] * 2, (1, 0, 0)])
    mesh.remove([3])
    assert np.allclose(renderer.read(obj, "normal", rows=[1]), (0, 0, 1))


def test_an_extruded_box_keeps_flat_sides(renderer_for):
    box, scene = dv.geometry.box(), dv.Scene()
    obj, old, new = scene.add(box, Lambert()), box.faces[5].copy(), np.arange(8, 12)
    box.append(
        box.positions[old] + (0, 0, 1), np.stack([old, np.roll(old, -1), np.roll(new, -1), new], axis=1)
    )
    box.edit_faces([5], [new])
    normals = renderer_for(scene).read(obj, "normal").reshape(10, 4, 3)
    assert np.allclose(np.abs(normals).max(axis=2), 1) and np.allclose(normals, normals[:, :1])


def test_a_users_kernel_gets_the_connectivity_that_it_declares_and_follows_edits(renderer_for):
    kernel = """import deltaview;
    struct Sources { Stream<float> heat; Faces mesh; Fans around; }
    float derive(Sources s, Element e)
    {
        float sum = 0;
        for (uint i = s.around.begin(e.vertex); i < s.around.end(e.vertex); i++)
            sum += s.heat[s.mesh.index[s.around[i] / 3].x];
        return sum;
    }"""
    dv.derived_stream("heat_around", kernel, {"heat": "ring"})
    model, scene = Model(*grid(12, "triangles")), dv.Scene()
    editor = Editor(model.mesh(), model, 0, 3)
    obj, renderer = scene.add(editor.geometry, ColorMap("heat_around", range=(0, 99))), renderer_for(scene)
    editor.edit("append")
    renderer.render(CAMERA)
    for kind in ("remove_faces", "rewire", "remove", "extrude"):
        editor.edit(kind)
        assert 0 < renderer.render(CAMERA).stats.computed["heat_around"] < len(model.vertices) / 2
        expected = np.zeros(len(model.vertices))
        for face in model.outlines():
            expected[face] += model.vertices[face[0]]["heat"]
        assert np.array_equal(renderer.read(obj, "heat_around"), expected)


def test_each_segment_has_its_own_value(renderer_for):
    lines, scene = dv.Lines([(-1, 0, 0), (0, 0, 0), (1, 0, 0)], color=dv.per_edge(np.eye(3)[:2])), dv.Scene()
    scene.add(lines, Unlit(size=6))
    scene.add(dv.Mesh(np.eye(3) - np.array([0, 1, 2]), [(0, 1, 2)], color=dv.per_edge("blue")), Unlit())
    pixels = renderer_for(scene).render(FLAT).pixels[..., :3]
    assert pixels[32, [4, 26, 38, 60]].tolist() == [[255, 0, 0]] * 2 + [[0, 255, 0]] * 2
    assert pixels[54, 42].tolist() == [255, 255, 255]  # faces have no use for it


@pytest.mark.parametrize("levels", [slow(0), 2])
def test_selected_edges_and_faces_show_and_are_found_by_a_box(renderer_for, levels):
    surface, scene = dv.Subdivision(dv.geometry.plane(1.5, 3), levels), dv.Scene()
    obj, renderer = (
        scene.add(surface, Unlit(color="blue"), Hull(size=3), SelectedFaces()),
        renderer_for(scene),
    )
    plain = renderer.render(FLAT)
    surface.selected_edges = top = surface.find_edges([(1, 2)])
    rows, columns = np.nonzero(difference(plain, renderer.render(FLAT)))
    assert abs(rows.mean() - 7.5) < 1 and abs(columns.mean() - 31.5) < 1
    surface.selected_edges, surface.selected_faces = [], [8]
    changed = difference(plain, renderer.render(FLAT)) > 0
    assert changed[41:55, 41:55].all() and not changed[:37].any() and not changed[:, :37].any()
    assert renderer.pick_box(28, 2, 36, 12, kind="edge")[obj].tolist() == top.tolist()
    assert renderer.pick_box(28, 28, 50, 34, kind="face")[obj].tolist() == [4, 5]
    assert (
        renderer.pick_box(20, 20, 44, 28, kind="edge")[obj].tolist() == surface.edges_around([5, 6]).tolist()
    )
    surface.remove_faces([0])
    assert (
        renderer.pick_box(44, 44, 50, 50, kind="face")[obj].tolist() == [0] == surface.selected_faces.tolist()
    )
    assert renderer.pick(47, 47).face == 0


@pytest.mark.parametrize("levels", [0, slow(1)])
def test_rays_see_edits_and_the_bvh_is_built_again_only_now_and_then(renderer_for, monkeypatch, levels):
    monkeypatch.setattr(ordering, "_FEW_STRAYS", 60 + 900 * levels)
    model, scene = Model(*grid(8, "mixed")), dv.Scene()
    editor = Editor(dv.Subdivision(model.mesh(), levels), model, 2)
    scene.add(editor.geometry, Unlit(), position=(0, 0, -1))
    scene.add(quad(), dv.Shader(LOOKS_DOWN))
    renderer, rebuilt = renderer_for(scene), []
    for kind in (
        "append",
        "remove",
        "extrude",
        "remove_faces",
        "split",
        "move",
        "remove",
        "extrude",
        "remove",
    ):
        editor.edit(kind)
        frame = renderer.render(FLAT)
        assert not difference(frame, fresh_frame(renderer, FLAT)).any()
        rebuilt.append(
            frame.stats.uploaded["bvh_order"] >= 4 * len(editor.geometry.descriptor().stream("index").array)
        )
    assert 1 < sum(rebuilt) < 5
    scene.remove(scene.objects[1])
    seen = renderer.render(FLAT).pixels[..., 0] == 255
    assert (seen != (frame.pixels[..., 0] == 255)).mean() < 0.003
