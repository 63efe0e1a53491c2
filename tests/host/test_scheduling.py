"""Execution modes, the sample arithmetic, and what resets a view."""

import io
from contextlib import closing

import pytest
from host.rig import OTHER_GENERATION, Case

from deltaview.tools.host import client
from deltaview.tools.host.server import RenderHost


def scheduled(host, mode, target=0, step=0, preview=0):
    case = host.case(width=8, height=8)
    samples = {"targetSamples": target, "samplesPerIteration": step, "previewEverySamples": preview}
    case.graph |= {"executionMode": mode, **samples}
    return case


@pytest.mark.parametrize(
    ("settings", "target", "accumulated", "published"),
    [
        (("REALTIME", 9, 2), 9, [2], [2]),
        (("ON_DEMAND",), 1, [1], [1]),
        (("OFFLINE",), 1, [1], [1]),
        (("OFFLINE", 10, 3, 100), 10, [3, 6, 9, 12], [3, 12]),
        (("PROGRESSIVE", 7, 1, 3), 7, [1, 2, 3, 4, 5, 6, 7], [1, 3, 6, 7]),
        (("PROGRESSIVE", 20, 4, 6), 20, [4, 8, 12, 16, 20], [4, 8, 12, 20]),
    ],
)
def test_arithmetic(host, settings, target, accumulated, published):
    scheduled(host, *settings).write()
    results = host.results()
    assert [result["accumulatedSamples"] for result in results] == accumulated
    for number, result in enumerate(results, 1):
        shown = result["accumulatedSamples"] in published
        assert result["event"] == ("frame" if shown else "progress")
        assert (result["framePublished"], result["frameWriteMilliseconds"] > 0) == (shown, shown)
        assert (result["iteration"], result["historyReset"], result["resetCount"]) == (number, number == 1, 1)
        assert (result["targetSamples"], result["completed"]) == (target, number == len(results))


@pytest.mark.parametrize(
    ("mode", "restarts"),
    [("REALTIME", False), ("PROGRESSIVE", False), ("ON_DEMAND", True), ("OFFLINE", True)],
)
def test_new_request_id(host, mode, restarts):
    case = scheduled(host, mode, target=1)
    host.render(case)
    case.request["requestId"] = 7
    result = host.render(case)
    assert (result["iteration"], result["resetCount"]) == ((1, 2) if restarts else (2, 1))
    assert client.read_frame(case.output).request_id == 7


def new_generation(case):
    for document in (case.request, case.graph, case.scene):
        document["generationId"] = OTHER_GENERATION


@pytest.mark.parametrize(
    ("change", "resets"),
    [
        (new_generation, False),
        (lambda case: case.request.update(purpose="FINAL"), False),
        (lambda case: case.request.update(width=9), True),
        (lambda case: case.request.update(cameraPosition=[0, 0, 3]), True),
        (lambda case: case.request["viewProjection"].__setitem__(3, 0.1), True),
        (lambda case: case.scene.update(frame=2), True),
        (lambda case: case.payload.__setitem__(0, case.payload[2]), True),
        (lambda case: case.graph.update(graphId="another"), True),
        (lambda case: case.graph.update(previewEverySamples=2), True),
        (lambda case: case.graph["output"].update(aov="raster"), True),
        (lambda case: case.node("raster")["parameters"].update(ambient=1), True),
    ],
)
def test_what_resets(host, change, resets):
    case = scheduled(host, "REALTIME")
    first = host.render(case)
    change(case)
    result = host.render(case)
    assert (result["historyReset"], result["resetCount"], result["iteration"]) == (
        resets,
        1 + resets,
        2 - resets,
    )
    assert resets or all(result[key] == first[key] for key in ("sceneFingerprint", "graphFingerprint"))


def test_views_keep_their_own_state(host):
    views = scheduled(host, "REALTIME"), scheduled(host, "REALTIME")
    views[1].request["width"] = 12
    assert [host.render(case)["iteration"] for case in views * 3] == [1, 1, 2, 2, 3, 3]


def test_newer_request_takes_over_unbounded_work(host):
    case = scheduled(host, "PROGRESSIVE", preview=1000)
    case.write()
    assert [host.outcome()["needsMoreWork"] for _ in range(5)] == [True] * 5
    case.request["requestId"] = 43
    case.write_request()
    while (result := host.outcome())["requestId"] == 42:
        pass
    assert not result["historyReset"]
    host.recover()


def test_next_iteration_starts_before_this_one_is_read_back(tmp_path):
    case, out = Case(tmp_path), io.StringIO()
    case.graph |= {"executionMode": "OFFLINE", "targetSamples": 3}
    with closing(RenderHost(case.write(), out)) as server:
        steps = [
            (server.iterate(), server._renderer.progress.iteration, out.getvalue().count("\n"))
            for _ in range(3)
        ]
    assert steps == [(True, 2, 1), (True, 3, 2), (False, 3, 3)]
