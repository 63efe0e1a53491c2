"""Scenes that are awkward to save, by name. Each function fills an empty scene."""

import numpy as np

import deltaview as dv
from deltaview import geometry as shapes
from deltaview.shaders import PBR, Fog, Lambert, Unlit, Wireframe

_random = np.random.default_rng(0)
POINTS = _random.uniform(-1, 1, (30, 3))
IMAGE = _random.integers(0, 255, (4, 4, 3), np.uint8)
GAPPED = np.where(np.arange(30)[:, None] % 7 == 3, np.nan, POINTS)
FAR = np.array([500_000.123, 4_000_000.456, 0])
SHEAR = [(1, 0.6, 0, 0), (0, -1, 0.3, 0), (0, 0, 0.5, 0), (0, 0, 0, 1)]


def sheet(**streams):
    """A bent square without UVs or normals."""
    plane = shapes.plane(2, 2)
    x, y, _ = plane.positions.T
    return dv.Mesh(np.stack([x, y, 0.3 * x * y], axis=1), plane.faces, **streams)


def fed(scene):
    mesh = sheet(color=(0.0, 0, 1), other=np.abs(POINTS[:9]))
    scene.add(mesh, PBR().feed(color="other"))


def edited(scene):
    """Its corners are no longer stored in order, and some of its normals are stale."""
    mesh = sheet(normal=dv.per_corner(POINTS[:16] * 0.4 + (0, 0, 1)), uv=dv.per_corner(POINTS[:16, :2]))
    mesh.edit_faces([0], [mesh.faces[0][:3]])
    mesh.remove_faces([1])
    mesh.edit([8], position=(1, -1, 1))
    scene.add(mesh, PBR(color_map=IMAGE))


def subsets(scene):
    mesh = sheet()
    scene.add(mesh, PBR(color="red"), faces=[0])
    scene.add(mesh, PBR(color="blue"), faces=[1, 2, 3])


def textures(scene):
    scene.add(shapes.plane(1), PBR(color_map=IMAGE), position=(-0.6, 0, 0))
    scene.add(shapes.plane(1), PBR(color_map=IMAGE[::-1]), position=(0.6, 0, 0))
    scene.add(sheet(), PBR(color="lime"), position=(0, 0, -1))


def sheared_family(scene):
    scene.add(sheet(), parent=scene.add(sheet(), transform=SHEAR), position=(0.5, 0.5, 1), scale=0.5)


def rig(scene):
    """Joints with no common root, one hidden and listed twice; a vertex without weights; a jump in time."""
    hip, knee = scene.add(name="hip", scale=(-1, 1, 1)), scene.add(name="knee", position=(0, 1, 0))
    knee.visible = False
    joints = np.tile([0, 1, 1, 2, 0], (9, 1))
    weights = np.abs(POINTS[:9, [0, 1, 2, 0, 1]]) * (np.arange(9) > 0)[:, None]
    morph = dv.Morph([np.zeros((9, 3)), np.abs(POINTS[:9]) * (0, 0, 0.3)], (0.5, 0))
    mesh = sheet(wear=dv.per_face(np.arange(4.0)))
    scene.add(
        mesh,
        name="body",
        position=(0.2, 0, 0),
        deformers=[morph, dv.Skin([hip, knee, knee], joints, weights)],
    )
    turns = [(0, 0, 0, 2), (0, 0, 0.4, 1), (0, 0.3, 0, 1), (0, 0, 0, 1)]
    lift = np.zeros((2, 3, 3)) + np.array([(0, 1, 0), (0, 1.5, 0)])[:, None]
    scene.animation.add(
        dv.Clip(
            "kick",
            [
                dv.Channel(hip, "rotation", [0, 0.4, 0.4, 1], turns),
                dv.Channel(knee, "position", [0, 1], lift, "cubic"),
                dv.Channel(morph, "weights", [0, 0.5], [(0, 0), (0, 1)], "step"),
            ],
            rest={hip: ((0, 0, 0, 1), (-1, 1, 1))},
        ),
        dv.Clip("stoop", [dv.Channel(knee, "position", [0], [[(0, 0, 0), (0, 0.5, 0), (0, 0, 0)]], "cubic")]),
    )


def _with(geometry, *shaders, **placing):
    return lambda scene: scene.add(geometry, *shaders, **placing)


def _setting(name, value):
    return lambda scene: setattr(scene if hasattr(scene, name) else scene.add(sheet()), name, value)


def _both(*fills):
    return lambda scene: [fill(scene) for fill in fills]


_ALL, _GLB = (".glb", ".obj", ".ply", ".stl"), (".glb",)
_plane, _drum = shapes.plane(2), shapes.cylinder()

