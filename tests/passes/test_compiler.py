"""The compiler, with no device: a small interpreter runs plans, to compare with the graph's meaning."""

import random

import pytest

from deltaview.core.graph.base import Pass
from deltaview.core.graph.declarations import Parameter, Socket
from deltaview.core.graph.model import RenderGraph
from deltaview.core.graph.resources import BufferSpec, HistorySpec, ImageSpec
from deltaview.core.graph.wiring import NodeError
from deltaview.errors import Error, GraphError


class Draw(Pass):
    inputs = {"input_res": "fbo", "shadow_res": Socket("shadow", optional=True)}
    outputs = {"output_res": "fbo"}
    in_place = {"output_res": "input_res"}


class Filter(Pass):
    inputs = {"input_res": "fbo"}
    outputs = {"output_res": "fbo"}
    attachments = ("color",)
    overwrites = True
    gain = Parameter(1.0, 0, 8)


class Stamp(Pass):
    inputs = {"canvas": "fbo", "picture": "fbo"}
    outputs = {"result": "fbo"}
    in_place = {"result": "canvas"}
    attachments = ("color",)
    clears = False


class Shadows(Pass):
    outputs = {"output_res": "shadow"}


def drawn():
    graph = RenderGraph()
    return graph, graph.add(Draw(), input_res=graph.add("render_target_input"))


def finish(graph, source):
    graph.add("pipeline_output", color=source)
    return graph.compile()


def fault(graph):
    with pytest.raises(NodeError) as caught:
        graph.compile()
    return graph.nodes[caught.value.node], caught.value.socket, caught.value.reason


def test_split_and_join_compile_to_nothing():
    graph = RenderGraph()
    split = graph.add("fbo_split", fbo=graph.add("render_target_input"))
    plan = finish(graph, graph.add("fbo_join", color=split["color"], depth=split["depth"]))
    assert (plan.steps, plan.allocations, plan.output.resource) == ((), (), 0)


def test_only_equal_types_connect_and_a_refused_node_is_not_added():
    graph, draw = drawn()
    with pytest.raises(GraphError, match=r"node 2 \(fbo_join\), socket 'color'.*is fbo; put a fbo_split"):
        graph.add("fbo_join", color=draw)
    assert (len(graph.nodes), len(graph.links)) == (2, 1)


def test_one_pass_clears_the_render_target_and_drops_its_depth():
    plan = finish(*drawn())
    (step,) = plan.steps
    target = step.bindings["output_res"]
    assert target is step.bindings["input_res"]
    assert (target.color.untouched, target.color.needed, target.depth.needed) == (True, True, False)
    assert (step.barrier, step.prefills, plan.allocations) == (False, (), ())


def test_a_second_pass_loads_what_the_first_kept():
    graph, draw = drawn()
    first, second = finish(graph, graph.add(Draw(), input_res=draw)).steps
    assert first.bindings["output_res"].depth.needed
    assert not second.bindings["output_res"].depth.untouched
    assert (second.barrier, second.prefills) == (True, ())


def test_a_long_chain_needs_one_more_image_and_unused_passes_go():
    graph, last = drawn()
    unused = graph.add(Filter(), input_res=last)
    graph.add(Filter())
    for _ in range(10):
        last = graph.add(Filter(), input_res=last)
    plan = finish(graph, last)
    assert plan.allocations == (ImageSpec("rgba16f"),)
    assert len(plan.steps) == 11
    assert unused.index not in [step.node for step in plan.steps]


def test_readers_run_before_the_pass_that_draws_over_their_input():
    graph, draw = drawn()
    over = graph.add(Draw(), input_res=draw)
    reader = graph.add(Filter(), input_res=draw)
    plan = finish(graph, graph.add(Stamp(), canvas=over, picture=reader))
    assert [step.node for step in plan.steps[1:3]] == [reader.index, over.index]
    assert not any(step.prefills for step in plan.steps)


def test_data_that_a_pass_keeps_orders_its_reader():
    graph, draw = drawn()
    shadows = graph.add(Shadows())
    graph.connect(shadows, draw["shadow_res"])
    first, second = finish(graph, draw).steps
    assert second.bindings["shadow_res"].producer is first.action is shadows.action
    assert second.barrier


def test_the_plan_is_kept_until_the_graph_changes():
    graph, draw = drawn()
    node = graph.add(Filter(), input_res=draw)
    plan = finish(graph, node)
    revision = plan.revision
    node.action.gain = 1
    assert plan.revision == revision
    node.action.gain = 2
    assert graph.compile() is plan
    assert plan.revision > revision
    node.muted = True
    assert len(graph.compile().steps) == 1


@pytest.mark.parametrize("value", [9, -1, float("nan"), "much", None, (1, 2)])
def test_a_bad_parameter_changes_nothing(value):
    action = Filter(gain=2)
    with pytest.raises(Error, match="gain"):
        action.gain = value
    assert action.gain == 2


def test_muting_needs_exactly_one_compatible_input():
    graph, draw = drawn()
    stamp = graph.add(Stamp(), canvas=draw, picture=draw)
    graph.add("pipeline_output", color=stamp)
    stamp.muted = True
    assert fault(graph) == (
        stamp,
        "result",
        "a muted pass needs one linked fbo input; it has canvas, picture",
    )
    graph.disconnect(stamp["canvas"])
    assert len(graph.compile().steps) == 1
    graph.disconnect(stamp["picture"])
    assert fault(graph)[2].endswith("none")


