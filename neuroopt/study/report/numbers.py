"""Numbers rounded for reading."""

import math
import re

NONE = "\N{EN DASH}"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number(value: float) -> str:
    """Three significant digits, and whole numbers from 100 up."""
    if not math.isfinite(value):
        return NONE if math.isnan(value) else "∞"
    if value == 0 or 99.95 <= abs(value) < 1e9:
        text = f"{value + 0.0:,.0f}"
    else:
        text = f"{value:#.3g}" if abs(value) >= 1e-3 else f"{value:.2e}"
    return re.sub("(?<=e[-+])0", "", text).replace("-", "\N{MINUS SIGN}")


def score(value: float) -> str:
    """Three decimals for the scores between -1 and 1, so that columns line up."""
    return (
        f"{value:.3f}".replace("-", "\N{MINUS SIGN}") if 0.01 <= abs(value) <= 1 else number(value)
    )


def p_value(value: float) -> str:
    """Four decimals, or two digits of a smaller value."""
    return NONE if math.isnan(value) else f"{value:.4f}" if value >= 1e-4 else f"{value:.1e}"


def tick_label(value: float, as_power: bool) -> str:
    """Plain text, since Matplotlib's parser of formulas is slow to load."""
    text = f"{value + 0.0:,.6g}"
    if value and as_power:
        digits, power = f"{value:.4e}".split("e")
        factor = "" if float(digits) == 1 else f"{float(digits):g}\N{MULTIPLICATION SIGN}"
        text = f"{factor}10{str(int(power)).translate(_SUPERSCRIPTS)}"
    return text.replace("-", "\N{MINUS SIGN}")
