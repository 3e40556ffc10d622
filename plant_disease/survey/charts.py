"""The report's drawings, as SVG: small, sharp in print, and with no library to import."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from plant_disease.survey.leaf import Leaf
from plant_disease.survey.markup import counted, tag
from plant_disease.survey.plot import Plot
from plant_disease.survey.share import Share

WIDTH, MARGIN = 760, 40
METRES = 111_195  # In a degree of latitude.
LEAST_SPAN = 20  # Metres; a phone's position is no finer.
NAMED_PLOTS = 30
MARKS = {  # Shapes differ as well as colours, for grey print. The last is drawn on top.
    "healthy": "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "unsure": "m-3.5-3.5h7v7h-7z",
    "sick": "m0-5.5l5 9h-10z",
}


def drawing(what: str, width: int, height: int, *parts: Element) -> Element:
    return tag("svg", *parts, viewBox=f"0 0 {width} {height}", role="img", aria_label=what)


def bar(share: Share, state: str) -> Element:
    """From 0 to 100%, with the interval as a whisker. An estimate that means nothing gets no bar."""
    length, low, high = (4 + 200.0 * (value or 0) for value in share)
    return drawing(
        str(share),
        208,
        16,
        tag("path", d="M4 1h200v14H4z", class_="track"),
        *([] if share.vague else [tag("path", d=f"M4 1H{length:.1f}v14H4z", class_=f"bar {state}")]),
        tag("path", d=f"M{low:.1f} 4v8m0-4H{high:.1f}m0-4v8", class_="whisker"),
    )


def course(parts: Sequence[Plot]) -> Element:
    """The sick share of each day, on a true time axis."""
    days = np.array([dt.date.fromisoformat(f"{part.name}-01-01"[:10]).toordinal() for part in parts])
    xs, shapes, named = 90 + (WIDTH - 140) * (days - days[0]) / (days[-1] - days[0]), [], -np.inf

    def y(share: float | None) -> float:
        return 130 - 120.0 * (share or 0)

    for level in (0, 0.5, 1):
        shapes += [tag("path", d=f"M44 {y(level)}H{WIDTH}", class_="rule")]
        shapes += [tag("text", f"{level:.0%}", x=38, y=y(level) + 4, text_anchor="end")]
    points = " ".join(f"{x:.1f},{y(part.sick.share):.1f}" for x, part in zip(xs, parts, strict=True))
    shapes.append(tag("polyline", points=points, class_="trend"))
    for x, part in zip(xs, parts, strict=True):
        shapes += [
            tag(
                "path", d=f"M{x - 4:.1f} {y(part.sick.low):.1f}h8m-4 0V{y(part.sick.high):.1f}m-4 0h8", class_="whisker"
            )
        ]
        shapes += [
            tag("circle", tag("title", f"{part.name}: {part.sick}"), cx=x, cy=y(part.sick.share), r=4, class_="sick")
        ]
        if x - named > 80:
            named, lines = x, {148: part.name, 163: counted(len(part.leaves), "photo")}
            shapes += [tag("text", text, x=x, y=down, text_anchor="middle") for down, text in lines.items()]
    return drawing("; ".join(f"{part.name}: {part.sick}" for part in parts), WIDTH, 168, *shapes)


def on_ground(leaves: Sequence[Leaf]) -> np.ndarray:
    """Metres east and south of the first, also across the 180th meridian."""
    north, east = np.array([leaf.shot.position for leaf in leaves], float).T
    return METRES * np.c_[((east - east[0] + 180) % 360 - 180) * np.cos(np.radians(north.mean())), north[0] - north]


def span(leaves: Sequence[Leaf]) -> float:
    return max(float(np.ptp(on_ground(leaves), axis=0).max()), LEAST_SPAN)


def positions(leaves: Sequence[Leaf], tallest: int) -> Element:
    """Each of `leaves` has a position and one of the states in MARKS."""
    ground = on_ground(leaves)
    size = np.maximum(np.ptp(ground, axis=0), LEAST_SPAN)
    scale = ((np.array([WIDTH, tallest]) - 2 * MARGIN) / size).min()
    room = np.array([WIDTH, round(size[1] * scale) + 2 * MARGIN])
    height = int(room[1]) + 30
    points = (ground - (ground.max(0) + ground.min(0)) / 2) * scale + room / 2
    marks, plots = defaultdict(list), defaultdict(list)
    for leaf, (x, y) in zip(leaves, points, strict=True):
        marks[leaf.state].append(f"M{x:.1f} {y:.1f}{MARKS[leaf.state]}")
        plots[leaf.shot.plot].append((x, y))
    shapes = [tag("rect", width=WIDTH, height=room[1], class_="ground")]
    for i, (state, mark) in enumerate(MARKS.items()):
        shapes += [tag("path", d="".join(marks[state]) + f"M{10 + 90 * i} {height - 14}{mark}", class_=f"mark {state}")]
        shapes += [tag("text", state, x=22 + 90 * i, y=height - 10)]
    for name, own in plots.items() if 1 < len(plots) <= NAMED_PLOTS else ():
        x, y = float(np.median(own, 0)[0]), float(np.min(own, 0)[1]) - 12
        shapes.append(tag("text", name[:30], x=x, y=y, text_anchor="middle", class_="name"))
    metres = max(step * 10**power for step in (1, 2, 5) for power in range(8) if step * 10**power * scale <= 160)
    length = f"{metres:,} m" if metres < 1000 else f"{metres // 1000:,} km"
    shapes += [tag("path", d=f"M{WIDTH - 2} {height - 18}v6h{-metres * scale:.1f}v-6", class_="whisker")]
    shapes += [tag("text", f"north is up · {length}", x=WIDTH - 10 - metres * scale, y=height - 10, text_anchor="end")]
    return drawing(f"Where {counted(len(leaves), 'photo')} were taken", WIDTH, height, *shapes)
