"""What a lab is given and what it returns. `rasura.lab.publish` turns that into files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rasura import tools

#: None is shown as a dash: nothing was measured or quoted.
Cell = str | int | float | bool | None
Row = Mapping[str, Cell]


@dataclass(frozen=True)
class Settings:
    #: Fewer sizes and runs, for a look within a minute or so.
    quick: bool
    #: An empty folder, removed afterwards.
    scratch: Path
    #: A folder of SRAM read-outs, in files named `CHIP_READSxBYTES.bin`.
    sram: Path | None = None
    progress: Callable[[str, int, int], None] = lambda step, done, total: None
    #: A long lab passes its report so far, each time that a table is finished.
    save: Callable[["Report"], object] = lambda report: None


@dataclass(frozen=True)
class Series:
    label: str
    #: (x, y); x is a number on a line plot and a category on a bar plot.
    points: Sequence[tuple[float | str, float]]
    #: A paper's figures are drawn dashed or hatched, in the colour of ours with the same label.
    quoted: bool = False


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    kind: Literal["line", "bar", "stacked"] = "line"
    log_x: bool = False
    log_y: bool = False


@dataclass(frozen=True)
class Section:
    """One experiment. Its rows' keys are its columns, with units in their names."""

    #: Names the CSV file, and is each row's `table` in JSON.
    name: str
    title: str
    #: How the figures were got, and which are measured, modelled or quoted.
    method: str
    rows: Sequence[Row]
    plots: Sequence[Plot] = ()
    #: What the rows show, and each disagreement with the paper.
    findings: Sequence[str] = ()


@dataclass(frozen=True)
class Report:
    title: str
    summary: str
    sections: Sequence[Section]


def missing(*needs: str) -> str | None:
    """Return what a skipped row should say if a program or Python module is not installed."""
    absent = tools.absent(*needs)
    return f"skipped: needs {' and '.join(absent)}" if absent else None
