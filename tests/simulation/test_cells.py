"""Volume meshes and sections, against closed forms."""

import copy
import pickle

import numpy as np
import pytest
from grids import SPLITS, grid, seen_on
from pictures import difference, fresh_frame

import deltaview as dv

TOP = dv.Camera.orthographic((0, 0, 9), height=4)
SLANTED = (-0.3, 0.2, -1, 0.13)
SLOPE = np.array([1.0, -2, 3])
LIFTED = """import deltaview;
struct Inputs {}
struct Parameters {}
float3 displace(Inputs v, Parameters p, Placing s) { return 1; }
float4 shade(Inputs v, Parameters p, Shading s) { return 1; }"""


def solid(shape="hexahedra", n=4):
    positions, cells = grid(n, shape)
    scene = dv.Scene(background="black")
    geometry = dv.Cells(positions, cells, t=positions @ SLOPE, number=dv.per_cell(np.arange(len(cells))))
    return scene, scene.add(geometry, dv.shaders.ColorMap("t", lit=False))


def volume_of(mesh):
    a, b, c = mesh.positions[mesh.triangulated().triangles.array.T].astype(float)
    return np.einsum("ij,ij", a, np.cross(b, c)) / 6


@pytest.mark.parametrize("shape", [*SPLITS, "mixed"])
def test_the_boundary_is_the_outer_faces_wound_outwards_even_if_cells_are_inverted(shape):
    positions, cells = grid(3 if shape != "pyramids" else 1, shape)
    for mirror in (1, -1):
        volume = dv.Cells(positions * (mirror, 1, 1), cells, number=dv.per_cell(np.arange(len(cells))))
        surface = volume.boundary()
        assert volume_of(surface) == pytest.approx(8) and (np.abs(surface.positions).max(axis=1) == 1).all()
        for face, cell in zip(surface.faces, surface["number"], strict=True):
            assert {*map(tuple, surface.positions[face])} <= {*map(tuple, volume.positions[cells[cell]])}
    assert [list(cell) for cell in volume.cells] == [list(cell) for cell in cells]


def test_the_boundary_does_not_depend_on_how_cells_fall_into_blocks(monkeypatch):
    positions, cells = grid(4, "mixed")
    whole = dv.Cells(positions, cells).boundary().faces.tolist()
    monkeypatch.setattr("deltaview.geometry.cell_topology._BLOCK", 7)
    assert dv.Cells(positions, cells).boundary().faces.tolist() == whole


def test_a_collapsed_hexahedron_meets_a_wedge():
    positions, wedges = grid(2, "wedges")
    cells = [w if i % 3 else w[[0, 1, 2, 2, 3, 4, 5, 5]] for i, w in enumerate(wedges)]
    assert len(dv.Cells(positions, cells).boundary().faces) == len(
        dv.Cells(positions, wedges).boundary().faces
    )


@pytest.mark.parametrize(
    "shape", [*(pytest.param(s, marks=pytest.mark.system) for s in ("tetrahedra", "pyramids")), "mixed"]
)
def test_a_section_shows_the_values_inside_and_picks_give_the_cell(renderer_for, shape):
    scene, obj = solid(shape)
    renderer = renderer_for(scene)
    for planes in ([SLANTED], [SLANTED, (0.7, 0, -1, 0.2)], [(0, 0, -1, 0.5)]):
        obj.clip = planes
        frame, points = renderer.render(TOP, aovs=["t", "number", "depth"]), seen_on(planes)
        inside = (np.abs(points) < 1).all(axis=-1)
        assert (np.isfinite(frame.aovs["depth"]) == inside).all()
        assert np.abs(frame.aovs["t"] - points @ SLOPE)[inside].max() < 0.01
        assert (
            np.abs(
                frame.pixels[inside] / 255 - obj.shaders[0].colors([-6, 6, *points[inside] @ SLOPE])[2:]
            ).max()
            < 0.02
        )
        cells = obj.geometry.cells
        for row, column in np.argwhere(inside)[::97]:
            hit = renderer.pick(column, row)
            corners = obj.geometry.positions[cells[hit.cell]]
            assert hit.cell == frame.aovs["number"][row, column] and hit.face is None
            below = points[row, column] - (0, 0, 1e-4)  # on a layer of vertices, the cell is the one kept
            assert (corners.min(axis=0) <= below + 1e-5).all() and (below <= corners.max(axis=0) + 1e-5).all()
            assert hit.vertex in cells[hit.cell]
    obj.clip = None
    frame = renderer.render(TOP, aovs=["number"])
    hit = renderer.pick(20, 41)
    assert hit.cell == frame.aovs["number"][41, 20] and hit.vertex in cells[hit.cell]


