"""Options that several commands share."""

import re
from typing import Annotated

import typer

from deltaview.errors import InvalidValueError

BY = r"[xX×,]"
"""What may stand between a width and a height."""

Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster.")]
Workers = Annotated[int, typer.Option(min=0, help="Work in this many local processes.")]


def numbers(text: str, option: str, example: str, count: int, separator: str) -> list[float]:
    words = re.split(separator, text)
    if len(words) != count or not all(re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)\s*", word) for word in words):
        raise InvalidValueError(f"{option} must look like {example}, not {text!r}")
    return list(map(float, words))
