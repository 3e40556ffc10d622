import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

import plant_disease
from plant_disease.evaluation.metrics import calibration_error, interval, per_class, summary
from tests.helpers import TINY, write_classes

# HFA-Net's Table 5: TP, FP, FN, precision, recall, F1.
TABLE_5 = np.array(
    [
        (629, 24, 24, 96.32, 96.32, 96.32),
        (1271, 16, 29, 98.76, 97.77, 98.26),
        (951, 34, 95, 96.55, 90.92, 93.65),
        (1348, 102, 60, 92.97, 95.74, 94.33),
        (992, 41, 52, 96.03, 95.02, 95.52),
        (1451, 34, 42, 97.71, 97.19, 97.45),
        (1217, 22, 60, 98.22, 95.30, 96.74),
        (1262, 80, 77, 94.04, 94.25, 94.14),
        (1265, 50, 61, 96.20, 95.40, 95.80),
        (1558, 58, 12, 96.41, 99.24, 97.80),
        (1738, 76, 52, 95.81, 97.09, 96.45),
        (1225, 102, 79, 92.31, 93.94, 93.12),
        (1581, 65, 35, 96.05, 97.83, 96.93),
        (1473, 38, 64, 97.49, 95.84, 96.65),
    ]
)


def test_rates_reproduce_table_5():
    for tp, fp, fn, *wanted in TABLE_5:
        labels, answers = (np.repeat(side, np.int32([tp, fp, fn])) for side in ([0, 1, 0], [0, 0, 1]))
        found = per_class(np.eye(2)[answers], labels)[0]
        assert 100 * np.array([found.precision, found.recall, found.f1]) == pytest.approx(wanted, abs=0.011)


def test_counts_by_hand():
    table = per_class(np.eye(3)[[0, 1, 1, 1]], np.array([0, 0, 1, 2]))
    assert [(row.tp, row.fp, row.fn, row.tn) for row in table.values()] == [(1, 0, 1, 2), (1, 2, 0, 1), (0, 0, 1, 3)]
    assert calibration_error(np.array([0.95, 0.95, 0.55, 0.55]), np.array([1, 1, 1, 0])) == pytest.approx(0.05)
    assert interval(np.arange(100) < 50) == pytest.approx((0.4038, 0.5962), abs=1e-4)


@given(st.integers(0, 1000), st.integers(1, 60))
def test_the_summary_agrees_with_scikit_learn(seed, count):
    rng = np.random.default_rng(seed)
    probabilities, labels = rng.dirichlet(np.ones(6), count), rng.integers(5, size=count)
    found, predicted = summary(probabilities, labels), probabilities.argmax(1)
    assert found.accuracy == accuracy_score(labels, predicted) <= found.top3
    assert found.macro_f1 == pytest.approx(f1_score(labels, predicted, labels=np.unique(labels), average="macro"))


def test_a_report_counts_what_it_could_not_score(tmp_path):
    data = write_classes(tmp_path / "data", 3, seed=7)
    (data / "Pea___mildew").rename(data / "Kale")
    (data / "Bean___rust").rename(data / "bean rust")
    shutil.copy(data / "bean rust/0.png", data / "Bean___healthy/<b>.png")
    result = plant_disease.load(TINY).evaluate(data, lighting=True, faithfulness=True)
    assert (result.photos, result.unknown_classes) == (7, {"Kale": 3})
    assert result.accuracy == result.lighting["original"] == 6 / 7
    page = result.save(tmp_path).read_text()
    assert "3 photos of Kale" in page and "&lt;b&gt;.png" in page and "Map random" in page
    assert page.count("<img") == page.count('src="data:') == 4
