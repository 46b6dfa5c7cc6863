"""How far long work has got: a bar where it can be redrawn, or a line now and then in a log."""

import time
from typing import Self

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

QUIET_S = 15.0  # between lines


class Meter:
    def __init__(self, doing: str, total: float, visible: bool = True) -> None:
        console = Console(stderr=True, markup=False, highlight=False)
        can_redraw = console.is_interactive or console.is_jupyter
        usual, spent = Progress.get_default_columns(), TimeElapsedColumn()
        self._bar = Progress(
            SpinnerColumn(), *usual, "left,", spent, "spent", console=console, transient=True
        )
        self._task = self._bar.add_task(doing, total=total)
        self._as_bar, self._as_lines = visible and can_redraw, visible and not can_redraw
        self._said_at = time.monotonic()

    def __enter__(self) -> Self:
        if self._as_bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._as_bar:
            self._bar.stop()

    def next_stage(self, doing: str, total: float) -> None:
        self._bar.reset(self._task, description=doing, total=total)

    def advance(self, amount: float = 1) -> None:
        self._bar.advance(self._task, amount)
        if self._as_lines and time.monotonic() - self._said_at >= QUIET_S:
            self._said_at, (task,) = time.monotonic(), self._bar.tasks
            minutes = round((task.time_remaining or 0) / 60)
            left = f", about {minutes:,} min left" * bool(minutes)
            self._bar.console.print(f"{task.description}: {task.percentage:.0f}%{left}")
