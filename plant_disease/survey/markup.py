"""HTML and SVG as a tree, so that a name can never become markup."""

from xml.etree.ElementTree import Element


def tag(name: str, *content: Element | str, **attributes: object) -> Element:
    """`class_` is the attribute `class`, and `aria_label` is `aria-label`."""
    values = {key: f"{value:.1f}" if isinstance(value, float) else str(value) for key, value in attributes.items()}
    element = Element(name, {key.rstrip("_").replace("_", "-"): value for key, value in values.items()})
    for part in content:
        if not isinstance(part, str):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + part
        else:
            element.text = (element.text or "") + part
    return element


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
