"""A scene that follows a stage. A change costs what the prims that it touches hold."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pxr import Sdf, Tf, Usd

from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.formats.usd.baking import PLACING, varying
from deltaview.core.formats.usd.sync import PrimNode, StageSync
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.errors import InvalidTypeError, NotFoundError

_INHERITED = ("primvars:", "material:", "skel:", "collection:")
_STRUCTURAL = ("purpose", "joints")
_BINDING = ("inbetweens", "skel:", "bindTransforms", "offsets", "pointIndices")


class LiveScene(Scene):
    """Made by `dv.attach`. Edits to the stage show at once, on the thread that makes them.

    `time` is in seconds, and reads the stage at that time. A prim is often inconsistent halfway through
    being authored, so that is no error: it keeps its last good state, and `problems` says what is wrong.
    """

    def __init__(self, stage: Any, purposes: Collection[str]) -> None:
        if not isinstance(stage, Usd.Stage):
            raise InvalidTypeError(f"attach takes a Usd.Stage, not {type(stage).__name__}")
        super().__init__()
        self.problems: dict[str, str] = {}
        """By the path of the prim."""
        layer = stage.GetRootLayer()
        self._reading = Reading(Path(layer.realPath or layer.identifier), limited=False)
        self._sync: StageSync | None = StageSync(self, stage, self._reading, purposes, 0.0)
        self._index = _PathIndex()
        self._varying: dict[PrimNode, bool] = {}
        """The nodes that have time samples, and whether these change what they draw."""
        self._redrawn: list[PrimNode] = []
        self._one_sided: set[PrimNode] = set()
        """The nodes with back-to-back faces, which draw with copies of their materials' shaders."""
        with self._following(self._sync):
            self._rebuild(self._sync, Sdf.Path.absoluteRootPath)
            for problem in self.problems.values():
                self._reading.warn(problem)
        self._listener = Tf.Notice.Register(Usd.Notice.ObjectsChanged, self._changed, stage)

    def __getstate__(self) -> dict[str, Any]:
        """A copy is detached."""
        return {
            **super().__getstate__(),
            **dict.fromkeys(("_reading", "_sync", "_listener", "_index", "_varying", "_one_sided")),
        }

    def object_at(self, path: Any) -> Object:
        """The object of the prim at `path`."""
        valid = Sdf.Path.IsValidPathString(str(path))
        node = self._sync.nodes.get(Sdf.Path(str(path))) if self._sync and valid else None
        if node is None:
            raise NotFoundError(f"no object follows a prim at {path}")
        return node.obj

    def detach(self) -> None:
        """Stop following the stage. The scene stays as it is."""
        if self._sync:
            self._listener.Revoke()
        self._sync, self._index, self._varying, self._one_sided = None, _PathIndex(), {}, set()

    @property
    def follows_time_samples(self) -> bool:
        """Whether `time` moves something that would stand still in a copy."""
        return bool(self._varying)

    @property
    def time(self) -> float:
        return super().time

    @time.setter
    def time(self, seconds: float) -> None:
        vars(Scene)["time"].fset(self, seconds)
        if sync := self._sync:
            with self._following(sync):
                for node, redrawn in list(self._varying.items()):
                    self._update(sync, node, redraw=redrawn, rebind=False)

    def _changed(self, notice: Any, stage: Any) -> None:
        sync = self._sync
        assert sync is not None
        resynced = list(notice.GetResyncedPaths())
        properties = [
            path for path in [*resynced, *notice.GetChangedInfoOnlyPaths()] if path.IsPropertyPath()
        ]
        roots = [path for path in resynced if not path.IsPropertyPath()]
        roots += [path.GetPrimPath() for path in properties if path.name in _STRUCTURAL]
        if not roots and self._retuned(sync, properties):
            return
        recomposed = {path for root in roots for path in [root.GetParentPath(), *self._index.below(root)]}
        work = {node: (True, True) for path in recomposed for node in self._index.readers(path)}
        for path in properties:
            prims = (
                self._index.below(path.GetPrimPath())
                if path.name.startswith(_INHERITED)
                else [path.GetPrimPath()]
            )
            for node in {node for prim in prims for node in self._index.readers(prim)}:
                placed = path.name.startswith(PLACING) and node.kind != "PointInstancer"
                redraw, rebind = work.get(node, (False, False))
                work[node] = redraw or not placed, rebind or any(word in path.name for word in _BINDING)
        sync.reader.forget_materials(recomposed | {path.GetPrimPath() for path in properties})
        with self._following(sync):
            followed = [_followed_root(sync, path) for root in roots for path in _occurrences(stage, root)]
            for root in Sdf.Path.RemoveDescendentPaths(followed):
                self._rebuild(sync, root)
            for node, (redraw, rebind) in work.items():
                if sync.nodes.get(node.path) is node and node.prim:
                    self._update(sync, node, redraw, rebind)

    def _retuned(self, sync: StageSync, properties: list[Any]) -> bool:
        """Whether these were only values of materials, whose shaders took them without a visit to a gprim."""
        prims = {path.GetPrimPath() for path in properties}
        if not all(path.name.startswith("inputs:") for path in properties):
            return False
        if any(not self._one_sided.isdisjoint(self._index.readers(prim)) for prim in prims):
            return False
        with self._following(sync), suppress(DamagedError, TypeError, ValueError, Tf.ErrorException):
            return sync.reader.retune_materials(sync.stage, prims)
        return False  # reading the gprims again will blame them

    @contextmanager
    def _following(self, sync: StageSync) -> Iterator[None]:
        """Around the work of one change. Its warnings are issued at the end."""
        with self._reading:
            sync.reader.restart(_time_code(sync.stage, self.time))
            self._redrawn.clear()
            yield
            sync.separate_sides(self._redrawn)
            self._one_sided.update(node for node in self._redrawn if any(d.doubled for d in node.drawn))
            self._redrawn.clear()

    def _rebuild(self, sync: StageSync, root: Any) -> None:
        for node in [sync.nodes[path] for path in self._index.below(root) if path in sync.nodes]:
            self._forget(node)
            self._one_sided.discard(node)
            sync.remove(node)
        prim, above = sync.stage.GetPrimAtPath(root), sync.nodes.get(root.GetParentPath())
        top = root.IsAbsoluteRootPath() or (root.IsRootPrimPath() and not Usd.Prim.IsPrototypePath(root))
        under = above is not None and above.kind != "PointInstancer"
        if prim and (top or under) and prim.IsActive() and prim.IsDefined() and not prim.IsAbstract():
            for node in self._reading.track(sync.add(prim)):
                self._update(sync, node, redraw=True, rebind=True)

    def _update(self, sync: StageSync, node: PrimNode, redraw: bool, rebind: bool) -> None:
        if node.obj not in self:  # its user removed it
            return
        redraw |= str(node.path) in self.problems
        self._forget(node)
        try:
            if redraw:
                sync.refresh(node, rebind)
                self._redrawn.append(node)
            else:
                sync.place(node)
        except DamagedError as error:
            self.problems[str(node.path)] = str(error)
        self._index.add(node)
        moving, drawing = varying(sync, node)
        if moving or drawing:
            self._varying[node] = bool(drawing)

    def _forget(self, node: PrimNode) -> None:
        self.problems.pop(str(node.path), None)
        self._varying.pop(node, None)
        self._index.discard(node)


