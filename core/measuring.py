"""The box around deformed objects, as they are posed. Only a device knows where deformers put things."""

from deltaview.core.scene.object import Object, Shaders
from deltaview.core.scene.scene import Scene
from deltaview.core.update.options import Options
from deltaview.geometry.arrays import Array
from deltaview.shaders.surfaces import Unlit


def posed_bounds(scene: Scene, chosen: set[Object]) -> Array | None:
    from deltaview.core.engine import Engine  # loads Vulkan

    plain = Unlit()

    class OnlyPositions(Options):
        def shaders_of(self, objects: list[Object], own: list[Shaders]) -> list[Shaders]:
            return [plain if obj in chosen else () for obj in objects]

    engine = Engine(scene, OnlyPositions())
    try:
        return engine.bounds(exact=True)
    finally:
        engine.close()
