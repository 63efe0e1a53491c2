"""Streams that live on the GPU, in the scene file and under the viewport's tools."""

import numpy as np
from gestures import click, drag, handle, pixel_of

import deltaview as dv


def test_a_mesh_of_tensors_is_edited_in_the_viewport_and_saved(library, tmp_path):
    grid, scene, image = dv.geometry.plane(2, 2), dv.Scene(), np.full((2, 2, 4), 200, np.uint8)
    mesh = dv.Mesh(library.to(grid.positions.copy()), grid.faces, heat=library.to(np.arange(9, dtype="f4")))
    scene.add(mesh, dv.shaders.Unlit(), name="sheet")
    scene.add(grid, dv.shaders.Unlit(color_map=library.to(image)), name="card").visible = False
    with dv.Viewport(scene, dv.Camera(), "offscreen", size=(720, 300), samples=1, refine=False) as viewport:
        viewport.select_mode, viewport.soft_radius = "face", 0.1
        viewport.update()
        click(viewport, pixel_of(viewport, (0.5, 0.5, 0)))
        viewport.extrude(0.5)
        viewport.update()
        drag(viewport, start := handle(viewport, "axis", "x"), start + np.array([20, 0]))
        viewport.save(tmp_path / "a.dv")
        assert viewport.error is None
    loaded = dv.load(tmp_path / "a.dv")
    assert np.array_equal(loaded["card"].shaders[0].color_map.pixels, image)
    positions = loaded["sheet"].geometry.positions
    assert (
        np.array_equal(positions, np.asarray(mesh.positions))
        and (positions.max(axis=0) > (1.1, 0, 0.4)).all()
    )
    assert loaded["sheet"].geometry["heat"].tolist() == [
        *range(9),
        *np.flatnonzero((grid.positions >= 0).all(axis=1)),
    ]
