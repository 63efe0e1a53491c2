"""Khronos's sample models beside their screenshots, whose lights differ: shapes and trends are compared."""

import numpy as np
from PIL import Image

import deltaview as dv


def published(assets, name):
    folder = assets / "gltf" / name
    with Image.open(next(folder.glob("screenshot.*"))) as image:
        return dv.load(folder / f"{name}.glb"), np.asarray(image.convert("RGB"), float)


def head_on(renderer, x, y, height, distance):
    camera = dv.Camera.orthographic((x, y, distance), (x, y, 0), height=height)
    return renderer.render(camera).pixels[..., :3].astype(float)


def test_alpha_blend_mode_test(assets, renderer_for):
    scene, screenshot = published(assets, "AlphaBlendModeTest")
    renderer = renderer_for(scene, (32, 64))

    def stripes(panel):
        """How colourful each eighth of it is, from the top."""
        return np.array([np.ptp(band, axis=-1).mean() for band in np.array_split(panel, 8)])

    ours = np.array([stripes(head_on(renderer, x, 1.07, 1.58, 5)) for x in (-3, -1.5, 0, 1.5, 3)])
    theirs = np.array([stripes(screenshot[67:220, x : x + 66]) for x in (154, 308, 461, 613, 766)])
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.97
    assert list((ours > ours[0].mean() * 0.65).sum(axis=1)[[0, 2, 3, 4]]) == [8, 6, 4, 2]
    assert (np.diff(ours[1, 2:]) > 0).all(), "the blended panel fades in"


def test_metal_rough_spheres(assets, renderer_for):
    scene, screenshot = published(assets, "MetalRoughSpheresNoTextures")
    picture = head_on(renderer_for(scene, (231, 231)), 0.003, 0.003, 0.007, 0.1)
    disc = np.hypot(*np.mgrid[-9:10, -9:10]) < 9.5

    def spheres(image, left, top, step):
        rows, columns = (np.rint(first + step * np.arange(7)).astype(int) for first in (top, left))
        return np.array([[image[y - 9 : y + 10, x - 9 : x + 10, 1][disc] for x in columns] for y in rows])

    ours, theirs = spheres(picture, 16, 16, 33), spheres(screenshot, 35, 21, 33.4)

    def likeness(ours):
        pairs = [(measure(ours, axis=-1), measure(theirs, axis=-1)) for measure in (np.median, np.std)]
        return min(np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in pairs)

    assert likeness(ours) > 0.9
    assert all(likeness(wrong) < 0.8 for wrong in (ours[::-1], ours[:, ::-1], ours.swapaxes(0, 1)))
    assert abs(ours.mean() - theirs.mean()) < 18  # their metals mirror a darker sky
    assert np.abs(np.median(ours[5], axis=-1) - np.median(theirs[5], axis=-1)).max() < 4
