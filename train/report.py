"""The HTML report of a training run. It holds no face and no id, and opens offline."""

import html
import io
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from train.evaluation import Evaluation

FARS = (1e-2, 1e-3, 1e-4)
COLOURS = {"before": "#8a8f98", "float32": "#d08a1e", "after": "#1f6fd0"}
MAPPED_PEOPLE = 10
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff;
       max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
.verdict { border-left: 5px solid #d08a1e; background: #f5f6f8; padding: .8rem 1rem }
.better { border-color: #2a9152 } .worse { border-color: #cc3b33 }
table { border-collapse: collapse; margin: 1rem 0 }
th, td { padding: .25rem .9rem; border-bottom: 1px solid #dde0e4; text-align: right }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
svg { width: 100%; height: auto } pre { overflow: auto; font-size: 13px }
"""


def page(
    name: str,
    verdict: str,
    reason: str,
    facts: Sequence[str],
    evaluations: Mapping[str, Evaluation],
    losses: Sequence[float],
    recipe_json: str,
) -> str:
    word, reason = html.escape(verdict), html.escape(reason)
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Training report: {html.escape(name)}</title><style>{STYLE}</style>
<h1>Training report: {html.escape(name)}</h1>
<p class="verdict {word}"><strong>{word.capitalize()}.</strong> {reason}</p>
<p>{html.escape(" ".join(facts))}</p>
{_table(evaluations)}
<p>TAR is the share of probes that match their own person's first photo. FAR is the share of
comparisons with other people that pass the same threshold. Degraded probes are shrunk to 20-32
pixels, darkened and compressed. A dash marks a rate that these people are too few to measure.</p>
{_figure(evaluations, losses)}
<details><summary>Recipe</summary><pre>{html.escape(recipe_json)}</pre></details></html>
"""


def _table(evaluations: Mapping[str, Evaluation]) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>"

    rows = [row("th", ["", *evaluations])]
    for kind in ("degraded", "clean"):
        for far in FARS:
            scores = [each.scores[kind] for each in evaluations.values()]
            cells = [f"{s.tar(far):.1%}" if far * len(s.impostor) >= 1 else "-" for s in scores]
            rows.append(row("td", [f"TAR at FAR {far:g}, {kind}", *cells]))
    rows.append(row("td", ["ms a face", *(f"{e.ms_a_face:.1f}" for e in evaluations.values())]))
    return f"<table>{''.join(rows)}</table>"


def _figure(evaluations: Mapping[str, Evaluation], losses: Sequence[float]) -> str:
    figure = Figure(figsize=(11, 10), layout="constrained")
    (loss, roc), histograms, maps = figure.subplots(3, 2)
    _plot_loss(loss, losses)
    for label, evaluation in evaluations.items():
        _plot_roc(roc, label, evaluation)
    for label, histogram, picture in zip(("before", "after"), histograms, maps, strict=True):
        _plot_histogram(histogram, label, evaluations[label])
        _plot_map(picture, label, evaluations[label])
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    drawing = io.StringIO()
    figure.savefig(
        drawing, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return drawing.getvalue()[drawing.getvalue().index("<svg") :]


def _plot_loss(axes: Axes, losses: Sequence[float]) -> None:
    parts = np.array_split(np.arange(len(losses)), min(len(losses), 60))
    means = [np.mean(np.take(losses, part)) for part in parts]
    axes.plot([part.mean() + 1 for part in parts], means, color=COLOURS["after"])
    axes.set(title="Loss, on the training people", xlabel="step")


def _plot_roc(axes: Axes, label: str, evaluation: Evaluation) -> None:
    for kind, scores in evaluation.scores.items():
        if len(scores.genuine):
            fars = np.logspace(-math.log10(len(scores.impostor)), -0.01, 60)
            style = "-" if kind == "degraded" else ":"
            tars = [scores.tar(far) for far in fars]
            axes.semilogx(fars, tars, style, color=COLOURS[label], label=f"{label}, {kind}")
    axes.set(title="ROC, on the people held out", xlabel="FAR", ylabel="TAR", ylim=(0, 1.02))
    axes.legend(frameon=False, loc="lower right")


def _plot_histogram(axes: Axes, label: str, evaluation: Evaluation) -> None:
    clean, degraded = evaluation.scores["clean"], evaluation.scores["degraded"]
    series = {
        "other people": (degraded.impostor, COLOURS["before"]),
        "same person, degraded": (degraded.genuine, COLOURS["after"]),
        "same person, clean": (clean.genuine, "#2a9152"),
    }
    for name, (scores, colour) in series.items():
        if len(scores):
            heights, edges = np.histogram(scores, 52, (-0.3, 1.001))
            axes.stairs(
                heights / len(scores), edges, fill=True, alpha=0.55, color=colour, label=name
            )
    axes.set(title=f"Scores {label}", xlabel="cosine", yticks=[])
    axes.legend(frameon=False)


def _plot_map(axes: Axes, label: str, evaluation: Evaluation) -> None:
    shown = np.argsort(-np.bincount(evaluation.template_owners), kind="stable")[:MAPPED_PEOPLE]
    owners = np.concatenate([evaluation.template_owners, evaluation.owners["degraded"]])
    rows = np.flatnonzero(np.isin(owners, shown))
    vectors = np.concatenate([evaluation.templates, evaluation.vectors])[rows]
    mapping = TSNE(
        perplexity=min(12, len(rows) / 3), metric="cosine", init="random", random_state=0
    )
    points_xy = mapping.fit_transform(vectors)
    colours = np.searchsorted(np.sort(shown), owners[rows])
    is_clean = rows < len(evaluation.templates)
    for marker, part in (("o", is_clean), ("x", ~is_clean)):
        xs, ys = points_xy[part].T
        axes.scatter(xs, ys, c=colours[part], marker=marker, cmap="tab10", vmin=0, vmax=9)
    axes.set(title=f"Ten people {label} (t-SNE): clean o, degraded x", xticks=[], yticks=[])
