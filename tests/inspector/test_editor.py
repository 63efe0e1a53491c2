"""The editor's server, spoken to as its page does."""

import json
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

import deltaview as dv
from deltaview.tools.inspector import GraphEditor


class Client:
    def __init__(self, editor):
        self.address, self.revision = urlsplit(editor.url), 0

    def post(self, name, body, path=None, **headers):
        with closing(HTTPConnection(self.address.netloc)) as connection:
            connection.request("POST", (path or self.address.path) + name, body, headers)
            response = connection.getresponse()
            return response.status, response.read()

    def __call__(self, do, **fields):
        answer = json.loads(self.post("edit", json.dumps({"do": do, "revision": self.revision, **fields}))[1])
        self.revision = answer["revision"]
        return answer


@pytest.fixture
def open_editor():
    with ExitStack() as stack:
        yield lambda path: Client(stack.enter_context(GraphEditor(path)))


def without_places(path):
    document = json.loads(path.read_text())
    for node in document["nodes"]:
        del node["x"], node["y"]
    return document


def test_a_new_file_starts_as_the_default_graph(tmp_path, open_editor):
    open_editor(tmp_path / "new.json")("save")
    dv.passes.default_graph().save(tmp_path / "built.json")
    assert (tmp_path / "new.json").read_bytes() == (tmp_path / "built.json").read_bytes()


def test_it_saves_what_the_builder_writes(path, tmp_path, open_editor):
    edit, graph = open_editor(path), dv.RenderGraph.load(path)
    edit("add", type="GrayscalePass", x=0, y=200)
    edit("set", node=3, name="strength", value="0.25")
    edit("rename", node=3, name="grey")
    edit("link", source=[1, "output_res"], target=[3, "input_res"])
    edit("link", source=[3, "output_res"], target=[2, "color"])
    assert edit("save")["problems"] == []
    grey = graph.add("GrayscalePass", name="grey", strength=0.25, input_res=graph["ColorPass"])
    graph.connect(grey, graph["pipeline_output"]["color"])
    graph.save(tmp_path / "built.json")
    assert without_places(path) == json.loads((tmp_path / "built.json").read_text())
    assert {file.name for file in tmp_path.iterdir()} == {"graph.json", "built.json"}


def test_what_it_does_not_know_survives_edits(path, open_editor):
    document = json.loads(path.read_text()) | {"studio": {"id": 2**63 + 1, "gain": 1.0}}
    document["nodes"][1]["colour"] = "teal"
    document["nodes"].append({"type": "PassOfAnotherEngine", "params": {"taps": [1, 2]}})
    document["connections"].append(
        {"from_node": 1, "from_socket": "output_res", "to_node": 3, "to_socket": "in"}
    )
    document["connections"][0]["bend"] = 3
    path.write_text(json.dumps(document))
    edit = open_editor(path)

    edit("add", type="fbo_split", x=0, y=0)
    edit("arrange")
    edit("remove", node=4)
    answer = edit("save")

    assert json.dumps(without_places(path), sort_keys=True) == json.dumps(document, sort_keys=True)
    assert [(problem["node"], problem["message"]) for problem in answer["problems"]] == [
        (3, str(*dv.RenderGraph.load(path).problems()))
    ]


def test_a_bad_value_in_a_file_can_be_put_right(path, open_editor):
    document = json.loads(path.read_text())
    document["nodes"].append({"type": "GrayscalePass", "params": {"strength": 7}})
    path.write_text(json.dumps(document))
    edit = open_editor(path)
    assert edit("arrange")["nodes"][3]["parameters"][0]["value"] == "7"
    assert edit("set", node=3, name="strength", value="1")["problems"] == []