def test_a_time_step_uploads_one_array_and_dragging_a_plane_none(renderer_for):
    scene, obj = solid("tetrahedra", 9)
    obj.clip, cells = SLANTED, obj.geometry
    renderer = renderer_for(scene)
    renderer.render(TOP)
    cells["t"] = cells["t"] ** 2
    stats = renderer.render(TOP).stats
    assert stats.uploaded.keys() <= {"t", "parameters"} and stats.uploaded["t"] == 4000 and not stats.computed
    for offset in (0.3, -0.4):
        obj.clip = (*SLANTED[:3], offset)
        frame = renderer.render(TOP)
        assert frame.stats.uploaded == {"parameters": 60}
        assert frame.stats.computed.keys() == {"section"}
    assert not difference(frame, fresh_frame(renderer, TOP)).any()


def test_dragging_a_groups_plane_uploads_it_once_and_redraws_what_it_cuts(renderer_for):
    scene = dv.Scene()
    group, ball = scene.add(), dv.geometry.sphere(0.1, (8, 4))
    for x in np.linspace(-0.3, 0.3, 30):
        scene.add(ball, dv.shaders.Unlit(), position=(x, 0, 0), parent=group)
    group.clip, renderer = (0, 1, 0, 0), renderer_for(scene, (128, 128))
    before = renderer.render(TOP)
    renderer.engine.observers.append((plans := []).append)
    group.clip = (1, 0, 0, 0)
    frame = renderer.render(TOP)
    assert frame.stats.uploaded == {"parameters": 44} and "requirements" not in plans[0].changes
    assert difference(frame, before).any() and not difference(frame, fresh_frame(renderer, TOP)).any()
    assert frame.stats.pixels_drawn <= 128 * 128 / 8 or not renderer.engine.device.is_cpu


@pytest.mark.system
def test_a_section_follows_moves_warps_and_edits_of_each_object(renderer_for):
    scene, obj = solid("tetrahedra")
    group = scene.add()
    obj.parent, group.clip, cells = group, SLANTED, obj.geometry
    twin = scene.add(cells, *obj.shaders, position=(9, 0, 0))
    twin.clip = (1, 0, 0, -9)
    renderer, points = renderer_for(scene), seen_on([SLANTED])
    inside = (np.abs(points[..., :2]) < 1).all(axis=-1)
    warp = dv.Morph(np.broadcast_to((0, 0, 1.0), (1, len(cells.positions), 3)))
    for edit, lift in [
        (lambda: None, 0),
        (lambda: setattr(group, "position", (0, 0, 0.3)), 0.3),
        (lambda: obj.deformers.append(warp), 0.3),
        (lambda: setattr(warp, "weights", [-0.5]), -0.2),
        (lambda: cells.edit(slice(None), position=cells.positions + np.array([0, 0, 0.4])), 0.2),
    ]:
        edit()
        values = renderer.render(TOP, aovs=["t"]).aovs["t"]
        assert np.abs(values - (points - (0, 0, lift)) @ SLOPE)[inside].max() < 0.01