def test_errors_name_node_and_socket():
    graph, draw = drawn()
    other = graph.add(Filter())
    output = graph.add("pipeline_output", color=other)
    assert fault(graph) == (other, "input_res", "needs a link from a fbo output")

    graph.connect(draw, other["input_res"])
    split = graph.add("fbo_split", fbo=other)
    join = graph.add("fbo_join", color=split["color"], depth=split["depth"])
    graph.connect(join, output["color"])
    assert fault(graph) == (split, "depth", "the FBO that it splits has no depth attachment")

    graph.connect(graph.add("resource", resource_type="depth_texture", scale=0.5), join["depth"])
    assert fault(graph)[:2] == (join, "depth")

    graph.connect(other, draw["input_res"])
    node, socket, reason = fault(graph)
    assert (node in (draw, other), socket, "cycle" in reason) == (True, "input_res", True)


def test_history_is_copied_rather_than_drawn_over():
    graph = RenderGraph()
    draw = graph.add(Draw(), input_res=graph.add("fbo_join", color=graph.add("history_read", key="trail")))
    graph.add("history_write", key="trail", color=graph.add("fbo_split", fbo=draw)["color"])
    plan = finish(graph, draw)
    ((written, history),) = plan.history_writes
    (prefill,) = plan.steps[0].prefills
    assert history == plan.resources[prefill.source] == HistorySpec("trail", ImageSpec("rgba32f"))
    assert prefill.source != prefill.target.resource == written.resource


def test_buffers_are_sized_by_their_socket():
    class Count(Pass):
        outputs = {"counts": Socket("buffer", bytes=16, bytes_per_pixel=4)}

    graph, draw = drawn()
    plan = finish(
        graph, graph.add(Filter(), dynamic_inputs={"n": "buffer"}, input_res=draw, n=graph.add(Count()))
    )
    assert BufferSpec(16, 4) in plan.allocations
    assert BufferSpec(16, 4).length((10, 10)) == 416


def random_graph(rng):
    """A graph, and the expression that its output's colour stands for."""
    graph = RenderGraph()
    meaning = {graph.add(kind): ("blank", "blank") for kind in ("render_target_input", "resource")}
    for _ in range(rng.randint(1, 14)):
        a, b = (rng.choice(list(meaning)[-5:]) for _ in range(2))
        (color, depth), (other_color, other_depth) = meaning[a], meaning[b]
        match rng.randrange(4):
            case 0:
                node = graph.add(Draw(), input_res=a)
                meaning[node] = (node.index, color, depth), (node.index, depth)
            case 1:
                node = graph.add(Filter(), input_res=a, output_res_target=b)
                meaning[node] = (node.index, color), other_depth
            case 2:
                node = graph.add(Stamp(), canvas=a, picture=b)
                meaning[node] = (node.index, color, other_color), depth
            case 3:
                views = [graph.add("fbo_split", fbo=source) for source in (a, b)]
                node = graph.add("fbo_join", color=views[0]["color"], depth=views[1]["depth"])
                meaning[node] = color, other_depth
    return finish(graph, node), meaning[node][0]


class Interpreter:
    """Runs a plan on expressions, and fails on conflicting accesses with no barrier between them."""

    def __init__(self):
        self.content, self.read, self.written = {}, set(), set()

    def barrier(self):
        self.read, self.written = set(), set()

    def load(self, held):
        return "blank" if held.untouched else self.content[held.resource]

    def access(self, sampled, results):
        reads, writes = set(sampled), {held.resource for held in results}
        assert len(writes) == len(results)
        assert not (reads | writes) & self.written
        assert not writes & (self.read | reads)
        self.read |= reads
        self.written |= writes
        self.content |= {held.resource: value if held.needed else "lost" for held, value in results.items()}

    def run(self, step):
        if step.barrier:
            self.barrier()
        if step.prefills:
            sources = [prefill.source for prefill in step.prefills if prefill.source is not None]
            self.access(sources, {t.target: self.content.get(t.source, "blank") for t in step.prefills})
            self.barrier()
        bound = step.bindings
        if isinstance(step.action, Draw):
            color, depth = bound["output_res"].color, bound["output_res"].depth
            results = {
                color: (step.node, self.load(color), self.load(depth)),
                depth: (step.node, self.load(depth)),
            }
            self.access([], results)
        elif isinstance(step.action, Filter):
            source = bound["input_res"].color.resource
            self.access([source], {bound["output_res"].color: (step.node, self.content[source])})
        else:
            canvas, source = bound["result"].color, bound["picture"].color.resource
            self.access([source], {canvas: (step.node, self.content[canvas.resource], self.content[source])})


def test_any_plan_computes_what_its_graph_means_without_hazards():
    rng = random.Random(4)
    for _ in range(300):
        plan, expected = random_graph(rng)
        interpreter = Interpreter()
        for step in plan.steps:
            interpreter.run(step)
        assert interpreter.load(plan.output) == expected
