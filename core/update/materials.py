"""Materials: for each shader in use, a block of parameters in the heap, and its textures.

Blocks are packed from the programs' parameter tables, many at a time. An edit uploads the words of that one
parameter. One that nothing shown needs waits, and costs nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.heap import Heap
from deltaview.core.update.options import Options
from deltaview.core.update.plan import Plan, SampledTexture, TextureKey
from deltaview.core.update.tables import SHARED, Table, picked, put
from deltaview.core.update.textures import TextureUploads, Wanted
from deltaview.geometry.arrays import Array, grown, is_uniform
from deltaview.geometry.rows import NO_ROWS, merged, to_indices
from deltaview.geometry.source import ChangeLog, DirtyRows
from deltaview.shaders.parameters import ParameterColumn, ParameterTable, TableColumn
from deltaview.shaders.reloading import ShaderFile
from deltaview.shaders.shader import Shader, file_of, row_of, state_of
from deltaview.shaders.texture import Texture, Volume
from deltaview.shaders.variants import Variant

_TABLE_KINDS = ("parameters", "shader variants", "shader settings")
_PREMULTIPLIED = 2  # among a `Texture`'s flags, in textures.slang


class BatchMaterial(NamedTuple):
    """All of a shader that decides which batch draws it."""

    variant: Variant
    layer: Shader | None = None
    textures: tuple[SampledTexture, ...] = ()
    """As in `BatchKey`."""
    translucent: bool = False
    """Whether the alpha of a texture makes it so."""


def textures_of(shader: Shader, variant: Variant) -> list[SampledTexture]:
    """One for each of the variant's `textures`."""
    table, row = state_of(shader).table, row_of(shader)
    return [
        each for name in variant.textures for each in _sampled([table.textures[name][row]], variant, name)
    ]


def _sampled(textures: Iterable[Texture | Volume], variant: Variant, name: str) -> Iterator[SampledTexture]:
    """These, as values of the parameter `name`."""
    attributes = variant.program.parameters[name].attributes
    is_color = "Linear" not in attributes
    shows_alpha = "Alpha" in attributes and (variant.follows_alpha or variant.masked or variant.translucent)
    for texture in textures:
        texels, sampling = texture.texels, texture.sampling
        srgb = is_color and texels.stored.itemsize == 1
        yield TextureKey(texels, srgb, sampling.mipmaps, shows_alpha and texels.translucent), sampling


class MaterialChanges(NamedTuple):
    new: Array
    edited: dict[ParameterColumn, Array]


