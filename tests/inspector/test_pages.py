"""Both pages in Chromium, with a real mouse and keyboard."""

import base64
import io
import itertools
import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import deltaview as dv
from deltaview.tools.inspector import GraphEditor
from deltaview.tools.inspector.chains import amount
from deltaview.tools.pass_files import define_passes

pytestmark = pytest.mark.system


DIRTY_STREAMS = ".card.dirty:not(.data, .edit) b"
OFFLINE = [f"--disable-{part}" for part in ("quic", "background-networking", "component-update", "sync")]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", *OFFLINE])


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    return expect


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_context(viewport={"width": 1400, "height": 850}) as context:
        page = context.new_page()
        page.on("pageerror", errors.append)
        yield page
    assert not errors


def card(page, title):
    return page.locator(".card:visible").filter(has=page.locator("b").get_by_text(title, exact=True))


def drag(page, source, target):
    source.hover()
    page.mouse.down()
    box = target.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=2)
    page.mouse.up()


def socket(page, node, name, side):
    return page.locator(f'.socket[data-node="{node}"][data-name="{name}"][data-side="{side}"]')


def test_the_saved_page_explains_a_frame_with_no_network(
    scene, inspector, draw, page, expect, tmp_path, markup
):
    scene["right"].name = inspector.title = markup
    inspector.renderer.graph["ColorPass"].name = markup
    scene["left"].position = (1, 0, 0)
    draw()
    scene["sheet"].geometry.edit([85], position=(0, 0, 1))
    draw()
    inspector.save(tmp_path / "graph.html")
    requests = []
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "graph.html").as_uri())
    details, dirty = page.locator("#details"), page.locator(DIRTY_STREAMS)

    assert set(dirty.all_inner_texts()) == {"position", "normal", "bounds of index", "bounds of edge"}
    left_to_right = [
        card(page, "fans"),
        card(page, "normal"),
        card(page, "lambert").and_(page.locator(".item")),
    ]
    lefts = [each.bounding_box()["x"] for each in left_to_right]
    assert lefts[0] < lefts[1] < lefts[2]
    card(page, "normal").click()
    expect(details.locator(".chain li")).to_contain_text(["1 of 256 rows, 12 B", "7 of 256 rows"])
    expect(details).to_contain_text("Who needs this buffer?lambert")
    card(page, "position").first.click()
    expect(details).to_contain_text("Upload position3.1 kBDerive normal256 rows")

    page.locator("#bars button").nth(1).click()
    expect(dirty).to_have_text(f"left, {markup}")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#frame-summary")).to_contain_text("Frame 1")
    page.keyboard.press("/")
    page.keyboard.type("ONERROR")
    expect(details.locator(".entry span")).to_have_text(markup)
    page.get_by_text("Render graph").click()
    expect(card(page, markup)).to_be_visible()

    assert page.title() == f"{markup} - deltaview" and page.locator("img[src]").count() == 0
    assert requests == [page.url]


def test_ten_thousand_objects_are_a_few_cards_and_each_can_be_found(renderer_for, page, expect, tmp_path):
    scene, shader = dv.Scene(), dv.shaders.Unlit()
    for number in range(10_000):
        scene.add(dv.Points([[0, 0, number / 10_000]]), shader, name=f"marker {number}")
    with dv.Inspector(renderer_for(scene, (16, 16))) as inspector:
        inspector.renderer.render(dv.Camera())
    inspector.save(tmp_path / "graph.html")
    page.goto((tmp_path / "graph.html").as_uri())

    page.fill("#search", "marker 9876")
    page.keyboard.press("Enter")

    expect(page.locator("#details h2")).to_have_text("marker 9876")
    expect(page.locator("#details")).to_contain_text("and 9,998 more")
    assert (
        page.locator(".card:not(.data, .edit)").count() < 10
        and (tmp_path / "graph.html").stat().st_size < 500_000
    )


