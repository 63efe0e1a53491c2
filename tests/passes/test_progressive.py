"""What the progressive graph converges to, against closed forms."""

import numpy as np
import pytest
from pictures import quad

import deltaview as dv

BETWEEN = dv.Camera.orthographic(height=2, position=(0, 0, 0.5))
SIDE = 16
X = (np.arange(SIDE) + 0.5) / SIDE * 2 - 1


def under_a_half_roof(**roof):
    """A white floor at z = 0 and, at z = 1, a roof over x < 0 that the camera does not see."""
    scene = dv.Scene()
    scene.add(quad(x=(-2, 2), y=(-2, 2)), dv.shaders.Lambert())
    scene.add(quad(x=(-200, 0), y=(-200, 200), z=1), dv.shaders.Lambert(side="back", **roof))
    return scene


def converged(renderer, samples):
    renderer.schedule = dv.Schedule("offline", samples, samples)
    frame = renderer.render(BETWEEN, ["linear"])
    return frame.aovs["linear"][..., 0].mean(axis=0), frame.stats


@pytest.mark.system
def test_ambient_light_converges_to_the_open_part_of_the_sky(renderer_for):
    scene = under_a_half_roof()
    scene.environment = "white"
    renderer = renderer_for(scene, (SIDE, SIDE))
    renderer.graph = dv.passes.progressive_graph()
    profile, _ = converged(renderer, 32)
    assert profile == pytest.approx((1 + X / np.hypot(X, 1)) / 2, abs=0.015)


@pytest.mark.system
@pytest.mark.parametrize(("roof", "maps"), [({}, False), ({"alpha_mode": "mask"}, True)])
def test_a_penumbra_converges_to_the_visible_part_of_the_sun(renderer_for, roof, maps):
    scene = under_a_half_roof(**roof)
    scene.objects[-1].geometry.positions = np.clip(scene.objects[-1].geometry.positions, -2, 2)
    scene.environment = None
    scene.add(dv.DirectionalLight(intensity=np.pi, angle=30, shadows=True))
    renderer = renderer_for(scene, (SIDE, SIDE))
    renderer.graph = dv.passes.progressive_graph()
    renderer.graph["ShadowPass"].set(resolution=256)
    profile, stats = converged(renderer, 256)
    chord = np.clip((X[:, None] + np.linspace(-1, 1, 9) / SIDE) / np.tan(np.radians(15)), -1, 1)
    visible = 0.5 + (chord * np.sqrt(1 - chord**2) + np.arcsin(chord)) / np.pi
    assert profile == pytest.approx(visible.mean(axis=1), abs=0.04 if maps else 0.015)
    assert bool(stats.shadow_maps) == maps


@pytest.mark.parametrize("name", ["heat", "uv", "normal"])
def test_tracing_leaves_stream_aovs_as_they_are(renderer_for, name):
    mesh = dv.geometry.sphere()
    mesh["heat"] = 300 + 40 * mesh.positions[:, 1]
    scene = dv.Scene()
    scene.add(mesh, dv.shaders.Lambert())
    renderer = renderer_for(scene, (32, 24))
    plain = renderer.render(dv.Camera(), [name]).aovs[name]
    renderer.graph = dv.passes.progressive_graph()
    assert plain.any() and np.array_equal(renderer.render(dv.Camera(), [name]).aovs[name], plain)
