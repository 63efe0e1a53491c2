"""Cards in layers from left to right, placed by Graphviz's `dot`. It is told sizes and never any text."""

import sys
from functools import lru_cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from deltaview.errors import Error, MissingExtraError

HEAD, ROW, FOOT = 48, 22, 6
"""The pixels of a card's parts, which the page is told."""
_PIXELS_PER_INCH = 72


class Card(NamedTuple):
    width: int
    rows: int = 0

    @property
    def height(self) -> int:
        return HEAD + ROW * self.rows + FOOT * bool(self.rows)


class End(NamedTuple):
    card: int
    row: int | None = None
    """`None` is the head."""


class CardLayout(NamedTuple):
    width: float
    height: float
    corners: tuple[tuple[int, int], ...]
    """The top left of each card."""
    paths: tuple[str, ...]
    """SVG, for each link."""


def graphviz() -> ModuleType:
    try:
        return import_module("pygraphviz")
    except ModuleNotFoundError:
        raise MissingExtraError("the inspector's page", "inspect") from None
    except ImportError as error:
        remedy = "; on Debian, apt install libglib2.0-0 libxext6 libxrender1" * (sys.platform == "linux")
        raise Error(f"PyGraphviz needs a system library ({error}){remedy}") from error


@lru_cache(maxsize=256)
def arrange(
    cards: tuple[Card, ...], links: tuple[tuple[End, End], ...], gap: int, last: tuple[int, ...] = ()
) -> CardLayout:
    """Layers are `gap` pixels apart, and the cards in `last` are all in the last one."""
    statements = [f"{number} [label=<{_table(card)}>]" for number, card in enumerate(cards)]
    statements += [f"{_port(a)}:e -> {_port(b)}:w [id={number}]" for number, (a, b) in enumerate(links)]
    statements.append(f"{{ rank=sink; {' '.join(map(str, last))} }}")
    spacing = f"ranksep={gap / _PIXELS_PER_INCH}; nodesep=0.2"
    style = f"rankdir=LR; {spacing}; node [shape=plain]; edge [arrowhead=none]"
    with graphviz().AGraph(string=f"digraph {{ {style}; {'; '.join(statements)} }}") as graph:
        graph.layout("dot")
        width, height = map(float, graph.graph_attr["bb"].split(",")[2:])

        def points(text: str) -> list[tuple[float, float]]:
            return [(float(x), height - float(y)) for x, y in (pair.split(",") for pair in text.split())]

        centres = [points(graph.get_node(number).attr["pos"])[0] for number in range(len(cards))]
        curves = {int(edge.attr["id"]): points(edge.attr["pos"]) for edge in graph.edges()}
    return CardLayout(
        width,
        height,
        tuple(
            (round(x - card.width / 2), round(y - card.height / 2))
            for card, (x, y) in zip(cards, centres, strict=True)
        ),
        tuple(_path(curves[number]) for number in range(len(links))),
    )


def _table(card: Card) -> str:
    cells = [("head", HEAD)]
    if card.rows:
        cells += [*((f"row{row}", ROW) for row in range(card.rows)), ("foot", FOOT)]
    rows = (
        f'<tr><td port="{port}" width="{card.width}" height="{height}" fixedsize="true"></td></tr>'
        for port, height in cells
    )
    return f'<table border="0" cellspacing="0" cellpadding="0">{"".join(rows)}</table>'


def _port(end: End) -> str:
    return f"{end.card}:{'head' if end.row is None else f'row{end.row}'}"


def _path(curve: list[tuple[float, float]]) -> str:
    first, *others = (f"{x:.1f},{y:.1f}" for x, y in curve)
    return f"M{first}C{' '.join(others)}"
