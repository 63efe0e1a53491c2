"""Viewports on machines with no display: in Chromium, and in a notebook's kernel."""

import io
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from gestures import until
from PIL import Image
from programs import SHEET, Program

import deltaview as dv

pytestmark = pytest.mark.system

RED = (255, 0, 0)
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--force-device-scale-factor=2", *OFFLINE]
        )
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """Opens an address in a page of this logical size, and waits for its first picture."""
    pages = []

    def opened(url, width, height, **options):
        page = chromium.new_page(
            viewport={"width": width, "height": height}, device_scale_factor=2, **options
        )
        pages.append(page)
        page.goto(url)
        page.get_by_text("Loading").wait_for(state="hidden")
        return page

    yield opened
    for page in pages:
        page.close()


def address(process):
    return re.search(r"http://127\.0\.0\.1\S+", process.stdout.readline())[0]


def headless():
    return {
        k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "DELTAVIEW_CANVAS")
    }


def color(picture, at):
    return Image.open(io.BytesIO(picture)).getpixel(at)[:3]


def test_a_page_is_edited_with_the_mouse(visit):
    source = f"""{SHEET}
viewport = dv.Viewport(scene, dv.Camera(), title="</title><b>a", refine=False)
answer(viewport)
viewport.run()
"""
    with Program(source, headless()) as program:
        page = visit(url := address(program.process), 400, 300)
        assert page.goto(url.rsplit("/", 2)[0]).status == 403
        page.goto(url)
        until(lambda: color(page.screenshot(), (440, 340)) == RED)  # exactly, which JPEG's red is not
        assert page.title() == "</title><b>a"
        assert program.ask("viewport.renderer.size") == [800, 600]
        x, y = np.divide(program.ask("pixel(12)"), 2)
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 32, y - 24, steps=3)
        page.mouse.up()
        program.wait("len(viewport.history.done)")
        assert np.allclose(np.divide(program.ask("pixel(12)"), 2), (x + 32, y - 24), atol=1)
        page.keyboard.press("Control+z")
        page.mouse.wheel(0, 200)
        program.wait("not mesh.positions[12].any() and viewport.camera.position[2] > 4")
        assert program.is_idle()
        page.set_viewport_size({"width": 420, "height": 300})
        program.wait("viewport.renderer.size == (840, 600)")
        page.reload()
        until(lambda: color(page.screenshot(), (440, 340)) == RED)
        program.ask("viewport.close()")
        page.get_by_text("Disconnected").wait_for()


@contextmanager
def served(port=0):
    """A program with a viewport in the browser, and its address. The viewport is closed at the end."""
    source = f"""{SHEET}
from deltaview.tools.viewport.canvases import browser
sys.path.append({str(Path(__file__).parents[1])!r})
import math
from gestures import spot
viewport = dv.Viewport(scene, dv.Camera(), browser.opened((99, 99), "a", {port}), samples=1, refine=False)
answer(viewport)
viewport.run()
"""
    with Program(source, headless()) as program:
        yield program, address(program.process)
        program.ask("viewport.close()")


def test_a_second_window_leaves_the_first_as_it_was(visit):
    with served() as (program, url):
        first = visit(url, 300, 200)
        program.wait("viewport.renderer.size == (600, 400)")
        second = visit(url, 160, 200)
        program.wait("viewport.renderer.size == (320, 400)")
        until(lambda: color(first.screenshot(), (440, 230)) != RED == color(first.screenshot(), (330, 230)))
        second.close()
        program.wait("viewport.renderer.size == (600, 400)")
        first.mouse.click(*np.divide(program.ask("pixel(13)"), 2))
        program.wait("mesh.selected.tolist() == [13]")


def test_keys_need_no_mouse_and_the_browser_keeps_its_own(visit):
    with served() as (program, url):
        page = visit(url, 200, 200)
        page.evaluate(
            "addEventListener('keydown', (event) => { window.swallowed = event.defaultPrevented; })"
        )
        for chord, swallowed in [
            ("F5", False),
            ("Control+r", False),
            ("Control+l", False),
            ("Control+z", True),
        ]:
            page.keyboard.press(chord)
            assert page.evaluate("window.swallowed") is swallowed, chord
        page.keyboard.down("ArrowRight")
        program.wait("scene.time > 3 / 24")
        page.keyboard.up("ArrowRight")
        assert program.is_idle()


def test_one_finger_orbits_and_two_zoom(visit):
    with served() as (program, url):
        page = visit(url, 300, 300, has_touch=True)
        screen = page.context.new_cdp_session(page)

        def touch(*steps):
            kinds = ["touchStart", *["touchMove"] * (len(steps) - 1), "touchEnd"]
            for kind, fingers in zip(kinds, [*steps, []], strict=True):
                points = [{"x": x, "y": 280, "id": number} for number, x in enumerate(fingers)]
                screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        touch([120, 180], [105, 195], [90, 210])
        program.wait("abs(math.dist(viewport.camera.position, viewport.camera.target) - 2) < 0.01")
        assert program.ask("viewport.camera.position[0] - viewport.camera.target[0]") == pytest.approx(0)
        touch([20], [50], [80])
        program.wait("viewport.camera.position[0] < -0.5")


