"""The state machine for topology: after any edits, a frame equals that of a new mesh made from the model."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from pictures import difference, fresh_frame
from topology.mesh_model import Editor, Model, grid, marked
from topology.test_drawn import smooth_normals

import deltaview as dv
from deltaview.geometry.journal import Journal
from deltaview.shaders import ColorMap, Hull, Isoparms, Lambert, SelectedFaces, Wireframe

CAMERA = dv.Camera((0.3, -1.2, 3))


class TopologyEdits(RuleBasedStateMachine):
    """One mesh, drawn whole, as a subset, deformed and as a cage, equals a new one made from its model."""

    @initialize(
        case=st.sampled_from([("triangles", 3), ("quads", None), ("mixed", None)]), seed=st.integers(0, 99)
    )
    def start(self, case, seed):
        model = Model(*grid(5, case[0]))
        for face in model.faces[::3]:
            face["in subset"] = True
        self.editor, self.history = Editor(model.mesh(), model, seed, case[1]), []
        self.scene = self.scene_of(self.editor.geometry, model)
        self.renderers = [dv.Renderer(self.scene, (64, 48), samples=1) for _ in range(2)]
        for renderer in self.renderers:
            renderer.render(CAMERA)

    @staticmethod
    def scene_of(mesh, model):
        scene, heat = dv.Scene(), np.array(model.column("heat"))
        first = np.array([vertex.setdefault("morph", len(model.vertices) == 36) for vertex in model.vertices])
        for vertex, value in zip(model.vertices, heat, strict=True):
            vertex.setdefault("lift", value * vertex["morph"] / 100)
        morph = dv.Morph([np.outer([vertex["lift"] for vertex in model.vertices], (0, 0, 1))], [1])
        joint = scene.add(position=(0, 0, 0))
        skin = dv.Skin([joint], np.zeros((len(heat), 1), int), first[:, None] * 1.0)
        spots = [{"position": (x, y, 0), "scale": 0.55} for x in (-0.8, 0.8) for y in (-0.6, 0.6)]
        scene.add(mesh, Lambert(), Wireframe(), SelectedFaces(), name="whole", **spots[0])
        scene.add(
            mesh,
            ColorMap("wear", range=(0, 30)),
            Wireframe(),
            faces=marked(model.faces, "in subset"),
            **spots[1],
        )
        scene.add(mesh, Lambert(), deformers=[morph, skin], **spots[2])
        surface = dv.Subdivision(mesh, 1)
        scene.add(surface, Lambert(), Hull(), Isoparms(), **spots[3])
        joint.position = (0, 0, 0.1)
        return scene

    def teardown(self):
        try:
            if hasattr(self, "scene"):
                self.draw(1)
        finally:
            for renderer in getattr(self, "renderers", ()):
                renderer.close()

    @rule(kind=st.sampled_from([*Editor.KINDS, "select"]), drawn=st.booleans())
    def edit(self, kind, drawn):
        before = self.editor.model.copy()
        with Journal(self.editor.geometry) as journal:
            self.editor.edit(kind)
        self.history = [] if kind == "select" else [*self.history, (journal, before)]
        for vertex in self.editor.model.vertices:
            vertex.setdefault("morph", False)
        if drawn:
            self.renderers[0].submit(CAMERA)

    @rule()
    def undo(self):
        if self.history:
            journal, self.editor.model = self.history.pop()
            journal.reverse()

    @rule(which=st.integers(0, 1))
    def draw(self, which):
        renderer, model, mesh = self.renderers[which], self.editor.model, self.editor.geometry
        model.check(mesh)
        frame = renderer.render(CAMERA)
        assert not difference(frame, fresh_frame(renderer, CAMERA)).any()
        assert np.allclose(renderer.read(self.scene["whole"], "normal"), smooth_normals(model), atol=1e-3)
        twin = model.mesh()
        twin.edit_state = mesh.edit_state
        twin.selected_faces, twin.selected_edges = mesh.selected_faces, mesh.selected_edges
        with dv.Renderer(self.scene_of(twin, model), renderer.size, samples=1) as other:
            assert (difference(frame, other.render(CAMERA)) > 8).mean() < 0.004  # lines that tie in depth


TestTopologyEdits = TopologyEdits.TestCase
TestTopologyEdits.settings = settings(max_examples=5, stateful_step_count=20)