def test_a_vector_is_typed_with_commas(path, open_editor):
    class TintForTheEditor(dv.passes.BlitPass):
        tint = dv.passes.Parameter((1.0, 1.0, 1.0))

    edit = open_editor(path)
    edit("add", type="TintForTheEditor", x=0, y=0)
    edit("set", node=3, name="tint", value="1, 0.5,0")
    edit("save")
    assert dv.RenderGraph.load(path).nodes[3].action.tint == (1, 0.5, 0)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (
            {
                "do": "link",
                "source": [1, "output_res"],
                "target": [1, "shadow_res"],
                "instead_of": [2, "color"],
            },
            "takes shadow",
        ),
        ({"do": "add", "type": "ColourPass", "x": 0, "y": 0}, "did you mean 'ColorPass'"),
        ({"do": "set", "node": 2, "name": "color_content", "value": "pink"}, "cannot be 'pink'"),
        ({"do": "remove", "node": -1}, "no node -1"),
        ({"do": "move", "node": 0, "x": "left", "y": 0}, "int"),
        ({"do": "mute", "node": 0, "muted": True}, "only a pass"),
        ({"do": "remove", "node": 0, "revision": 9}, "another page"),
    ],
)
def test_a_refused_change_names_its_cause_and_changes_nothing(path, open_editor, change, reason):
    answer = open_editor(path)(**change)
    assert reason in answer["refused"]
    assert (len(answer["nodes"]), len(answer["links"]), answer["modified"]) == (3, 2, False)


def test_undo_goes_back_to_what_is_saved(path, open_editor):
    edit = open_editor(path)
    broken = edit("remove", node=1)
    assert broken["modified"] and broken["problems"]
    assert not edit("undo")["modified"]
    assert edit("redo")["nodes"] == broken["nodes"]


def test_it_asks_before_it_overwrites_another_programs_work(path, open_editor):
    edit = open_editor(path)
    path.write_text("theirs")
    assert edit("save")["overtaken"] and path.read_text() == "theirs"
    edit("save", overwrite=True)
    assert len(dv.RenderGraph.load(path).nodes) == 3


def test_only_its_own_page_can_save_and_only_to_its_own_file(tmp_path, open_editor):
    client = open_editor(tmp_path / "new.json")
    save = json.dumps({"do": "save", "revision": 0, "path": str(tmp_path / "other.json")})
    assert client.post("edit", save, path="/")[0] == 403
    assert client.post("edit", save, Origin="http://example.test")[0] == 403
    assert client.post("edit", save, Host="example.test")[0] == 403
    assert client.post("edit", "[")[0] == 400
    assert not any(tmp_path.iterdir())
    client.post("edit", save)
    assert [file.name for file in tmp_path.iterdir()] == ["new.json"]


def test_a_file_that_is_no_graph_is_refused_and_left_whole(path):
    path.write_text("{")
    with pytest.raises(dv.Error, match="not JSON"):
        GraphEditor(path)
    assert path.read_text() == "{"


def test_unsaved_edits_are_offered_to_the_next_run_until_they_are_saved(path, open_editor):
    open_editor(path)("rename", node=1, name="kept")
    edit = open_editor(path)
    assert edit("undo")["recoverable"]
    answer = edit("recover")
    assert (answer["nodes"][1]["name"], answer["modified"], answer["recoverable"]) == ("kept", True, False)
    edit("save")
    assert not open_editor(path)("undo")["recoverable"]


def test_a_read_only_file_is_not_overwritten(path, open_editor):
    edit, before = open_editor(path), path.read_bytes()
    path.chmod(0o444)
    edit("remove", node=1)
    answer = edit("save")
    assert "read-only" in answer["refused"] and answer["modified"] and path.read_bytes() == before


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ({}, {"filter": "nerest"}, "did you mean 'nearest'"),
        ({}, {"size_mode": "fixd"}, "did you mean 'fixed'"),
        ({}, {"width": -5}, "width must be"),
        ({}, {"size_mode": "fixed", "width": 4}, "a height above 0"),
        ({"format": "rgba8"}, {"format": "rgba32f"}, "has this name too, but another format"),
    ],
)
def test_a_resources_wrong_setting_is_an_error_of_its_node(first, second, reason):
    graph = dv.RenderGraph()
    one, other = (graph.add("resource", name="half") for _ in range(2))
    graph.add("pipeline_output", color=graph.add("BlitPass", input_res=one, output_res_target=other))
    document = graph.to_document()
    assert not dv.RenderGraph.from_document(document).problems()
    document["nodes"][0]["params"], document["nodes"][1]["params"] = first, second
    (problem,) = dv.RenderGraph.from_document(document).problems()
    assert str(problem).startswith("node 1 (resource 'half')") and reason in str(problem)
