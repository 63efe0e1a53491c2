"""A cage modeller in Qt: click faces or control points, drag, extrude, split, delete and undo."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel, QMainWindow, QSlider

import deltaview as dv

cube = dv.geometry.box()
surface = dv.Subdivision(dv.Mesh(cube.positions, cube.faces), levels=3)
scene = dv.Scene()
clay = dv.shaders.PBR(color="#d9a679", roughness=0.45)
cage = dv.shaders.Isoparms(opacity=0.5), dv.shaders.Hull(), dv.shaders.ControlPoints(hidden_opacity=0.25)
model = scene.add(surface, clay, *cage, position=(0, 1, 0))

application = QApplication.instance() or QApplication([])
viewport = dv.Viewport(scene, dv.Camera(position=(3.4, 3.4, 5.6), target=(0, 1.2, 0), fov=35), canvas="qt")
viewport.renderer.overlays.grid = True


@viewport.on("pick")
def select_face(event):
    """A click on the surface selects the corners of its face. The viewport deals with all other clicks."""
    if event.hit is None or event.hit.face is None:
        return False
    corners = surface.faces[event.hit.face]
    viewport.selection = {model: np.union1d(surface.selected, corners) if event.shift else corners}
    return True


def chosen_faces():
    """Those whose corners are all selected."""
    selected = set(surface.selected.tolist())
    return [
        face for face in surface.faces_around(surface.selected) if selected.issuperset(surface.faces[face])
    ]


def sides(face):
    return list(zip(face.tolist(), np.roll(face, -1).tolist(), strict=True))


def extrude(distance=0.6):
    """Lifts the chosen faces, and walls in their rim."""
    ids = chosen_faces()
    faces = [surface.faces[face].copy() for face in ids]
    inner = {side for face in faces for side in sides(face)}
    rim = sorted((a, b) for a, b in inner if (b, a) not in inner)
    if not rim:
        viewport.notify("Select some faces first, but not all")
        return
    points = surface.positions
    normal = np.sum([np.cross(points[a], points[b]) for a, b in rim], axis=0)
    doubled = np.unique(rim)
    lifted = dict(zip(doubled.tolist(), len(points) + np.arange(len(doubled)), strict=True))
    with viewport.editing("extrude", surface):
        surface.append(points[doubled], [(a, b, lifted[b], lifted[a]) for a, b in rim])
        surface.edit_faces(ids, [[lifted.get(vertex, vertex) for vertex in face] for face in faces])
        top = surface.vertices_of(ids)
        surface.edit(top, position=surface.positions[top] + distance * normal / (np.linalg.norm(normal) or 1))
        viewport.selection = {model: top}


def split():
    """Puts a vertex in the middle of each edge whose ends are both selected."""
    edges = surface.edges_around(surface.selected)
    edges = edges[np.isin(surface.edges[edges], surface.selected).all(axis=1)]
    if not len(edges):
        viewport.notify("Select both ends of an edge first")
        return
    pairs, ids = surface.edges[edges], surface.faces_along(edges)
    with viewport.editing("split", surface):
        added = surface.append(surface.positions[pairs].mean(axis=1))
        middle = {frozenset(pair): [vertex] for pair, vertex in zip(pairs.tolist(), added, strict=True)}
        outlines = [
            [vertex for side in sides(face) for vertex in (side[0], *middle.get(frozenset(side), []))]
            for face in surface.faces[ids]
        ]
        surface.edit_faces(ids, outlines)
        viewport.selection = {model: added}


def delete():
    """Removes the chosen faces or, if there are none, the selected points with their faces."""
    faces = chosen_faces()
    with viewport.editing("delete", surface):
        if faces:
            corners = surface.vertices_of(faces)
            surface.remove_faces(faces)
            surface.remove([vertex for vertex in corners if not len(surface.faces_around([vertex]))])
        else:
            surface.remove(surface.selected)
        viewport.selection = None


viewport.bind("e", "extrude", extrude)
viewport.bind("k", "split edges", split)
viewport.bind("x", "delete", delete)

window = QMainWindow(windowTitle="Modeller")
window.setCentralWidget(viewport.widget)
tools = window.addToolBar("Tools")
tools.addAction("Extrude", lambda: extrude())
tools.addAction("Split", split)
tools.addAction("Delete", delete)
tools.addAction("Undo", viewport.undo)
tools.addAction("Redo", viewport.redo)
tools.addWidget(QLabel("  Smoothness  "))
levels = QSlider(Qt.Orientation.Horizontal, maximum=5, value=surface.levels, maximumWidth=160)
levels.setFocusPolicy(Qt.FocusPolicy.NoFocus)
levels.valueChanged.connect(lambda value: setattr(surface, "levels", value))
tools.addWidget(levels)


@viewport.on("select")
@viewport.on("edit")
def report(event):
    window.statusBar().showMessage(f"{len(surface.faces)} faces, {len(surface.selected)} points selected")


if __name__ == "__main__":
    window.resize(1000, 700)
    window.show()
    application.exec()
