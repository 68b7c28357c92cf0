"""Lists and calls the tools through the official MCP SDK. Usage: sdk_client.py MODE COMMAND..."""

import asyncio
import json
import os
import sys

from jsonschema import Draft202012Validator
from mcp import Client, StdioServerParameters

CALLS = {
    "list_tables": {},
    "describe_table": {"table": "tickets"},
    "get_policies": {"table": "tickets"},
    "validate_sql": {"sql": "delete from tickets"},
    "run_readonly_sql": {"sql": "select count(*) from tickets where status = $1", "params": ["open"]},
    "explain_query_result": {"sql": "table subscriptions"},
    "get_db_schema": {},
}


async def main(mode, command, *args):
    server = StdioServerParameters(command=command, args=list(args), env=dict(os.environ))
    report = {}
    async with Client(server, mode=mode) as client:
        for tool in (await client.list_tools()).tools:
            Draft202012Validator.check_schema(tool.input_schema)
            Draft202012Validator(tool.input_schema).validate(CALLS[tool.name])
            result = await client.call_tool(tool.name, CALLS[tool.name])
            text = result.content[0].text
            report[tool.name] = {"is_error": result.is_error, "result": json.loads(text) if text[0] == "{" else text}
        print(json.dumps({"revision": client.protocol_version, "tools": report}))


asyncio.run(main(*sys.argv[1:]))
