"""A jointed robot among 100,000 markers, with a lidar cloud that a worker thread streams in."""

import itertools
import threading
import time
from concurrent.futures import wait

import numpy as np
from pyglm import glm

import deltaview as dv

MARKERS, BEAMS, COLUMNS, SECTORS, REACH = 100_000, 32, 60, 24, 9.0
LIDAR = np.array([0, 3.4, 0])


def ground(x, z):
    return (0.45 * np.sin(0.9 * x) * np.cos(0.7 * z) + 0.3) * np.clip(np.hypot(x, z) / 2 - 1, 0, 1) ** 2


scene = dv.Scene(background="#101318")
paint, steel = dv.shaders.PBR(color="#f2a531", roughness=0.35), dv.shaders.PBR(color="#8b94a3", roughness=0.4)
joints = [scene.add(dv.geometry.box((1.1, 0.3, 1.1)), steel, name="base", position=(0, 0.15, 0))]
LINKS = [("waist", 0.4, 0.5), ("shoulder", 1.3, 0.32), ("elbow", 1.1, 0.24), ("wrist", 0.45, 0.16)]
for name, length, width in LINKS:
    joints.append(scene.add(dv.geometry.sphere(0.75 * width), steel, name=name, parent=joints[-1]))
    scene.add(dv.geometry.box((width, length, width)), paint, parent=joints[-1], position=(0, length / 2, 0))

turn, out = np.arange(MARKERS) * np.pi * (3 - 5**0.5), np.sqrt(np.linspace(1.2**2, REACH**2, MARKERS))
x, z = out * np.cos(turn), out * np.sin(turn)
places = np.column_stack([x, ground(x, z) - 0.05, z])
tile = dv.geometry.plane(0.036)
tile.positions = tile.positions[:, [0, 2, 1]] * (1, 1, -1)
markers = dv.Instances(tile, places, color=np.tile((0.27, 0.31, 0.38), (MARKERS, 1)))
scene.add(markers, dv.shaders.Lambert(), name="markers")

rows = SECTORS * COLUMNS * BEAMS
cloud = dv.Points(np.full((rows, 3), np.nan), distance=np.zeros(rows))  # NaN: nothing has come back yet
colors = dv.shaders.ColorMap("distance", cmap="turbo", range=(3, REACH), label="Range (m)", lit=False, size=3)
scene.add(cloud, colors, name="lidar")

viewport = dv.Viewport(scene, dv.Camera(position=(6, 5, 8), target=(0, 0.6, 0), fov=40), title="Robot")
viewport.playing = True
reach = viewport.ui.slider("Reach", -0.5, 1.0, 0.35)
viewport.ui.color("Paint", paint.color, lambda color: setattr(paint, "color", color))
viewport.ui.choice(
    "Lidar", ["turbo", "viridis", "gray"], on_change=lambda name: setattr(colors, "cmap", name)
)
viewport.ui.checkbox("Markers", True, lambda shown: setattr(scene["markers"], "visible", shown))


@viewport.on("frame")
def pose(event):
    t, offset = scene.time, 0.15
    angles = 0.5 * t, reach.value + 0.3 * np.sin(t), 1.1 + 0.4 * np.sin(1.7 * t), 0.7 * np.cos(2.3 * t)
    for joint, angle, (name, length, _) in zip(joints[1:], angles, LINKS, strict=True):
        axis = glm.vec3(0, 1, 0) if name == "waist" else glm.vec3(0, 0, 1)
        joint.transform, offset = glm.rotate(glm.translate(glm.vec3(0, offset, 0)), angle, axis), length


@viewport.on("pick")
def mark(event):
    if event.hit and event.hit.instance is not None:
        markers.edit([event.hit.instance], color=(1.0, 1.0, 1.0))
        viewport.notify(f"Marker {event.hit.instance:,}")
        return True
    return False


def scan(sector):
    """The returns of one sector, as a driver would deliver them."""
    around = (sector + np.arange(COLUMNS)[:, None] / COLUMNS) * 2 * np.pi / SECTORS
    down = np.linspace(0.33, 1.1, BEAMS)
    across = np.broadcast_arrays(np.cos(around) * np.cos(down), -np.sin(down), np.sin(around) * np.cos(down))
    rays, distance = np.stack(across, axis=-1).reshape(-1, 3), np.zeros(COLUMNS * BEAMS)
    for _ in range(24):
        hits = LIDAR + rays * distance[:, None]
        distance += hits[:, 1] - ground(hits[:, 0], hits[:, 2])
    return np.where(distance[:, None] < REACH, hits, np.nan), distance


def stream():
    for sector in itertools.cycle(range(SECTORS)):
        if viewport.closed:
            return
        hits, distance = scan(sector)
        ids = slice(sector * len(hits), (sector + 1) * len(hits))
        wait([viewport.post(cloud.edit, ids, position=hits, distance=distance)])
        time.sleep(0.02)


driver = threading.Thread(target=stream, daemon=True)

if __name__ == "__main__":
    driver.start()
    viewport.run()
