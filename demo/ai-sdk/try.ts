// Runs agent.ts with no API key: the model is a mock that runs the prompt as SQL and repeats the result.

import { MockLanguageModelV4 } from "ai/test";
import { ask, overHttp, overStdio } from "./agent.ts";

const USAGE = `Usage: node try.ts SQL PATH_TO_HOST FLAG...
       ROWGATE_TOKEN=... node try.ts SQL URL`;

const usage = {
  inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 0, text: 0, reasoning: 0 },
};

function modelThatRuns(sql: string) {
  return new MockLanguageModelV4({
    doGenerate: async ({ prompt }) => {
      const parts = prompt.flatMap((message) => (message.role === "tool" ? message.content : []));
      const output = parts.find((part) => part.type === "tool-result")?.output;
      if (!output) {
        const input = JSON.stringify({ sql });
        const call = { type: "tool-call", toolCallId: "1", toolName: "run_readonly_sql", input } as const;
        return { content: [call], finishReason: { unified: "tool-calls", raw: undefined }, usage, warnings: [] };
      }
      if (output.type !== "content") throw new Error(`The tool gave no content: ${JSON.stringify(output)}`);
      const content = output.value.filter((part) => part.type === "text");
      return { content, finishReason: { unified: "stop", raw: undefined }, usage, warnings: [] };
    },
  });
}

const [sql, target, ...flags] = process.argv.slice(2);
if (!sql || !target) {
  console.error(USAGE);
  process.exit(2);
}
const rowgate = /^https?:/.test(target) ? overHttp(target, process.env.ROWGATE_TOKEN ?? "") : overStdio(target, flags);
console.log(await ask(modelThatRuns(sql), await rowgate, sql));
