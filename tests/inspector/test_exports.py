"""Files and text, read back by the programs that they are for."""

import json
import sys
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pygraphviz
import pytest

import deltaview as dv


def labelled(graph, key):
    return {node["label"] for node in graph.nodes.values() if node[key]}


def test_json_and_graphml_hold_the_graph_with_its_dirty_nodes(scene, inspector, draw, tmp_path, markup):
    scene["sheet"].name = markup + "\x1b\udc80"
    scene.objects[0].geometry.edit([3], position=(0, 0, 1))
    draw()
    for name in ("graph.json", "graph.graphml"):
        inspector.save(tmp_path / name)
    data = json.loads((tmp_path / "graph.json").read_text())

    for graph in (nx.node_link_graph(data, edges="edges"), nx.read_graphml(tmp_path / "graph.graphml")):
        assert nx.is_isomorphic(graph, inspector.graph(), lambda a, b: a["label"] == b["label"])
        assert labelled(graph, "dirty") == {"position", "normal", "bounds of index", "bounds of edge"}
    assert data["frames"][-1]["uploaded"] == {"position": 12}


def test_graphviz_draws_a_name_as_it_is(scene, inspector, tmp_path, markup):
    scene["sheet"].name = markup
    inspector.save(tmp_path / "graph.dot")
    with pygraphviz.AGraph(string=(tmp_path / "graph.dot").read_text(encoding="utf-8")) as graph:
        drawn = ElementTree.fromstring(graph.draw(format="svg", prog="dot"))
        assert (len(graph), len(graph.edges())) == (len(inspector.graph()), len(inspector.graph().edges))
    assert markup in [text.text for text in drawn.iterfind(".//{*}text")]
    assert markup in inspector.report()


def test_like_objects_are_one_node_unless_asked_for_alone(scene, inspector, draw):
    nodes = len(inspector.graph())
    for number in range(300):
        scene.add(dv.Points(np.eye(3)), dv.shaders.Unlit(), name=f"marker {number}")
    draw()
    graph, alone = inspector.graph(), inspector.graph("marker 7")

    assert len(graph) == nodes
    assert [(group["objects"], group["geometries"]) for group in graph.graph["groups"]] == [
        (1, 1),
        (302, 301),
    ]
    assert [node["bytes"] for node in alone.nodes.values() if node["label"] == "position"] == [36]


@pytest.fixture
def run(command_line, monkeypatch, capsys, tmp_path):
    corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\n"
    (tmp_path / "part.obj").write_text(f"o part\n{corners}f 1 2 3\nf 2 4 3\n")
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: command_line("inspect", "part.obj", *arguments) or capsys.readouterr().out


@pytest.mark.system
def test_the_command_prints_requirements_streams_and_the_chain_of_an_edit(run):
    lines = [" ".join(line.split()) for line in run("--edit", "part", "--overlay", "wireframe").splitlines()]
    assert {"wireframe 1 position", "(aggregate) normal, position", "position 4 48 B 1 pbr, wireframe"} < {
        *lines
    }
    assert "edit position 1 of 4 rows, 12 B (part)" in lines


def test_the_live_command_prints_an_address(run, monkeypatch):
    monkeypatch.setenv("DELTAVIEW_CANVAS", "offscreen")
    assert run("--live").startswith("Open http://127.0.0.1:")


def test_a_page_without_the_extra_says_what_to_install(inspector, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(dv.Error, match="'inspect' extra"):
        inspector.serve()


def test_the_command_writes_a_page_or_says_why_not(run, tmp_path):
    assert run("-o", "graph.html") == "Wrote graph.html\n"
    assert '"label": "part"' in (tmp_path / "graph.html").read_text(encoding="utf-8")
    assert "did you mean 'part'" in run("--object", "prat")
    assert "the inspector writes" in run("-o", "part.obj")
    assert "--live takes none" in run("--live", "-o", "graph.html")
