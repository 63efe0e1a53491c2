"""Wrapping a rule's kernel so that one dispatch derives rows of many geometries."""

import functools
from dataclasses import replace
from pathlib import Path

from deltaview.geometry.descriptor import KERNELS, Rule, faces_needs, fans_needs
from deltaview.geometry.stream import Layout
from deltaview.shaders.compiler import Module, SlangSource, compile_slang

_GLUE = """import deltaview;
import user;
typealias UserSources = Sources;
void userDerive(Sources s, Element e, uint word, Layout layout) { write(derive(s, e), word, layout); }
"""
_PROBE = """import deltaview;
import user;
StructuredBuffer<Sources> sources;
[shader("fragment")] float main() : SV_Target { return sizeof(Sources); }
"""
_CONNECTIVITY = {"Faces": faces_needs, "Fans": fans_needs}


@functools.lru_cache(maxsize=256)
def with_connectivity(rule: Rule) -> Rule:
    """`rule`, with needs for each `Faces` and `Fans` that reflection finds in its `Sources`."""
    if rule.undeclared is None:
        return rule
    fields = (
        compile_slang(SlangSource(_PROBE), "main", {"user": SlangSource.of(rule.kernel)})
        .struct("sources")
        .fields
    )
    needs, declared = rule.needs, {need.field.partition(".")[0] for need in rule.needs}
    for name, field in fields.items():
        if field.type in _CONNECTIVITY and name not in declared:
            needs += _CONNECTIVITY[field.type](name, rule.undeclared)
    return replace(rule, needs=needs, undeclared=None)


def kernel_constants(rule: Rule, result: Layout, needs: list[Layout | None]) -> dict[str, int]:
    """The specialisation of `kernel_module` for the layouts of its result and its needs."""
    names = [*(f"NEED_{i}" for i in range(len(rule.needs))), "FACES_0", "FACES_1", "FACES_2"]
    return {"RESULT": result.code} | {
        name: need.code for name, need in zip(names, needs, strict=False) if need
    }


@functools.lru_cache(maxsize=256)
def kernel_module(rule: Rule) -> Module:
    """See stages/derive.slang for the jobs that it takes. Only a user's kernel is waited for."""
    return _module(rule.kernel, tuple(need.field for need in rule.needs), rule.lanes)


@functools.lru_cache(maxsize=256)
def _module(kernel: str | Path, fields: tuple[str, ...], lanes: int) -> Module:
    """Rules that differ only in the nodes that feed them share it, and so its pipelines."""
    needs = " ".join(f"X({i}, {field})" for i, field in enumerate(fields))
    main = f"#define NEEDS(X) {needs}\n#define NEED_COUNT {len(fields)}\n#define LANES {lanes}\n"
    main += '#include "stages/derive.slang"\n'
    module = Module(SlangSource(main), "main", {"user": SlangSource.of(kernel), "glue": SlangSource(_GLUE)})
    if isinstance(kernel, Path) and kernel.parent == KERNELS:
        return module.start()
    module.wait()
    return module
