"""A plot's shares, from probabilities that are set by hand."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_disease import UserError
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.head import Head
from plant_disease.diagnosis.result import Candidate, Diagnosis
from plant_disease.diagnosis.verdict import Judge
from plant_disease.survey.error_rates import SICK, count_errors, evidence
from plant_disease.survey.leaf import leaves_of
from plant_disease.survey.order import teaching_order
from plant_disease.survey.plot import plot_of
from plant_disease.survey.share import CERTAIN, estimate
from plant_disease.survey.shot import Shot

CLASSES = ["Bean___healthy", "Bean___rust", "Bean___spot", "Fig___healthy", "Not_a_leaf"]
CARD = Card("toy", {"size": 8}, False, [], CLASSES)
HEALTHY, RUST, SPOT, FIG, NO_LEAF = 9.0 * np.eye(5)
RUST_OR_SPOT = RUST + SPOT


def leaves(logits, card=CARD, reasons=()):
    """The features are the logits. A photo is diagnosed from a confidence of 0.8."""
    head, logits = Head(np.eye(5), np.zeros(5), np.array(1), np.zeros(5), np.eye(5)), np.array(logits)
    diagnoses = []
    for row, reason in zip(head.probabilities(logits), [*reasons, *[None] * len(logits)], strict=False):
        reason = reason or ("low_confidence" if row.max() < 0.8 else None)
        verdict = "unsure" if reason else "not_a_leaf" if row.argmax() == 4 else "diagnosed"
        top, flaw = [Candidate(CLASSES[row.argmax()], row.max())], "dark" if reason == "poor_photo" else None
        diagnoses.append(Diagnosis(None, verdict, top, [], [], [], reason, flaw))
    model = SimpleNamespace(card=card, head=head, judge=Judge(card))
    return leaves_of(model, None, [Shot("", "")] * len(logits), diagnoses, logits, range(len(logits)))


def plot(logits, card=CARD, reasons=()):
    return plot_of("", leaves(logits, card, reasons), card)


def noisy(rng, sick):
    """A model that is wrong about one leaf in eight."""
    return np.outer(np.where(sick, 2.5, -2.5) + rng.normal(0, 2.2, len(sick)), [0, 1, 0, 0, 0]) - [0, 0, 20, 20, 20]


def measured(rng):
    sick = np.arange(2000) % 2 == 0
    return replace(
        CARD,
        error_counts=count_errors(CARD, np.array([one.probabilities for one in leaves(noisy(rng, sick))]), sick * 1),
    )


def test_certain_answers_give_the_binomial_likelihood_interval():
    # 60 log(1 - p) = -1.92 at p = 0.0315.
    assert estimate(np.full(60, -CERTAIN), np.zeros(60), 0.5) == (0, 0, 0.031)
    assert estimate(np.repeat([CERTAIN, -CERTAIN], 30), np.zeros(60), 0) == (0.5, 0.376, 0.624)


def test_errors_are_counted_by_band_and_become_evidence():
    probabilities = np.array([[0.99, 0.01, 0, 0, 0], [0.4, 0.6, 0, 0, 0], [0.005, 0.495, 0, 0, 0.5], [0, 0, 0, 0, 1]])
    counts = count_errors(CARD, probabilities, np.array([0, 0, 1, 4]))
    assert counts[SICK] == counts["sick/Bean"] == [[1, 0, 0, 1, 0, 0], [0, 0, 0, 0, 0, 1]]
    card = replace(CARD, error_counts={SICK: [[9000, 0, 0, 0, 0, 1000], [2000, 0, 0, 0, 0, 8000]]})
    assert np.exp(evidence(card, SICK, np.array([0, 1]))) == pytest.approx([2 / 9, 8], rel=0.01)
    with pytest.raises(UserError, match="error_counts for sick"):
        evidence(replace(CARD, error_counts={SICK: [[1]]}), SICK, np.zeros(1))


def test_unsure_photos_count():
    found = plot([HEALTHY] * 30 + [RUST_OR_SPOT] * 30 + [NO_LEAF] * 20)
    assert found.counts == {"photos": 80, "diagnosed": 30, "unsure": 30, "not_a_leaf": 20, "reviewed": 0}
    assert found.sick.share == pytest.approx(0.5, abs=0.02)
    assert [(one.diagnosed, one.share.share) for one in found.diseases] == [(0, pytest.approx(0.25, abs=0.02))] * 2


def test_photos_that_tell_nothing_widen_the_interval():
    assert plot([HEALTHY] * 30).sick.high < 0.15
    assert plot([HEALTHY] * 60, reasons=["poor_photo"] * 30).sick.high > 0.5
    assert plot([RUST] * 60, reasons=["unknown_plant"] * 60).sick[1:] == (0, 1)
    assert plot([NO_LEAF]).sick == (None, 0, 1)


@pytest.mark.parametrize("truth", [0, 0.2, 0.5, 1])
def test_the_model_s_mistakes_neither_bias_the_share_nor_escape_the_interval(truth):
    card = measured(rng := np.random.default_rng(0))
    found = np.array([plot(noisy(rng, rng.random(60) < truth), card).sick for _ in range(40)])
    assert found[:, 0].mean() == pytest.approx(truth, abs=0.04)
    assert np.mean((found[:, 1] <= truth) & (truth <= found[:, 2])) >= 0.9
    assert np.mean(found[:, 2] - found[:, 1]) < 0.6


def test_many_photos_do_not_hide_the_model_s_doubt():
    card = measured(rng := np.random.default_rng(0))
    _, low, high = plot(noisy(rng, np.arange(3000) % 2 == 0), card).sick
    assert low < 0.45 and high > 0.55  # The luck of the pick alone would give 0.48 to 0.52.


def test_a_crop_with_no_known_disease_may_be_all_sick():
    assert str(plot([FIG] * 60).sick) == "cannot tell (0% to 100%)"
    sure, lab = (plot([RUST] * 60, card).sick for card in (CARD, replace(CARD, lab_only=["Bean___healthy"])))
    assert lab.low < sure.low


def test_a_person_s_labels_are_certain_and_may_name_a_new_condition():
    own = leaves([RUST] * 40)
    some = plot_of("", [replace(leaf, decided="Bean___wilt") for leaf in own[:10]] + own[10:], CARD)
    wilt = next(one for one in some.conditions if one.label == "Bean___wilt")
    assert (wilt.diagnosed, wilt.share.share, wilt.share.high) == (10, pytest.approx(0.25, abs=0.01), 1)
    assert plot_of("", [replace(leaf, decided="Bean___healthy") for leaf in own], CARD).sick == (0, 0, 0.046)


def test_corrections_cast_doubt_on_the_photos_that_were_not_reviewed():
    def high(logits):
        own = leaves([logits] * 20 + [HEALTHY / 2] * 200)
        return plot_of("", [replace(leaf, decided="Bean___rust") for leaf in own[:20]] + own[20:], CARD).sick.high

    assert high(RUST) < 0.2 and high(HEALTHY / 2) == 1


@given(st.lists(st.lists(st.floats(-9, 9), min_size=5, max_size=5), min_size=1, max_size=30))
def test_shares_fit_together_in_any_order(logits):
    found = plot(logits)
    assert found.sick == plot(logits[::-1]).sick
    assert sum(one.diagnosed for one in found.conditions) == found.counts["diagnosed"]
    assert sum(one.share.share for one in found.diseases) <= (found.sick.share or 0) + 0.0021
    assert all(0 <= one.share.low <= (one.share.share or 0) <= one.share.high <= 1 for one in found.rows)


def test_the_review_starts_with_one_photo_of_each_kind_of_doubt():
    kinds = [RUST_OR_SPOT, NO_LEAF, *[HEALTHY] * 3, *[RUST_OR_SPOT] * 5, *[HEALTHY + FIG] * 3]
    order = [leaf.copies for leaf in teaching_order(leaves(kinds, reasons=["poor_photo"]))]
    assert order[0] in range(5, 10) and order[1] >= 10 and set(order[-2:]) == {0, 1}
    assert sorted(order) == list(range(len(kinds)))