CASES = {
    "gaps in points": (_with(dv.Points(GAPPED, color=np.abs(POINTS)), Unlit()), (".ply",)),
    "gaps in lines": (_with(dv.Lines(GAPPED), Unlit(color="red")), (".ply",)),
    "gaps in instances": (_with(dv.Instances(shapes.box(0.2), GAPPED, rotation=(0, 0, 2.0, 2))), ()),
    "gaps in data": (_with(sheet(heat=GAPPED[:9, 0], Heat=POINTS[:9, 1])), (".ply",)),
    "nothing but gaps": (_with(dv.Points(POINTS * np.nan)), (".ply",)),
    "shear": (sheared_family, _ALL),
    "a scale of 0": (_with(sheet(), scale=(1, 1, 0)), _ALL),
    "a projection": (
        _with(sheet(), transform=[(1, 1, 0, 0), (0, 1, 0, 0), (1, 1, 0, 0), (0, 0, 0, 1)]),
        _ALL,
    ),
    "bright colours": (
        _with(sheet(color=3 * np.abs(POINTS[:9])), PBR(color=(0.2, 1.5, 0.2), sheen_color=(2.0, 0, 0))),
        (),
    ),
    "bright emission": (
        _with(sheet(), PBR(color="black", emissive=(1.5, 0.2, 0), emissive_strength=0.2)),
        (".glb", ".obj"),
    ),
    "a float map": (_with(_plane, PBR(color="black", emissive="#404040", emissive_map=IMAGE / 20)), _GLB),
    "a low ior": (_with(sheet(), PBR(ior=0.5)), ()),
    "only uv1": (_with(sheet(uv1=POINTS[:9, :2])), (".glb", ".ply")),
    "tangents": (_with(sheet(normal=(0, 0, 3.0), tangent=(2.0, 0, 0, -3))), (".glb", ".ply")),
    "sizes": (_with(dv.Points(POINTS, size=9), Unlit()), (".glb", ".ply")),
    "a shader's size": (_with(dv.Points(POINTS), Unlit(size=9)), ()),
    "coloured points": (_with(dv.Points(POINTS), Unlit(color="red")), (".glb", ".obj", ".ply")),
    "points beside faces": (_both(_with(dv.Points(POINTS), Unlit()), _with(sheet())), (".glb", ".obj")),
    "unlit faces": (_with(sheet(), Unlit(color="red")), _GLB),
    "matte faces": (_with(sheet(), Lambert(color="red")), (".glb", ".obj")),
    "the back": (_with(shapes.torus(), PBR(side="back")), ()),
    "an overlay": (_with(sheet(), PBR(), Wireframe(size=3)), ()),
    "a feed": (fed, (".glb", ".ply")),
    "subsets": (subsets, _ALL),
    "textures": (textures, (".glb", ".obj", ".ply")),
    "a texture times colours": (
        _with(sheet(uv=POINTS[:9, :2], color=(1.0, 0, 0)), PBR(color_map=IMAGE)),
        _GLB,
    ),
    "nearest texels": (_with(_plane, PBR(color_map=dv.Texture(IMAGE, filter="nearest"))), _GLB),
    "mirrored texels": (
        _with(_plane, PBR(color_map=dv.Texture(IMAGE, wrap="mirror", transform=(2, 0, 0, 0, 2, 0)))),
        _GLB,
    ),
    "a roughness map": (
        _with(_plane, PBR(metallic=0.8, roughness=0.7, metallic_roughness_map=IMAGE)),
        (".glb", ".obj"),
    ),
    "a bump map": (_with(_plane, PBR(bump_map=IMAGE, bump_scale=9)), (".obj",)),
    "a coat": (_with(sheet(), PBR(color="navy", clearcoat=1)), (".glb", ".obj")),
    "glass": (_with(sheet(), PBR(transmission=1, roughness=0)), _GLB),
    "a clip": (_setting("clip", (1, 0, 0, 0)), ()),
    "an environment": (_both(_with(sheet()), _setting("environment", "orange")), ()),
    "a turned studio": (_both(_with(sheet()), _setting("environment", dv.Environment(rotation=90))), ()),
    "fog": (_both(_with(sheet()), _setting("atmosphere", Fog(density=0.5))), ()),
    "a background": (_setting("background", "white"), ()),
    "a smooth angle": (
        _with(dv.Mesh(_drum.positions, _drum.faces, smooth_angle=50)),
        (".glb", ".obj", ".ply"),
    ),
    "colours of segments": (
        _with(dv.Lines(POINTS, color=dv.per_edge(np.abs(POINTS[1:]))), Unlit()),
        (".glb", ".obj", ".ply"),
    ),
    "data on edges": (_with(sheet(strain=dv.per_edge(np.arange(12.0)))), ()),
    "an edited mesh": (edited, (".glb", ".obj", ".ply")),
    "a selection": (lambda scene: setattr(scene.add(sheet()).geometry, "selected_faces", [0]), ()),
    "a ground": (_setting("ground", "shadow"), ()),
    "axes": (_both(_with(sheet()), _with(dv.Axes())), ()),
    "a cage": (_with(dv.Subdivision(shapes.box())), ()),
    "far instances": (
        _with(dv.Instances(shapes.box(0.2), POINTS + FAR), position=-FAR),
        (".glb", ".obj", ".ply"),
    ),
    "a stream called red": (_with(sheet(red=np.arange(9.0), color=np.abs(POINTS[:9]))), _GLB),
    "a rig": (rig, _GLB),
    "a rig with Z up": (_both(rig, _setting("up", "z")), _GLB),
    "no UVs for a texture": (_with(sheet(), PBR(color_map=IMAGE)), ()),
}
"""How to make each, and the formats that must hold all of it."""


def made(name):
    scene = dv.Scene()
    CASES[name][0](scene)
    return scene
