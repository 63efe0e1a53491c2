"""Reading binary USD in a process of its own, because a damaged file can crash USD's reader."""

import os
import pickle
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.scene.scene import Scene
from deltaview.errors import Error

_OWN_BYTES = 4 << 30
"""What the libraries and their threads may take, on top of what the file may claim."""


def read_isolated(reading: Reading, purposes: Collection[str]) -> Scene:
    with TemporaryDirectory(prefix="deltaview-usd-") as folder:
        answer = Path(folder, "answer")
        command = [sys.executable, "-P", "-m", __name__, str(answer), str(reading.path), *purposes]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        status = subprocess.run(command, stdin=subprocess.DEVNULL, env=environment).returncode
        if status:
            raise DamagedError(f"it is probably damaged: USD's reader stopped with status {status}")
        with answer.open("rb") as file:
            outcome: Error | tuple[Scene, list[str], list[Path]] = pickle.load(file)
    if isinstance(outcome, Error):
        raise outcome
    scene, messages, files = outcome
    for message in messages:
        reading.warn(message)
    for path in files:
        reading.credit(path)
    return scene


def _answer(path: Path, purposes: list[str]) -> Error | tuple[Scene, list[str], list[Path]]:
    from deltaview.core.formats.usd.files import built, opened

    try:
        with Reading(path) as reading, opened(reading) as stage:
            if sys.platform == "linux":  # USD allocates whatever a damaged array says that it holds
                import resource

                ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
                wanted = _OWN_BYTES + int(reading.allowance)
                resource.setrlimit(
                    resource.RLIMIT_DATA, (wanted if ceiling < 0 else min(wanted, ceiling), ceiling)
                )
            return built(reading, stage, purposes), reading.take_warnings(), list(reading.files)
    except Error as error:
        return error


if __name__ == "__main__":
    with Path(sys.argv[1]).open("wb") as output:
        pickle.dump(_answer(Path(sys.argv[2]), sys.argv[3:]), output, pickle.HIGHEST_PROTOCOL)
