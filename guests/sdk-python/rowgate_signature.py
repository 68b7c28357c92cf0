"""Derives a JSON Schema from a function's parameters, and checks arguments against it."""

import contextlib
import inspect
import json
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, Literal

_JSON_TYPES: dict[object, str] = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object"}


def _schema(hint: Any) -> dict[str, Any]:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return _schema(parts[0]) | {"description": str(parts[1])}
    if origin in (typing.Union, types.UnionType) and len(parts) == 2 and type(None) in parts:
        return _schema(next(part for part in parts if part is not type(None)))
    if origin is Literal:
        return _schema(type(parts[0])) | {"enum": list(parts)}
    if origin is list:
        return {"type": "array", "items": _schema(parts[0])}
    if (origin or hint) in _JSON_TYPES:
        return {"type": _JSON_TYPES[origin or hint]}
    raise TypeError(f"an argument is a str, int, float, bool, dict, list[…] or Literal[…], and not {hint!r}")


def _fits(value: object, schema: dict[str, Any]) -> bool:
    if isinstance(value, list):
        return schema["type"] == "array" and all(_fits(item, schema["items"]) for item in value)
    found = _JSON_TYPES.get(type(value))
    return (found == schema["type"] or (found, schema["type"]) == ("integer", "number")) and value in schema.get(
        "enum", [value]
    )


def _mended(value: object, schema: dict[str, Any]) -> object:
    """Models send numbers, booleans, lists and dicts as JSON text too."""
    if isinstance(value, str) and schema.get("type", "string") != "string":
        with contextlib.suppress(ValueError):
            value = json.loads(value.lower() if schema["type"] == "boolean" else value)
    return [_mended(item, schema.get("items", {})) for item in value] if isinstance(value, list) else value


class Signature:
    def __init__(self, function: Callable[..., object], skip: int = 0) -> None:
        parameters = list(inspect.signature(function).parameters.values())[skip:]
        hints = typing.get_type_hints(function, include_extras=True)
        self.properties = {it.name: _schema(hints.get(it.name, f"the unannotated `{it.name}`")) for it in parameters}
        self.required = [it.name for it in parameters if it.default is it.empty]

    def schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": self.properties,
            "required": self.required,
            "additionalProperties": False,
        }

    def mended(self, given: dict[str, object]) -> dict[str, object]:
        """An agent's arguments as they were meant. Null stands for one that was left out."""
        return {name: _mended(it, self.properties.get(name, {})) for name, it in given.items() if it is not None}

    def problems(self, given: dict[str, object]) -> str:
        """Empty where the arguments fit."""
        found = [f"`{name}` is missing." for name in self.required if name not in given]
        for name, value in given.items():
            if name not in self.properties:
                found.append(f"There is no argument `{name}`.")
            elif not _fits(value, self.properties[name]):
                found.append(f"`{name}` must fit {json.dumps(self.properties[name], ensure_ascii=False)}.")
        return " ".join(found)
