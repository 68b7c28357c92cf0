"""What componentize-py wraps: the author's plugin.py, whose import declares its tools."""

import importlib

from rowgate import Tools

importlib.import_module("plugin")

__all__ = ["Tools"]
