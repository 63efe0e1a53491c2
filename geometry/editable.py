"""Geometries that gain and lose rows: meshes, points, lines and instances."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import ClassVar

import numpy as np

from deltaview.errors import InvalidValueError
from deltaview.geometry import checks, rewiring
from deltaview.geometry.arrays import Array, ArrayLike, as_rows
from deltaview.geometry.base import Geometry
from deltaview.geometry.followers import Follower
from deltaview.geometry.rewiring import Patch, Rewired
from deltaview.geometry.rows import Rows, merged, to_indices
from deltaview.geometry.splices import Splice, Spliceable
from deltaview.geometry.stream import Domain, PerElement

Values = dict[str | Follower, Array]
"""For streams, by name, and for followers: a row for each that a patch writes in their domain."""
Moved = tuple[Array, Array]
"""The old and the new ids of the rows that moved into gaps."""


class Editable(Geometry):
    """Its topology is edited in place, at a cost that follows the rows that change."""

    __slots__ = ()
    _defaults: ClassVar[Mapping[str, ArrayLike]] = checks.DEFAULTS

    def append(self, positions: ArrayLike, faces: ArrayLike = None, **streams: ArrayLike) -> Array:
        """Add (N, 3) `positions`, which may be `None`, and `faces` or segments. Returns the new ids.

        New faces number the vertices of the whole geometry. Each stream takes a row for each new element
        of its domain, or one value. One that is left out gets its default, or else zeros.
        """
        points = checks.position_values(() if positions is None else positions, self._finite)
        before = self._topology.vertex_count
        vertices = Splice(before, before + len(points), range(before, before + len(points)))
        patch = self._with_elements(Patch({Domain.VERTEX: vertices}), faces)
        if "position" in streams:
            raise InvalidValueError("append takes the positions as its first argument")
        self._rewrite(patch, streams, {"position": points})
        return np.arange(before, vertices.count)

    def remove(self, ids: ArrayLike) -> Moved:
        """Remove points, instances, or vertices with all that uses them.

        The last rows move into the gaps. Returns `(old_ids, new_ids)` of those that moved.
        """
        count = self._topology.vertex_count
        rows = merged([as_rows(ids, count)])
        vertices = Splice.reallocating(count, rows)
        if len(rows):
            self._remove(rows, vertices)
        return moved_by(vertices)

    def _with_elements(self, patch: Patch, elements: ArrayLike) -> Patch:
        """`patch`, and the faces or segments that `append` was given."""
        if elements is not None:
            raise InvalidValueError(f"{type(self).__name__} have no faces or segments to append")
        return patch

    def _remove(self, rows: Rows, vertices: Splice) -> None:
        self._apply(Patch({Domain.VERTEX: vertices}), {})

    def _rewrite(self, patch: Patch, streams: Mapping[str, ArrayLike], values: Values) -> None:
        """Check the users' `streams`, and then apply the patch with them and with these `values`."""
        given = {n: self._for_patch(patch, n, value) for n, value in streams.items() if value is not None}
        if not any(len(splice.rows) for splice in patch.splices.values()):
            return
        for name, (rows, domain) in given.items():
            if name not in self._streams:
                self._start_stream(name, rows, domain)
            elif len(rows):
                self._widened(name, rows, replacing=False)
            values[name] = rows
        if len(values.get("position", ())):
            self._follow_origin(values["position"], replacing=False)
        for name, stream in self._streams.items():
            splice = self._splice_for(patch, stream.layout.domain)
            if splice and name not in values and not splice.overwrites:
                values[name] = self._default(name, len(splice.rows))
        self._apply(patch, values)
        self._written(patch, set(given))

    def _written(self, patch: Patch, given: set[str]) -> None:
        """Called after users wrote the rows of a patch, with values for the streams `given`."""
        if "color" in given and (splice := self._splice_for(patch, self._streams["color"].layout.domain)):
            self._note_alpha(splice.rows)

    def _default(self, name: str, count: int) -> Array:
        stream = self._streams[name]
        rows = stream.blank(count)
        if name in self._defaults:
            rows[...] = np.resize(self._defaults[name], stream.layout.width)
        return rows

    def _for_patch(self, patch: Patch, name: str, value: ArrayLike) -> tuple[Array, Domain]:
        """The rows of one stream, and its domain. It must exist, unless that domain has no rows yet."""
        wrapped = isinstance(value, PerElement)
        values = checks.stream_values(name, value.values if wrapped else value, self._widths)
        domain = value.domain if wrapped else self._domain
        is_new = name not in self._streams and self._count(self._topology, domain) == 0
        if not is_new:
            own = self._supplied(name).layout.domain
            if wrapped and domain is not own:
                raise InvalidValueError(
                    f"{name} is a stream per {own.name.lower()}, not per {domain.name.lower()}"
                )
            domain = own
        splice, per = self._splice_for(patch, domain), domain.name.lower()
        if splice is None:
            raise InvalidValueError(f"{name} has a row for each {per}, and this call writes no {per}")
        if is_new:
            return checks.fitted(name, values, len(splice.rows), per, self._widths).copy(), domain
        stream = self._streams[name]
        if domain is Domain.CORNER and values.ndim == stream.array.ndim + 1:
            values = values.reshape(-1, *values.shape[2:])
        return checks.for_rows(name, values, stream.array.shape[1:], len(splice.rows)).copy(), domain

    def _splice_for(self, patch: Patch, domain: Domain) -> Splice | None:
        return patch.splices.get(Domain.VERTEX if domain is self._domain else domain)

    def _columns(self) -> Iterator[tuple[str | Follower, Spliceable, Domain]]:
        """All that is numbered by its rows."""
        for name, stream in self._named().items():
            yield name, stream, stream.layout.domain
        for follower in list(self._followers or ()):
            if follower.fits(self._topology.count(follower.domain) or 0):
                yield follower, follower, follower.domain

    def _own_topology(self) -> None:
        topology = self._topology.editable()
        if topology is not self._topology:
            self._topology = topology
            self.changed()

    def _apply(self, patch: Patch, values: Values) -> None:
        """A column with no `values` keeps the rows that are overwritten, and gets blanks for new ones."""
        self._own_topology()
        topology = self._topology
        patch = rewiring.with_edges(topology, patch)
        columns = [
            (key, column, splice)
            for key, column, domain in self._columns()
            if (splice := self._splice_for(patch, domain))
        ]
        if self._journals:
            inverse = rewiring.inverse(topology, patch)
            undoing = {id(patch.splices[domain]): splice for domain, splice in inverse.splices.items()}
            saved = {key: column.take(undoing[id(splice)].rows) for key, column, splice in columns}
            self._record(partial(self._restore_patch, inverse, saved))
        for key, column, splice in columns:
            splice.apply(column, values.get(key))
        if vertices := patch.splices.get(Domain.VERTEX):
            for rows in (vertices.rows, vertices.targets, range(max(vertices.count - 1, 0), vertices.count)):
                self._forget_bounds(rows)
        rewired = rewiring.apply(topology, patch, self._streams["position"].array)
        if rewired.restructured:
            self.changed()
        self._rewired(patch, rewired)

    def _restore_patch(self, patch: Patch, saved: Values) -> None:
        self._apply(
            patch, {k: rows for k, rows in saved.items() if not isinstance(k, str) or self._holds(k, rows)}
        )
        Editable._written(self, patch, self._streams.keys() & {"color"})

    def _rewired(self, patch: Patch, rewired: Rewired) -> None:
        """Called after any patch."""


def moved_by(splice: Splice) -> Moved:
    return splice.sources.astype(np.intp), to_indices(splice.targets).astype(np.intp)
