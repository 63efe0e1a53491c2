"""The searchable tree of objects. A frame of it costs the rows in sight, however many objects there are."""

from typing import TYPE_CHECKING

from slimgui import imgui

from deltaview.core.scene.object import Object
from deltaview.tools.viewport.layer.theme import CHOSEN, plain, word
from deltaview.tools.viewport.panel.form import Form
from deltaview.tools.viewport.panel.rows import TreeRows, caption
from deltaview.tools.viewport.selection import NO_POINTS, toggled

if TYPE_CHECKING:
    from deltaview.tools.viewport.session import Session

_FEWEST_ROWS, _MOST_ROWS = 2, 9
_DEEPEST_INDENT = 10


class Tree:
    def __init__(self, session: "Session") -> None:
        self.rows = TreeRows(session.renderer.scene)
        self._session, self._search = session, ""
        self._revealed: Object | None = None

    def build(self, form: Form) -> None:
        imgui.set_next_item_width(-1)
        self._search = imgui.input_text_with_hint("##search", "Search by name", self._search)[1]
        active = self._session.selection.active
        reveal, self._revealed = active if active is not self._revealed else None, active
        for ancestor in list(reveal.ancestry())[1:] if reveal else ():
            if not self.rows.is_open(ancestor):
                self.rows.set_open(ancestor, True)
        self.rows.update(self._search, self._session.editor.deleted)
        rows, pitch = self.rows.objects, imgui.get_frame_height()
        height = pitch * min(max(len(rows), _FEWEST_ROWS), _MOST_ROWS)
        imgui.begin_child("objects", (0, height))
        scroll = min(imgui.get_scroll_y(), max(len(rows) * pitch - height, 0))
        first = int(scroll // pitch)
        if reveal and (row := self.rows.index(reveal)) is not None and not first <= row < first + _MOST_ROWS:
            imgui.set_scroll_y(row * pitch - height // 2)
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
        indent = min(self.rows.depth(obj), _DEEPEST_INDENT) * style.indent_spacing * 0.75
        imgui.same_line(0, round(indent) + style.item_inner_spacing[0])
        flags = imgui.TreeNodeFlags
        kind = flags.NO_TREE_PUSH_ON_OPEN | flags.OPEN_ON_ARROW | flags.SPAN_AVAIL_WIDTH | flags.FRAME_PADDING
        kind |= flags.NONE if not self._search.strip() and obj.children else flags.LEAF
        kind |= flags.SELECTED if obj in session.selection else flags.NONE
        imgui.push_style_color(imgui.Col.HEADER, word(CHOSEN))
        imgui.push_style_color(
            imgui.Col.TEXT, style.colors[imgui.Col.TEXT if obj.shown else imgui.Col.TEXT_DISABLED]
        )
        imgui.set_next_item_open(self.rows.is_open(obj))
        is_open = imgui.tree_node("row", plain(caption(obj)), kind)
        imgui.pop_style_color(2)
        if imgui.is_item_toggled_open():
            self.rows.set_open(obj, is_open)
        elif imgui.is_item_clicked():
            adding = imgui.get_io().key_ctrl or imgui.get_io().key_shift
            form.later(session.select, toggled(session.selection.get(), obj, NO_POINTS) if adding else obj)
            if imgui.is_mouse_double_clicked(imgui.MouseButton.LEFT):
                form.later(session.viewport.frame_selection)
        imgui.pop_id()
