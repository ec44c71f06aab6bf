"""A predicted number: its unit, its range, and reading it as a person types it."""

import re
from dataclasses import dataclass

from derail.course.log import Value

ANY_SIZE = (-1e100, 1e100)


def shown(value: Value | None, unit: str = "") -> str:
    """A choice as it is, or a number with its unit."""
    if not isinstance(value, int | float):
        return value or ""
    number = f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"
    return f"{number}%" if unit == "%" else f"{number} {unit}".strip()


@dataclass(frozen=True)
class Scale:
    unit: str
    low: float
    high: float

    def __str__(self) -> str:
        if (self.low, self.high) == ANY_SIZE:
            return "a number, such as 40 or 2.5"
        return f"a number from {shown(self.low)} to {shown(self.high, self.unit)}"

    def read(self, answer: Value) -> float:
        """The number meant. One that is out of range, or could mean two things, is refused."""
        text = str(answer).strip().lower().replace("−", "-")
        digits = text.removesuffix(self.unit.lower() or "%").strip()
        # In 42,5 the comma is a decimal point. In 1,000 it could be either, so float refuses it.
        digits = re.sub(r",(?=\d\d?$)", ".", digits)
        if not digits:
            raise ValueError(f"the prediction is empty: type {self}")
        try:
            number = float(digits)
        except ValueError:
            raise ValueError(f"the prediction must be one number: type {self}") from None
        if not self.low <= number <= self.high:  # as NaN is not
            raise ValueError(f"the prediction must be in range: type {self}")
        if self.unit == "%" and 0 < number < 1 and not text.endswith("%"):
            raise ValueError(
                f"the prediction must be in percent: type {100 * number:g} for {100 * number:g}%, "
                f"or {number:g}% with its sign if you mean less than one percent"
            )
        return number
