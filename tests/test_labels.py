import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_disease import UserError
from plant_disease.labels.crops import find_crop
from plant_disease.labels.label import Label, display
from plant_disease.labels.names import canonical, match, plantvillagedoc, spelling, table
from plant_disease.labels.notes import note_on


def test_names_for_people():
    assert display("Tomato___Late_blight") == "Tomato: late blight"
    assert display("Corn_(maize)___Common_rust_") == "Corn: common rust"
    assert display("Rice___BLB") == "Rice: BLB"
    assert (Label.of("RedRot").crop, Label.of("RedRot").condition) == (None, "RedRot")


def test_what_counts_as_healthy():
    assert all(Label.of(name).healthy for name in ("Tomato___healthy", "Healthy", "AppleHealthy", "healthy_leaf"))
    assert all(Label.of(name).sick for name in ("Unhealthy", "not_healthy", "Pea___non-healthy", "NonHealthy", "rust"))
    assert not any(Label.of(name).sick or Label.of(name).known for name in ("Not_a_leaf", "other plant"))


def test_names_match_across_data_sets():
    assert canonical("Corn leaf blight") == canonical("Blight in corn Leaf") == "Corn_(maize)___Northern_Leaf_Blight"
    assert canonical("Garlic") == "Garlic"
    assert match("grape leaf", ["Grape___healthy", "Grape___Black_rot"]) == "Grape___healthy"
    assert match("a+", ["a-", "a+"]) == "a+"
    assert match("rust", ["Bean___rust"]) is None


@given(st.lists(st.text("abé锈", min_size=1), min_size=1, max_size=4), st.sampled_from(["_", "-", "", "  ", " - "]))
def test_words_may_be_joined_in_any_way(words, between):
    assert spelling(between.join(words).upper()) == spelling(" ".join(words))


@pytest.mark.parametrize("names", [("a+", "a-", "a"), ("1-2", "12", "1.2"), ("-1", "1"), ("_", "-"), ("काला", "कीला")])
def test_different_names_stay_different(names):
    assert len(set(map(spelling, names))) == len(names)


def test_vowel_signs_tell_classes_apart():
    assert match("काला", ["कीला"]) is None


def test_the_table_agrees_with_the_public_lists(shared):
    assert plantvillagedoc() == (shared / "plantvillagedoc_classes.txt").read_text().splitlines()
    expert = (shared / "plant_disease_expert_classes.txt").read_text().splitlines()
    assert sum(canonical(name) in table() for name in expert) == 35
    assert {canonical(path.name) for path in (shared / "plantdoc/train").iterdir()} <= set(table())


@pytest.mark.parametrize(
    ("said", "crop"), [("MAIZE", "Corn"), ("tomatoes", "Tomato"), ("cherries", "Cherry"), ("capsicum", "Bell pepper")]
)
def test_crop_synonyms(field, said, crop):
    assert find_crop(said, field.crops) == crop


def test_an_unknown_crop_lists_the_known_ones(field):
    with pytest.raises(UserError, match=r"'rice'.*Apple.*Tomato"):
        find_crop("rice", field.crops)


def test_every_condition_has_a_note():
    assert all(list(note_on(label)) == ["Cause", "Looks like", "Confused with"] for label in table())