def test_after_a_restart_the_page_says_to_open_the_new_address(visit):
    with served() as (_, url):
        page = visit(url, 400, 200)
    page.get_by_role("button").click()
    page.get_by_text("Nothing answers").wait_for()
    with served(urlsplit(url).port):
        page.get_by_role("button").click()
        page.get_by_text("earlier run. Each run has its own: open the new address").wait_for()


def test_a_newcomer_hides_reshapes_and_saves_with_the_panel_alone(visit, tmp_path):
    with served() as (program, url):
        program.ask("setattr(scene.add(dv.geometry.box(), scale=0.1), 'name', 'Wing nut')")
        page = visit(url, 760, 480)

        def push(label):
            program.wait(f"{label!r} in sys.modules['gestures'].controls(viewport)")
            page.mouse.click(*program.ask(f"spot(viewport, {label!r})"))

        push("search")
        page.keyboard.type("wing")
        program.wait("viewport._session.panel.tree._search == 'wing'")
        push("Wing nut visible")
        program.wait("len(viewport.history.done) == 1")
        x, y = np.divide(program.ask("pixel(13)"), 2)
        page.mouse.move(x, y)
        program.wait("mesh.hovered == 13")
        page.mouse.down()
        page.mouse.move(x + 30, y, steps=2)
        page.mouse.up()
        program.wait("len(viewport.history.done) == 2")
        until(lambda: page.title().startswith("* "))
        push("Save")
        program.wait("viewport._session.panel.typing")
        page.keyboard.type(str(tmp_path / "work"))
        page.keyboard.press("Enter")
        until(lambda: page.title() == "deltaview")
    saved = dv.load(tmp_path / "work.dv")
    assert not saved["Wing nut"].visible and saved.objects[0].geometry.positions[13, 0] > 0.6


@pytest.mark.parametrize("display", [{}, {"DISPLAY": ":4093"}], ids=["no display", "a dead display"])
def test_view_prints_an_address_reloads_and_stops_on_ctrl_c(visit, tmp_path, display):
    model = tmp_path / "a.obj"
    square = "v -1 -1 0 {0}\nv 1 -1 0 {0}\nv 1 1 0 {0}\nv -1 1 0 {0}\nf 1 2 3 4\n"
    model.write_text(square.format("1 0 0"))
    command = [sys.executable, "-m", "deltaview", "view", model]
    with subprocess.Popen(command, env=headless() | display, stdout=subprocess.PIPE, text=True) as process:
        try:
            page = visit(address(process), 200, 200)
            until(lambda: color(page.screenshot(), (200, 240))[0] > 150)
            model.write_text(square.format("0 1 0"))
            until(lambda: color(page.screenshot(), (200, 240))[1] > 150)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_a_notebook_shows_one_widget_that_follows_later_cells():
    from jupyter_client.manager import run_kernel

    with run_kernel(env=headless()) as client:
        messages = []

        def execute(code):
            reply = client.execute_interactive(code, timeout=90, output_hook=messages.append)
            assert reply["content"]["status"] == "ok", reply["content"]

        def front_end(**data):
            client.shell_channel.send(client.session.msg("comm_msg", {"comm_id": widget, "data": data}))

        def next_picture():
            while not (message := client.get_iopub_msg(timeout=90))["buffers"]:
                pass
            content = message["content"]["data"]["content"]
            front_end(method="update", state={"_frame_feedback": content | {"localtime": 0}})
            return message["buffers"][0]

        execute(f"import deltaview as dv{SHEET}dv.show(scene, dv.Camera(), refine=False)")
        views = [m["content"]["data"] for m in messages if m["msg_type"] == "display_data"]
        (view,) = [data for data in views if "RenderCanvas" in data["text/plain"]]
        widget = view["application/vnd.jupyter.widget-view+json"]["model_id"]
        front_end(method="custom", content={"type": "resize", "pwidth": 400, "pheight": 300, "ratio": 1})
        front_end(method="update", state={"_has_visible_views": True})
        until(lambda: color(next_picture(), (220, 170)) == RED)
        for kind in ("pointer_down", "pointer_up"):
            front_end(
                method="custom", content={"type": kind, "x": 200, "y": 150, "button": 1, "timestamp": 0}
            )
        next_picture()
        execute("assert mesh.selected.tolist() == [12]; scene.objects[0].shaders[0].color = 'blue'")
        until(lambda: color(next_picture(), (220, 170)) == (0, 0, 255))
