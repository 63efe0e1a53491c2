"""What a new export uploads, and that the frame is then a fresh host's."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from host.rig import instance, material, raster_graph
from host.test_pictures import OPENGL, placed, sheet

from deltaview.tools.host.client import SceneData, TextureData

TRANSFORM_BYTES = 64


@pytest.fixture
def scene():
    random = np.random.default_rng(1)
    meshes = {}
    for index in range(6):
        mesh = sheet(("red", "image")[: index % 3], side=12)
        rough = random.normal(0, 0.1, mesh.normals.shape) * (index % 2)
        meshes[f"mesh {index}"] = replace(
            mesh, positions=mesh.positions * (0.3 + index / 50), normals=mesh.normals + rough
        )
    instances = [instance(name, placed(index / 1.2 - 2, 0, index / 50)) for index, name in enumerate(meshes)]
    return SceneData(
        meshes,
        {"noise": TextureData(random.integers(0, 256, (16, 16, 4), np.uint8))},
        [*instances, instance("mesh 0", placed(0, 0, 1))],
        [material("red", baseColor=[1, 0, 0, 1]), material("image", baseColorTextureId="noise")],
        [
            {
                "type": "POINT",
                "matrixWorld": placed(0, 0, 3).ravel().tolist(),
                "color": [1, 1, 1],
                "energy": 50,
            }
        ],
    )


def renamed(scene):
    """The same scene with every id changed and every list reversed."""

    def new(name):
        return name and f"{name} again"

    return SceneData(
        {
            new(name): replace(mesh, materials=tuple(map(new, mesh.materials)))
            for name, mesh in reversed(scene.meshes.items())
        },
        {new(name): texture for name, texture in scene.textures.items()},
        [item | {"meshId": new(item["meshId"])} for item in reversed(scene.instances)],
        [
            item | {key: new(item.get(key)) for key in ("materialId", "baseColorTextureId")}
            for item in reversed(scene.materials)
        ],
        scene.lights,
    )


@pytest.fixture(params=[deepcopy, renamed], ids=["same ids", "new ids"])
def after(request, host, standard, scene):
    """Renders the scene, then an edit. Returns its uploads, once its frame equals a rebuild's."""
    view = {
        "manifestPath": standard,
        "clipSpace": "blender-opengl",
        "viewProjection": OPENGL.ravel().tolist(),
    }

    def render(data):
        case = host.case(data, raster_graph(ViewMode=2), **view)
        return host.render(case), case.pixels

    def run(edit):
        render(SceneData())
        _, before = render(scene)
        count = len(scene.instances)
        edit(scene)
        result, pixels = render(request.param(scene))
        render(SceneData())
        assert np.array_equal(pixels, render(scene)[1])
        assert np.array_equal(pixels, before) == (
            result["uploadedBytes"] == 0 and len(scene.instances) == count
        )
        assert result["uploadedBytes"] == sum(result["uploaded"].values())
        return result["uploaded"]

    return run


def alter(scene, name, **arrays):
    scene.meshes[name] = replace(scene.meshes[name], **arrays)


def test_nothing_changed(after):
    assert after(lambda scene: None) == {}


def test_moving_uploads_a_matrix(after):
    def move(scene):
        scene.instances[0]["matrixWorld"][11] = -1

    assert after(move) == {"transform": TRANSFORM_BYTES}


@pytest.mark.parametrize(("name", "normal_rows"), [("mesh 0", 1), ("mesh 1", 6)], ids=["smooth", "faceted"])
def test_sculpting_uploads_the_moved_rows(after, name, normal_rows):
    def sculpt(scene):
        mesh = scene.meshes[name]
        positions, normals = mesh.positions.copy(), mesh.normals.copy()
        positions[[0, 84, 168], 2] += 0.4
        normals[mesh.corner_vertices == 84] = 1, 0, 0
        alter(scene, name, positions=positions, normals=normals)

    assert after(sculpt) == {"position": 3 * 12, "exported_normal": normal_rows * 12}


def test_painting_uploads_a_rectangle(after):
    def paint(scene):
        pixels = scene.textures["noise"].pixels.copy()
        pixels[2:6, 3:11] = 255
        scene.textures["noise"] = TextureData(pixels)

    assert after(paint) == {"texture": 4 * 8 * 4}


def test_recolouring_uploads_a_colour(after):
    assert after(lambda scene: scene.materials[0].update(baseColor=[0, 1, 0, 1])) == {"parameters": 16}


def test_removing_the_last_instance_of_its_kind_uploads_nothing(after):
    assert after(lambda scene: scene.instances.pop(2)) == {}


@pytest.mark.parametrize("mesh", ["mesh 1", "mesh 2"], ids=["one material", "two"])
def test_another_instance_shares_its_geometry(after, mesh):
    uploaded = after(lambda scene: scene.instances.insert(0, instance(mesh, placed(0, 0, -1))))
    assert set(uploaded) == {"transform", "items"}


@pytest.mark.parametrize(
    "edit",
    [
        lambda scene: scene.lights.append(scene.lights[0] | {"type": "SUN", "energy": 1}),
        lambda scene: scene.textures.update(noise=TextureData(np.zeros((2, 3, 4), np.uint8))),
        lambda scene: scene.instances[1].update(matrixWorld=placed(scale=(3, 3, 0)).ravel().tolist()),
        lambda scene: alter(scene, "mesh 2", triangles=scene.meshes["mesh 2"].triangles[::-1]),
        lambda scene: alter(scene, "mesh 2", slots=1 - scene.meshes["mesh 2"].slots),
        lambda scene: alter(scene, "mesh 2", materials=()),
        lambda scene: alter(scene, "mesh 2", uvs=None),
        lambda scene: alter(scene, "mesh 0", materials=("image",)),
        lambda scene: alter(scene, "mesh 0", normals=scene.meshes["mesh 1"].normals),
        lambda scene: alter(scene, "mesh 1", normals=scene.meshes["mesh 0"].normals),
    ],
)
def test_other_edits_equal_a_rebuild(after, edit):
    assert after(edit)


def test_camera_alone_reads_and_uploads_nothing(host, scene):
    case = host.case(scene)
    host.render(case)
    case.request["viewProjection"][3] = 0.5
    case.write_request()
    (result,) = host.results()
    assert (result["uploadedBytes"], result["sceneLoadMilliseconds"], result["sceneBuildMilliseconds"]) == (
        0,
        0,
        0,
    )


def test_scene_that_fails_half_way_leaves_no_trace(host, scene):
    case = host.case(scene, clipSpace="blender-opengl", viewProjection=OPENGL.ravel().tolist())
    host.render(case)
    expected, broken = case.pixels, deepcopy(scene)
    alter(broken, "mesh 0", positions=2 * scene.meshes["mesh 0"].positions)
    alter(broken, "mesh 5", materials=("lost",))
    case.set_scene(broken)
    case.write()
    host.failure()
    case.set_scene(scene)
    host.render(case)
    assert np.array_equal(case.pixels, expected)
