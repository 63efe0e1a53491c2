"""A mesh in plain Python, which says what each edit must do, and random edits for it and a real mesh."""

import copy
from collections import Counter

import numpy as np

import deltaview as dv


def grid(side, kind="quads", seed=0):
    """A bumpy sheet. The kind `mixed` has triangles among its quads."""
    plane = dv.geometry.plane(2, side)
    positions = plane.positions + np.random.default_rng(seed).normal(0, 0.1 / side, plane.positions.shape)
    faces = []
    for i, (a, b, c, d) in enumerate(plane.faces.tolist()):
        is_split = kind == "triangles" or (kind == "mixed" and i % 3 == 0)
        faces += [[a, b, c], [a, c, d]] if is_split else [[a, b, c, d]]
    return positions.astype(np.float32), faces


def sides(face):
    return [tuple(sorted((face[i - 1], face[i]))) for i in range(len(face))]


def swap_removed(rows, ids):
    """Remove `ids` from a list, in place. Returns {old: new} for the last rows, which fill the gaps."""
    count = len(rows) - len(ids)
    moves = dict(zip(sorted(set(range(count, len(rows))) - ids), sorted(ids), strict=False))
    for old, new in moves.items():
        rows[new] = rows[old]
    del rows[count:]
    return moves


class Model:
    """Each vertex, face and edge is a dict of its values. A face has its `corners`, which are dicts too."""

    def __init__(self, positions, faces):
        self.vertices = [{"position": tuple(point), "heat": float(i)} for i, point in enumerate(positions)]
        self.faces = [self.new_face(face, i) for i, face in enumerate(faces)]
        self.edges = {}
        self.update_edges()

    @staticmethod
    def new_face(vertices, label):
        return {
            "label": label,
            "corners": [{"vertex": v, "wear": label + k / 8} for k, v in enumerate(vertices)],
        }

    def outlines(self):
        return [[corner["vertex"] for corner in face["corners"]] for face in self.faces]

    def column(self, name):
        corners = [corner for face in self.faces for corner in face["corners"]]
        return [row[name] for row in {"label": self.faces, "wear": corners}.get(name, self.vertices)]

    def mesh(self, **more):
        return dv.Mesh(
            self.column("position"),
            self.outlines(),
            heat=self.column("heat"),
            label=dv.per_face(np.array(self.column("label"), int)),
            wear=dv.per_corner(np.array(self.column("wear"), float)),
            **more,
        )

    def update_edges(self):
        self.edges = {pair: self.edges.get(pair, {}) for face in self.outlines() for pair in sides(face)}

    def remove_faces(self, ids):
        moves = swap_removed(self.faces, set(ids))
        self.update_edges()
        return moves

    def remove(self, ids):
        self.remove_faces([i for i, face in enumerate(self.outlines()) if set(face) & set(ids)])
        moves = swap_removed(self.vertices, set(ids))
        for face in self.faces:
            for corner in face["corners"]:
                corner["vertex"] = moves.get(corner["vertex"], corner["vertex"])
        self.edges = {tuple(sorted(moves.get(v, v) for v in pair)): row for pair, row in self.edges.items()}
        return moves

    def copy(self):
        return copy.deepcopy(self)

    def check(self, mesh):
        assert [face.tolist() for face in mesh.faces] == self.outlines()
        for name in ("position", "heat", "label", "wear"):
            assert np.array_equal(mesh[name].ravel(), np.float32(self.column(name)).ravel()), name
        assert mesh.selected.tolist() == marked(self.vertices, "selected")
        assert mesh.selected_faces.tolist() == marked(self.faces, "selected")
        if mesh.topology.has_edges:
            pairs = list(map(tuple, mesh.edges.tolist()))
            assert Counter(pairs) == Counter(list(self.edges))
            assert mesh.selected_edges.tolist() == marked(map(self.edges.get, pairs), "selected")
            if "length" in mesh:
                assert mesh["length"].tolist() == [self.edges[pair].get("length", 0) for pair in pairs]


def marked(rows, name):
    return [i for i, row in enumerate(rows) if row.get(name)]


