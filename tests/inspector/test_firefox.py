"""The main paths of both pages in Firefox, over WebDriver BiDi. Playwright cannot drive its releases."""

import itertools
import json
import re
import shutil
import subprocess
import time

import pytest
from websockets.sync.client import connect

import deltaview as dv
from deltaview.tools.inspector import GraphEditor

pytestmark = pytest.mark.system

ENTER, TAB, CONTROL = "\ue007", "\ue004", "\ue009"
OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


def until(ask, what):
    deadline = time.monotonic() + 90
    while not (answer := ask()):
        assert time.monotonic() < deadline, f"there is no {what}"
        time.sleep(0.1)
    return answer


class Firefox:
    def __init__(self, socket):
        self.socket, self.numbers = socket, itertools.count(1)
        self.call("session.new", capabilities={})
        self.tab = self.call("browsingContext.create", type="tab")["context"]
        self.call("browsingContext.setViewport", context=self.tab, viewport={"width": 1400, "height": 850})

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.numbers), "method": method, "params": params}))
        answer = json.loads(self.socket.recv(timeout=120))
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, url):
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def find(self, selector, *texts):
        """Wait for an element that shows all these texts, and give its middle."""
        script = f"""JSON.stringify([...document.querySelectorAll({json.dumps(selector)})]
            .find((each) => {json.dumps(texts)}.every((text) => each.innerText.includes(text)))
            ?.getBoundingClientRect() ?? null)"""

        def ask():
            found = self.call(
                "script.evaluate", expression=script, target={"context": self.tab}, awaitPromise=False
            )
            return json.loads(found["result"]["value"])

        box = until(ask, f"{selector} with {texts}")
        return {"x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)}

    def act(self, device, actions):
        self.call(
            "input.performActions",
            context=self.tab,
            actions=[{"type": device, "id": device, "actions": actions}],
        )

    def type(self, text):
        self.act("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def control(self, key):
        self.act(
            "key", [{"type": kind, "value": each} for kind in ("keyDown", "keyUp") for each in (CONTROL, key)]
        )

    def press(self, start, end=None):
        """A click, or a drag."""
        moves = [{"type": "pointerMove", **place} for place in (start, end or start)]
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self.act("pointer", [moves[0], down, moves[1], up])


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    profile = tmp_path_factory.mktemp("firefox")
    preferences = (f'user_pref("{name}", {json.dumps(value)});' for name, value in OFFLINE.items())
    (profile / "user.js").write_text("\n".join(preferences))
    program, log = shutil.which("firefox-esr") or "firefox", profile / "log"
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            address = until(lambda: re.search(r"(ws://127\.0\.0\.1:\d+)\s", log.read_text()), "address")[1]
            with connect(f"{address}/session", proxy=None, open_timeout=60) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def test_the_saved_and_the_live_page_explain_an_edit(firefox, scene, inspector, draw, tmp_path):
    scene["sheet"].geometry.edit([85], position=(0, 0, 1))
    draw()
    inspector.save(tmp_path / "graph.html")
    for address in ((tmp_path / "graph.html").as_uri(), inspector.serve()):
        firefox.open(address)
        firefox.press(firefox.find(".card.derived.dirty", "normal"))
        assert firefox.find("#details", "Derived stream", "7 of 256 rows")
        firefox.type("/sheet" + ENTER)
        assert firefox.find(".answer[open]", "normal in frame 2", "1 of 256 rows, 12 B · sheet")
    scene["left"].position = (1, 0, 0)
    draw()
    firefox.find("#frame-summary", "Frame 3")


def test_a_pass_is_added_linked_set_and_saved(firefox, path):
    def at(node, name, side, state=""):
        return firefox.find(f'.socket{state}[data-node="{node}"][data-name="{name}"][data-side="{side}"]')

    with GraphEditor(path, dv.Scene()) as editor:
        firefox.open(editor.url)
        firefox.find("#preview[src]")
        firefox.type("agrayscale" + ENTER)
        firefox.press(at(1, "output_res", "out"), at(3, "input_res", "in"))
        at(3, "input_res", "in", ".linked")
        firefox.press(at(3, "output_res", "out"), at(2, "color", "in"))
        firefox.find("#problems", "Compiles to 2 passes")
        firefox.press(firefox.find("[name=strength]"))
        firefox.control("a")
        firefox.type(".5" + TAB + "grey")
        firefox.control("s")
        firefox.find("#status", "Saved")
    assert dv.RenderGraph.load(path)["grey"].action.strength == 0.5
