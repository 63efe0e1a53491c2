"""`Panel`: when it is built, which input it takes, and its outline."""

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING

from slimgui import imgui

from deltaview.tools.viewport.events import Event
from deltaview.tools.viewport.layer.compositing import Sprite
from deltaview.tools.viewport.layer.context import GuiLayer
from deltaview.tools.viewport.layer.painter import Painter
from deltaview.tools.viewport.layer.theme import ACCENT, plain, rgba, word
from deltaview.tools.viewport.messages import Question
from deltaview.tools.viewport.panel import controls, details
from deltaview.tools.viewport.panel.form import Form
from deltaview.tools.viewport.panel.tree import Tree

if TYPE_CHECKING:
    from deltaview.tools.viewport.session import Session

_WIDTH, _QUESTION_WIDTH, _NARROWEST_WITH_PANEL = 290, 440, 720  # logical pixels
_FOLLOW_EVERY = 0.1  # seconds between builds for a scene that keeps changing
_SETTLING_FRAMES = 3  # ImGui sizes and scrolls by what it measured in the frame before
_TOOLTIP_WITHIN = 1.0  # seconds
_FLAGS = imgui.WindowFlags
_FIXED = (
    _FLAGS.NO_TITLE_BAR | _FLAGS.NO_RESIZE | _FLAGS.NO_MOVE | _FLAGS.NO_SAVED_SETTINGS | _FLAGS.NO_NAV_FOCUS
)
_AWAY = Event("pointer_move", -1e6, -1e6)


