"""Write Rowgate tools as plain Python functions.

A plugin has no files, so import every module at the top of yours, where the build can see it.
"""

import dataclasses
import datetime
import inspect
import json
import traceback
import types
import typing
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Annotated, Any, Literal

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import tools as _tools
from wit_world.imports import catalog as _catalog
from wit_world.imports import context as _context
from wit_world.imports import records as _records
from wit_world.imports import sql as _sql
from wit_world.imports import types as _types

Grant = Literal["catalog", "sql", "read", "write", "judge"]
Row = dict[str, Any]
# A column, an operator and its values: ("status", "eq", "open") or ("owner", "is_null").
Filter = tuple[Any, ...]
Function = typing.TypeVar("Function", bound=Callable[..., object])

_ALL_ROWS = 2**32 - 1


class ToolError(Exception):
    """Raise it, and the agent reads its reason and hint. The host's refusals arrive as one."""

    def __init__(self, reason: str, hint: str | None = None, code: str = "invalid-arguments") -> None:
        super().__init__(reason)
        self.failure = _types.Failure(code, False, reason, hint, None, None)

    @property
    def code(self) -> str:
        return self.failure.code


@contextmanager
def _host() -> Iterator[None]:
    try:
        yield
    except Err as refusal:
        error = ToolError(refusal.value.reason)
        error.failure = refusal.value
        raise error from None


def tables() -> list[dict[str, Any]]:
    """Every table and view that the caller may see. Needs `catalog`."""
    with _host():
        return list(json.loads(_catalog.tables()))


def describe(table: str) -> dict[str, Any]:
    """One table, with its columns, keys, checks and indexes. Needs `catalog`."""
    with _host():
        return dict(json.loads(_catalog.describe(table)))


def query(statement: str, *params: object) -> list[Row]:
    """Every row of a read-only statement, with `params` bound to $1, $2 and so on. Needs `sql`."""
    with _host():
        return _rows(_sql.query(statement, [_cell(param) for param in params], _ALL_ROWS), _ALL_ROWS)


def select(
    table: str,
    columns: Sequence[str] = (),
    *,
    where: Sequence[Filter] = (),
    order_by: Sequence[tuple[str, Literal["asc", "desc"]]] = (),
    limit: int = _ALL_ROWS,
    offset: int = 0,
) -> list[Row]:
    """Rows without SQL, so names and values may come straight from an agent. Needs `read`."""
    order = [_records.Order(column, direction == "desc") for column, direction in order_by]
    with _host():
        return _rows(
            _records.query(_records.QueryPlan(table, list(columns), [], _filters(where), order, limit, offset)), limit
        )


def count(table: str, *, where: Sequence[Filter] = ()) -> int:
    """How many rows match. Needs `read`."""
    plan = _records.QueryPlan(table, [], [_records.Aggregate("count", None)], _filters(where), [], 1, 0)
    with _host():
        return int(_rows(_records.query(plan), 1)[0]["count"])


def settings() -> dict[str, Any]:
    """The plugin's `settings` in host.toml."""
    return dict(json.loads(_context.settings()))


def log(message: object, level: Literal["debug", "info", "warn", "error"] = "info") -> None:
    _context.log(_context.Level[level.upper()], str(message))


def _filters(where: Sequence[Filter]) -> list[_records.Filter]:
    return [_records.Filter(column, op, [_cell(value) for value in values]) for column, op, *values in where]


def _cell(value: object) -> _types.Cell:
    match value:
        case None:
            return _types.Cell_Null()
        case bool():
            return _types.Cell_Boolean(value)
        case int() | float() | Decimal():
            return _types.Cell_Number(str(value))
        case list() | tuple() | dict():
            return _types.Cell_Json(_json(value))
        case _:
            return _types.Cell_Text(str(value))


def _value(cell: _types.Cell, type_name: str) -> object:
    """Nothing is rounded: a decimal is a Decimal, in JSON too, and an integer an int."""
    match cell:
        case _types.Cell_Null():
            return None
        case _types.Cell_Json(text):
            return json.loads(text, parse_float=Decimal)
        case _types.Cell_Number(text) | _types.Cell_Text(text) if type_name.startswith("float"):
            return float(text)
        case _types.Cell_Number(text):
            return json.loads(text)
        case _types.Cell_Text(text) if type_name in ("int8", "numeric"):
            return int(text) if type_name == "int8" else Decimal(text)
        case _:
            return cell.value