def test_the_live_page_follows_a_viewport_until_it_closes(scene, page, expect):
    with dv.Viewport(scene, canvas="offscreen", size=(32, 32), samples=1, refine=False) as viewport:
        inspector = viewport.inspect()
        page.goto(inspector.url)
        viewport.snapshot()
        expect(page.locator("#totals")).to_contain_text("3 objects in 2 groups")
        scene["sheet"].geometry.edit([85], position=(0, 0, 1))
        viewport.snapshot()
        expect(card(page, "normal")).to_contain_text("7 of 256 rows")

        page.click("#follow")
        scene["sheet"].shaders.pop()
        viewport.snapshot()
        expect(card(page, "wireframe")).to_have_count(0)
        expect(card(page, "normal")).to_contain_text("7 of 256 rows")
        page.click("#follow")
        expect(card(page, "sheet")).to_contain_text("shaders changed")

        viewport.scene = dv.Points(np.eye(3))
        viewport.snapshot()
        expect(page.locator("#totals")).to_contain_text("1 object in 1 group")
    assert inspector.closed
    expect(page.locator("#offline")).to_be_visible()


@pytest.fixture
def saved(inspector, page, tmp_path):
    """Opens the inspector's page as it now is."""

    def saved(**options):
        inspector.save(tmp_path / "graph.html", **options)
        page.goto((tmp_path / "graph.html").as_uri())
        return page.locator("#details")

    return saved


def search(page, text):
    page.keyboard.press("/")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("live", [False, True])
def test_one_of_many_like_objects_has_its_own_chain(scene, inspector, draw, saved, page, expect, live):
    sheet = scene["sheet"]
    for number in range(2000):
        scene.add(dv.Mesh(np.eye(3), [[0, 1, 2]]), sheet.shaders[0], name=f"tile {number}")
    draw()
    for name in ("tile 1234", "tile 7"):
        scene[name].geometry.edit([1], position=(0, 0, 2))
        draw()
    page.goto(inspector.serve()) if live else saved()

    for name, frame in [("tile 1234", 3), ("tile 7", 4), ("tile 1235", 2)]:
        search(page, name)
        expect(page.locator("#details h2")).to_have_text(name)
        answer = page.locator(".answer[open]", has_text=f"normal in frame {frame}")
        chain = inspector.why(name, "normal")
        expect(answer.locator("li small")).to_have_text([f"{amount(step)} · {name}" for step in chain.steps])
        assert chain.frame == frame


def test_a_page_of_one_object_has_only_its_work_and_sizes(scene, inspector, draw, saved, page, expect):
    scene.add(dv.Mesh(np.eye(3), [[0, 1, 2]]), dv.shaders.Lambert(), name="beta")
    draw()
    scene["sheet"].geometry.edit([85], position=(0, 0, 1))
    draw()
    details = saved(objects=["beta"], frame=3)
    expect(details).to_contain_text("nothing was uploaded or derived")
    assert not page.locator(".card.dirty").count() and "sheet" not in page.content()
    held = sum(size for _, size in inspector.graph("beta").nodes(data="bytes", default=0))
    expect(page.locator("#totals")).to_have_text(f"1 object in 1 group · {held} B")


def test_each_line_of_the_memory_leads_to_a_card_of_that_name_and_size(saved, page, expect):
    lines = saved().locator("button.meter")
    assert lines.count() > 6
    for line in lines.all():
        name, size = line.locator("b").inner_text(), line.locator("> small").inner_text()
        line.click()
        expect(page.locator(".card.selected").locator("b, em")).to_have_text([name, size])
        page.keyboard.press("Escape")


def test_the_slowest_of_500_frames_stands_out(scene, renderer_for, page, expect, tmp_path):
    renderer = renderer_for(scene, (16, 16))
    with dv.Inspector(renderer, frames=2000, timing=False) as inspector:
        for number in range(1, 501):
            times = renderer.render(dv.Camera()).stats.times
            times.update(update=0, submit={100: 64, 300: 1295}.get(number, 2))
    inspector.save(tmp_path / "graph.html")
    page.goto((tmp_path / "graph.html").as_uri())
    usual, slow, slowest = (page.locator("#bars i:not(.dirty)").nth(at).bounding_box() for at in (5, 99, 299))
    assert slowest["height"] > 4 * slow["height"] > 16 * usual["height"] and usual["width"] >= 4
    page.get_by_text("Slowest: frame 300, 1,295 ms").click()
    expect(page.locator("#frame-summary")).to_contain_text("Frame 300")
    expect(page.locator("#bars .current")).to_be_in_viewport()


