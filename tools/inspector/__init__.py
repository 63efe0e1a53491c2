"""The inspector: what a renderer holds and why it did what it did, in Python, as text and as a page."""

from deltaview.tools.inspector.editor import GraphEditor
from deltaview.tools.inspector.inspector import Inspector

__all__ = ["GraphEditor", "Inspector"]