def test_every_cut_cell_is_listed_among_many(renderer_for):
    """There are enough of them for every level of the counts."""
    scene, obj = solid("tetrahedra", 36)
    obj.clip, points = SLANTED, seen_on([SLANTED])
    inside = (np.abs(points) < 1).all(axis=-1)
    wanted = obj.shaders[0].colors([-6, 6, *points[inside] @ SLOPE])[2:]
    assert np.abs(renderer_for(scene).render(TOP).pixels[inside] / 255 - wanted).max() < 0.02


def test_edits_inside_are_redrawn(renderer_for):
    scene, obj = solid("tetrahedra", 8)
    cells, obj.clip = obj.geometry, (0, 0, -1, 0.1)
    obj.shaders[0].range = (-6, 6)
    renderer, middle = renderer_for(scene, (128, 128)), len(cells.positions) // 2
    before = renderer.render(TOP)
    for edit in (lambda: cells.edit([middle], t=6), lambda: cells.edit([middle], position=(0.1, 0, 0.05))):
        edit()
        frame = renderer.render(TOP)
        assert difference(frame, before).any() and not difference(frame, fresh_frame(renderer, TOP)).any()
        before = frame


@pytest.mark.system
def test_each_instance_is_cut_where_it_is(renderer_for):
    scene, obj = solid("tetrahedra")
    obj.geometry, obj.clip = dv.Instances(obj.geometry, [(-1, 0, 0), (1, 0, 0.2)]), SLANTED
    values, points = renderer_for(scene).render(TOP, aovs=["t"]).aovs["t"], seen_on([SLANTED])
    local = points - np.where(points[..., :1] < 0, (-1, 0, 0), (1, 0, 0.2))
    assert np.abs(values - local @ SLOPE)[(np.abs(local) < 1).all(axis=-1)].max() < 0.01


@pytest.mark.system
def test_edges_are_sharp_and_a_wireframe_draws_the_cells_of_a_section(renderer_for):
    scene, obj = solid()
    obj.shaders = [dv.shaders.Unlit(color="blue"), dv.shaders.Wireframe(color="red", size=2)]
    renderer = renderer_for(scene)
    whole = renderer.render(TOP, aovs=["normal"])
    assert np.allclose(
        whole.aovs["normal"][18:46, 18:46][whole.pixels[18:46, 18:46, 2] > 0], (0, 0, 1), atol=1e-3
    )
    obj.clip = SLANTED
    cut = renderer.render(TOP, aovs=["normal"])
    assert (cut.pixels[whole.pixels[..., 0] > 0, 0] > 0).all()
    faces = cut.aovs["normal"][cut.pixels[..., 2] > 0]
    assert len(faces) > 300 and np.allclose(
        faces, -np.array(SLANTED[:3]) / np.linalg.norm(SLANTED[:3]), atol=2e-3
    )


@pytest.mark.system
def test_a_twisted_mesh_has_no_cracks_between_its_section_and_its_boundary(renderer_for):
    scene, obj = solid()
    positions = obj.geometry.positions
    obj.geometry.positions = positions + np.random.default_rng(0).uniform(-0.15, 0.15, positions.shape)
    obj.shaders, obj.clip = (
        [dv.shaders.Unlit(side="front"), dv.shaders.Unlit(color="red", side="back")],
        SLANTED,
    )
    pixels = renderer_for(scene, (200, 200)).render(dv.Camera((2, 3, 4))).pixels
    assert (pixels[..., 1] > 0).sum() > 5000 and (pixels[..., 0] > pixels[..., 1]).sum() <= 3


def test_a_stream_can_be_derived_from_data_per_cell_but_not_with_data_per_vertex(renderer_for):
    kernel = "import deltaview;\nstruct Sources { Stream<float> number; Stream<float> t; }\n"
    kernel += "float derive(Sources s, Element e) { return -s.number[e]; }"
    dv.derived_stream("negated", kernel, ["number"])
    dv.derived_stream("blended", kernel, ["number", "t"])
    scene, obj = solid()
    renderer, obj.shaders[0].stream = renderer_for(scene), "negated"
    assert (renderer.read(obj, "negated") == -np.arange(64)).all() and obj.shaders[0].limits == (-63, 0)
    obj.shaders[0].stream = "blended"
    with pytest.raises(dv.Error, match="rows per corner"):
        renderer.render(TOP)


