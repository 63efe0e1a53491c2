"""Morphs, skins and displacements as the GPU evaluates them, and what posing costs."""

import pickle

import numpy as np
import pytest
from pictures import unit
from surfaces.gltf_oracle import Gltf, matrix
from surfaces.surface_oracles import OCTAHEDRON, grid, set_distance, subdivided

import deltaview as dv
from deltaview.shaders import ControlPoints, Lambert

POINTS, FACES = OCTAHEDRON
INFLATE = """
import deltaview;

struct Inputs { float3 position; float3 normal; float amount; float time; }
struct Parameters { [Default(1)] float gain; float3 drift; }

float3 displace(Inputs v, Parameters p)
{
    return v.normal * v.amount * p.gain + p.drift * v.time * v.position.z;
}
"""


def area_weighted(points, faces=FACES):
    corners, normals = points[faces], np.zeros_like(points)
    np.add.at(normals, faces, np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, None])
    return unit(normals)


def pose(random):
    return matrix(random.normal(0, 0.3, 3), random.normal(size=4), random.uniform(0.7, 1.4, 3))


class Rig:
    """Three joints in a chain, and random influences, five for each vertex."""

    def __init__(self, scene, seed=0):
        self.random = random = np.random.default_rng(seed)
        self.joints = []
        for _ in range(3):
            self.joints.append(
                scene.add(transform=pose(random), parent=self.joints[-1] if self.joints else None)
            )
        self.binds = np.array([pose(random) for _ in range(3)])
        self.indices, self.weights = random.integers(0, 3, (6, 5)), random.random((6, 5))
        self.skin = dv.Skin(self.joints, self.indices, self.weights, self.binds)

    def blends(self):
        palette = np.array([joint.world_transform for joint in self.joints]) @ self.binds
        return np.einsum(
            "vk,vkij->vij", self.weights / self.weights.sum(1, keepdims=True), palette[self.indices]
        )

    def posed(self, points):
        return np.einsum("vij,vj->vi", self.blends()[:, :3], np.c_[points, np.ones(6)])


@pytest.mark.parametrize(
    ("name", "clips"),
    [
        *(("Fox/Fox.gltf", [clip]) for clip in range(3)),
        ("CesiumMan/CesiumMan.glb", None),
        ("AnimatedMorphCube/AnimatedMorphCube.glb", None),
        ("InterpolationTest/InterpolationTest.glb", None),
    ],
)
def test_gltf_samples_match_the_specification(view, assets, name, clips):
    gltf, root = Gltf(assets / "gltf" / name), view.scene.add(dv.load(assets / "gltf" / name), Lambert())
    if clips:
        root.animation.play(*(list(root.animation.clips)[clip] for clip in clips))
    view.draw()
    for view.scene.time in (0.31, 0.5, 1.1, 1.9, 100):
        assert not {"position", "normal", "tangent", "index", "targets"} & view.draw().stats.uploaded.keys()
        expected = list(gltf.positions(view.scene.time, clips or range(len(gltf.json["animations"]))))
        drawn = [view.world(obj) for obj in view.scene if obj.geometry is not None]
        assert len(drawn) == len(expected)
        for points in expected:
            errors = [np.abs(mine - points).max() for mine in drawn if mine.shape == points.shape]
            assert min(errors) < 1e-5 * np.abs(points).max()


def test_a_morph_uploads_only_its_weights_and_normals_follow(view):
    targets = np.random.default_rng(0).normal(0, 0.2, (3, 6, 3))
    morph, mesh = dv.Morph(targets), dv.Mesh(POINTS, FACES)
    obj, plain = view.scene.add(mesh, Lambert(), deformers=[morph]), view.scene.add(mesh, Lambert())
    view.draw()
    morph.weights = weights = [0.5, 0, -1]
    assert view.draw().stats.uploaded == {"weights": 12}
    expected = POINTS + np.tensordot(weights, targets, 1)
    assert np.allclose(view.read(obj), expected, atol=1e-6)
    assert np.allclose(view.read(obj, "normal"), area_weighted(expected), atol=1e-5)
    assert np.array_equal(view.read(plain), POINTS)
    morph.weights = weights
    assert not view.draw().stats.computed