def test_a_joint_is_found_and_named_as_the_cause(scene, inspector, draw, saved, page, expect):
    hip = scene.add(None, name="hip")
    knee = scene.add(None, name="knee", parent=hip)
    scene["sheet"].deformers = [dv.Skin([knee], np.zeros((256, 1), int), np.ones((256, 1)), [np.eye(4)])]
    draw()
    hip.position = (0, 1, 0)
    draw()
    details = saved()
    moves = ["Edit transform1 object, 64 B · hip", "Inherit transform1 object, 64 B · knee"]
    card(page, "position").and_(page.locator(".derived")).press("Enter")
    expect(details.locator("li")).to_contain_text(moves)
    search(page, "knee")
    expect(details.locator("li")).to_have_text(moves)


def test_the_live_page_catches_up_and_outlasts_a_failed_request(scene, inspector, draw, page, expect):
    page.goto(inspector.serve())
    page.route("**/state", lambda route: route.abort(), times=1)
    expect(page.locator("#offline")).to_be_visible()
    page.hover("#details h2")
    scene["left"].position = (1, 0, 0)
    draw()
    expect(page.locator("#frame-summary")).to_contain_text("Frame 2")
    expect(page.locator("#offline")).to_be_hidden()
    page.hover("header")
    expect(page.locator("#details h2")).to_have_text("Frame 2")


@pytest.mark.parametrize("width", [1024, 683])
def test_a_narrow_window_cuts_nothing_off(saved, page, width):
    page.set_viewport_size({"width": width, "height": 700})
    saved()
    boxes = page.eval_on_selector_all(
        "header > *, #dependencies .toolbar > *, #details",
        "all => all.filter((each) => each.clientWidth).map((each) => "
        "({ ...each.getBoundingClientRect().toJSON(), cut: each.scrollWidth > each.clientWidth }))",
    )
    assert len(boxes) > 8 and all(box["right"] <= width and not box["cut"] for box in boxes)
    for a, b in itertools.combinations(boxes, 2):
        assert a["right"] <= b["x"] or b["right"] <= a["x"] or a["bottom"] <= b["y"] or b["bottom"] <= a["y"]
    assert card(page, "normal").locator("small").bounding_box()["height"] > 13


def test_the_keyboard_reaches_cards_and_steps(saved, page, expect):
    saved()
    search(page, "normal")
    expect(card(page, "normal")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".card.selected")).to_be_focused()
    expect(card(page, "normal")).not_to_be_focused()
    page.focus("#bars .current")
    page.keyboard.press("Tab")
    expect(page.locator(".chain button").first).to_be_focused()


def preview(page):
    encoded = page.locator("#preview").get_attribute("src").partition(",")[2]
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB"))


