"""The host as a process: arguments, exit status, events, and surviving in watch mode."""

import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from queue import Empty

import numpy as np
import pytest
from host.rig import COMMAND, Case, Host, raster_graph

from deltaview.tools.host import client, program, wire

RESULT_KEYS = """
    requestId outputPath width height vertexCount triangleCount dispatchPath buildId passType passCount
    passReloaded executionMode purpose aov targetSamples iteration accumulatedSamples framePublished completed
    needsMoreWork historyReset resetCount protocolLoad* sceneLoad* sceneBuild* passExecution* gpuReadback*
    frameWrite* total* passTimings passGuid viewId sceneFingerprint graphFingerprint manifestDetection*
    assemblyRead* assemblyHash* alcLoad* reflection* passConstruct* resourcePrepare* execute* graphFinalize*
    passOverhead* irLowering* shaderLookup* pipelineCreate* gpuDispatch* diagnostics
""".replace("*", "Milliseconds")


def run(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "--watch",
        "--request",
        "--request=a",
        "--req a",
        "--request a b",
        "--request a --poll-ms 9",
        "--request a --poll-ms 5001",
        "--request a --poll-ms 1e2",
        "--request a --train",
    ],
)
def test_bad_arguments(arguments, capsys):
    assert program.run(arguments.split()) == 2
    out, err = capsys.readouterr()
    assert not out and err.splitlines()[1].startswith("Usage:")


def test_arguments_reach_the_host_untouched():
    assert run("--request=a").returncode == 2
    helped = run("-h")
    assert helped.returncode == 0 and "--poll-ms" in helped.stdout


@pytest.mark.parametrize(("target", "events"), [(3, ["frame", "progress", "frame"]), (0, ["frame"])])
def test_single_run(tmp_path, target, events):
    case = Case(tmp_path)
    case.graph |= {"executionMode": "PROGRESSIVE", "targetSamples": target, "previewEverySamples": 9}
    done = run("--request", "overridden", "--request", case.write())
    assert (done.returncode, done.stderr) == (0, "")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["event"] for line in lines] == events
    result = lines[0]["value"]
    assert list(result)[: len(RESULT_KEYS.split())] == RESULT_KEYS.split()
    expected = {
        "outputPath": str(case.output),
        "dispatchPath": "TypedEasyGpu",
        "buildId": "builtin",
        "passType": wire.RASTER_TYPE,
        "passCount": 1,
        "passReloaded": False,
        "purpose": "INTERACTIVE",
        "aov": "Combined",
        "passTimings": [],
        "passGuid": "",
    }
    assert {key: result[key] for key in expected} == expected
    assert len(result["sceneFingerprint"]) == 64 and len(result["graphFingerprint"]) == len("sha256:") + 64
    assert list(case.output.parent.iterdir()) == [case.output]


def test_single_failure(tmp_path):
    done = run("--request", tmp_path / "absent.json")
    assert (done.returncode, done.stdout) == (1, "")
    assert json.loads(done.stderr)["value"]["errorCode"] == "RESOURCE_BINDING_ERROR"


def assert_silent(host, seconds):
    with pytest.raises(Empty):
        host.events.get(timeout=seconds)


def test_only_a_new_request_renders_or_retries_a_protocol_error(host):
    case = host.case()
    case.scene["subframe"] = 2
    case.write()
    host.failure()
    case.scene["subframe"] = 0
    case.write_inputs()
    assert_silent(host, 0.3)
    case.write_request()
    assert host.results()[0]["resetCount"] == 1
    (host.folder / "request.json").unlink()
    assert_silent(host, 0.1)


def test_missing_file_is_retried_until_it_appears(host):
    case = host.case(scenePath="late.featherscene")
    case.write()
    started = time.monotonic()
    assert {host.failure()["errorCode"] for _ in range(3)} == {"RESOURCE_BINDING_ERROR"}
    assert time.monotonic() - started > 0.29, "the waits are 100 ms, then 200"
    (host.folder / "scene.featherscene").rename(host.folder / "late.featherscene")
    assert host.after_failures()["viewId"] == case.names["viewId"]


@pytest.mark.parametrize("fault", [{"viewProjection": [0] * 16}, {"outputPath": "graph.json/frame"}])
def test_failure_keeps_the_frame_and_the_count(host, fault):
    case = host.case()
    host.render(case)
    frame, good = case.output.read_bytes(), case.request
    case.request = good | fault
    case.write_request()
    assert host.failure()["errorCode"] == "SHADER_RUNTIME_ERROR"
    assert case.output.read_bytes() == frame
    case.request = good
    case.write_request()
    assert host.after_failures()["iteration"] == 2


def test_interrupt_ends_watch_mode(tmp_path):
    with closing(Host(tmp_path)) as host:
        host.process.send_signal(signal.SIGINT)
        assert host.events.get(timeout=30) == ("exit", {"status": 0})


@pytest.mark.parametrize("ready", [False, True])
def test_host_does_not_outlive_a_client_that_crashed(tmp_path, ready):
    """The host inherits the client's output, which therefore ends only when both have gone."""
    crashing = f"""if True:
        import os, subprocess
        os.environ["{wire.TETHER_VARIABLE}"] = "1"
        command = {[*COMMAND, "--watch", "--request", str(tmp_path / "r")]}
        host = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE if {ready} else None)
        assert not {ready} or b"ready" in host.stdout.readline()
        os._exit(0)
    """
    assert subprocess.run([sys.executable, "-c", crashing], capture_output=True, timeout=60).returncode == 0


def test_reader_never_sees_a_torn_frame(tmp_path):
    """Each request has its own size and colour, which both follow from its id."""
    case, seen, torn, stop = Case(tmp_path), set(), [], threading.Event()
    case.scene["instances"] = []
    case.write_inputs()
    for level in range(4):
        graph = raster_graph(clearColor=[level / 255] * 4) | case.names
        client.write_json(tmp_path / f"{level}.json", graph)

    def check():
        try:
            number, pixels = client.read_frame(case.output)
            assert pixels.shape[1] == 300 + number % 2 and np.all(pixels == number % 4)
            seen.add(number)
        except FileNotFoundError:
            assert not seen
        except Exception as error:
            torn.append(error)

    def read():
        while not stop.wait(0.0005):
            check()

    with closing(Host(tmp_path)) as host:
        reader = threading.Thread(target=read)
        reader.start()
        number, deadline = 0, time.monotonic() + 100
        while len(seen) < 20 and not torn and time.monotonic() < deadline:
            number += 1
            size = {"width": 300 + number % 2, "height": 300}
            case.request |= {"requestId": number, "graphPath": f"{number % 4}.json", **size}
            case.write_request()
            time.sleep(0.003)
        host.process.kill()
        host.process.wait()
        stop.set()
        reader.join()
    check()
    assert len(seen) >= 20 and not torn
