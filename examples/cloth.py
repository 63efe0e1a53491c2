"""A cloth simulation with a colour bar of its stress. Click the ball, and move it by its arrows."""

import numpy as np

import deltaview as dv

SIDE, WIDTH, RADIUS = 41, 2.4, 0.5
MASS, DAMPING, GRAVITY, STEP = 4e-4, 0.994, (0, -9.81, 0), 1 / 1500
"""The mass of each knot is in kg, and the step in seconds."""

cloth = dv.geometry.plane(WIDTH, SIDE - 1)
cloth.positions = cloth.positions[:, [0, 2, 1]] * (1, 1, -1) + (0, 1.5, 0)
cloth["stress"] = np.zeros(SIDE * SIDE)

scene = dv.Scene()
scene.add(cloth, dv.shaders.ColorMap("stress", cmap="turbo", range=(0, 16), label="Stress (N/m)"))
ball = scene.add(dv.geometry.sphere(RADIUS), dv.shaders.PBR(color="#c9ced6"), position=(0.1, 1, 0.1))

knots = cloth.positions.reshape(SIDE, SIDE, 3).copy()
velocity = np.zeros_like(knots)
spacing = WIDTH / (SIDE - 1)
threads = [(np.s_[1:, :], np.s_[:-1, :]), (np.s_[:, 1:], np.s_[:, :-1])]


def step(centre):
    """Moves the knots, and returns the tension at each for a metre of width."""
    force, tension = np.zeros_like(knots), np.zeros((SIDE, SIDE, 1), np.float32)
    for ends, starts in threads:
        along = knots[ends] - knots[starts]
        length = np.linalg.norm(along, axis=-1, keepdims=True)
        pull = stiffness.value * np.maximum(length - spacing, 0)
        force[starts] += pull * along / length
        force[ends] -= pull * along / length
        tension[starts] += pull / 2
        tension[ends] += pull / 2
    velocity[:] = DAMPING * velocity + STEP * (force / MASS + GRAVITY + (0, 0, wind.value))
    velocity[:: SIDE - 1, :: SIDE - 1] = 0  # the corners are pinned
    outward = knots + STEP * velocity - centre
    distance = np.linalg.norm(outward, axis=-1, keepdims=True)
    velocity[:] += outward / distance * np.clip(1.03 * RADIUS - distance, 0, 0.001) / STEP
    knots[:] += STEP * velocity
    return tension.ravel() / spacing


viewport = dv.Viewport(
    scene, dv.Camera(position=(1.6, 2.9, 3.5), target=(0.1, 1.15, 0), fov=36), title="Cloth"
)
viewport.renderer.overlays.grid = True
start = knots.copy()


def drop_again():
    knots[:], velocity[:] = start, 0


stiffness = viewport.ui.slider("Thread (N/m)", 40.0, 400.0, 400.0)
wind = viewport.ui.slider("Wind (m/s²)", -20.0, 20.0, 0.0)
viewport.ui.button("Drop again", drop_again)


@viewport.on("frame")
def simulate(event):
    stress = np.mean([step(ball.position) for _ in range(20)], axis=0)
    cloth.positions, cloth["stress"] = knots.reshape(-1, 3), stress


if __name__ == "__main__":
    viewport.run()
