"""What a release saved opens whole in every later one. Each folder here is a release's; never edit one."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from host.rig import Host, raster_graph
from pictures import FLAT, quad

import deltaview as dv

FIRST = Path(__file__).with_name("0.1.0")


def red_square():
    scene = dv.Scene("black")
    scene.add(quad((-0.5, 0.5)), dv.shaders.Unlit(color="red"))
    return scene


@pytest.mark.parametrize("name", ["faded.json", "progressive.json"])
def test_a_render_graph_loses_nothing(name):
    graph = dv.RenderGraph.load(FIRST / name)
    assert graph.problems() == []
    assert graph.to_document() == json.loads((FIRST / name).read_text("utf-8"))


def test_a_render_graph_draws_with_its_parameters_and_without_its_muted_pass(renderer_for):
    renderer = renderer_for(red_square())
    renderer.graph = dv.RenderGraph.load(FIRST / "faded.json")
    pixels = renderer.render(FLAT).pixels
    halfway_to_grey = (np.array([1, 0, 0]) + 0.2126) / 2
    assert pixels[32, 32, :3] == pytest.approx(255 * (1.055 * halfway_to_grey ** (1 / 2.4) - 0.055), abs=1)
    assert not pixels[32, :15, :3].any()


def test_a_project_renders_by_its_manifest_of_version_1(tmp_path):
    manifest = FIRST / "project/Generated/pass-manifest.json"
    with closing(Host(tmp_path)) as host:
        plain = host.case(None, raster_graph(ViewMode=2), manifestPath=str(manifest))
        host.render(plain)
        expected = plain.pixels.astype(float)
        graph = json.loads((FIRST / "project/graph.json").read_text("utf-8"))
        vignetted = host.case(None, graph, manifestPath=str(manifest))
        result = host.render(vignetted)
    assert result["buildId"] == json.loads(manifest.read_text("utf-8"))["buildId"]
    assert (expected[32, 32] != expected[0, 0]).any()
    expected[..., :3] *= 1 - 1.2 * (((np.mgrid[:64, :64] + 0.5) / 64 - 0.5) ** 2).sum(axis=0)[..., None]
    assert np.abs(vignetted.pixels - expected).max() < 1
