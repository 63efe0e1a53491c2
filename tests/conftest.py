import gc
import os
import signal
import sys
import uuid
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from pipeline_log import logging_pipelines

os.environ.setdefault("DELTAVIEW_VALIDATE", "1")
# A shell's background job ignores Ctrl-C, and so would the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Trades memory for time."""
    if pipelines := sys.modules.get("deltaview.core.gpu.pipelines"):
        pipelines._SPARE = 128  # a CPU takes 60 ms to build one, and tests close their renderers all the time
    gc.freeze()  # full collections need not walk the imported libraries


@pytest.fixture(scope="session")
def assets():
    folder = Path(__file__).parents[2] / "shared" / "assets"
    if not folder.is_dir():
        pytest.skip(f"the public sample assets are not in {folder}")
    return folder


@pytest.fixture(scope="session", autouse=True)
def logged_pipelines():
    folder = os.environ.get("DELTAVIEW_TEST_PIPELINES")
    with logging_pipelines(folder) if folder else nullcontext():
        yield


@pytest.fixture(autouse=True)
def silent_validation_layer():
    yield
    if instance := sys.modules.get("deltaview.core.gpu.instance"):
        messages = list(dict.fromkeys(instance.validation_messages))
        instance.validation_messages.clear()
        assert not messages, "\n".join(messages)


@pytest.fixture(autouse=True)
def own_recovery_folder(tmp_path_factory, monkeypatch):
    """No test's unsaved edits reach the user's folder, or another test."""
    folder = tmp_path_factory.getbasetemp() / "state" / uuid.uuid4().hex  # made only if it is written to
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))  # for the programs that tests start
    monkeypatch.setattr("platformdirs.user_state_path", lambda name, appauthor: folder / name)


@pytest.fixture
def command_line(monkeypatch):
    """Runs `deltaview` in this process, and gives its exit code or the message that it exits with."""
    from deltaview.tools.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["deltaview", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code

    monkeypatch.setattr("warnings.showwarning", None)  # the command sets its own
    return run


@pytest.fixture
def damage_tracked_on_any_device(monkeypatch):
    """A fast GPU would draw small frames whole."""
    always = property(lambda log: True, lambda log, pays: None)
    monkeypatch.setattr("deltaview.core.passes.damage_log.DamageLog.pays", always, raising=False)


@pytest.fixture
def renderer_for():
    """Makes small renderers, and closes them after the test."""
    import deltaview as dv

    made = []

    def make(scene, size=(64, 64), samples=1, **options):
        made.append(dv.Renderer(scene, size=size, samples=samples))
        for name, value in options.items():
            setattr(made[-1].options, name, value)
        return made[-1]

    yield make
    for renderer in made:
        renderer.close()
