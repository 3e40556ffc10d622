"""The OpenAPI description as a page. FastAPI's own would load Swagger from another site."""

import json
import re
from collections.abc import Iterator
from html import escape
from typing import Any


def named_schema(spec: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    return dict(spec["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], {}))


def type_of(field: dict[str, Any]) -> str:
    if values := field.get("enum") or ([field["const"]] if "const" in field else []):
        return " or ".join(map(json.dumps, values))
    if "anyOf" in field:
        return " or ".join(map(type_of, field["anyOf"]))
    if "items" in field:
        return f"list of {type_of(field['items'])}s"
    return "file" if "contentMediaType" in field or field.get("format") == "binary" else field.get("type", "object")


def fields(spec: dict[str, Any], schema: dict[str, Any]) -> Iterator[str]:
    table = named_schema(spec, schema)
    yield "<ul>"
    for name, field in table.get("properties", {}).items():
        kind = type_of(field) if name in table["required"] else f"optional {type_of(field).removesuffix(' or null')}"
        yield f"<li><code>{escape(name)}</code> ({escape(kind)}): {escape(field['description'])}"
        if "$ref" in field.get("items", {}):
            yield from fields(spec, field["items"])
    yield "</ul>"


def examples(body: dict[str, Any]) -> Iterator[str]:
    for name, example in body.get("examples", {}).items():
        yield f"<p>Example: {escape(name)}</p><pre>{escape(json.dumps(example['value'], indent=1))}</pre>"


def bodies(spec: dict[str, Any], heading: str, part: dict[str, Any]) -> Iterator[str]:
    for media, body in part.get("content", {}).items():
        yield f"<h3>{heading} <code>{escape(media)}</code></h3>"
        yield from (*fields(spec, body.get("schema", {})), *examples(body))


def reference_page(spec: dict[str, Any]) -> str:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        '<title>plant-disease API</title><link rel="stylesheet" href="static/page.css"><main class="text"><h1>API</h1>',
        '<p>From <a href="openapi.json">openapi.json</a>. The figures in the examples are made up.</p>',
    ]
    refusals: dict[str, Any] = {}
    for path, methods in spec["paths"].items():
        for verb, route in methods.items():
            about = re.sub("`(.*?)`", r"<code>\1</code>", escape(route["description"]))
            parts.append(f"<h2>{verb.upper()} {escape(path)}</h2><p>{about}</p>")
            parts += bodies(spec, "Takes", route.get("requestBody", {}))
            parts += bodies(spec, "Returns", route["responses"]["200"])
            refusals |= {status: one for status, one in route["responses"].items() if status != "200"}
    parts += ["<h2>Errors</h2>", *fields(spec, {"$ref": "Refusal"})]
    for status, one in refusals.items():
        parts += [f"<h3>{status}</h3><p>{escape(one['description'])}</p>", *examples(*one["content"].values())]
    return "\n".join([*parts, "</main></html>"])