def _rows(result: _types.RowSet, wanted: int) -> list[Row]:
    if result.truncated and len(result.rows) < wanted:
        reason = f"The result has more than the {len(result.rows)} rows that this call may still fetch."
        raise ToolError(reason, "Ask for less at once.", "limit-exceeded")
    if len({column.name for column in result.columns}) < len(result.columns):
        raise ToolError("Two columns have one name.", "Name them apart with AS.", "plugin-failed")
    return [
        {column.name: _value(cell, column.type_name) for column, cell in zip(result.columns, row, strict=True)}
        for row in result.rows
    ]


def _json(value: object) -> str:
    def plain(other: object) -> object:
        if dataclasses.is_dataclass(other) and not isinstance(other, type):
            return dataclasses.asdict(other)
        if isinstance(other, Decimal | datetime.date | datetime.time):
            return str(other)
        raise TypeError(f"{type(other).__name__} cannot be sent as JSON")

    return json.dumps(value, default=plain, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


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


@dataclasses.dataclass
class _Tool:
    function: Callable[..., object]
    declaration: _tools.Tool
    properties: dict[str, dict[str, Any]]
    required: list[str]

    def call(self, arguments: dict[str, object]) -> object:
        given = {name: value for name, value in arguments.items() if value is not None}
        problems = [f"`{name}` is missing." for name in self.required if name not in given]
        problems += [f"There is no argument `{name}`." for name in given if name not in self.properties]
        problems += [
            f"`{name}` must fit {_json(schema)}."
            for name, schema in self.properties.items()
            if name in given and not _fits(given[name], schema)
        ]
        if problems:
            raise ToolError(" ".join(problems), "Follow the tool's input schema.")
        return self.function(**given)


_TOOLS: list[_Tool] = []


def tool(*needs: Grant, destructive: bool = False) -> Callable[[Function], Function]:
    """Makes a function a tool, given the grants that it needs.

    The agent sees its name, its docstring, and its parameters: `Annotated[str, "what it is"]`
    describes one, and a default makes it optional. A dict that it returns gains `"ok": true`, a
    str is shown as it is, and any other value becomes `{"ok": true, "result": …}`.
    """
    if any(callable(need) for need in needs):
        raise TypeError('write @tool() or @tool("sql"), with the brackets')

    def register(function: Function) -> Function:
        description = inspect.getdoc(function)
        if not description:
            raise TypeError(f"give {function.__name__} a docstring: it is what the agent reads")
        hints, parameters = typing.get_type_hints(function, include_extras=True), inspect.signature(function).parameters
        properties = {name: _schema(hints.get(name, f"the unannotated `{name}`")) for name in parameters}
        required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
        schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
        declaration = _tools.Tool(function.__name__, description, _json(schema), list(needs), destructive)
        _TOOLS.append(_Tool(function, declaration, properties, required))
        return function

    return register


class Tools(exports.Tools):
    """What the host calls."""

    def list_tools(self) -> list[_tools.Tool]:
        return [found.declaration for found in _TOOLS]

    def call_tool(self, name: str, args: str) -> str:
        try:
            result = next(found for found in _TOOLS if found.declaration.name == name).call(json.loads(args))
            if dataclasses.is_dataclass(result) and not isinstance(result, type):
                result = dataclasses.asdict(result)
            if not isinstance(result, str):
                result = {"ok": True} | (result if isinstance(result, dict) else {"result": result})
            return _json(result)
        except ToolError as error:
            failure = error.failure
        except Exception as error:  # noqa: BLE001 - whatever a tool raises fails only its call
            log(traceback.format_exc(limit=-5), "error")
            failure = ToolError(
                f"{name} raised {type(error).__name__}.", "The host's log has the traceback.", "plugin-failed"
            ).failure
        raise Err(failure)
