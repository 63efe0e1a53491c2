"""The searchable tree of objects. A frame of it costs the rows in sight, however many objects there are."""

from typing import TYPE_CHECKING

from slimgui import imgui

from deltaview.core.scene.object import Object
from deltaview.geometry.source import ChangeLog
from deltaview.tools.viewport.layer.theme import CHOSEN, plain, word
from deltaview.tools.viewport.panel.form import Form
from deltaview.tools.viewport.selection import NO_POINTS, toggled

if TYPE_CHECKING:
    from deltaview.tools.viewport.session import Session

_FEWEST_ROWS, _MOST_ROWS = 2, 9
_OPEN_UP_TO = 200  # objects; a larger scene starts with its branches closed
_DEEPEST_INDENT = 10


def caption(obj: Object) -> str:
    """Its name or, if it has none, what it is."""
    thing = obj.geometry if obj.geometry is not None else obj.fixture
    return obj.name or f"{'Group' if thing is None else type(thing).__name__} {obj.id}"


class Tree:
    """The list of rows is made again only when the hierarchy, a name, the search or a branch changes."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        self._search = ""
        self._open: dict[int, bool] = {}
        """By object id: the branches that have been opened or closed."""
        self._starts_open = True
        self._rows: list[Object] = []
        self._depths: dict[Object, int] = {}
        self._branches: set[Object] = set()
        self._rows_for: object = None
        self._revealed: Object | None = None
        self._log, self._version, table = ChangeLog(), 0, session.renderer.scene.table
        self._columns = table.structure, table.outline
        self._log.watch(self._columns)

    @property
    def version(self) -> int:
        """Rises when an object has come or gone, or has a new name or parent."""
        if self._log.entries:
            self._log.entries.clear()
            self._version += 1
        return self._version

    def close(self) -> None:
        self._log.unwatch(self._columns)

    def build(self, form: Form) -> None:
        imgui.set_next_item_width(-1)
        self._search = imgui.input_text_with_hint("##search", "Search by name", self._search)[1]
        active = self._session.selection.active
        reveal, self._revealed = active if active is not self._revealed else None, active
        for ancestor in list(reveal.ancestry())[1:] if reveal else ():
            if not self._is_open(ancestor):
                self._set_open(ancestor, True)
        rows, pitch = self._listed(), imgui.get_frame_height()
        height = pitch * min(max(len(rows), _FEWEST_ROWS), _MOST_ROWS)
        imgui.begin_child("objects", (0, height))
        scroll = min(imgui.get_scroll_y(), max(len(rows) * pitch - height, 0))
        first = int(scroll // pitch)
        if reveal and reveal not in rows[first : first + _MOST_ROWS] and reveal in rows:
            imgui.set_scroll_y(rows.index(reveal) * pitch - height // 2)
        for number, obj in enumerate(rows[first : first + _MOST_ROWS + 1], first):
            imgui.set_cursor_pos((0, number * pitch))
            self._row(form, obj)
        if not rows:
            imgui.text_disabled(" No object has that name" if self._search else " The scene is empty")
        imgui.set_cursor_pos((0, len(rows) * pitch))
        imgui.dummy((0, 0))
        imgui.end_child()

    def _row(self, form: Form, obj: Object) -> None:
        session, style = self._session, imgui.get_style()
        imgui.push_id(str(obj.id))
        changed, visible = imgui.checkbox("##visible", obj.visible)
        imgui.set_item_tooltip("Hide" if obj.visible else "Show")
        if changed:
            form.later(session.editor.show, [obj], visible)
        indent = min(self._depths.get(obj, 0), _DEEPEST_INDENT) * style.indent_spacing * 0.75
        imgui.same_line(0, round(indent) + style.item_inner_spacing[0])
        flags = imgui.TreeNodeFlags
        kind = flags.NO_TREE_PUSH_ON_OPEN | flags.OPEN_ON_ARROW | flags.SPAN_AVAIL_WIDTH | flags.FRAME_PADDING
        kind |= flags.NONE if obj in self._branches else flags.LEAF
        kind |= flags.SELECTED if obj in session.selection else flags.NONE
        imgui.push_style_color(imgui.Col.HEADER, word(CHOSEN))
        imgui.push_style_color(
            imgui.Col.TEXT, style.colors[imgui.Col.TEXT if obj.shown else imgui.Col.TEXT_DISABLED]
        )
        imgui.set_next_item_open(self._is_open(obj))
        is_open = imgui.tree_node("row", plain(caption(obj)), kind)
        imgui.pop_style_color(2)
        if imgui.is_item_toggled_open():
            self._set_open(obj, is_open)
        elif imgui.is_item_clicked():
            adding = imgui.get_io().key_ctrl or imgui.get_io().key_shift
            form.later(session.select, toggled(session.selection.get(), obj, NO_POINTS) if adding else obj)
            if imgui.is_mouse_double_clicked(imgui.MouseButton.LEFT):
                form.later(session.viewport.frame_selection)
        imgui.pop_id()

    def _is_open(self, obj: Object) -> bool:
        return self._open.get(obj.id, self._starts_open)

    def _set_open(self, obj: Object, is_open: bool) -> None:
        self._open[obj.id], self._rows_for = is_open, None

    def _listed(self) -> list[Object]:
        deleted = self._session.editor.deleted
        scene, wanted = self._session.renderer.scene, self._search.strip().casefold()
        state = self.version, wanted, len(deleted)
        if state != self._rows_for:
            self._rows_for, self._depths, self._branches, objects = state, {}, set(), scene.objects
            gone = {member for obj in deleted if obj in scene for member in obj.subtree()}
            objects = [obj for obj in objects if obj not in gone] if gone else objects
            self._starts_open = len(objects) <= _OPEN_UP_TO
            if wanted:
                self._rows = [obj for obj in objects if wanted in caption(obj).casefold()]
            else:
                self._rows = self._unfolded(objects)
        return self._rows

    def _unfolded(self, objects: list[Object]) -> list[Object]:
        self._branches = {obj.parent for obj in objects if obj.parent is not None}
        rows, waiting = [], [obj for obj in reversed(objects) if obj.parent is None]
        while waiting:
            rows.append(obj := waiting.pop())
            if obj in self._branches and self._is_open(obj):
                waiting += (
                    child for child in reversed(obj.children) if child not in self._session.editor.deleted
                )
                self._depths |= dict.fromkeys(obj.children, self._depths.get(obj, 0) + 1)
        return rows
