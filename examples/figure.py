"""Opens a stress analysis, warps and cuts it with sliders, and saves a figure for print on closing."""

from pathlib import Path

import deltaview as dv

scene = dv.load(Path(__file__).with_name("data") / "shaft.vtu")
shaft = scene["shaft"]
stress = dv.shaders.ColorMap("von_Mises", "viridis", (0, 65), "von Mises\n(MPa)", bands=13)
shaft.shaders = [stress, dv.shaders.Wireframe(opacity=0.25)]
warp = dv.Morph([shaft.geometry["displacement"]], weights=[60])
shaft.deformers, shaft.clip = [warp], (0, 1, 0, 4)
scene.background, scene.ground = "white", "shadow"
scene.add(dv.Axes(labels=("x (mm)", "y (mm)", "z (mm)")))

view = {"direction": (0.55, -1, 0.45), "orthographic": True}
viewport = dv.Viewport(scene, dv.Camera.framing(scene, aspect=1.5, **view))
viewport.ui.slider("Warp", 0.0, 100.0, 60.0, lambda factor: setattr(warp, "weights", [factor]))
viewport.ui.slider("Cut", -28.0, 28.0, 4.0, lambda y: setattr(shaft, "clip", (0, 1, 0, y)))
viewport.run()
dv.Shot(scene, size=(2400, 1200), pixel_ratio=2.5, **view).save("shaft.png")