def test_a_displacing_shader_is_refused_where_its_section_would_not_meet_it(renderer_for):
    scene, obj = solid()
    obj.clip, obj.shaders = SLANTED, [dv.Shader(LIFTED)]
    with pytest.raises(dv.Error, match=r"dv\.Displacement"):
        renderer_for(scene).render(TOP)


def test_copies_are_whole():
    scene, obj = solid("mixed")
    obj.clip = SLANTED
    for twin in (copy.copy(obj.geometry), pickle.loads(pickle.dumps(scene)).objects[0].geometry):
        assert (twin.boundary()["number"] == obj.geometry.boundary()["number"]).all()


@pytest.mark.parametrize(
    ("cells", "streams", "message"),
    [
        ([(0, 1, 2, 8)], {}, "row 0 of cells holds index 8"),
        ([(0, 1, 2, 3), (0, 1, 2, 3, -1)], {}, "row 1 of cells holds index -1"),
        ([(0, 1, 2, 3), (0, 1, 2)], {}, "cell 1 has 3 vertices"),
        (np.zeros((2, 7), int), {}, r"not \(2, 7\)"),
        ([(0, 1, 2, 3.5)], {}, "whole numbers"),
        ([(0, 1, 2, 3)], {"t": dv.per_cell([1, 2])}, "one for each cell"),
        ([(0, 1, 2, 3)], {"t": dv.per_face(np.ones(4))}, "per face"),
    ],
)
def test_bad_cells_are_named(cells, streams, message):
    with pytest.raises(dv.Error, match=message):
        dv.Cells(grid(1)[0], cells, **streams)


def shell(*boxes):
    """Cubes as one mesh: (size, centre), with a negative size for a cavity."""
    cube = dv.Cells(*grid(1)).boundary()
    positions = np.concatenate([cube.positions * size + centre for size, centre in boxes])
    faces = np.concatenate([cube.faces + 8 * i for i in range(len(boxes))])
    return dv.Mesh(positions, faces, t=positions @ SLOPE)


@pytest.mark.parametrize("samples", [1, pytest.param(4, marks=pytest.mark.system)])
def test_a_cap_closes_the_cut_but_leaves_cavities_open(renderer_for, samples):
    scene = dv.Scene(background="black")
    mesh = shell((1, 0), (-0.5, 0), (0.5, (1.25, 0, -0.2)))
    obj = scene.add(mesh, dv.shaders.Normals())
    obj.clip, obj.cap = SLANTED, True
    renderer, points = renderer_for(scene, samples=samples), seen_on([SLANTED])
    outer, cavity, joined = (
        (np.abs(points - centre) < size).all(axis=-1)
        for size, centre in ((1, 0), (0.5, 0), (0.5, (1.25, 0, -0.2)))
    )
    inside = (outer & ~cavity) | joined
    frame = renderer.render(TOP, aovs=["depth", "t"])
    assert (np.isclose(frame.aovs["depth"], 9 - points[..., 2], atol=1e-3) == inside).all()
    assert np.abs(frame.aovs["t"] - points @ SLOPE)[inside].max() < 0.01
    normal = -np.array(SLANTED[:3]) / np.linalg.norm(SLANTED[:3])
    assert np.abs(frame.pixels[20, 20, :3] - 255 * (normal + 1) / 2).max() <= 2
    hit = renderer.pick(20, 20)
    assert hit.object is obj and hit.face is None and hit.position == pytest.approx(points[20, 20], abs=1e-3)
    obj.cap = False
    assert renderer.render(TOP, aovs=["depth"]).aovs["depth"][20, 20] == pytest.approx(10, abs=1e-3)
