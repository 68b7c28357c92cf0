"""Runs a statement through the official MCP SDK over Streamable HTTP.

Usage: sdk_http_client.py MODE URL CREDENTIAL SQL
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main(mode, url, credential, sql):
    headers = {"Authorization": f"Bearer {credential}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        tools = [tool.name for tool in (await client.list_tools()).tools]
        result = json.loads((await client.call_tool("run_readonly_sql", {"sql": sql})).content[0].text)
        print(json.dumps({"revision": client.protocol_version, "tools": tools, "result": result}))


asyncio.run(main(*sys.argv[1:]))
