"""Checking the numbers that users pass."""

import numbers

from neuroopt import NeurooptError


def check_whole(name: str, value: object, lowest: int, highest: int) -> None:
    """Refuse anything but a whole number in the range, or None, which means the default."""
    if value is not None:
        if not (isinstance(value, numbers.Integral) and lowest <= int(value) <= highest):
            raise NeurooptError(
                f"{name} must be a whole number from {lowest:,} to {highest:,}, got {value!r}."
            )
