"""The scene as a file: saving, exporting, reloading and recovery. None of them drops an edit unasked."""

import atexit
import logging
import math
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from time import localtime, strftime
from typing import TYPE_CHECKING

from deltaview.core.formats import load, save_without
from deltaview.core.scene.scene import Scene
from deltaview.errors import ContentWarning, FileError
from deltaview.files import stamp_of
from deltaview.tools.viewport.messages import Answers, Question
from deltaview.tools.viewport.recovery import Recovery
from deltaview.tools.viewport.watching import ModelWatch

if TYPE_CHECKING:
    from deltaview.tools.viewport.session import Session

_NEVER_SAVED = object()
_FIRST_SLICE, _SLICE = 0.1, 0.008  # seconds of a turn that go to the recovery file

_log = logging.getLogger("deltaview")


class Document:
    """Only steps of undo count as unsaved edits: what a program changes itself, it can make again."""

    def __init__(self, session: "Session", title: str) -> None:
        self.path: Path | None = None
        """The file that was opened, or last saved as `.dv`."""
        self._session, self._title = session, title
        self._load: Callable[[Path], Scene] = load
        self._watch: ModelWatch | None = None
        self._saved: object = session.history.state
        self._noted: object = self._saved
        """The state of the history that the title and the recovery file were last told of."""
        self._written: dict[Path, object] = {}
        """The stamps of the files that it wrote, which it may write again without asking."""
        self._recovery: Recovery | None = None
        self._writing_at: object = None
        """The counts of edits at which the recovery file was begun."""
        if session.canvas.has_user:  # a scene with no file is known by its program's path and title
            self._look_for_recovery(f"{Path(sys.argv[0]).absolute()} {Path.cwd()} {title}")

    @property
    def modified(self) -> bool:
        return self._session.history.state is not self._saved

    @property
    def name(self) -> str:
        return "Untitled" if self.path is None else self.path.name

    def follow(self, path: Path, loader: Callable[[Path], Scene]) -> None:
        """Take the scene to have come from `path`."""
        self._adopt(path, loader, ModelWatch((path, *self._session.renderer.scene.files)))
        saved = path.with_suffix(".dv")
        if saved != path and saved.is_file():
            answers = {"Open it": partial(self._open, saved), "Not now": None}
            self._ask("saved", f"{saved.name}, beside this model, was saved on {_when(saved)}.", answers)
        self._look_for_recovery(str(path.resolve()))

    def save(self) -> None:
        """To the model's own name with `.dv`, or to one that is asked for."""
        if self.path is None:
            self.save_as()
        else:
            self._store_or_ask(self.path.with_suffix(".dv"))

    def save_as(self) -> None:
        self._ask_for_path("Save the whole scene as:", "Save", ".dv")

    def export(self) -> None:
        self._ask_for_path(
            "Export what is shown. The suffix sets the format, such as .glb, .obj or .ply:", "Export", ".glb"
        )

    def store(self, path: Path) -> None:
        """Write it now. Only `.dv` holds everything, and so only that counts as saving."""
        session, is_whole = self._session, path.suffix.lower() == ".dv"
        session.end_open_edits()
        with self._reporting(f"{'Saved' if is_whole else 'Exported'} {path}"), session.selection.lifted():
            save_without(session.renderer.scene, path, session.editor.deleted)
        self._written[path] = stamp_of(path)
        if is_whole:
            self.mark_saved()
            self._adopt(path, load, ModelWatch([path]))
            self._recovery = Recovery(str(path.resolve()))
        elif self._watch:  # an export over a watched file must not cause a reload
            self._watch = ModelWatch(self._watch.files)

    def poll(self) -> None:
        """Now and then: show the mark of unsaved edits, keep the recovery file, and follow the model."""
        session = self._session
        if session.history.state is not self._noted:
            self._note_state()
        recovery = self._recovery
        if recovery and recovery.due and not session.pointer.pressed:
            self._writing_at = session.edits, session.panel.tree.rows.version
            with session.selection.lifted():
                self._write_recovery(recovery, _FIRST_SLICE)
        if self._watch and (changed := self._watch.changed()):
            if self.modified or session.history.done or session.history.undone:
                what = f"{changed[0].name} has {'changed' if changed[0].exists() else 'gone'}."
                answers = {"Keep my edits": None, "Reload without them": self._reload}
                self._ask("reload", f"{what} Reloading would drop your edits and their history.", answers)
            else:
                self._reload()

    def continue_recovery(self) -> bool:
        """In every turn: write some more of a large scene's recovery file. Returns whether there was any."""
        session, recovery = self._session, self._recovery
        if not (recovery and recovery.is_writing):
            return False
        if self._writing_at == (session.edits, session.panel.tree.rows.version):
            self._write_recovery(recovery, _SLICE)
        else:
            recovery.note_edit()
        return True

    def leave(self) -> None:
        """Before the scene is replaced or closed: keep unsaved edits for the next start."""
        recovery = self._recovery
        if recovery and self.modified:
            recovery.note_edit()
            with self._session.selection.lifted():
                self._write_recovery(recovery, math.inf)
            if recovery.path.exists():
                print(
                    f"The unsaved edits are kept in {recovery.path}, which the next start offers.",
                    file=sys.stderr,
                )
        elif recovery:
            recovery.discard()
        self._recovery = recovery and Recovery(recovery.subject)
        atexit.unregister(self.leave)

    def mark_saved(self) -> None:
        self._saved = self._session.history.state
        self._note_state()

    def _adopt(self, path: Path, loader: Callable[[Path], Scene], watch: ModelWatch) -> None:
        self._title = self._title.replace(self.name, path.name) if self.path else self._title
        self.path, self._load, self._watch = path, loader, watch
        self._session.messages.questions.pop("reload", None)
        self._note_state()

    def _note_state(self) -> None:
        self._noted = self._session.history.state
        self._session.canvas.set_title("* " * self.modified + self._title)
        atexit.unregister(self.leave)
        if self._recovery and self.modified:
            self._recovery.note_edit()
            atexit.register(self.leave)  # for a program that ends without closing its viewport
        elif self._recovery:
            self._recovery.discard()

    def _write_recovery(self, recovery: Recovery, seconds: float) -> None:
        session = self._session
        session.messages.errors.pop("recovery", None)
        session.messages.attempt(
            "recovery", recovery.write, session.renderer.scene, session.editor.deleted, seconds
        )

    def _look_for_recovery(self, subject: str) -> None:
        self._recovery = Recovery(subject)
        self._note_state()
        self._offer_recovery()

    def _offer_recovery(self) -> None:
        def restore(path: Path) -> None:
            self._session.replace_scene(load(path))
            assert self._recovery
            path.replace(self._recovery.path)
            self._saved = _NEVER_SAVED
            self._note_state()
            self._session.messages.questions.pop("saved", None)

        def discard(path: Path) -> None:
            path.unlink(missing_ok=True)
            self._offer_recovery()

        self._session.messages.questions.pop("recovery", None)
        for path in self._recovery.left_behind()[:1] if self._recovery else ():
            answers = {"Restore": partial(restore, path), "Discard": partial(discard, path), "Not now": None}
            self._ask("recovery", f"There are unsaved edits from {_when(path)}.", answers)

    def _open(self, path: Path) -> None:
        self._session.replace_scene(load(path))
        self.follow(path, load)

    def _reload(self) -> None:
        assert self.path and self._watch
        session, old = self._session, self._session.renderer.scene
        with self._reporting("Reloaded"):
            scene = self._load(self.path)
        self._watch.include(scene.files)
        session.messages.errors.pop("file", None)
        scene.up, scene.time = old.up, old.time
        self.mark_saved()  # there were no edits, or the user has given them up
        session.replace_scene(scene)

    def _ask(self, subject: str, text: str, answers: Answers, path: str | None = None) -> None:
        self._session.messages.ask(subject, Question(text, answers, path))

    def _ask_for_path(self, text: str, verb: str, suffix: str) -> None:
        def chosen(typed: str) -> None:
            path = Path(typed.strip().strip("\"'")).expanduser().absolute()
            try:
                if path.is_dir():
                    raise FileError(f"{path} is a folder")
                needs_suffix = not path.suffix or (suffix == ".dv" and path.suffix.lower() != suffix)
                self._store_or_ask(path.with_name(path.name + suffix) if needs_suffix else path)
            except FileError as error:
                self._ask("path", f"{error}\n\n{text}", answers, typed)

        answers = {verb: chosen, "Cancel": None}
        proposal = (self.path or Path("untitled").absolute()).with_suffix(suffix)
        self._ask("path", text, answers, str(proposal))

    def _store_or_ask(self, path: Path) -> None:
        stamp = stamp_of(path)
        if stamp is None or stamp == self._written.get(path):
            self.store(path)
            return
        is_model = self.path is not None and self.path.exists() and path.samefile(self.path)
        another = self.save_as if path.suffix.lower() == ".dv" else self.export
        answers: Answers = {"Overwrite": partial(self.store, path), "Another name": another, "Cancel": None}
        self._ask(
            "path",
            f"{path} {'is the file that was opened' if is_model else 'exists'}. Overwrite it?",
            answers,
        )

    @contextmanager
    def _reporting(self, notice: str) -> Iterator[None]:
        """Show `notice` if the block succeeds, and with it what could not be read or written."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ContentWarning)
            yield
        losses = [str(each.message) for each in caught]
        for message in losses:
            _log.warning("deltaview: %s", message)
        self._session.messages.notify("\n".join([notice, *losses]))


def _when(path: Path) -> str:
    return strftime("%d %B at %H:%M", localtime((stamp_of(path) or [0])[0] / 1e9))
