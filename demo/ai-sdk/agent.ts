import { createMCPClient, type MCPClient } from "@ai-sdk/mcp";
import { StdioMCPTransport } from "@ai-sdk/mcp/mcp-stdio";
import { generateText, isStepCount, type LanguageModel } from "ai";

/** Starts `host run`. Its flags name the database and the user. */
export function overStdio(host: string, flags: string[]): Promise<MCPClient> {
  const transport = new StdioMCPTransport({ command: host, args: ["run", ...flags] });
  return createMCPClient({ transport });
}

/** Connects to `host serve` as the user whose JWT or API key this is. */
export function overHttp(url: string, token: string): Promise<MCPClient> {
  const headers = { Authorization: `Bearer ${token}` };
  return createMCPClient({ transport: { type: "http", url, headers } });
}

/** Lets the model call Rowgate's tools until it can answer, and closes the client. */
export async function ask(model: LanguageModel, rowgate: MCPClient, prompt: string): Promise<string> {
  try {
    const tools = await rowgate.tools();
    const { text } = await generateText({ model, tools, prompt, stopWhen: isStepCount(10) });
    return text;
  } finally {
    await rowgate.close();
  }
}
