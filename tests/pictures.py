"""What tests of every area do with frames."""

import numpy as np

import deltaview as dv

FLAT = dv.Camera.orthographic(height=2)
"""Shows x and y from -1 to 1 in a square frame."""


def quad(x=(-1, 1), y=(-1, 1), z=0, **streams):
    corners = [(x[0], y[0], z), (x[1], y[0], z), (x[1], y[1], z), (x[0], y[1], z)]
    return dv.Mesh(corners, [(0, 1, 2, 3)], **streams)


def difference(a, b):
    """Each pixel's greatest difference between two frames, in 8-bit levels."""
    return np.abs(a.pixels.astype(int) - b.pixels).max(axis=-1)


def fresh_renderer(renderer):
    """A new one with the same scene and settings."""
    fresh = dv.Renderer(renderer.scene, renderer.size, renderer.samples, renderer.graph)
    for name in renderer.options.columns:
        setattr(fresh.options, name, getattr(renderer.options, name))
    return fresh


def fresh_frame(renderer, camera, aovs=()):
    with fresh_renderer(renderer) as fresh:
        return fresh.render(camera, aovs)


def pipelines_of(renderer):
    """Those that it has used. `pipelines_built` misses any that an earlier test left on the device."""
    return set(renderer.engine.queue._pipelines)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def area_weighted_normals(positions, faces):
    points = np.asarray(positions, float)[np.asarray(faces).T]
    points -= points[0]
    sums, areas = np.zeros((len(positions), 3)), np.cross(points, np.roll(points, -1, axis=0)).sum(axis=0)
    for column in np.asarray(faces).T:
        np.add.at(sums, column, areas)
    return unit(sums)


def limits_of(renderer, shader):
    """The range that this renderer draws a colour map with."""
    sync = renderer.engine.cache.sync
    return sync.color_ranges.legends[sync.materials.row_of(shader)].scale.limits
