"""A widget of Jupyter. The kernel owns the loop."""

from IPython import get_ipython
from IPython.display import display
from rendercanvas.anywidget import AnywidgetRenderCanvas

from deltaview.tools.viewport.canvases.base import Canvas


class _Notebook(Canvas):
    has_user = True
    _cell: int | None = None

    def run(self) -> None:
        self.display("")

    def display(self, text: str) -> None:
        """Once in a cell: `show` displays it, and then returns it to be displayed."""
        cell = get_ipython().execution_count
        if cell != self._cell:
            self._cell = cell
            display(self.widget)


def opened(size: tuple[int, int], title: str) -> Canvas:
    widget = AnywidgetRenderCanvas(size=size)
    widget.set_css_width(f"min({size[0]}px, 100% - 8px)")
    widget._set_visible(False)  # or its loop would wait for a first view, and run nothing that is posted
    return _Notebook(widget)