def test_supplied_normals_and_tangents_are_carried_through_a_morph_and_a_skin(view):
    rig = Rig(view.scene)
    normals, tangents, offsets = rig.random.normal(size=(3, 6, 3))
    mesh = dv.Mesh(POINTS, FACES, normal=normals, tangent=np.c_[tangents, -np.ones(6)], uv=POINTS[:, :2])
    morph = dv.Morph([offsets], [0.5], normal=[offsets], tangent=[-offsets])
    obj = view.scene.add(mesh, Lambert(), deformers=[morph, rig.skin])
    linear = rig.blends()[:, :3, :3]
    normals = unit(np.einsum("vji,vj->vi", np.linalg.inv(linear), normals + offsets / 2))
    tangents = unit(np.einsum("vij,vj->vi", linear, tangents - offsets / 2))
    assert np.allclose(view.read(obj), rig.posed(POINTS + offsets / 2), atol=1e-5)
    assert np.allclose(view.read(obj, "normal"), normals, atol=1e-4)
    assert np.allclose(view.read(obj, "tangent")[:, :3], tangents, atol=1e-4)
    bitangents = -unit(np.cross(normals, tangents)) * np.sign(np.linalg.det(linear))[:, None]
    assert np.allclose(view.read(obj, "bitangent"), bitangents, atol=1e-3)


def test_supplied_normals_that_cannot_be_carried_are_derived_and_stay_hard(view):
    offsets = np.random.default_rng(0).normal(0, 0.2, (6, 3))
    morph, bent = dv.Morph([offsets], [1]), POINTS + offsets
    smooth = view.scene.add(dv.Mesh(POINTS, FACES, normal=POINTS), Lambert(), deformers=[morph])
    flat = view.scene.add(dv.Mesh(POINTS, FACES, normal=dv.per_face(POINTS[FACES].sum(1))), deformers=[morph])
    assert np.allclose(view.read(smooth, "normal"), area_weighted(bent), atol=1e-5)
    corners = bent[FACES]
    sides = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    assert np.allclose(view.read(flat, "normal").reshape(8, -1, 3), sides[:, None], atol=1e-5)

    partly = view.scene.add(dv.Mesh(POINTS, FACES, normal=POINTS), Lambert(), deformers=[morph])
    view.draw()
    partly.geometry.edit([0], position=(2, 0, 0))
    assert np.allclose(
        view.read(partly, "normal"), area_weighted(partly.geometry.positions + offsets), atol=1e-5
    )


def test_joints_alone_place_a_skin_wherever_its_objects_stand(view):
    rig, mesh = Rig(view.scene), dv.Mesh(POINTS, FACES)
    objects = [
        view.scene.add(mesh, Lambert(), transform=pose(rig.random), deformers=[rig.skin]) for _ in range(2)
    ]
    rig.joints[0].visible = False
    for moved in (rig.joints[1], objects[1]):
        view.draw()
        moved.transform = pose(rig.random)
        assert view.draw().stats.uploaded.keys() == {"transform"}
        for obj in objects:
            assert np.allclose(view.world(obj), rig.posed(POINTS), atol=1e-5)
    assert view.is_fresh()


def test_a_skin_without_binds_starts_at_rest_and_holds_unweighted_vertices(view):
    far = np.array([500_000, 5_000_000, 2000])
    joint = view.scene.add(position=far)
    skin = dv.Skin([joint], [[0, 99]] * 6, [[2, 0]] * 5 + [[0, 0]])
    obj = view.scene.add(dv.Mesh(POINTS + far, FACES), Lambert(), deformers=[skin])
    assert np.allclose(view.world(obj) - far, POINTS, atol=1e-5)
    joint.transform = matrix(far, scale=(2, 2, 2))
    assert np.allclose(view.world(obj) - far, [*2 * POINTS[:5], POINTS[5]], atol=1e-5)


def test_a_removed_joint_keeps_its_pose_until_no_skin_reads_it(view):
    rig = Rig(view.scene)
    obj = view.scene.add(dv.Mesh(POINTS, FACES), Lambert(), deformers=[rig.skin])
    expected, slots = rig.posed(POINTS), {joint.slot for joint in rig.joints}
    view.scene.remove(rig.joints[0])
    assert not slots & {view.scene.add(position=(9, 9, 9)).slot for _ in range(3)}
    obj.deformers.append(dv.Morph(np.zeros((1, 6, 3))))
    assert np.allclose(view.world(obj), expected, atol=1e-5)
    again = view.scene.add(dv.Scene().add(view.scene).scene)
    (twin,) = (member for member in again.subtree() if member.geometry)
    assert np.allclose(view.world(twin), expected, atol=1e-5)
    view.scene.remove(again)
    obj.deformers.clear()
    assert slots == {view.scene.add().slot for _ in range(3)}


def test_copies_share_their_mesh_and_only_those_that_move_are_skinned_again(view):
    model = dv.Scene()
    rig = Rig(model)
    model.add(dv.Mesh(POINTS, FACES), Lambert(), name="body", deformers=[rig.skin])
    model.animation.add(
        dv.Clip("rise", [dv.Channel(rig.joints[1], "position", [0, 1], [(0, 0, 0), (0, 0, 1)])])
    )
    roots = [view.scene.add(model, position=(x, 0, 0)) for x in range(5)]
    assert view.draw().stats.uploaded["position"] == 6 * 12
    roots[3].animation.offset = 0.25
    assert view.draw().stats.computed["position"] == 6
    view.scene.time = 0.5
    for x, root in enumerate(roots):
        model.time = 0.5 + root.animation.offset
        assert np.allclose(view.world(root.children[-1]), rig.posed(POINTS) + np.array([x, 0, 0]), atol=1e-5)
    with dv.Renderer(pickle.loads(pickle.dumps(view.scene)), size=(8, 8)) as other:
        assert np.array_equal(other.read(other.scene["body"], "position"), view.read(view.scene["body"]))


