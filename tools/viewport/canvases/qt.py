"""A widget of PySide6. The application owns the loop."""

from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication, QSizePolicy
from rendercanvas.pyside6 import QRenderWidget

from deltaview.errors import InvalidValueError
from deltaview.tools.viewport.canvases.base import Canvas


class _QtWidget(QRenderWidget):  # type: ignore[misc]
    gone = False
    """Whether Qt has destroyed it along with its parent, which sends no close event."""

    def parent_destroyed(self) -> None:
        self.gone = True
        self.close()

    def _rc_close(self) -> None:
        if not self.gone:
            super()._rc_close()


class _Qt(Canvas):
    has_user = True

    def set_title(self, title: str) -> None:
        if not self.closing:
            self.widget.setWindowTitle(title)

    def poll(self) -> None:
        QApplication.processEvents()
        super().poll()

    def run(self) -> None:
        loop = QEventLoop()
        self.widget.add_event_handler(lambda event: loop.quit(), "close")
        self.widget.window().show()
        loop.exec()


def opened(size: tuple[int, int], title: str) -> Canvas:
    application = QApplication.instance()
    if application is None:
        raise InvalidValueError("a viewport in Qt needs a QApplication: make one first")
    widget = _QtWidget(size=size)
    widget.setWindowTitle(title)
    widget.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
    widget.destroyed.connect(lambda: widget.parent_destroyed())  # a bound method would not be called
    application.aboutToQuit.connect(lambda: widget.close())
    return _Qt(widget)
