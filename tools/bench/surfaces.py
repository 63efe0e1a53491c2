"""Dragging a control point of a subdivision surface, and a crowd of skinned models beside pygfx"""

from collections.abc import Iterator
from functools import partial
from math import log, sin
from typing import TYPE_CHECKING, Any

import numpy as np

from deltaview.tools.bench import Bench, Figures, Row, median_ms, once_ms
from deltaview.tools.bench.peers.contest import same_scene
from deltaview.tools.bench.peers.likeness import hues
from deltaview.tools.bench.scenes import FOV, FRONT, eye, shapes

if TYPE_CHECKING:
    import deltaview as dv

LEVELS = 6
CROWD = 1000
COLOR = (0.9, 0.5, 0.2)
FRAME_SECONDS = 1 / 60


def rows(bench: Bench) -> Iterator[Row]:
    from deltaview.tools.bench.scenes import models

    real = models.asset(models.SPOT) is not None
    ours = bench.measure(drag, min(max(LEVELS + round(log(bench.scale, 4)), 1), LEVELS + 1), bench.size)
    name = f"{'Spot' if real else 'a torus'}, {ours.get('quads', 0):,} quads"
    yield Row.compare("stencils", ours, name=f"{name}: build stencils", under=3000)
    yield Row.compare(
        "rows", ours, name=f"{name}: rows that a drag redoes", unit="%", under=15, note="worst point"
    )
    yield Row.compare("orbit", ours, name=f"{name}: orbit")
    yield Row.compare("drag", ours, name=f"{name}: drag")
    extra = max(ours["drag"] - ours["orbit"], 0) if "drag" in ours else None
    yield Row(f"{name}: drag less orbit", extra, under=0.5)
    yield Row.compare("grab", ours, name=f"{name}: first frame of a drag")

    count = bench.scaled(CROWD, 4)
    ours, peers = (
        bench.measure(crowd, count, bench.size),
        bench.measure_peers({"pygfx": pygfx_crowd}, count, bench.size),
    )
    name = f"{count:,} {'Foxes' if real else 'skinned fish'}"
    yield Row.compare("frame", ours, peers, name=f"{name}: frame", under=8, faster=10)
    yield Row.compare("pose", ours, name=f"{name}: posing on the host")
    yield from same_scene(name, ours, peers)


def drag(levels: int, size: tuple[int, int]) -> Figures:
    import deltaview as dv
    from deltaview.tools.bench.scenes import models

    surface = dv.Subdivision(models.cage(), levels)
    yield "stencils", once_ms(surface.descriptor)
    refined = surface.descriptor().topology
    yield "quads", len(surface.topology.corner_vertex) << 2 * (levels - 1)
    rest = surface.positions.copy()
    scene, shaders = dv.Scene(background=(0, 0, 0, 1)), dv.shaders
    scene.add(
        surface, shaders.Lambert(color=COLOR), shaders.ControlPoints(), shaders.Hull(), shaders.Isoparms()
    )
    camera = dv.Camera(position=FRONT, target=(0, 0, 0), fov=FOV)

    with dv.Renderer(scene, size=size, samples=1) as renderer:

        def orbit(frame: int) -> Any:
            camera.position = eye(frame)
            return renderer.render(camera).pixels

        def move(point: int, frame: int) -> Any:
            surface.edit([point], position=rest[point] * (1.05 + 0.05 * sin(0.3 * frame)))
            camera.position = eye(frame)
            return renderer.render(camera)

        orbit(0)
        redone: list[int] = []

        def grab(point: int) -> None:
            computed = move(point, 0).stats.computed
            redone.append(max(computed["position"], computed["normal"]))

        grabs = [once_ms(partial(grab, point)) for point in range(len(rest))]
        yield "grab", float(np.median(grabs))
        yield "rows", 100 * max(redone) / refined.vertex_count
        yield "orbit", median_ms(orbit)
        yield "drag", median_ms(lambda frame: move(int(np.argmax(redone)), frame).pixels)