class Panel:
    """It is built for input on it, and when what it shows has changed. Otherwise it costs a comparison."""

    def __init__(self, session: "Session", painter: Painter) -> None:
        self.wanted_open: bool | None = None
        """Until this is set, it is open if the canvas is wide enough."""
        self.tree = Tree(session)
        self._session, self._layer, self._form = session, GuiLayer(painter), Form()
        self._buttons: set[int] = set()
        """Those that were pressed on it, and are still down."""
        self._keys: set[str] = set()
        self._hovered = self._has_popup = self._in_use = False
        self._asked: Question | None = None
        self._layout: object = None
        self._content: object = None
        self._due = 0  # how many frames of ImGui are still to be run
        self._built_at = self._touched_at = 0.0

    @property
    def is_open(self) -> bool:
        if self.wanted_open is not None:
            return self.wanted_open
        return self._session.canvas.size[0] >= _NARROWEST_WITH_PANEL * self._session.canvas.ratio

    @property
    def width(self) -> int:
        """What it takes of the picture's left side."""
        canvas, shown = self._session.canvas, self.is_open and self._session.detail != "off"
        return min(round(_WIDTH * canvas.ratio), canvas.size[0]) if shown else 0

    @property
    def outdated(self) -> bool:
        return self._layer.outdated

    @property
    def typing(self) -> bool:
        return self._layer.typing

    def sprites(self) -> list[Sprite]:
        return self._layer.sprites()

    def takes(self, event: Event) -> bool:
        """Whether the event is the panel's, which has then dealt with it."""
        if event.type == "char" or event.type.startswith("key"):
            return self._takes_key(event)
        over = self._layer.covers(event.x, event.y) and not self._session.pointer.pressed
        taken = over or bool(self._buttons) or self._has_popup
        if event.type == "pointer_down" and taken:
            self._buttons.add(event.button)
            self._send(Event("pointer_move", event.x, event.y))  # a finger does not hover first
        elif event.type == "pointer_up":
            self._buttons.discard(event.button)
        ends_typing = self.typing and event.type in ("pointer_down", "pointer_up")  # also outside the panel
        if taken or ends_typing:
            self._send(event)
        elif self._hovered:
            self.leave()
        self._hovered = taken
        return taken

    def leave(self) -> None:
        """The cursor has left it."""
        if self._hovered and not self._buttons:
            self._hovered = False
            self._send(_AWAY)

    def update(self, size: tuple[int, int]) -> None:
        """Bring it up to date, for a picture of `size`."""
        session, now = self._session, perf_counter()
        questions = session.messages.questions.values()
        layout = size, session.canvas.ratio, session.detail, self.is_open, *questions
        if layout != self._layout:
            self._layout, self._due = layout, _SETTLING_FRAMES
        elif session.detail != "off" and now > self._built_at + _FOLLOW_EVERY:
            awaits_tooltip = self._hovered and now < self._touched_at + _TOOLTIP_WITHIN
            if self._keys or self._buttons or awaits_tooltip or self._state() != self._content:
                self._due = _SETTLING_FRAMES
        while self._due and not session.closed:
            self._run(size)

    def follow_new_scene(self) -> None:
        self.tree.rows.close()
        self.tree = Tree(self._session)

    def close(self) -> None:
        self.tree.rows.close()
        self._layer.close()

    def _takes_key(self, event: Event) -> bool:
        taken = event.key in self._keys if event.type == "key_up" else self.typing or self._has_popup
        if event.chord == "ctrl+s" and event.type == "key_down":
            return False
        if (event.type, event.key) == ("key_down", "escape") and "path" in self._session.messages.questions:
            self._session.messages.answer("path", "Cancel")
            return True
        if taken:
            if event.type != "char":
                (self._keys.add if event.type == "key_down" else self._keys.discard)(event.key)
            self._send(event)
        return taken

    def _send(self, event: Event) -> None:
        self._layer.feed(event)
        self._touched_at, self._due = perf_counter(), _SETTLING_FRAMES
        self._run(self._session.picture_size)

    def _state(self) -> object:
        """It changes with everything that the panel shows."""
        session = self._session
        if not self.is_open:
            return None
        editor = session.editor
        tools = editor.enabled, editor.tool, editor.snap, editor.soft_radius, session.frames.refine
        versions = (
            session.viewport.ui.version,
            session.selection.version,
            session.edits,
            self.tree.rows.version,
        )
        file = session.document.modified, session.document.path
        return session.frames.changes, id(session.figures), session.playing, tools, versions, file

    def _run(self, size: tuple[int, int]) -> None:
        session, self._form = self._session, Form()
        self._due, self._built_at, self._content = self._due - 1, perf_counter(), self._state()
        session.messages.attempt("handler", self._layer.run, size, session.canvas.ratio, self._build)
        for action in self._form.actions:
            session.perform(action)
        if not self._in_use:
            session.editor.commit()

    def _build(self) -> None:
        session = self._session
        if session.detail != "off":
            (self._build_open if self.is_open else self._build_collapsed)()
        asked = next(reversed(session.messages.questions.items()), None)
        if asked:
            self._build_question(*asked)
        self._asked = asked[1] if asked else None
        self._has_popup = imgui.is_popup_open("", imgui.PopupFlags.ANY_POPUP)
        self._in_use = imgui.is_any_item_active()

    def _build_collapsed(self) -> None:
        margin = round(10 * self._session.canvas.ratio)
        imgui.set_next_window_pos((margin, margin))
        imgui.push_style_var(imgui.StyleVar.WINDOW_PADDING, (2, 2))
        imgui.begin("collapsed", flags=_FIXED | _FLAGS.ALWAYS_AUTO_RESIZE)
        imgui.pop_style_var()
        if imgui.arrow_button("Show the panel", imgui.Dir.RIGHT):
            self._form.later(setattr, self, "wanted_open", True)
        imgui.set_item_tooltip("Show the panel (Tab)")
        imgui.end()

    def _build_open(self) -> None:
        session, form = self._session, self._form
        imgui.set_next_window_pos((0, 0))
        imgui.set_next_window_size((self.width, imgui.get_io().display_size[1]))
        imgui.begin("panel", flags=_FIXED | _FLAGS.NO_BRING_TO_FRONT_ON_FOCUS)
        if imgui.arrow_button("Hide the panel", imgui.Dir.LEFT):
            form.later(setattr, self, "wanted_open", False)
        imgui.set_item_tooltip("Hide the panel (Tab)")
        imgui.same_line()
        document = session.document
        if document.modified:
            imgui.text_colored(rgba(ACCENT), "Unsaved:")
            imgui.same_line()
        imgui.text(plain(document.name))
        form.buttons({"Save": document.save, "Save as": document.save_as, "Export": document.export})
        form.buttons({"Undo": session.viewport.undo, "Redo": session.viewport.redo})
        if session.viewport.ui.widgets:
            _section("Controls", partial(controls.widgets, form, session))
        _section("Objects", partial(self.tree.build, form))
        if session.editor.enabled:
            _section("Edit", partial(controls.tools, form, session))
        if session.playback.has_clips or session.playback.playing is not None or session.handlers["frame"]:
            _section("Animation", partial(controls.animation, form, session))
        _section("Selection", partial(details.build, form, session))
        _section("View", partial(controls.view, form, session), is_open=False)
        _section("Cost of the frame", partial(controls.cost, form, session), is_open=False)
        imgui.end()

    def _build_question(self, subject: str, question: Question) -> None:
        ratio, (width, height) = self._session.canvas.ratio, imgui.get_io().display_size
        answer = partial(self._session.messages.answer, subject)
        wide = min(_QUESTION_WIDTH * ratio, width) // 1
        imgui.set_next_window_pos(
            (min((width + self.width - wide) // 2, width - wide), min(80 * ratio, height / 8) // 1)
        )
        imgui.set_next_window_size((wide, 0))
        imgui.push_style_var(imgui.StyleVar.WINDOW_BORDER_SIZE, 1)
        imgui.push_style_color(imgui.Col.BORDER, word(ACCENT))
        imgui.begin("question", flags=_FIXED | _FLAGS.NO_SCROLLBAR)
        imgui.pop_style_color()
        imgui.pop_style_var()
        imgui.text_wrapped(plain(question.text))
        if question.path is not None:
            if question is not self._asked:
                imgui.set_keyboard_focus_here()
            imgui.set_next_item_width(-1)
            flags = imgui.InputTextFlags.ENTER_RETURNS_TRUE | imgui.InputTextFlags.AUTO_SELECT_ALL
            entered, question.path = imgui.input_text(f"##path {id(question)}", question.path, flags)
            if entered:
                self._form.later(answer, next(iter(question.answers)))
        self._form.buttons({choice: partial(answer, choice) for choice in question.answers})
        imgui.end()


def _section(title: str, build: Callable[[], None], is_open: bool = True) -> None:
    flags = imgui.TreeNodeFlags.DEFAULT_OPEN if is_open else imgui.TreeNodeFlags.NONE
    if imgui.collapsing_header(title, flags=flags)[0]:
        imgui.push_id(title)
        build()
        imgui.pop_id()
