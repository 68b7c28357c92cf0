"""What componentize-py wraps for a tool plugin: the host's way into the author's plugin.py."""

import dataclasses
import importlib
import inspect
import json
import traceback

from componentize_py_types import Err
from rowgate import _TOOLS, log
from rowgate_values import ToolError, _json
from wit_world import exports
from wit_world.exports.tools import Tool

importlib.import_module("plugin")


def _call(name: str, arguments: dict[str, object]) -> object:
    tool = next(tool for tool in _TOOLS if tool.function.__name__ == name)
    given = tool.signature.mended(arguments)
    if problems := tool.signature.problems(given):
        raise ToolError(problems, "Follow the tool's input schema.")
    result = tool.function(**given)
    if dataclasses.is_dataclass(result) and not isinstance(result, type):
        result = dataclasses.asdict(result)
    if isinstance(result, str):
        return result
    return {"ok": True} | (result if isinstance(result, dict) else {"result": result})


class Tools(exports.Tools):
    def list_tools(self) -> list[Tool]:
        return [
            Tool(
                it.function.__name__,
                inspect.getdoc(it.function) or "",
                _json(it.signature.schema()),
                list(it.needs),
                it.destructive,
            )
            for it in _TOOLS
        ]

    def call_tool(self, name: str, args: str) -> str:
        try:
            return _json(_call(name, json.loads(args)))
        except ToolError as error:
            failure = error.failure
        except Exception as error:  # noqa: BLE001 - whatever a tool raises fails only its call
            log(traceback.format_exc(limit=-5), "error")
            reason = f"{name} raised {type(error).__name__}."
            failure = ToolError(reason, "The host's log has the traceback.", "plugin-failed").failure
        raise Err(failure)