class Editor:
    """Makes the same random edit to a geometry and to its model. With `size`, all faces keep that size."""

    KINDS = ("append", "extrude", "split", "rewire", "remove_faces", "remove", "move", "paint")

    def __init__(self, geometry, model, seed, size=None):
        self.geometry, self.model, self.size = geometry, model, size
        self.random = np.random.default_rng(seed)

    def edit(self, kind=None):
        kind = kind or self.random.choice(self.KINDS)
        getattr(self, kind if len(self.model.faces) > 2 else "append")()

    def some(self, rows, most=3):
        return self.random.permutation(len(rows))[: self.random.integers(1, most + 1)].tolist()

    def new_face(self, vertices):
        return Model.new_face(vertices, int(self.random.integers(1000)))

    def add(self, points, outlines):
        model, faces = self.model, [self.new_face(outline) for outline in outlines]
        points, heat = np.float32(points).reshape(-1, 3), self.random.integers(100, size=len(points))
        wear = [corner["wear"] for face in faces for corner in face["corners"]]
        ids = self.geometry.append(points, outlines, heat=heat, label=[f["label"] for f in faces], wear=wear)
        assert ids.tolist() == list(range(len(model.vertices), len(model.vertices) + len(points)))
        model.vertices += [{"position": tuple(p), "heat": h} for p, h in zip(points, heat, strict=True)]
        model.faces += faces
        model.update_edges()

    def append(self):
        """A convex island."""
        size, first = self.size or self.random.integers(3, 7), len(self.model.vertices)
        turn = np.arange(size) * 2 * np.pi / size
        ring = np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
        self.add(self.random.uniform(-0.8, 0.8, 3) + 0.2 * ring, [list(range(first, first + size))])

    def extrude(self):
        model, (face,) = self.model, self.some(self.model.faces, 1)
        old = model.outlines()[face]
        new = list(range(len(model.vertices), len(model.vertices) + len(old)))
        walls = [[old[i - 1], old[i], new[i], new[i - 1]] for i in range(len(old))]
        if self.size == 3:
            walls = [half for a, b, c, d in walls for half in ([a, b, c], [a, c, d])]
        points = np.array([model.vertices[v]["position"] for v in old])
        self.add(0.7 * points + 0.3 * points.mean(axis=0) + (0, 0, 0.15), walls)
        self.geometry.edit_faces([face], [new])
        for corner, vertex in zip(model.faces[face]["corners"], new, strict=True):
            corner["vertex"] = vertex
        model.update_edges()

    def split(self):
        """A new vertex in an edge. The faces along it gain a corner, whose streams are left out."""
        if self.size:
            return self.rewire()
        model = self.model
        pair, middle = list(model.edges)[self.some(model.edges, 1)[0]], len(model.vertices)
        self.add([np.mean([model.vertices[v]["position"] for v in pair], axis=0) + 0.01], [])
        ids = [i for i, face in enumerate(model.outlines()) if pair in sides(face)]
        assert self.geometry.faces_along(self.geometry.find_edges([pair[::-1]])).tolist() == ids
        for i in ids:
            model.faces[i]["corners"].insert(
                sides(model.outlines()[i]).index(pair), {"vertex": middle, "wear": 0}
            )
        self.geometry.edit_faces(ids, [model.outlines()[i] for i in ids])
        return model.update_edges()

    def rewire(self):
        """Faces start at another corner, and may lose one."""
        model, ids = self.model, self.some(self.model.faces)
        outlines = [model.outlines()[i] for i in ids]
        outlines = [face[1:] + face[: int(bool(self.size) or len(face) == 3)] for face in outlines]
        for i, outline in zip(ids, outlines, strict=True):
            model.faces[i] |= self.new_face(outline)
        wear = [corner["wear"] for i in ids for corner in model.faces[i]["corners"]]
        self.geometry.edit_faces(ids, outlines, wear=wear, label=[model.faces[i]["label"] for i in ids])
        assert self.geometry.corner_values("wear", ids).tolist() == wear
        model.update_edges()

    def remove_faces(self):
        ids = self.some(self.model.faces, 2)
        assert dict(zip(*self.geometry.remove_faces(ids), strict=True)) == self.model.remove_faces(ids)

    def remove(self):
        ids = self.some(self.model.vertices, 2)
        assert self.geometry.faces_around(ids).tolist() == [
            i for i, face in enumerate(self.model.outlines()) if set(face) & set(ids)
        ]
        assert dict(zip(*self.geometry.remove(ids), strict=True)) == self.model.remove(ids)

    def move(self):
        ids = self.some(self.model.vertices)
        points = np.float32(self.geometry.positions[ids] + self.random.normal(0, 0.05, (len(ids), 3)))
        self.geometry.edit(ids, position=points)
        for i, point in zip(ids, points, strict=True):
            self.model.vertices[i]["position"] = tuple(point)

    def paint(self):
        corners = [corner for face in self.model.faces for corner in face["corners"]]
        ids = self.some(corners)
        self.geometry.edit(ids, wear=0.5)
        for i in ids:
            corners[i]["wear"] = 0.5

    def select(self):
        model, geometry = self.model, self.geometry
        edges = [model.edges[tuple(pair)] for pair in geometry.edges.tolist()]
        for name, rows in (
            ("selected", model.vertices),
            ("selected_faces", model.faces),
            ("selected_edges", edges),
        ):
            chosen = self.random.random(len(rows)) < 0.3
            setattr(geometry, name, chosen)
            for row, is_chosen in zip(rows, chosen, strict=True):
                row["selected"] = is_chosen

    def measure_edges(self):
        lengths = self.random.integers(1, 99, len(self.geometry.edges))
        self.geometry["length"] = dv.geometry.per_edge(lengths)
        for pair, length in zip(self.geometry.edges.tolist(), lengths, strict=True):
            self.model.edges[tuple(pair)]["length"] = length