def _time_code(stage: Any, seconds: float) -> float:
    """Without the rounding error that would put 29 / 25 s before code 29, where an older sample holds."""
    code: float = seconds * stage.GetTimeCodesPerSecond()
    return round(code, 6) if math.isclose(code, round(code, 6), rel_tol=1e-14) else code


def _occurrences(stage: Any, path: Any) -> list[Any]:
    """The paths in each instance of a change that the stage reports once, under their prototype."""
    if not Usd.Prim.IsPathInPrototype(path):
        return [path]
    top = path.GetPrefixes()[0]
    prototype = stage.GetPrimAtPath(top)
    instances = prototype.GetInstances() if prototype else ()
    return [
        found for each in instances for found in _occurrences(stage, path.ReplacePrefix(top, each.GetPath()))
    ]


def _followed_root(sync: StageSync, path: Any) -> Any:
    """`path`, or its highest ancestor that has no object: a new prim can give that something to draw."""
    while path.pathElementCount > 1 and path.GetParentPath() not in sync.nodes:
        path = path.GetParentPath()
    return path


class _PathIndex:
    """Which nodes read each path. Paths snapshot a tree, so those under one are found without a search."""

    def __init__(self) -> None:
        self._readers: dict[Any, set[PrimNode]] = {}
        self._children: dict[Any, set[Any]] = {}

    def add(self, node: PrimNode) -> None:
        for path in {node.path, *node.read}:
            self._readers.setdefault(path, set()).add(node)
            for prefix in path.GetPrefixes():
                self._children.setdefault(prefix.GetParentPath(), set()).add(prefix)

    def discard(self, node: PrimNode) -> None:
        for path in {node.path, *node.read}:
            self._readers.get(path, set()).discard(node)
            while not (self._readers.get(path) or self._children.get(path) or path.isEmpty):
                self._readers.pop(path, None)
                self._children.pop(path, None)
                self._children.get(path.GetParentPath(), set()).discard(path)
                path = path.GetParentPath()

    def readers(self, path: Any) -> Collection[PrimNode]:
        return self._readers.get(path, ())

    def below(self, root: Any) -> list[Any]:
        paths = [root]
        for path in paths:
            paths += self._children.get(path, ())
        return paths
