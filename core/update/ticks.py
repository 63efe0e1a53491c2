"""Round numbers along a scale, and their texts."""

import math
from collections.abc import Sequence

import numpy as np

from deltaview.shaders.colormaps import NumberFormat, formatted

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_FEWEST = 3


def round_numbers(low: float, high: float, most_intervals: int = 7) -> list[float]:
    """The multiples of 1, 2 or 5 times a power of ten from `low` to `high`."""
    if high - low <= 1e-14 * max(abs(low), abs(high)):
        return [low]
    power = math.floor(math.log10((high - low) / most_intervals))
    factor = next(f for f in (1, 2, 5, 10) if f * 10.0**power * most_intervals >= (high - low) * (1 - 1e-6))
    step = factor * 10.0**power
    multiples = range(math.ceil(low / step - 1e-4), math.floor(high / step + 1e-4) + 1)
    return [round(n * step, -power) for n in multiples]


def round_powers(low: float, high: float, most_intervals: int = 7) -> list[float]:
    """The same for a log scale: powers of ten, with their doubles and halves if they are too few."""
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
    stride = max(math.ceil((last - first - 1) / most_intervals), 1)
    for factors in ((1,), (1, 2, 5)):
        numbers = [
            float(f"{f}e{power}") for power in range(first, last + 1) if power % stride == 0 for f in factors
        ]
        numbers = [number for number in numbers if low * (1 - 1e-6) <= number <= high * (1 + 1e-6)]
        if len(numbers) >= _FEWEST:
            return numbers
    return round_numbers(low, high, most_intervals)


def texts_of(numbers: Sequence[float], form: NumberFormat = None, logarithmic: bool = False) -> list[str]:
    """By default, all alike and with no more digits than it takes to place each to 1% of their spacing."""
    if form is not None:
        return [formatted(number + 0.0, form) for number in numbers]
    if logarithmic and len(numbers) > 1 and max(numbers) >= 4 * min(numbers):
        return _powers(numbers)
    if len(numbers) < 2:
        return [
            f"{number:.{12 if abs(number) >= 1e6 and number % 10 else 6}g}".replace("-", "−")
            for number in numbers
        ]
    largest, slack = max(map(abs, numbers)), 0.01 * float(np.abs(np.diff(numbers)).min())
    decimals = -math.floor(math.log10(largest))
    while any(abs(round(number, decimals) - number) > slack for number in numbers):
        decimals += 1
    plain = [f"{round(number, decimals) + 0.0:.{max(decimals, 0)}f}" for number in numbers]
    digits = max(math.floor(math.log10(largest)) + decimals, 0)
    exponents = [f"{number:.{digits}e}" if abs(number) > slack else "0" for number in numbers]
    shorter = (
        plain if 1e-3 <= largest < 1e6 or max(map(len, plain)) <= max(map(len, exponents)) else exponents
    )
    return [text.replace("-", "−") for text in shorter]


def _powers(numbers: Sequence[float]) -> list[str]:
    if min(numbers) >= 1e-2 and max(numbers) <= 1e3:
        return [f"{float(f'{number:.3g}'):g}" for number in numbers]
    texts = []
    for number in numbers:
        factor, power = f"{number:.2e}".split("e")
        texts.append(
            f"{float(factor):g}×" * (float(factor) != 1) + "10" + str(int(power)).translate(_SUPERSCRIPTS)
        )
    return texts
