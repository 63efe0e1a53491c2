"""`Inspector`: the public face of introspection."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import networkx as nx

from deltaview.core.introspection import RenderItem
from deltaview.core.introspection.dry_run import dry_run
from deltaview.core.introspection.inventory import ObjectEntry, Snapshot, StreamBuffer, title_of
from deltaview.core.introspection.recorder import Recorder
from deltaview.core.renderer import Renderer
from deltaview.core.scene.object import Object
from deltaview.errors import (
    ClosedError,
    FileError,
    InvalidTypeError,
    InvalidValueError,
    NotFoundError,
    suggestion,
)
from deltaview.files import PathLike, as_path, replacing
from deltaview.geometry.arrays import ArrayLike, as_number
from deltaview.shaders.shader import Shader
from deltaview.tools.inspector import boards, exports, layout, site
from deltaview.tools.inspector.causes import TRANSFORM, Explainer
from deltaview.tools.inspector.chains import Chain
from deltaview.tools.inspector.findings import Findings, bytes_by_stream, frame_for_page
from deltaview.tools.inspector.report import report
from deltaview.tools.serving import Server

SUFFIXES = (".html", ".json", ".dot", ".gv", ".graphml")

Which = Object | str | int

_UNSETTLED_FRAMES = 4
"""A frame's times are complete only once it has been waited for, so a live page gets the last few again."""


class Requirements(NamedTuple):
    by_shader: dict[Shader, frozenset[str]]
    aggregate: frozenset[str]


class User(NamedTuple):
    """A render item that needs a buffer."""

    object: Object
    shader: Shader
    through: tuple[str, ...]
    """What it reads that is the buffer, or is derived from it."""


