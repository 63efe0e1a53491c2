"""Graph files, and `deltaview graph check`."""

import json

import pytest

from deltaview.core.graph.base import Pass
from deltaview.core.graph.declarations import Parameter
from deltaview.core.graph.model import RenderGraph
from deltaview.core.graph.resources import ImageSpec
from deltaview.errors import ContentWarning, Error, GraphError


class Paint(Pass):
    inputs = {"input_res": "fbo"}
    outputs = {"output_res": "fbo"}
    in_place = {"output_res": "input_res"}
    tint = Parameter((1.0, 1.0, 1.0))


def link(source, output, target, socket, **extra):
    return {"from_node": source, "from_socket": output, "to_node": target, "to_socket": socket, **extra}


def painted(resource=None, paint=None):
    nodes = [{"node_type": "resource", **(resource or {})}, {"type": "Paint", **(paint or {})}]
    return {
        "nodes": [*nodes, {"node_type": "pipeline_output"}],
        "connections": [link(0, "fbo", 1, "input_res"), link(1, "output_res", 2, "color")],
    }


def test_a_built_graph_survives_saving(tmp_path):
    graph = RenderGraph()
    paint = graph.add(Paint(tint=(1, 0, 0)), name="röd", dynamic_inputs={"mask": "color_texture"})
    graph.connect(graph.add("resource", format="r32f"), paint["input_res"])
    graph.add("pipeline_output", color=paint, color_content="scene_linear")
    paint.muted = True
    graph.save(tmp_path / "a.pipeline")
    again = RenderGraph.load(tmp_path / "a.pipeline")
    assert (again["röd"].action.tint, again["röd"].muted) == ((1, 0, 0), True)
    assert again["röd"].inputs["mask"].type == "color_texture"
    assert again.compile().allocations == (ImageSpec("r32f"),)
    assert again.compile().color_content == "scene_linear"


def test_unknown_keys_and_faulty_nodes_are_kept():
    document = painted(paint={"x": 5, "params": {"tnit": 1}}) | {"uuid": "u", "viewport_frames": [{"x": 1}]}
    document["nodes"].append({"type": "Mystery", "params": {"a": 1}})
    document["connections"].append(link(1, "output_res", 3, "anything", bend=2))
    with pytest.warns(ContentWarning, match="did you mean 'tint'"):
        graph = RenderGraph.from_document(document)
    saved = graph.to_document()
    assert {key: saved[key] for key in document if key != "nodes"} == {
        key: value for key, value in document.items() if key != "nodes"
    }
    assert saved["nodes"][1].items() >= document["nodes"][1].items()
    assert saved["nodes"][3] == document["nodes"][3]
    assert [(problem.node, problem.socket) for problem in graph.problems()] == [(3, None)]


def test_edits_to_a_faulty_node_are_saved():
    faulty = {"type": "BloomPass", "params": {"intensity": -1, "threshold": 3}}
    unread = {"type": "BloomPass", "dynamic_inputs": [7], "muted": True}
    graph = RenderGraph.from_document({"nodes": [faulty, unread]})
    assert all(node.fault for node in graph.nodes)
    node = graph.nodes[0]
    node.name, node.muted = "glow", True
    node.set(intensity=2)
    mended = {"type": "BloomPass", "name": "glow", "muted": True, "params": {"intensity": 2, "threshold": 3}}
    assert graph.to_document()["nodes"] == [mended, unread]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(tmp_path, encoding):
    params = {"samples": "4", "scale": "0.5", "clear_color": "True", "clear_color_r": 1, "has_depth": 2}
    document = painted({"params": params | {"clear_depth": "", "format": None}, "name": 7})
    document["connections"] += [None]
    document["connections"][0]["to_node"] = "1"
    (tmp_path / "a.pipeline").write_text(json.dumps(document), encoding=encoding)
    plan = RenderGraph.load(tmp_path / "a.pipeline").compile()
    target = plan.steps[0].bindings["output_res"]
    assert (target.samples, target.color.clear, target.depth.clear) == (4, (1, 0, 0, 1), None)
    assert plan.allocations == (ImageSpec("rgba16f", 0.5), ImageSpec("depth32f", 0.5))


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "JSON object"),
        ({"passes": []}, "list of 'nodes'"),
        ({"nodes": [None]}, "node 0"),
        ({"nodes": []}, "no pipeline_output"),
        ({"nodes": [{"node_type": "output"}] * 1025}, "at most 1024"),
        (painted() | {"execution_model": "xr_multiview"}, "xr_multiview"),
        (painted({"node_type": "multiview_fbo_join"}), "XR type 'multiview_fbo_join'"),
        (painted({"type": "Multiview FBO"}), "XR type 'Multiview FBO'"),
        (painted({"node_type": "fbo_spilt"}), "did you mean 'fbo_split'"),
        (painted({"type": "Color Texture"}), "node 0.*socket 'fbo': there is no such output"),
        (painted({"params": {"format": "rgba9"}}), "node 0.*format"),
        (painted({"params": {"has_depth": False}}), "node 1.*'input_res': needs a depth attachment"),
        (painted(paint={"type": "Piant"}), "node 1.*did you mean 'Paint'"),
        (painted(paint={"params": {"tint": [1, 2]}}), "node 1.*tint"),
        (painted(paint={"dynamic_inputs": [3]}), "node 1.*dynamic input"),
        (painted() | {"connections": [link(0, "fbo", -1, "color")]}, "connection 0: to_node is -1"),
        (painted() | {"connections": [link(0, "fbo", 2, "color")] * 2}, "node 2.*'color'.*several"),
    ],
)
def test_bad_documents_are_refused_by_name(document, message):
    with pytest.raises(GraphError, match=message):
        RenderGraph.from_document(document).compile()


@pytest.mark.parametrize("content", [None, b"", b"{", b"\xff\x00\x01", b"[" * 100_000], ids=range(5))
def test_unreadable_files_are_named(tmp_path, content):
    if content is not None:
        (tmp_path / "bad.pipeline").write_bytes(content)
    with pytest.raises(Error, match=r"cannot read .*bad\.pipeline"):
        RenderGraph.load(tmp_path / "bad.pipeline")


def test_check_lists_passes_or_every_fault(tmp_path, command_line, capsys):
    file, passes = tmp_path / "a.pipeline", tmp_path / "mine.py"
    document = painted(paint={"type": "Mine"})
    document["connections"].append(link(0, "fbo", 2, "colour"))
    file.write_text(json.dumps(document))
    first, second = command_line("graph", "check", file).splitlines()
    assert "node 1 (Mine): there is no pass 'Mine'" in first
    assert "node 2 (pipeline_output), socket 'colour'" in second

    file.write_text(json.dumps(painted(paint={"type": "Mine"})))
    passes.write_text(
        "from deltaview.core.graph.base import Pass\n"
        "class Mine(Pass):\n"
        "    inputs, outputs = {'input_res': 'fbo'}, {'output_res': 'fbo'}\n"
    )
    assert command_line("graph", "check", file, "--passes", passes) == 0
    assert "runs    node 1 (Mine)" in capsys.readouterr().out
