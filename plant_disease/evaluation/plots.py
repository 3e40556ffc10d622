"""The report's plots."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix, precision_recall_curve

from plant_disease.evaluation.metrics import reliability
from plant_disease.evaluation.result import Answers
from plant_disease.imaging.lettering import families, printable
from plant_disease.labels.label import display

NAMED_CLASSES = 60  # With more, only those with the most errors are drawn.
BLUE = "#33608c"


def names(result: Answers, indices: np.ndarray) -> list[str]:
    return [printable(display(result.classes[i]))[:40].replace("$", r"\$") for i in indices]


def matrix_of(result: Answers) -> np.ndarray:
    return np.asarray(
        confusion_matrix(result.labels, result.probabilities.argmax(1), labels=range(len(result.classes)))
    )


def confusion_plot(result: Answers) -> Figure:
    matrix = matrix_of(result)
    involved = matrix.sum(0) + matrix.sum(1)
    worst = np.argsort(2 * matrix.diagonal() - involved, kind="stable")
    shown = np.sort(worst[involved[worst] > 0][:NAMED_CLASSES])
    counts = matrix[np.ix_(shown, shown)]
    shares = counts / matrix.sum(1, keepdims=True)[shown].clip(1)
    figure = Figure((4 + 0.24 * len(shown),) * 2, layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for y, x in np.argwhere(counts):
        axes.text(
            x, y, counts[y, x], ha="center", va="center", size=7, color="white" if shares[y, x] > 0.5 else "black"
        )
    axes.set_xticks(range(len(shown)), names(result, shown), rotation=90, size=8, family=families())
    axes.set_yticks(range(len(shown)), names(result, shown), size=8, family=families())
    axes.set(xlabel="answered", ylabel="true class")
    return figure


def errors_plot(result: Answers) -> Figure:
    matrix = matrix_of(result)
    errors = matrix.sum(1) - matrix.diagonal()
    worst = np.argsort(-errors, kind="stable")
    shown = worst[matrix.sum(1)[worst] > 0][:NAMED_CLASSES]
    figure = Figure((8, 1 + 0.2 * len(shown)), layout="constrained")
    axes = figure.subplots()
    axes.barh(range(len(shown)), errors[shown], color=BLUE)
    axes.set_yticks(range(len(shown)), names(result, shown), size=8, family=families())
    axes.set(xlabel="photos given another class", ylim=(len(shown) - 0.4, -0.6))
    return figure


def curves_plot(result: Answers, macro_auc: float) -> Figure:
    labels, grid = result.labels, np.linspace(0, 1, 101)
    figure = Figure((10, 4.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    curves = []
    for i in np.unique(labels):
        precision, recall, _ = precision_recall_curve(labels == i, result.probabilities[:, i])
        curves.append(np.interp(grid, recall[::-1], precision[::-1]))
    left.plot(grid, np.transpose(curves), color="#bbbbbb", linewidth=0.6)[0].set_label("each class")
    left.plot(grid, np.mean(curves, 0), color=BLUE, linewidth=2.5, label=f"macro, AUC {macro_auc:.3f}")
    left.set(xlabel="recall", ylabel="precision", title="Precision and recall", ylim=(0, 1.03))
    left.legend(loc="lower left")
    bins = reliability(result.probabilities.max(1), result.probabilities.argmax(1) == labels)
    right.plot([0, 1], [0, 1], "--", color="#888888", label="honest confidence")
    right.plot(bins.confidence, bins.accuracy, "o-", color=BLUE, label="this model (photos in each bin)")
    for point in bins.itertuples():
        right.annotate(point.photos, (point.confidence, point.accuracy), (4, -12), textcoords="offset points", size=8)
    right.set(xlabel="confidence", ylabel="share right", title="Calibration")
    right.legend(loc="upper left")
    return figure
