"""The share of right, wrong and missed values for each parser."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.harness.report import Score

# Blue and orange stay apart for colour-blind readers. Each fill comes with the colour of its text.
_COLOURS = {"right": ("#0969da", "white"), "wrong": ("#c4510a", "white"), "missed": ("#d8dee4", "#1f2328")}
_NARROWEST_LABELLED = 0.06
# The salt keeps the file the same while the figures are.
_STYLE = {"svg.hashsalt": "twintrack", "font.size": 10, "text.color": "#1f2328", "ytick.labelcolor": "#1f2328"}


def draw(panels: dict[str, dict[str, Score]], path: Path) -> None:
    with matplotlib.rc_context(_STYLE):
        # A background of its own keeps it readable on a dark page.
        figure = Figure(figsize=(9, 3.1), layout="constrained", facecolor="white")
        figure.get_layout_engine().set(w_pad=0.14, h_pad=0.08)
        for axes, (title, scores) in zip(
            figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels.items(), strict=True
        ):
            _draw_panel(axes, title, scores)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
        path.parent.mkdir(exist_ok=True)
        figure.savefig(path, metadata={"Date": None})


def _draw_panel(axes: Axes, title: str, scores: dict[str, Score]) -> None:
    starts = [0.0] * len(scores)
    for outcome, (fill, ink) in _COLOURS.items():
        shares = [getattr(score, outcome) / score.cases for score in scores.values()]
        bars = axes.barh(list(scores), shares, left=starts, height=0.72, color=fill, label=outcome)
        axes.bar_label(bars, [_percent(share) for share in shares], label_type="center", color=ink, fontsize=9)
        starts = [start + share for start, share in zip(starts, shares, strict=True)]
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
    axes.set(xlim=(0, 1), ylim=(len(scores) - 0.5, -0.5), xticks=[], frame_on=False)
    axes.tick_params(length=0)


def _percent(share: float) -> str:
    if share < _NARROWEST_LABELLED:
        return ""
    return f"{share:.1%}" if 0.99 < share < 1 else f"{share:.0%}"  # Rounding must not claim a perfect score.