def crowd(count: int, size: tuple[int, int]) -> Figures:
    import deltaview as dv
    from deltaview.tools.bench.scenes import models

    model, scene = models.creature(), dv.Scene(background=(0, 0, 0, 1))
    shader = dv.shaders.Lambert(color=COLOR)
    for place, offset in _casting(model, count):
        animation = scene.add(model, shader, transform=place).animation
        assert animation is not None
        animation.loop, animation.offset = True, offset
    camera = dv.Camera(position=FRONT, target=(0, 0, 0), fov=FOV)

    def pose(frame: int) -> None:
        scene.time = frame * FRAME_SECONDS
        scene.transforms.resolve()  # a frame would, but here it is timed with the rest of the posing

    with dv.Renderer(scene, size=size, samples=1) as renderer:

        def play(frame: int) -> Any:
            pose(frame)
            return renderer.render(camera).pixels

        yield "pictures", {"start": hues(play(0)), "later": hues(play(12))}
        yield "frame", median_ms(play)
    yield "pose", median_ms(pose)


def pygfx_crowd(count: int, size: tuple[int, int]) -> Figures:
    """What `pygfx.load_gltf` would build for each model, sharing one geometry and one material."""
    import pygfx as gfx

    import deltaview as dv
    from deltaview.tools.bench.peers import Look
    from deltaview.tools.bench.peers.pygfx import PygfxStage
    from deltaview.tools.bench.scenes import models

    model, stage, mixer = models.creature(), PygfxStage(size, Look.PLAIN), gfx.AnimationMixer()
    body, mesh = next((obj, obj.geometry) for obj in model if isinstance(obj.geometry, dv.Mesh))
    (skin,) = body.deformers
    assert isinstance(skin, dv.Skin) and skin.inverse_binds is not None
    arrays = {
        "positions": mesh.positions,
        "indices": mesh.faces,
        "skin_indices": skin.indices.astype(np.uint32),
    }
    geometry = gfx.Geometry(**{k: np.array(v) for k, v in (arrays | {"skin_weights": skin.weights}).items()})
    material = gfx.MeshPhongMaterial(color=COLOR, flat_shading=True)
    paths = {"position": "translation", "rotation": "rotation", "scale": "scale"}

    for place, offset in _casting(model, count):
        nodes: dict[object, Any] = {None: gfx.Group()}
        nodes[None].local.matrix = place
        stage.group.add(nodes[None])
        for obj in model:
            node = nodes[obj] = gfx.SkinnedMesh(geometry, material) if obj is body else gfx.Bone()
            node.local.matrix = obj.transform
            nodes[obj.parent].add(node)
        nodes[body].bind(gfx.Skeleton([nodes[j] for j in skin.joints], list(skin.inverse_binds)), np.eye(4))
        tracks = [
            gfx.KeyframeTrack(
                *(
                    channel.name,
                    nodes[target],
                    paths[channel.name],
                    channel.curve.times,
                    channel.curve.values,
                ),
                gfx.QuaternionLinearInterpolant if channel.name == "rotation" else gfx.LinearInterpolant,
            )
            for target, channel in model.animation.channels()
        ]
        action = mixer.clip_action(gfx.AnimationClip(tracks=tracks))
        action.play()
        action.time = offset
    stage.look_from(FRONT)

    def play(frames: int) -> Any:
        mixer.update(frames * FRAME_SECONDS)
        return stage.draw()

    yield "pictures", {"start": hues(play(0)), "later": hues(play(12))}
    yield "frame", median_ms(play, lambda frame: 1)


def _casting(model: "dv.Scene", count: int) -> Iterator[tuple[shapes.Array, float]]:
    """For each copy, a transform that stands it side on in a cell of Field's grid, and a time offset."""
    (box,) = (obj.geometry.bounds for obj in model if obj.geometry is not None)
    assert box is not None
    homes, cell = shapes.field_grid(count)
    extent = box[1] - box[0]
    linear = (
        cell
        / extent.max()
        * (np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]]) if extent.argmax() == 2 else np.eye(3))
    )
    places = shapes.translations(homes - linear @ box.mean(axis=0))
    places[:, :3, :3] = linear
    return zip(places, np.random.default_rng(0).uniform(0, model.animation.end, count).tolist(), strict=True)
