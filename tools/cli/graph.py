"""`deltaview graph`: work with render graph files."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from deltaview.core.formats import load
from deltaview.core.graph.model import RenderGraph
from deltaview.errors import GraphError
from deltaview.tools.pass_files import define_passes

command = typer.Typer(no_args_is_help=True, help="Work with render graph files.")

PassFiles = Annotated[
    list[Path] | None,
    typer.Option("--passes", help="A Python file that defines passes. It is run. Repeatable."),
]


@command.command()
def check(file: Path, passes: PassFiles = None) -> None:
    """Compile a graph and its passes' Slang, without a device, and list the passes that would run."""
    define_passes(passes)
    graph = RenderGraph.load(file)
    if problems := graph.problems():
        raise GraphError("\n".join(f"{file}: {problem}" for problem in problems))
    plan = graph.compile()
    plan.prepare()
    running = {step.node for step in plan.steps}
    print(f"{file} is valid. Passes: {len(plan.steps)}. Allocations: {len(plan.allocations)}.")
    for step in plan.steps:
        print(f"  runs    {graph.nodes[step.node]}")
    for node in graph.nodes:
        if node.action is not None and node.index not in running:
            print(f"  {'muted ' if node.muted else 'unused'}  {node}")


@command.command()
def edit(
    file: Annotated[Path, typer.Argument(help="One that is not there starts as the default graph.")],
    scene: Annotated[Path | None, typer.Option(help="A model for the preview.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Serve the page on this port.")] = 0,
    passes: PassFiles = None,
) -> None:
    """Edit a graph in a browser, with the compiler's errors and a preview."""
    from deltaview.tools.inspector import GraphEditor

    with GraphEditor(file, load(scene) if scene else None, port, passes or ()) as editor:
        print(f"Open {editor.url} in a browser. Ctrl+C stops.", flush=True)
        with suppress(KeyboardInterrupt):
            editor.wait()
    if editor.has_unsaved_edits:
        print(f"The edits to {file} were not saved. Edit it again to recover them.")
