"""The value of a `frame` or `progress` event."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from deltaview.core.frame import Stats
from deltaview.core.graph.schedule import Progress
from deltaview.tools.host import wire
from deltaview.tools.host.builds import BUILT_IN, Build
from deltaview.tools.host.events import Value
from deltaview.tools.host.graphfile import ViewGraph
from deltaview.tools.host.passes import GeometryPass
from deltaview.tools.host.request import Request
from deltaview.tools.host.wiring import Actions

_STAGES = ("protocolLoad", "sceneLoad", "sceneBuild", "passExecution", "gpuReadback", "frameWrite", "total")
_PASS_STAGES = (
    *("manifestDetection", "assemblyRead", "assemblyHash", "alcLoad", "reflection", "passConstruct"),
    *("resourcePrepare", "execute", "graphFinalize"),
)
_NEVER_MEASURED = ("irLowering", "shaderLookup", "pipelineCreate", "gpuDispatch")


class Stopwatch:
    def __init__(self) -> None:
        self.started = perf_counter()
        self.milliseconds: defaultdict[str, float] = defaultdict(float)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = perf_counter()
        yield
        self.milliseconds[stage] += 1e3 * (perf_counter() - started)


@dataclass(slots=True)
class Result:
    """It copies facts of the scene, which the next iteration may change before this one is reported."""

    request: Request
    output: Path
    graph: ViewGraph
    progress: Progress
    watch: Stopwatch
    pass_times: dict[str, float]
    actions: Actions
    build: Build
    reloaded: bool
    build_error: str
    corners: int
    triangles: int
    fingerprint: str
    diagnostics: list[Value]

    @property
    def endless(self) -> bool:
        return self.progress.schedule.target_samples == 0

    def describe(self, stats: Stats | None) -> Value:
        request, progress, times = self.request, self.progress, self.watch.milliseconds
        times["total"] = 1e3 * (perf_counter() - self.watch.started)
        built_in, passes = self.build is BUILT_IN, list(self.actions.values())
        last = self.graph.nodes[list(self.actions)[-1]] if passes else None
        if built_in:
            times.update(dict.fromkeys((*_PASS_STAGES, "gpuReadback"), 0.0))
        overhead = 0.0 if built_in else max(times["passExecution"] - sum(times[s] for s in _PASS_STAGES), 0.0)
        drew = any(self.triangles or not isinstance(action, GeometryPass) for action in passes)
        uploaded = stats.uploaded if stats else Counter[str]()
        return {
            "requestId": request.request_id,
            "outputPath": str(self.output),
            "width": request.width,
            "height": request.height,
            "vertexCount": self.corners,
            "triangleCount": self.triangles,
            "dispatchPath": "TypedEasyGpu" if drew else "None",
            "buildId": self.build.id,
            "passType": (wire.RASTER_TYPE if built_in else last.type_name) if last else "bypass",
            "passCount": len(passes),
            "passReloaded": self.reloaded,
            "executionMode": self.graph.document.execution_mode,
            "purpose": request.purpose or "INTERACTIVE",
            "aov": self.graph.aov,
            "targetSamples": progress.schedule.target_samples,
            "iteration": progress.iteration,
            "accumulatedSamples": progress.samples,
            "framePublished": progress.published,
            "completed": not progress.needs_more_work,
            "needsMoreWork": progress.needs_more_work,
            "historyReset": progress.reset,
            "resetCount": progress.resets,
            **{f"{stage}Milliseconds": times[stage] for stage in _STAGES},
            "passTimings": [] if built_in else [self._timing(name, stats) for name in self.actions],
            "passGuid": last.pass_guid if last and not built_in else "",
            "viewId": request.view_id,
            "sceneFingerprint": self.fingerprint,
            "graphFingerprint": self.graph.fingerprint,
            **{f"{stage}Milliseconds": times[stage] for stage in _PASS_STAGES},
            "passOverheadMilliseconds": overhead,
            **{f"{stage}Milliseconds": None for stage in _NEVER_MEASURED},
            "diagnostics": self.diagnostics,
            "uploadedBytes": uploaded.total(),
            "uploaded": {name: size for name, size in uploaded.items() if size},
            "buildError": self.build_error,
        }

    def _timing(self, name: str, stats: Stats | None) -> Value:
        node = self.graph.nodes[name]
        return {
            "passGuid": node.pass_guid,
            "nodeGuid": name,
            "name": node.title or node.type_name,
            "cpuMs": self.pass_times[name] + (stats.times.get(name, 0.0) if stats else 0.0),
            "gpuMs": None,
            "waitMs": 0,
        }
