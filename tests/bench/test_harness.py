import json
import os
import sys
import time
from pathlib import Path
from types import ModuleType

import pytest

from deltaview.errors import Error
from deltaview.tools.bench import Bench, Row, median_ms
from deltaview.tools.bench.harness import suites, timing
from deltaview.tools.cli.bench import command

CONTENDERS = """
import os, subprocess, sys, time

def finishing(factor):
    yield "a", 2 * factor
    yield "process", os.getpid()

def crashing():
    yield "a", 1
    print("last words", flush=True)
    os.abort()

def hanging():
    yield "child", subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]).pid
    time.sleep(60)
"""


@pytest.fixture
def contenders(tmp_path, monkeypatch):
    (tmp_path / "contenders.py").write_text(CONTENDERS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    module = ModuleType("contenders")
    exec(CONTENDERS, vars(module))
    monkeypatch.setitem(sys.modules, "contenders", module)
    return module


def test_a_contender_runs_in_its_own_process(contenders):
    bench = Bench()
    figures = bench.measure(contenders.finishing, 21)
    assert figures["a"] == 42
    assert figures["process"] != os.getpid()
    assert not bench.failures


def test_a_crash_keeps_earlier_figures_and_is_reported(contenders):
    bench = Bench()
    assert bench.measure_peers({"numpy fast": contenders.crashing, "absent_peer": contenders.crashing}) == {
        "numpy fast": {"a": 1}
    }
    (failure,) = bench.failures
    assert failure.startswith("numpy fast failed")
    assert "last words" in failure


def test_a_hanging_contender_is_stopped_with_its_children(contenders):
    bench = Bench(limit=4)
    status = Path(f"/proc/{bench.measure(contenders.hanging)['child']}/status")
    assert "stopped after 4 s" in bench.failures[0]
    time.sleep(0.2)
    assert not status.exists() or "zombie" in status.read_text()


def test_only_chosen_peers_take_part():
    bench = Bench(peers={"numpy"})
    assert bench.has("numpy merged")
    assert not bench.has("scipy")
    assert not bench.has("numpy+scipy")


@pytest.mark.parametrize(
    ("row", "met"),
    [
        (Row("", 1, {"a": 5, "b": 9}, faster=5), True),
        (Row("", 1, {"a": 4, "b": 9}, faster=5), False),
        (Row("", 1, {"a": None, "b": 9}, faster=5), True),
        (Row("", 1, {"a": 9}, faster=5, under=0.5), False),
        (Row("", 1, {}, faster=5, under=2), None),
        (Row("", 1, over=2), False),
        (Row("", 1), None),
        (Row("", None), False),
        (Row.quotient("", 24, 2, under=12), True),
        (Row.quotient("", 24, None, under=12), False),
    ],
)
def test_verdicts(row, met):
    assert row.met is met


@pytest.mark.parametrize(("cost", "steps"), [(0.001, timing.WARM_UP_STEPS + 200), (10, 1 + 3)])
def test_repeats_follow_the_time_budget_and_leave_out_the_first_step(monkeypatch, cost, steps):
    now, frames = 0.0, []

    def prepare(frame):
        nonlocal now
        now += 0.002
        return frame

    def step(frame):
        nonlocal now
        now += cost * (1 if frame else 50)
        frames.append(frame)

    monkeypatch.setattr(timing, "perf_counter", lambda: now)
    assert median_ms(step, prepare) == pytest.approx(1000 * cost)
    assert frames == list(range(steps))


def test_the_command_prints_and_saves_rows(monkeypatch, tmp_path, capsys):
    suite = ModuleType("deltaview.tools.bench.workloads", "A title.")
    suite.rows = lambda bench: [Row("[orbit]", 2.0, {"numpy": 7.0}, faster=5)]
    monkeypatch.setitem(sys.modules, suite.__name__, suite)
    with pytest.raises(Error, match="target was missed"):
        command(["workloads"], output=tmp_path / "bench.json", check=True)
    assert "[orbit] ms 2 7 3.5× ≥ 5× MISSED" in " ".join(capsys.readouterr().out.split())
    (row,) = json.loads((tmp_path / "bench.json").read_text())["suites"]["workloads"]["rows"]
    assert (row["ratio"], row["met"]) == (3.5, False)


def test_unknown_names_are_refused():
    with pytest.raises(Error, match="did you mean 'workloads'"):
        suites.run(["workload"], Bench())
    with pytest.raises(Error, match="'absent_peer' is not installed"):
        command(["workloads"], peers="absent_peer")