def test_a_graph_is_built_with_the_mouse_previewed_and_saved(page, expect, path):
    scene = dv.Scene()
    scene.add(dv.geometry.box(), dv.shaders.Unlit(color="#ff0000"))
    problems, board, original = page.locator("#problems"), page.locator("#pass-board"), path.read_bytes()
    with GraphEditor(path, scene) as editor:
        page.goto(editor.url)
        page.wait_for_selector("#preview[src]", timeout=60_000)
        assert tuple(preview(page)[200, 320]) == (255, 0, 0)
        for number, name in enumerate(["grayscale", "split", "join"]):
            board.dblclick(position={"x": 120 + 280 * number, "y": 80})
            page.keyboard.type(name)
            page.keyboard.press("Enter")
            expect(board.locator(".card")).to_have_count(4 + number)
        colours = [
            socket(page, 4, *each).get_attribute("style")
            for each in [("fbo", "in"), ("color", "out"), ("depth", "out")]
        ]
        assert len(set(colours)) == 3 and socket(page, 5, "color", "in").get_attribute("style") == colours[1]

        drag(page, socket(page, 1, "output_res", "out"), socket(page, 5, "color", "in"))
        expect(page.locator("#toast")).to_contain_text("put a fbo_split between them")
        drag(
            page, socket(page, 2, "color", "in"), socket(page, 3, "input_res", "in")
        )  # carries the link over
        expect(problems).to_contain_text("pipeline_output")
        expect(page.locator(".card.faulty b")).to_have_text("pipeline_output")
        links = [((3, "output_res"), (4, "fbo")), ((4, "color"), (5, "color")), ((5, "fbo"), (2, "color"))]
        for count, (source, target) in enumerate(links, 3):
            drag(page, socket(page, *source, "out"), socket(page, *target, "in"))
            expect(board.locator(".socket.linked")).to_have_count(count)
        expect(problems).to_contain_text("Compiles to 2 passes")
        expect(page.locator("#preview")).to_have_attribute("aria-busy", "false")
        assert tuple(preview(page)[200, 320]) == pytest.approx((127, 127, 127), abs=1)  # red's luminance

        card(page, "fbo_split").locator(".head").click()
        page.keyboard.press("Delete")
        expect(board.locator(".card")).to_have_count(5)
        page.keyboard.press("Control+z")
        expect(board.locator(".card")).to_have_count(6)
        card(page, "GrayscalePass").locator(".head").click()
        page.fill("[name=strength]", "0.5")
        assert path.read_bytes() == original
        page.keyboard.press("Control+s")
        expect(page.locator("#status")).to_have_text("Saved")
        page.get_by_text("Dependencies").click()
        expect(card(page, "position")).to_be_visible()

    graph = dv.RenderGraph.load(path)
    assert [step.name for step in graph.compile().steps] == ["ColorPass 1", "GrayscalePass 3"]
    assert graph["GrayscalePass"].action.strength == 0.5


