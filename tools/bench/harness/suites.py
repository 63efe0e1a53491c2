"""Finds suites by name and runs them."""

import json
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from time import perf_counter
from typing import Any

from rich.console import Console

from deltaview.errors import NotFoundError, suggestion
from deltaview.files import replacing
from deltaview.tools import bench as package
from deltaview.tools.bench.harness import report
from deltaview.tools.bench.harness.runner import Bench, Figures


def names() -> list[str]:
    modules = iter_modules(package.__path__)
    return [module.name for module in modules if not module.ispkg and not module.name.startswith("_")]


def run(chosen: Sequence[str], bench: Bench, output: Path | None = None) -> bool:
    """Print each suite's table as it finishes and keep `output` up to date; say if no target was missed."""
    if unknown := [name for name in chosen if name not in names()]:
        raise NotFoundError(f"there is no suite {unknown[0]!r}; {suggestion(unknown[0], names())}")
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    device = bench.measure(_device).get("device", "no Vulkan device")
    console.print(f"{device}; {report.machine()}; scale {bench.scale:g}")
    results: dict[str, Any] = {
        "device": device,
        "machine": report.machine(),
        "scale": bench.scale,
        "suites": {},
    }
    missed = False
    for name in chosen or names():
        suite = import_module(f"{package.__name__}.{name}")
        console.print(f"\n{name}: {(suite.__doc__ or '').splitlines()[0]}", style="bold")
        start = perf_counter()
        with console.status("measuring"):
            rows = list(suite.rows(bench))
        versions = report.versions(rows)
        console.print(report.table(rows))
        footer = [f"took {perf_counter() - start:.0f} s", *map(" ".join, versions.items())]
        console.print(", ".join(footer), *bench.failures, sep="\n", style="dim")
        records = [report.record(row) for row in rows]
        results["suites"][name] = {"rows": records, "versions": versions, "failures": bench.failures}
        bench.failures = []
        missed |= any(row.met is False for row in rows)
        if output:
            with replacing(output) as temporary:
                temporary.write_text(json.dumps(results, indent=1, default=float))
    return not missed


def _device() -> Figures:
    import deltaview as dv

    with dv.Renderer(dv.Scene(), size=(16, 16)) as renderer:
        yield "device", renderer.device
