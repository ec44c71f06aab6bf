"""A progress bar that leaves no trace. In a notebook, all the work of a cell shares one."""

import sys
import time
from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import Any, ClassVar, TypeVar

from markupsafe import Markup

T = TypeVar("T")
REDRAW_SECONDS = 0.25
BAR = Markup('<label>{} <progress max="1" value="{:.3f}"></progress> {:.0%}, {:.0f} s</label>')


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the items. They may end before `total`, as generations do."""
    total = total or length_hint(items)
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        from tqdm import tqdm

        yield from tqdm(items, label, total, leave=False, delay=1.5, disable=None)
    elif bar := CellBar.of_running_cell(shell):
        yield from bar.follow(items, label, total)
    else:  # a widget is at work, and has no cell to show a bar in
        yield from items


class CellBar:
    """It is plain output and no widget, as a saved widget would come back frozen at its start."""

    current: ClassVar["CellBar | None"] = None

    @classmethod
    def of_running_cell(cls, shell: Any) -> "CellBar | None":
        if shell.displayhook.exec_result is not None and cls.current is None:
            cls.current = cls(shell)
        return cls.current

    def __init__(self, shell: Any) -> None:
        from IPython.display import DisplayHandle

        self.shell, self.output = shell, DisplayHandle()
        self.start, self.drawn = time.monotonic(), 0.0
        self.label, self.share, self.depth = "", 0.0, 0
        shell.events.register("post_run_cell", self.erase)  # after an error or an interrupt too

    def follow(self, items: Iterable[T], label: str, total: int) -> Iterator[T]:
        """The outermost loop moves the bar. Those inside it keep its clock going."""
        is_outermost = self.depth == 0
        self.depth += 1
        try:
            if is_outermost:
                self.label, self.share = label, 0.0
            self.draw()
            for done, item in enumerate(items, start=1):
                yield item
                if is_outermost:
                    self.share = done / max(total, done)
                self.draw()
        finally:
            self.depth -= 1

    def draw(self) -> None:
        now = time.monotonic()
        if self is CellBar.current and now > self.drawn + REDRAW_SECONDS:
            html = BAR.format(self.label, self.share, self.share, now - self.start)
            show = self.output.update if self.drawn else self.output.display
            show({"text/html": str(html), "text/plain": ""}, raw=True)
            self.drawn = now

    def erase(self, _result: object) -> None:
        CellBar.current = None
        self.shell.events.unregister("post_run_cell", self.erase)
        self.output.update({"text/plain": ""}, raw=True)
