"""A record on disk of each pipeline that tests build, so that other compilers can be given the same.

With `DELTAVIEW_TEST_PIPELINES` set to a folder, every test adds to it. Run as a script with that folder, this
builds them all on the default device.
"""

import pickle
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from xxhash import xxh3_64_hexdigest


@dataclass(eq=False)
class StoredModule:
    code: bytes
    constants: dict


@contextmanager
def logging_pipelines(folder):
    from deltaview.core.gpu.pipelines import Pipelines
    from deltaview.files import replacing
    from deltaview.shaders.compiler import Module

    def store(data, suffix):
        path = Path(folder, xxh3_64_hexdigest(data) + suffix)
        if not path.exists():
            with replacing(path) as draft:  # other processes may be reading
                draft.write_bytes(data)
        return path.name

    def logged(kind, method):
        def build(pipelines, *arguments):
            before, pipeline = pipelines.built, method(pipelines, *arguments)
            if pipelines.built != before:
                plain = [
                    [store(a.code, ".spv"), a.constants] if isinstance(a, Module) else a for a in arguments
                ]
                store(pickle.dumps((kind, plain)), ".pipeline")
            return pipeline

        return build

    Path(folder).mkdir(parents=True, exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        for kind in ("compute", "graphics"):
            patch.setattr(Pipelines, kind, logged(kind, getattr(Pipelines, kind)))
        yield


def build_all(folder):
    from deltaview.core.gpu.device import Device

    device = Device.shared()
    for path in sorted(folder.glob("*.pipeline")):
        kind, plain = pickle.loads(path.read_bytes())
        arguments = [
            StoredModule((folder / a[0]).read_bytes(), a[1]) if type(a) is list else a for a in plain
        ]
        getattr(device.pipelines, kind)(*arguments)
    print(device.pipelines.built, device.name)


if __name__ == "__main__":
    build_all(Path(sys.argv[1]))