class Materials(Table, Node):
    """Its users are the slots of objects, or `SHARED`."""

    name = "materials"
    inputs = ("parameters", "render objects", "lights", "colour ranges")
    columns = ("shaders", "tables", "table_row", "word", "words", "wanted")

    def __init__(self, heap: Heap, log: ChangeLog, textures: TextureUploads, options: Options) -> None:
        super().__init__()
        self.shaders: list[Any] = [None]
        self.tables: list[Any] = [None]
        self.table_row = np.zeros(1, np.int32)
        """With `tables`, where its parameters were when it was made. A shader that is reloaded moves on."""
        self.word, self.words = np.zeros(1, np.uint32), np.zeros(1, np.uint32)
        self.wanted = np.zeros(1, np.int32)
        """How many shown objects, and other users, need it."""
        self.files: Counter[ShaderFile] = Counter()
        """Those to poll, each with its number of materials."""
        self.textured: set[int] = set()
        self._heap, self._log, self._textures, self._options = heap, log, textures, options
        self._by_table_row: dict[ParameterTable, Array] = {}
        self._counts: Counter[ParameterTable] = Counter()
        self._unpacked: list[tuple[ParameterTable, Array]] = []
        self._overrides: dict[ParameterColumn, dict[int, Sequence[float]]] = {}
        self._waiting: dict[ParameterColumn, Array] = {}
        textures.is_wanted = self._is_wanted

    def look_of(self, shader: Shader) -> BatchMaterial:
        state = state_of(shader)
        variant = state.variant(self._options.textures)
        translucent, is_bound, is_indexed = False, False, self._textures.is_indexed
        for name in variant.textures:  # keys are made only if they are needed: there may be many thousands
            texels = state.table.textures[name][row_of(shader)].texels
            translucent |= texels.translucent and "Alpha" in variant.program.parameters[name].attributes
            is_bound |= texels.is_volume or not is_indexed
        bound = textures_of(shader, variant) if is_bound else []
        if bound and is_indexed:
            bound = [each for each in bound if each[0].texels.is_volume]
        return BatchMaterial(variant, state.layer, tuple(bound), translucent and variant.follows_alpha)

    def row_of(self, shader: Shader) -> int:
        """0 if it has none."""
        by_row = self._by_table_row.get(state_of(shader).table, NO_ROWS)
        return by_row.item(row) if (row := row_of(shader)) < len(by_row) else 0

    def acquire(self, shaders: Sequence[Shader], users: Array, plan: Plan) -> Array:
        """The material of each shader. All have one program."""
        states = list(map(state_of, shaders))
        table, states = states[0].table, states[:1] if is_uniform(states) else states
        if any(state.table is not table for state in states):  # a program that fell out of a cache has two
            return np.concatenate([self.acquire([s], users[i : i + 1], plan) for i, s in enumerate(shaders)])
        if table not in self._by_table_row:
            self._log.watch(table.sources)
        by_row = self._by_table_row.get(table, NO_ROWS)
        if len(by_row) < table.capacity:
            by_row = self._by_table_row[table] = grown(by_row, table.capacity)
        table_rows = np.fromiter(map(row_of, shaders), np.int32, len(shaders))
        rows = by_row.take(table_rows)
        if len(places := (rows == 0).nonzero()[0]):
            if len(places) > 1:  # of a shader that is listed several times, one place wins
                by_row[table_rows.take(places)] = places
                places = places[by_row.take(table_rows.take(places)) == places]
            new = shaders if len(places) == len(shaders) else picked(shaders, places)
            created = by_row[table_rows.take(places)] = self._create(new, table, table_rows.take(places))
            if any(state.variant().textures for state in states):
                self._hold_textures(created, plan, are_new=True)
            rows = by_row.take(table_rows)
        self.add_users(rows, users)
        return rows

    def acquire_shared(self, shaders: Sequence[Shader], plan: Plan) -> Array:
        """For a user that is no object, and that is always shown."""
        rows = np.array([self.acquire([shader], np.array([SHARED]), plan)[0] for shader in shaders], np.int32)
        self.want(rows, 1)
        self.wake()
        return rows

    def release_shared(self, rows: Array, plan: Plan) -> None:
        self.want(rows, -1)
        self.release(rows, np.full(len(rows), SHARED), plan)

    def release(self, rows: Array, users: Array, plan: Plan) -> None:
        unused = self.remove_users(rows, users)
        if not len(unused):
            return
        self._heap.free_many(self.word.take(unused), self.words.take(unused))
        shaders, tables = picked(self.shaders, unused), picked(self.tables, unused)
        for row, table in zip(unused.tolist(), tables, strict=True):
            self._by_table_row[table][self.table_row[row]] = 0
            self.shaders[row] = self.tables[row] = None
            for overridden in self._overrides.values():
                overridden.pop(row, None)
        if textured := self.textured.intersection(unused.tolist()):
            self.textured -= textured
            self._textures.hold_for(np.array(sorted(textured)), {}, plan)
        self.files -= Counter(filter(None, map(file_of, shaders)))
        self._counts.subtract(tables)
        for table in [table for table in set(tables) if not self._counts[table]]:
            del self._counts[table], self._by_table_row[table]
            self._log.unwatch(table.sources)
            for column in table.columns.values():
                self._waiting.pop(column, None)
                self._overrides.pop(column, None)

    def want(self, rows: Array, change: Array | int) -> None:
        np.add.at(self.wanted, rows, np.int32(change) if isinstance(change, int) else change)

    def wake(self) -> None:
        """Log again the edits that were waiting. Those that nothing shown needs yet go back to waiting."""
        for column, table_rows in self._waiting.items():
            self._log.note(column, table_rows)
        self._waiting = {}
        self._textures.wake()

    def edited(self, changes: Changes, root: str) -> Array:
        """The materials whose shaders were edited, under a `root` that is one of `_TABLE_KINDS`."""
        found = [self._materials(column, dirty)[1] for column, dirty in changes.get(root, {}).items()]
        return merged(found) if found else NO_ROWS

    def refresh(self, rows: Array, plan: Plan) -> None:
        """Follow changes to these shaders' textures. A reloaded one gets a new material from now on."""
        if kept := [row for row in rows.tolist() if state_of(self.shaders[row]).table is self.tables[row]]:
            self._hold_textures(np.array(kept), plan, are_new=False)

    def override(self, row: int, name: str, numbers: Sequence[float] | None, log: bool = True) -> None:
        """Give a parameter other numbers in this renderer alone, or with `None` the shader's own again."""
        column = self.tables[row].columns[name]
        if self._overrides.get(column, {}).get(row) != numbers:
            if numbers is None:
                del self._overrides[column][row]
            else:
                self._overrides.setdefault(column, {})[row] = numbers
            if log:
                self._log.note(column, self.table_row[row : row + 1].copy())

    def prune(self) -> None:
        """Drop from the log the edits to shaders that only other renderers draw."""
        for kind in _TABLE_KINDS:
            for column, dirty in list(self._log.entries.get(kind, {}).items()):
                if not len(self._materials(column, dirty)[1]):
                    self._log.forget(column)

    def update(self, changes: Changes, plan: Plan) -> MaterialChanges | None:
        new, edited = [], {}
        for table, rows in self._unpacked:
            blocks = table.blocks(table_rows := self.table_row.take(rows))
            textures = [table.columns[name] for name in list(table.textures)]
            for column in (self._overrides.keys() & table.columns.values()).union(textures):
                first = column.field.offset // 4
                blocks[:, first : first + len(column.default)] = self._words(column, table_rows, rows)
            plan.write_at("parameters", self.word.take(rows), blocks)
            new.append(rows)
        self._unpacked, packed = [], np.concatenate(new) if new else NO_ROWS
        for column, dirty in changes.get("parameters", {}).items():
            table_rows, rows = self._materials(column, dirty)
            due = self.wanted.take(rows) > 0
            if not (are_all_due := due.all()):
                self._waiting[column] = merged([self._waiting.get(column, NO_ROWS), table_rows[~due]])
            if new or not are_all_due:
                due &= ~np.isin(rows, packed)
                table_rows, rows = table_rows[due], rows[due]
            if len(rows):
                words = self.word.take(rows) + column.field.offset // 4
                plan.write_at("parameters", words, self._words(column, table_rows, rows))
                edited[column] = rows
        return MaterialChanges(packed, edited) if new or edited or plan.textures else None

    def close(self) -> None:
        self._log.unwatch(source for table in self._by_table_row for source in table.sources)

    def _create(self, shaders: Sequence[Shader], table: ParameterTable, table_rows: Array) -> Array:
        rows = self.take(len(shaders))
        put(self.shaders, rows, shaders)
        put(self.tables, rows, repeat(table))
        self.table_row[rows], self.words[rows] = table_rows, table.block_words
        self.word[rows] = self._heap.allocate_many(np.full(len(rows), table.block_words))
        self._counts[table] += len(rows)
        self.files.update(filter(None, map(file_of, shaders)))
        self._unpacked.append((table, rows))
        return rows

    def _hold_textures(self, rows: Array, plan: Plan, are_new: bool) -> None:
        groups: defaultdict[Any, list[int]] = defaultdict(list)
        for row in rows.tolist():
            state = state_of(self.shaders[row])
            groups[state.table, state.variant()].append(row)
        for (table, variant), members in groups.items():
            if variant.textures:
                self.textured.update(members)
            elif members := [row for row in members if row in self.textured]:
                self.textured.difference_update(members)
            else:
                continue
            names = variant.textures if self._options.textures else ()
            wanted = {name: self._wanted_textures(members, table, variant, name) for name in names}
            for name in table.program.textures:
                if table.columns[name].field.type == "Volume":
                    for row in members:
                        origin = (
                            name in names and table.textures[name][row_of(self.shaders[row])].texels.origin
                        )
                        self.override(row, name, (0, origin) if origin else None, not are_new)
            for name, changed in self._textures.hold_for(np.array(members), wanted, plan).items():
                if len(changed) and not are_new:
                    self._log.note(table.columns[name], self.table_row.take(changed))

    def _wanted_textures(self, rows: list[int], table: ParameterTable, variant: Variant, name: str) -> Wanted:
        textures = [table.textures[name][row_of(self.shaders[row])] for row in rows]
        sampled = _sampled(textures, variant, name)
        has_slots = self._textures.is_indexed and isinstance(textures[0], Texture)
        return sampled if has_slots else ((key, None) for key, _ in sampled)

    def _materials(self, column: TableColumn, dirty: DirtyRows | None) -> tuple[Array, Array]:
        """The edited rows of the column's table that this renderer has materials for, and those materials."""
        assert dirty is not None
        by_row, table_rows = self._by_table_row.get(column.table, NO_ROWS), to_indices(dirty.rows())
        if len(by_row) < column.table.capacity:
            table_rows = table_rows[table_rows < len(by_row)]
        rows = by_row.take(table_rows)
        return (table_rows, rows) if rows.all() else (table_rows[rows != 0], rows[rows != 0])

    def _words(self, column: ParameterColumn, table_rows: Array, rows: Array) -> Array:
        numbers = column.numbers(table_rows)
        if column.field.type == "Texture":  # whose slot, and some of whose flags, are this renderer's
            slots = self._textures.held(rows, column.field.name)
            numbers[:, 0] = slots * self._textures.is_indexed
            numbers[:, 1] += _PREMULTIPLIED * self._textures.premultiplied.take(slots)
        if overridden := self._overrides.get(column):
            own = list(map(overridden.get, rows.tolist()))
            if places := [place for place, each in enumerate(own) if each is not None]:
                numbers[places] = [own[place] for place in places]
        return column.words(numbers)

    def _is_wanted(self, user: Hashable) -> bool:
        return not isinstance(user, int) or bool(self.wanted[user])