class Inspector:
    """Watches a renderer, and answers from what that has built. No question uploads, derives or draws.

    It keeps the last `frames` frames that updated anything. With `timing`, they have GPU times, and do not
    overlap. An object is given as itself, or by its name or id. After `close()`, the renderer runs as if
    it had never been watched, and what was recorded can still be read.
    """

    def __init__(
        self, renderer: Renderer, *, frames: int = 120, timing: bool = True, title: str = ""
    ) -> None:
        capacity = int(as_number(frames, "frames", 1, 100_000))
        self.title = str(title)
        self.closed = False
        self._timing = bool(timing)
        self._server: Server | None = None
        self._adopt(_checked(renderer))
        self._recorder = Recorder(renderer.engine, capacity)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def frames(self) -> list[Chain]:
        """The recent ones, oldest first."""
        return [Chain.of(record) for record in self._recorder.records]

    def frame(self, number: int) -> Chain:
        records = {record.number: record for record in self._recorder.records}
        if not isinstance(number, Hashable) or number not in records:
            kept = (
                f"those kept are between {min(records)} and {max(records)}"
                if records
                else "none is drawn yet"
            )
            raise NotFoundError(f"the inspector has no frame {number!r}; {kept}")
        return Chain.of(records[number])

    def why(self, obj: Which, stream: str, frame: int | None = None) -> Chain:
        """Why was this rebuilt? The steps that led to it in `frame`, or in the last frame that touched it.

        `stream` may be `"transform"`, also for an object with no geometry.
        """
        found = self._object(obj)
        key = TRANSFORM if stream == TRANSFORM else self._buffer(found, stream)[1].stream.key
        explainer = Explainer(self._snapshot(), self.frames if frame is None else [self.frame(frame)])
        title = f"{stream} of {title_of(found)}"
        if chain := explainer.why(found, key, title_of(found)):
            return replace(chain, title=f"{title}, in frame {chain.frame}")
        return Chain(f"{title}, untouched in {'recent frames' if frame is None else f'frame {frame}'}", ())

    def users(self, obj: Which, stream: str) -> list[User]:
        """Who needs this buffer? The items, of any object, that read it or what is derived from it."""
        snapshot, users = self._snapshot(), []
        for entry, keys in _sharers(snapshot, [self._buffer(obj, stream)[1]]):
            buffers = snapshot.geometries[entry.geometry].buffers
            for shader, usage, _ in entry.items:
                reads = (*usage.requirements, *usage.demanded, *usage.tables)
                if through := tuple(name for name, key in reads if keys & buffers[key].stream.upstream):
                    users.append(User(entry.object, shader, through))
        return users

    def cost(self, obj: Which, ids: ArrayLike = None, stream: str = "position") -> Chain:
        """What would this edit cost? The steps after new values for rows `ids` of a stream, or for all of it.

        The planner is run on a copy of the geometry, so asking takes about as long as its first update did.
        """
        entry, snapshot = self._entry(obj), self._snapshot()
        geometry = entry.object.geometry
        if geometry is None:
            raise InvalidValueError(f"{entry.object.label} no longer has a geometry")
        own = snapshot.geometries[entry.geometry].buffers.values()
        editable = [each for each in own if each.stream.label == stream and not each.stream.derived]
        entries = [entry, *(other for other, _ in _sharers(snapshot, editable))]
        steps = dry_run(self._recorder.sync, entries, geometry, stream, ids)
        return Chain(f"An edit to {stream} of {title_of(entry.object)}", tuple(steps))

    def requirements(self, obj: Which) -> Requirements:
        """The streams that each of its shaders is drawn with, those of options and overlays among them."""
        by_shader = {item.shader: frozenset(dict(item.usage.requirements)) for item in self._entry(obj).items}
        return Requirements(by_shader, frozenset().union(*by_shader.values()))

    @property
    def render_items(self) -> list[RenderItem]:
        """In draw order. Equal `buffers` are shared."""
        snapshot = self._snapshot()
        return [
            RenderItem(entry.object, shader, {name: buffers[key].range for name, key in usage.requirements})
            for _, entry in sorted(snapshot.entries.items())
            for buffers in [snapshot.geometries[entry.geometry].buffers]
            for shader, usage, _ in entry.items
        ]

    @property
    def gpu_bytes(self) -> Counter[str]:
        """By stream, with a shared buffer counted once; then `texture`, and `other` for parameters."""
        snapshot = self._snapshot()
        held = bytes_by_stream(snapshot, snapshot.entries.values())
        total, held["texture"] = self._recorder.bytes
        held["other"] += total - held.total()
        return +held

    def graph(self, objects: Iterable[Which] | None = None, frame: int | None = None) -> "nx.DiGraph[str]":
        """The dependency graph of `objects`, or of all, with like ones as one.

        Its nodes are `dirty` if `frame` touched them; by default, if the last frame that updated them did.
        """
        return self._findings(objects, frame).graph

    def update_graph(self, frame: int | None = None) -> "nx.DiGraph[str]":
        """The graph that drives the renderer's update, whose nodes are kinds of data. `dirty` is as above."""
        graph = self._recorder.dependencies.copy()
        busy = (chain for chain in self.frames[::-1] if chain.reached)
        chain = next(busy, None) if frame is None else self.frame(frame)
        dirty = chain.reached if chain else ()
        for name, node in graph.nodes.items():
            node["dirty"] = name in dirty
        return graph

    def report(self, objects: Iterable[Which] | None = None, frame: int | None = None) -> str:
        """Requirements, render items and streams by group, and the chain of `frame`, or of the last one."""
        found = self._findings(objects, frame)
        return report(found.graph, found.history[-1:])

    def save(self, path: PathLike, objects: Iterable[Which] | None = None, frame: int | None = None) -> None:
        """As a page that needs no network (`.html`), or as `.json`, `.dot` or `.graphml`. See `graph`."""
        suffix, found = check_suffix(path), self._findings(objects, frame)
        with replacing(path) as temporary:
            if suffix == ".graphml":
                exports.write_graphml(found.graph, temporary)
            else:
                temporary.write_text(self._text(suffix, found, frame), encoding="utf-8")

    @property
    def url(self) -> str | None:
        """The address of the live page, while there is one."""
        return None if self._server is None or self.closed else self._server.url

    def serve(self, port: int = 0) -> str:
        """Start a page that follows the renderer, on loopback, and return its address, which is a secret."""
        self._require_open()
        if self._server is None:
            layout.graphviz()  # a missing extra is the caller's error, not the page's
            self._server = Server(site.application(self.state, self.calls), port)
        return self._server.url

    @property
    def calls(self) -> dict[str, site.Call]:
        """What a live page may ask, from any thread."""
        return {"state": self.state, "object": self._answers}

    def state(self, known: dict[str, Any] | None = None) -> dict[str, Any]:
        """For a live page, from any thread: all that it shows, less what it says is `known`."""
        graph, known = self.renderer.graph, known or {}
        revision = f"{self._recorder.inventory.revision} {id(graph)} {graph.version}"
        revision += f" {sum(node.action.version for node in graph.nodes if node.action)}"
        records, last = self._recorder.records, known.get("frame")
        first = last - _UNSETTLED_FRAMES if isinstance(last, int) else 0
        state = {
            "live": True,
            "revision": revision,
            "kept": [record.number for record in records],
            "frames": [frame_for_page(Chain.of(record)) for record in records if record.number > first],
        }
        if known.get("revision") == revision:
            return state
        return self._structure(self._findings(None, None)) | state

    def follow(self, renderer: Renderer) -> None:
        """Watch another renderer from now on. A live page stays open."""
        self._require_open()
        _checked(renderer)
        self._let_go()
        self._adopt(renderer)
        self._recorder.follow(renderer.engine)

    def close(self) -> None:
        """Stop recording and serving. Closing again does nothing."""
        if not self.closed:
            self.closed = True
            self._let_go()
            if self._server:
                self._server.close()

    def _adopt(self, renderer: Renderer) -> None:
        self.renderer, self._restores_timing = renderer, self._timing and not renderer.timing
        if self._restores_timing:
            renderer.timing = True

    def _let_go(self) -> None:
        self._recorder.stop()
        if self._restores_timing:
            self.renderer.timing = False

    def _require_open(self) -> None:
        if self.closed:
            raise ClosedError("this inspector has been closed")

    def _findings(self, objects: Iterable[Which] | None, frame: int | None) -> Findings:
        snapshot, number = self._snapshot(), None if frame is None else self.frame(frame).frame
        if objects is None:
            drawn = (entry.object for entry in snapshot.entries.values())
            everything = [*drawn, *filter(None, self.renderer.scene.table.handles.copy())]
            return Findings(snapshot, self.frames, everything, number, self.gpu_bytes)
        given: Any = objects if isinstance(objects, Iterable) and not isinstance(objects, str) else [objects]
        return Findings(snapshot, self.frames, [self._entry(obj).object for obj in given], number)

    def _text(self, suffix: str, found: Findings, frame: int | None) -> str:
        if suffix in (".dot", ".gv"):
            return exports.dot(found.graph)
        if suffix == ".json":
            recorded = {"gpu_bytes": found.memory, "frames": [chain.as_data() for chain in found.chains]}
            return json.dumps(nx.node_link_data(found.graph, edges="edges") | recorded, indent=1)
        state = self._structure(found) | {"frames": [*map(frame_for_page, found.chains)], "selected": frame}
        return site.page(state | Explainer(found.snapshot, found.history).all_answers(found.objects))

    def _structure(self, found: Findings) -> dict[str, Any]:
        passes = boards.render_board(self.renderer.graph)
        about = {"title": self.title, "device": self.renderer.device, "passes": passes}
        return about | found.for_page(self.update_graph())

    def _answers(self, request: dict[str, Any]) -> dict[str, Any]:
        snapshot, number = self._snapshot(), request.get("id")
        if not isinstance(number, int):
            raise InvalidTypeError(f"expected the id of an object, not {number!r}")
        obj = snapshot.entries[number].object if number in snapshot.entries else self._object(number)
        return {"answers": Explainer(snapshot, self.frames).answers(obj)}

    def _snapshot(self) -> Snapshot:
        return self._recorder.inventory.snapshot()

    def _object(self, obj: Which) -> Object:
        scene = self.renderer.scene
        obj = scene[obj] if isinstance(obj, str | int) else obj
        if not isinstance(obj, Object):
            raise InvalidTypeError(f"expected an object, or its name or id, not {obj!r}")
        return obj

    def _entry(self, which: Which) -> ObjectEntry:
        obj = self._object(which)
        entry = self._recorder.inventory.entries.get(obj.id)
        if entry is None or entry.object is not obj:
            cause = (
                "it has no geometry"
                if obj.geometry is None
                else "no frame that the inspector knows has drawn it"
            )
            raise NotFoundError(f"nothing is built for {obj.label}: {cause}")
        return entry

    def _buffer(self, obj: Which, stream: str) -> tuple[ObjectEntry, StreamBuffer]:
        entry = self._entry(obj)
        buffers = self._recorder.inventory.geometries[entry.geometry].buffers
        named = {buffer.stream.name: buffer for buffer in buffers.values()}
        named |= {name: buffers[key] for item in entry.items for name, key in item.usage.requirements}
        if not isinstance(stream, str) or stream not in named:
            raise NotFoundError(
                f"nothing needs the stream {stream!r} of {entry.object.label}, so it is not built; "
                + suggestion(str(stream), named)
            )
        return entry, named[stream]


def _sharers(snapshot: Snapshot, buffers: list[StreamBuffer]) -> list[tuple[ObjectEntry, set[str]]]:
    """Each object whose geometry has any of this memory, with the keys under which it does."""
    ranges = {buffer.range for buffer in buffers if buffer.rows}
    keys = {
        number: {key for key, buffer in geometry.buffers.items() if buffer.range in ranges}
        for number, geometry in snapshot.geometries.items()
    }
    entries = (entry for _, entry in sorted(snapshot.entries.items()))
    return [(entry, keys[entry.geometry]) for entry in entries if keys[entry.geometry]]


def check_suffix(path: PathLike) -> str:
    suffix = as_path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise FileError(f"cannot write {path}: the inspector writes {', '.join(SUFFIXES)}")
    return suffix


def _checked(renderer: Renderer) -> Renderer:
    if not isinstance(renderer, Renderer):
        raise InvalidTypeError(
            f"an Inspector watches a dv.Renderer, such as viewport.renderer, not {renderer!r}"
        )
    renderer.engine.require_open()
    return renderer
