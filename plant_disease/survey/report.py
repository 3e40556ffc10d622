"""report.html: one file with no script, which opens offline and prints. The answer comes first."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from plant_disease.labels.label import Label, display
from plant_disease.survey import charts
from plant_disease.survey.error_rates import SICK, counts_of
from plant_disease.survey.leaf import Leaf
from plant_disease.survey.markup import counted, tag
from plant_disease.survey.plot import Plot
from plant_disease.survey.result import PICKING, Survey
from plant_disease.survey.samples import samples
from plant_disease.survey.share import Share

MOST_PLOTS, MOST_ROWS, MOST_FILES = 200, 12, 1000  # Beyond these, the CSV files have the rest.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def share_cells(share: Share, sick: bool = True) -> list[Element]:
    bars = [] if share.share is None else [charts.bar(share, "sick" if sick else "healthy")]
    return [tag("td", tag("b", share.words[0]), share.words[1], class_="share"), tag("td", *bars, class_="chart")]


def table(heads: Sequence[str], rows: Sequence[Sequence[Element]]) -> Element:
    head = tag("thead", tag("tr", *(tag("th", text) for text in heads)))
    return tag("table", head, tag("tbody", *(tag("tr", *cells) for cells in rows)))


def mapped(leaves: Sequence[Leaf]) -> list[Leaf]:
    return [leaf for leaf in leaves if leaf.shot.position and leaf.state in charts.MARKS]


def answer(survey: Survey, plots: list[Plot]) -> Iterator[Element]:
    days = sorted({str(leaf.shot.date) for leaf in survey.distinct if leaf.shot.date})
    when = " to ".join(dict.fromkeys(days[:1] + days[-1:]))
    facts = [survey.crop, f"{counted(len(survey.distinct), 'photo')} of {counted(len(survey.plots), 'plot')}", when]
    yield from (tag("h1", "Leaf disease survey"), tag("p", " · ".join(filter(None, facts)), class_="facts"))
    rows = [
        [
            tag("th", tag("a", plot.name, href=f"#plot-{i}")),
            *share_cells(plot.sick),
            tag("td", next((display(one.label) for one in plot.diseases if one.share.share), "")),
            tag("td", f"{len(plot.leaves):,}"),
        ]
        for i, plot in enumerate(plots)
    ]
    yield table(("Plot", "Sick leaves", "", "Commonest disease", "Photos"), rows)
    if len(plots) < len(survey.plots):
        yield tag("p", f"These are the {len(plots)} worst plots; plots.csv has all {len(survey.plots):,}.")
    lost = [f"{counted(len(survey.unreadable), 'file')} could not be read; see the end."] * bool(survey.unreadable)
    yield tag("ul", *(tag("li", text) for text in (PICKING, *lost, *survey.caveats)), class_="notes")


def plot_section(survey: Survey, plot: Plot, figures: list[Element], whole_span: float) -> Iterator[Element]:
    days = [day for day in survey.courses.get(plot.name, ()) if day.sick.share is not None]
    when = f" · {days[0].name}" if len(days) == 1 else ""
    largest = sorted(plot.rows, key=lambda one: -(one.share.share or 0))[:MOST_ROWS]
    yield tag("h2", plot.name)
    yield tag("p", plot.summary + when, class_="facts")
    rows = [
        [
            tag("th", display(one.label)),
            *share_cells(one.share, Label.of(one.label).sick),
            tag("td", f"{one.diagnosed:,}"),
        ]
        for one in plot.rows
        if one in largest
    ]
    yield table(("Condition", "Share of leaves", "", "Diagnosed"), rows)
    if more := len(plot.rows) - len(rows):
        yield tag("p", f"plots.csv has {counted(more, 'rarer condition')}.", class_="facts")
    if len(days) > 1:
        yield from (tag("h3", "Sick leaves over time"), charts.course(days))
    if (own := mapped(plot.leaves)) and 5 * charts.span(own) < whole_span:  # It is a speck on the map of all.
        yield charts.positions(own, 260)
    yield tag("div", *figures, class_="samples")


def method(survey: Survey) -> Iterator[Element]:
    healthy, sick = counts_of(survey.model.card, SICK)
    half = len(sick) // 2
    rates = "This model's folder holds no error rates for sick and healthy leaves, so cautious ones were assumed."
    if healthy.any() and sick.any():
        rates = (
            f"On its validation photos it took {healthy[half:].sum():,} of {healthy.sum():,} healthy leaves for sick, "
            f"and {sick[:half].sum():,} of {sick.sum():,} sick ones for healthy."
        )
    copies = len(survey.leaves) - sum(len(plot.leaves) for plot in survey.plots)
    texts = (
        f"The model {survey.model.folder.path.resolve().name} judged each photo. {rates} Every leaf photo counts "
        "towards a share, the unsure ones too, each by how often such an answer is right; a reviewed photo counts as "
        "labelled. The interval allows for the luck of the pick and for the model's mistakes. It is a second opinion: "
        "have a disease confirmed before treating it.",
        f"Photos of no leaf are left out, and so are copies ({copies:,} here). A sample is a photo of middling "
        "confidence. The bright parts of its map are what the model used, which need not be the lesions.",
    )
    yield from (tag("h2", "How this was counted"), *(tag("p", text) for text in texts))
    if survey.unreadable:
        causes = [cause[:500] for _, cause in survey.unreadable[:MOST_FILES]]
        causes += ["photos.csv lists the rest."] * (len(survey.unreadable) > MOST_FILES)
        yield from (tag("h2", "Files that could not be read"), tag("ul", *(tag("li", cause) for cause in causes)))


def report_html(survey: Survey) -> str:
    plots = sorted(survey.plots, key=lambda plot: (-(plot.sick.share or 0), -plot.sick.low))[:MOST_PLOTS]
    body, figures, placed = list(answer(survey, plots)), samples(survey, plots), mapped(survey.distinct)
    if placed and (near := placed[0].shot.position):
        warning = "This report holds the photos' positions, as do photos.csv and photos.geojson. Share them with care."
        where = f"{len(placed):,} of the photos are on this map, near {near[0]:.4f}, {near[1]:.4f}. "
        parts = tag("h2", "Where"), charts.positions(placed, 400), tag("p", where, tag("b", warning), class_="facts")
        body.append(tag("section", *parts))
    whole_span = charts.span(placed) if placed else 0
    for i, plot in enumerate(plots):
        body.append(tag("section", *plot_section(survey, plot, figures.get(plot.name, []), whole_span), id=f"plot-{i}"))
    head = (
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("meta", name_="viewport", content="width=device-width, initial-scale=1"),
        tag("title", "Leaf disease survey"),
        tag("style", Path(__file__).with_name("report.css").read_text("utf-8")),
    )
    page = tag("html", tag("head", *head), tag("body", *body, tag("section", *method(survey))), lang="en")
    return f"<!doctype html>{tostring(page, 'unicode', method='html')}"
