"""The pool of compiler processes, modules that compile in the background, and the disk cache."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from pictures import FLAT, quad

import deltaview as dv
from deltaview.shaders import compiler, compiler_pool, library, program
from deltaview.shaders.compiler import Module, SlangSource


def kernel(threads):
    return SlangSource(f'[shader("compute")] [numthreads({threads}, 1, 1)] void main() {{}}')


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    library.precompiled(["import deltaview;", '#include "stages/layouts.slang"'])
    monkeypatch.setenv("DELTAVIEW_CACHE", str(tmp_path))


def test_started_modules_compile_side_by_side_and_once(empty_cache, monkeypatch):
    both, ask, asked = threading.Barrier(2, timeout=60), compiler_pool.pool.ask, []

    def meet(arguments):
        asked.append(both.wait())
        return ask(arguments)

    monkeypatch.setattr(compiler_pool.pool, "ask", meet)
    first = Module(kernel(3), "main").start()
    assert not first.ready
    second = Module(kernel(5), "main").start()
    assert (first.group, second.group) == ([3, 1, 1], [5, 1, 1])
    assert Module(kernel(3), "main").ready
    assert len(asked) == 2


def test_a_failure_in_the_background_reaches_the_user_and_is_not_remembered(empty_cache, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(compiler_pool.pool, "ask", lambda arguments: {"error": "no room"})
        module = Module(kernel(7), "main").start()
        with pytest.raises(dv.Error, match="no room"):
            module.wait()
    assert module.group == [7, 1, 1]


def test_a_compiler_that_dies_is_replaced_and_spare_ones_end():
    pool = compiler_pool.CompilerPool()
    pool.start_all()
    pool._idle[-1].kill()
    assert "crashed" in pool.ask(["missing.slang"])["error"]
    assert "missing.slang" in pool.ask(["missing.slang"])["error"]
    pool.start_all()
    processes = list(pool._running)
    pool._shrink()
    assert [process.poll() for process in processes].count(None) == 1
    pool._close()


def test_a_new_process_finds_the_library_compiled(tmp_path):
    library.precompiled(["import deltaview;"])
    count = """
from deltaview.shaders import compiler
ask, asked = compiler.pool.ask, []
compiler.pool.ask = lambda arguments: asked.append(arguments) or ask(arguments)
compiler.disk_cache.write = lambda name, content: None
source = 'import deltaview; [shader("compute")] [numthreads(1, 1, 1)] void main() {}'
module = compiler.compile_slang(compiler.SlangSource(source), "main")
print(len(asked), module.files)
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    assert (
        subprocess.check_output([sys.executable, "-c", count], env=environment, text=True).strip() == "1 []"
    )
    assert list(tmp_path.iterdir()) == []


def test_only_the_imported_part_of_the_library_is_built_and_each_module_after_its_imports(
    tmp_path, monkeypatch
):
    built = []

    def build(arguments):
        built.append(Path(arguments[0]).stem)
        return {"module": b"binary"}

    monkeypatch.setenv("DELTAVIEW_CACHE", str(tmp_path))
    monkeypatch.setattr(library, "_by_process", {})
    monkeypatch.setattr(library, "pool", SimpleNamespace(ask=build, start_all=lambda: None))
    folder = library.precompiled(["import deltaview.streams;\nimport mine;", "import deltaview.frame;"])
    assert built == ["lights", "frame", "streams"]
    assert (folder / "deltaview" / "streams.slang-module").read_bytes() == b"binary"
    library.precompiled(['#include "stages/opaque.slang"'])
    assert built[-1] == "visibility" and "trace" not in built and len(set(built)) == len(built)


def test_spare_cores_start_on_a_new_shader_s_stages_and_change_nothing_else(empty_cache, monkeypatch):
    source = SlangSource("""import deltaview; struct Inputs { float2 uv; }; struct Parameters { float red; };
        float4 shade(Inputs v, Parameters p, Shading s) { return float4(p.red, v.uv, 1); }""")
    started = []
    monkeypatch.setattr(program, "HAS_SPARE_CORES", True)
    monkeypatch.setattr(program.Program, "stage", lambda self, *key: started.append(key))
    new = program.Program(source)
    assert started == [("draw", "colorMain"), ("draw", "vertexMain")]
    cached = program.Program(source)
    assert len(started) == 2 and new.opaque and new._macros() == cached._macros()
    assert new.parameters["red"].offset == cached.parameters["red"].offset > 0
    with pytest.raises(dv.Error, match="nonsense"):
        program.Program(SlangSource(source.source.replace("p.red", "nonsense")))


def test_a_first_frame_starts_its_modules_before_it_waits_for_any(renderer_for, monkeypatch):
    """The drawing stages of two new shaders are held back until both have been asked for."""
    monkeypatch.setattr(program, "HAS_SPARE_CORES", False)
    scene, asked, both = dv.Scene("black"), set(), threading.Event()
    for x, color in (((-1, 0), "1, 0, 0"), ((0, 1), "0, 1, 0")):
        source = f"""import deltaview; struct Inputs {{}}; struct Parameters {{}};
            float4 shade(Inputs v, Parameters p, Shading s) {{ return float4({color}, 1); }}"""
        scene.add(quad(x), dv.Shader(source))
    load, compile = Module._load, compiler._compile

    def held_back(texts, options):
        if "Inputs" in texts.get("user", SlangSource("")).source:
            asked.add(texts["user"].source)
            if len(asked) == 2:
                both.set()
            assert both.wait(60)
        return compile(texts, options)

    monkeypatch.setattr(Module, "_load", lambda self: None if "glue" in self._texts else load(self))
    monkeypatch.setattr(compiler, "_compile", held_back)
    pixels = renderer_for(scene).render(FLAT).pixels
    assert both.is_set() and pixels[32, [8, 56], :3].tolist() == [[255, 0, 0], [0, 255, 0]]
