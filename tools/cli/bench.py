"""`deltaview bench`"""

from pathlib import Path
from typing import Annotated

import typer

from deltaview.errors import Error
from deltaview.tools.bench import Bench
from deltaview.tools.bench.harness import suites


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SUITE]...", help=f"Any of: {', '.join(suites.names())}. All by default."),
    ] = None,
    scale: Annotated[
        float,
        typer.Option(min=1e-4, max=100, help="Multiplies the size of every workload. Targets are for 1."),
    ] = 1.0,
    peers: Annotated[
        str | None,
        typer.Option(help="The peers to run, such as 'vtk,pygfx', or 'none'. All installed by default."),
    ] = None,
    limit: Annotated[float, typer.Option(min=1, help="Seconds after which a contender is stopped.")] = 120.0,
    output: Annotated[
        Path | None, typer.Option("--json", dir_okay=False, help="Also write the rows here.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with status 1 if a target is missed.")] = False,
) -> None:
    """Time deltaview beside the other renderers that are installed."""
    chosen = None if peers is None else set(peers.lower().replace(",", " ").split()) - {"none"}
    bench = Bench(scale, chosen, limit)
    if absent := sorted(peer for peer in chosen or () if not bench.has(peer)):
        raise Error(f"the peer {absent[0]!r} is not installed")
    if not suites.run(names or [], bench, output) and check:
        raise Error("a target was missed")
