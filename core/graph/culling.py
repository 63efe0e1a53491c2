"""Which nodes of a graph run, and what a muted one forwards. It serves any kind of node and socket, so that
the compiler and programs that must validate a graph before they can build it reach the same answers.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

N = TypeVar("N", bound=Hashable)
Output = TypeVar("Output")


def live_nodes(roots: Iterable[N], feeders: Callable[[N], Iterable[N]]) -> set[N]:
    """The roots and all that is upstream of them. `feeders` is asked about those nodes only."""
    pending = list(roots)
    live = set(pending)
    while pending:
        for feeder in feeders(pending.pop()):
            if feeder not in live:
                live.add(feeder)
                pending.append(feeder)
    return live


def past_muted(output: Output, forwarded: Callable[[Output], Output | None]) -> Output:
    """The output that really feeds a link from `output`.

    `forwarded` gives what a muted node hands on through one of its outputs, and `None` for any other node.
    """
    while (earlier := forwarded(output)) is not None:
        output = earlier
    return output
