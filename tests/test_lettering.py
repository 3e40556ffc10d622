import io
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from plant_disease.diagnosis.result import Candidate, Diagnosis
from plant_disease.evaluation.plots import confusion_plot, errors_plot
from plant_disease.explain.figure import draw_figure
from plant_disease.imaging.lettering import length, printable

NAMES = [
    *("水稻___稻瘟病", "葉斑病", "いもち病", "벼 도열병", "धान___पत्ती झुलसा", "ধানের ব্লাস্ট", "ਝੋਨਾ", "ઘઉં", "ଧାନ", "நெல்"),
    *("వరి", "ಭತ್ತ", "നെല്ല്", "ශ්\u200dරී", "โรคไหม้", "ស្រូវ", "စပါး", "ጤፍ", "پتے کا دھبہ", "חלודה", "Ржавчина", "Đạo ôn"),
]


def figure(name):
    found = Diagnosis(f"{name}.jpg", "unsure", [Candidate(name, 0.6)], [], [f"The model knows only {name}."], [None])
    return draw_figure(Image.new("RGB", (40, 30), "green"), found, name, {"gradcam": np.eye(4, dtype="float32")})


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("name", NAMES)
def test_the_figure_has_every_letter(name):
    other = name[:-1] + name[0]  # As boxes, the two would look the same.
    assert figure(name).tobytes() != figure(other).tobytes()


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("plot", [confusion_plot, errors_plot])
def test_the_reports_plots_have_every_letter(plot):
    def drawn(names):
        result = SimpleNamespace(classes=names, labels=np.arange(len(names)), probabilities=np.eye(len(names))[::-1])
        plot(result).savefig(io.BytesIO(), dpi=30)

    drawn(NAMES)
    with pytest.raises(UserWarning, match="Glyph"):
        drawn(["\N{CUNEIFORM SIGN A}"])


def test_letters_are_joined():
    assert length("क्ष", 40) < 0.7 * (length("क", 40) + length("ष", 40))
    assert length("a क्ष", 40) < length("a क", 40) + 0.4 * length("ष", 40)


def test_spelling_is_kept_and_control_characters_are_not():
    assert printable("e\u0301\u3000ශ්\u200dරී\n\x1b\udc80") == "é ශ්\u200dරී???"


@pytest.mark.filterwarnings("ignore:Glyph")
@given(st.text(st.characters() | st.sampled_from("$\\稻ि\u200d"), min_size=1, max_size=12).filter(str.strip))
def test_any_name_can_be_drawn(name):
    assert figure(f"a{name}").getcolors(1) is None