def test_the_command_serves_a_file_with_a_pass_of_the_users_own(page, expect, tmp_path, markup):
    (tmp_path / "mine.py").write_text(
        "import deltaview as dv\nclass Mine(dv.passes.FullScreenPass):\n    source = 'void broken( {}'\n"
    )
    document = {
        "nodes": [
            {"node_type": "render_target_input"},
            {"type": "Mine", "name": markup},
            {"node_type": "pipeline_output"},
        ],
        "connections": [
            {"from_node": 0, "from_socket": "color", "to_node": 1, "to_socket": "input_res"},
            {"from_node": 1, "from_socket": "output_res", "to_node": 2, "to_socket": "color"},
        ],
    }
    (tmp_path / "graph.json").write_text(json.dumps(document))
    command = [sys.executable, "-m", "deltaview", "graph", "edit", "graph.json", "--passes", "mine.py"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            page.goto(process.stdout.readline().split()[1])
            expect(page.locator(".problem")).to_contain_text("broken")
            before = card(page, markup).bounding_box()
            drag(page, card(page, markup).locator(".head"), page.locator("#fit-passes"))
            expect(page.locator("#status")).to_have_text("Not saved")
            assert card(page, markup).bounding_box()["y"] < before["y"] - 100
        finally:
            process.send_signal(signal.SIGINT)
        assert "Edit it again to recover" in process.stdout.read()
    assert process.returncode == 0
    with GraphEditor(tmp_path / "graph.json") as editor:
        page.goto(editor.url)
        page.get_by_role("button", name="Recover").click()
        expect(page.locator("#status")).to_have_text("Not saved")
        page.click("#arrange")
        page.click("#save")
        expect(page.locator("#status")).to_have_text("Saved")
    assert dv.RenderGraph.load(tmp_path / "graph.json").nodes[1].name == markup


PASSES = """import deltaview as dv
from pathlib import Path

class Painted(dv.passes.FullScreenPass):
    source = Path(__file__).with_name("painted.slang")
    bias = dv.passes.Parameter(1.0)
    gain = dv.passes.Parameter(0.2)
    ink = dv.passes.Parameter((1.0, 1.0, 1.0))

class Scaled(dv.passes.CpuPass):
    inputs = {"picture": "fbo"}
    outputs = {"result": "fbo"}

    def process(self, picture):
        return picture * 1
"""
PAINTED = "import pass; float4 shade(Texel at) { return float4(1, 0, 0, 1); }"


@pytest.fixture
def editing(page, tmp_path):
    """The page, on a graph of the user's own two passes. Gives the graph's file."""
    (tmp_path / "mine.py").write_text(PASSES)
    (tmp_path / "painted.slang").write_text(PAINTED)
    define_passes([tmp_path / "mine.py"])
    graph = dv.RenderGraph()
    painted = graph.add("Painted", input_res=graph.add("render_target_input"))
    graph.add("pipeline_output", color=graph.add("Scaled", picture=painted))
    graph.save(tmp_path / "graph.json")
    with GraphEditor(tmp_path / "graph.json", dv.Scene(), passes=[tmp_path / "mine.py"]) as editor:
        page.goto(editor.url)
        yield tmp_path / "graph.json"


def test_the_preview_follows_a_passs_files_and_shows_what_it_raises(editing, page, expect, tmp_path):
    def shows(colour):
        expect(page.locator("#preview")).not_to_have_attribute("src", page.get_attribute("#preview", "src"))
        return tuple(preview(page)[0, 0]) == colour

    page.wait_for_selector("#preview[src]", timeout=60_000)
    (tmp_path / "painted.slang").write_text(PAINTED.replace("1, 0, 0", "0, 1, 1.0"))
    assert shows((0, 255, 255))
    (tmp_path / "mine.py").write_text(PASSES.replace("* 1", "* (1, 0, 1, 1)"))
    assert shows((0, 0, 255))
    (tmp_path / "mine.py").write_text(PASSES.replace("* 1", "* (1 / 0)"))
    expect(card(page, "Scaled")).to_contain_text("ZeroDivisionError: division by zero (mine.py, line 15)")
    (tmp_path / "mine.py").write_text("class")
    expect(page.locator("#problems")).to_contain_text("SyntaxError")


def test_typing_and_clicks_outlast_the_programs_answers(editing, page, expect):
    def slow_click(target):
        """The press ends the typing, whose answer comes before the release."""
        target.hover()
        with page.expect_response("**/edit"):
            page.mouse.down()
        page.wait_for_timeout(100)
        page.mouse.up()

    card(page, "Painted").locator(".head").click()
    page.fill("[name=bias]", ".5")
    page.keyboard.press("Tab")
    expect(page.locator("[name=bias]")).to_have_value("0.5")
    page.keyboard.type("1")
    page.keyboard.press("Tab")
    page.keyboard.type("(1, 0.5")
    page.keyboard.press("Control+s")
    expect(page.locator("#toast")).to_contain_text("Not saved: node 1 (Painted): ink")
    expect(page.locator("#status")).to_have_text("Not saved")
    page.keyboard.press("End")
    page.keyboard.type(", 0)")
    slow_click(page.locator("[name=muted]"))
    page.keyboard.press("Control+s")
    expect(page.locator("#status")).to_have_text("Saved")
    node = dv.RenderGraph.load(editing).nodes[1]
    assert (dict(node.values), node.muted) == ({"bias": 0.5, "gain": 1, "ink": (1, 0.5, 0)}, True)
    page.fill("[name=gain]", "2")
    slow_click(page.get_by_role("button", name="Delete"))
    expect(card(page, "Painted")).to_have_count(0)


def test_new_nodes_are_chosen_with_the_arrows_and_placed_apart(editing, page, expect):
    for count in (5, 6, 7):
        page.keyboard.press("a")
        page.keyboard.type("fbo_")
        page.keyboard.press("ArrowDown")
        expect(page.locator("#catalog .current span")).to_have_text("fbo_split")
        page.keyboard.press("Enter")
        expect(page.locator("#pass-board .card")).to_have_count(count)
    assert card(page, "fbo_split").count() == 3
    boxes = [each.bounding_box() for each in page.locator("#pass-board .card").all()]
    for a, b in itertools.combinations(boxes, 2):
        assert (
            abs(a["x"] - b["x"]) > a["width"]
            or a["y"] + a["height"] < b["y"]
            or b["y"] + b["height"] < a["y"]
        )


def test_a_file_that_changes_or_goes_gets_a_notice(editing, page, expect):
    dv.passes.default_graph().save(editing)
    page.reload()
    expect(page.locator("#status")).to_have_text("Not saved")
    page.get_by_role("button", name="Load it").click()
    expect(card(page, "ShadowPass")).to_be_visible()
    expect(page.locator("#status")).to_have_text("Saved")
    editing.unlink()
    expect(page.locator("#notices")).to_contain_text("has deleted graph.json")
