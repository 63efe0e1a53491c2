"""What a renderer holds and does, in users' terms. Nothing here changes or evaluates anything."""

from deltaview.core.introspection.expanded import RenderItem, dependency_graph, render_items

__all__ = ["RenderItem", "dependency_graph", "render_items"]
