import numpy as np
import pytest

import deltaview as dv


@pytest.fixture
def scene():
    """A lit sheet of 16 × 16 vertices with a wireframe, and two markers with one geometry and shader."""
    grid = dv.geometry.plane(2, 15)
    scene = dv.Scene()
    sheet = dv.Mesh(grid.positions, grid.topology.triangles.array)
    scene.add(sheet, dv.shaders.Lambert(), dv.shaders.Wireframe(), name="sheet")
    points, shader = dv.Points(np.eye(3)), dv.shaders.Unlit()
    for name in ("left", "right"):
        scene.add(points, shader, name=name)
    return scene


@pytest.fixture
def inspector(scene, renderer_for):
    with dv.Inspector(renderer_for(scene, (16, 16))) as inspector:
        inspector.renderer.render(dv.Camera())
        yield inspector


@pytest.fixture
def draw(inspector):
    return lambda: inspector.renderer.render(dv.Camera())


@pytest.fixture
def path(tmp_path):
    """A graph file of three nodes: the target, `ColorPass` and the output."""
    graph = dv.RenderGraph()
    graph.add("pipeline_output", color=graph.add("ColorPass", input_res=graph.add("render_target_input")))
    graph.save(tmp_path / "graph.json")
    return tmp_path / "graph.json"


@pytest.fixture
def markup():
    """A name that HTML, DOT, XML and rich would each obey."""
    return '</script><img src=x onerror="document.title=1">[bold]&amp; $x \\N "]; a -> b \\'
