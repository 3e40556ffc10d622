"""The OpenAPI description as a page. FastAPI's own would load Swagger from another site."""

from collections.abc import Iterator
from html import escape
from typing import Any


def fields(spec: dict[str, Any], content: dict[str, Any]) -> Iterator[str]:
    for media, body in content.items():
        schema = spec["components"]["schemas"].get(body.get("schema", {}).get("$ref", "").rpartition("/")[2], {})
        yield f"<code>{escape(media)}</code><ul>"
        for name, field in schema.get("properties", {}).items():
            about = field.get("description") or ", ".join(field.get("enum", ())) or field.get("type", "")
            optional = " (optional)" * (name not in schema["required"])
            yield f"<li><code>{escape(name)}</code>{optional} {escape(about)}</li>"
        yield "</ul>"


def reference_page(spec: dict[str, Any]) -> str:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        '<title>plant-disease API</title><link rel="stylesheet" href="static/page.css"><main class="text"><h1>API</h1>',
        '<p>From <a href="openapi.json">openapi.json</a>.',
        "An error has a 4xx or 503 status, and its cause in <code>error</code>.</p>",
    ]
    for path, methods in spec["paths"].items():
        for verb, route in methods.items():
            parts.append(f"<h2>{verb.upper()} {escape(path)}</h2><p>{escape(route['description'])}</p>")
            if "requestBody" in route:
                parts += ["Takes ", *fields(spec, route["requestBody"]["content"])]
            parts += ["Returns ", *fields(spec, route["responses"]["200"]["content"])]
    return "\n".join([*parts, "</main></html>"])