def test_a_displacement_reads_streams_parameters_and_time(view):
    amount = np.linspace(0.1, 0.6, 6)
    inflate = dv.Displacement(INFLATE, drift=(1, 0, 0))
    obj = view.scene.add(dv.Mesh(POINTS, FACES, amount=amount), Lambert(), deformers=[inflate])
    assert inflate.requirements == {"position", "normal", "amount", "time"}
    view.draw()
    inflate.gain, view.scene.time = 2, 0.5
    assert view.draw().stats.uploaded.keys() == {"parameters", "time"}
    expected = POINTS * (1 + 2 * amount[:, None]) + np.outer(POINTS[:, 2] / 2, (1, 0, 0))
    assert np.allclose(view.read(obj), expected, atol=1e-5)
    assert np.allclose(view.read(obj, "normal"), area_weighted(expected), atol=1e-5)


def test_deformers_chain_and_feed_a_subdivision(view):
    rig = Rig(view.scene)
    offsets = rig.random.normal(0, 0.2, (6, 3))
    chain = [dv.Morph([offsets], [1]), rig.skin, dv.Displacement(INFLATE)]
    obj = view.scene.add(
        dv.Subdivision(dv.Mesh(POINTS, FACES, amount=0.25)), Lambert(), ControlPoints(), deformers=chain
    )
    view.draw()
    rig.joints[2].transform = pose(rig.random)
    cage = rig.posed(POINTS + offsets)
    cage += 0.25 * area_weighted(cage)
    assert np.allclose(view.read(obj, "control_position"), cage, atol=1e-5)
    assert set_distance(view.read(obj), subdivided(cage, FACES, 2)) < 1e-5
    assert view.is_fresh()


def test_an_edit_stays_local_through_a_chain(view):
    points, faces = grid(20)
    surface = dv.Subdivision(dv.Mesh(points / 8 - 1, faces, amount=0.1), levels=1)
    chain = [dv.Morph(np.ones((1, 400, 3)), [0.1]), dv.Displacement(INFLATE)]
    view.scene.add(surface, Lambert(), deformers=chain)
    view.draw()
    surface.edit([210], position=(0.2, 0.2, 0.5))
    computed = view.draw().stats.computed
    assert computed["control_position"] == 1 + 9  # the morph's row, and the displacement's one-ring
    assert computed["position"] <= 9 * 9
    assert view.is_fresh()


def test_bounds_follow_the_pose():
    scene, morph = dv.Scene(), dv.Morph([POINTS])
    scene.add(dv.Mesh(POINTS, FACES), deformers=[morph], position=(1, 0, 0))
    morph.weights = [2]
    assert np.allclose(scene.bounds(), [(-2, -3, -3), (4, 3, 3)])


def test_points_instances_and_nurbs_can_be_deformed(view):
    lift = dv.Morph([np.tile((0, 0, 0.5), (6, 1))], [1])
    cloud = view.scene.add(dv.Points(POINTS), dv.shaders.Unlit(), deformers=[lift])
    copies = dv.Instances(dv.Subdivision(dv.Mesh(POINTS, FACES), 1), [(0, 0, 0), (1, 0, 0)])
    crowd = view.scene.add(copies, Lambert(), deformers=[lift])
    ring = view.scene.add(dv.geometry.nurbs_torus(levels=1), Lambert())
    rest, normals = view.read(ring), view.read(ring, "normal")
    ring.deformers = [dv.Morph([ring.geometry.positions * (0, 0, -2)], [1])]
    assert np.allclose(view.read(cloud), POINTS + np.array([0, 0, 0.5]))
    assert set_distance(view.read(crowd), subdivided(POINTS, FACES, 1) + np.array([0, 0, 0.5])) < 1e-5
    assert np.allclose(view.read(ring), rest * (1, 1, -1), atol=1e-6)
    assert np.allclose(view.read(ring, "normal"), normals * (-1, -1, 1), atol=1e-5)


def test_a_geometry_that_outgrows_its_deformer_is_an_error_until_either_changes(view):
    obj = view.scene.add(dv.Mesh(POINTS, FACES), Lambert(), deformers=[dv.Morph([POINTS], [0.5])])
    view.draw()
    obj.geometry.replace(*grid(3))
    with pytest.raises(dv.Error, match="6 vertices, but the geometry has 9"):
        view.draw()
    obj.deformers.clear()
    assert view.is_fresh()
