"""Dear ImGui as a layer over finished frames.

`context` runs ImGui, `painter` rasterises what it draws, and `compositing` puts that on a frame's pixels on
the host. So a layer is the same on every canvas, needs no new frame of the scene when it changes, and shows
in neither statistics nor saved pictures.
"""
