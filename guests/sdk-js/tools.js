// Connects plain functions to the contract's `tools` interface.

import { checked, mended } from "./arguments.js";
import { log } from "./context.js";
import { ToolError } from "./errors.js";
import { parse, stringify } from "./values.js";

/** @import { Argument } from "./arguments.js" */
/** @import { Grant, Row } from "./rowgate.js" */

/**
 * @template {Record<string, Argument<any>>} Input
 * @typedef {object} Tool
 * @property {string} description What the agent reads.
 * @property {Grant[]} [needs] The grants without which it is not listed.
 * @property {boolean} [destructive] Whether a write may change or remove what exists.
 * @property {Input} [input]
 * @property {(args: {[Name in keyof Input]: Input[Name] extends Argument<infer T> ? T : never}) => unknown} run
 *   An object that it returns gains `"ok": true`, a string is shown as it is, and any other value
 *   becomes `{"ok": true, "result": …}`. It is not async, since nothing here waits.
 */

/** Gives `run` the types of its arguments. @template {Record<string, Argument<any>>} Input @param {Tool<Input>} definition @returns {Tool<Input>} */
export function tool(definition) {
  return definition;
}

/**
 * What the host calls. Write `export const tools = exportTools({ name: tool, … })`.
 * @param {Record<string, Tool<any>>} named
 * @returns {typeof import("rowgate:plugin/tools@0.1.0")}
 */
export function exportTools(named) {
  return {
    listTools: () => Object.entries(named).map(([name, found]) => declare(name, found)),
    callTool(name, args) {
      try {
        const input = named[name].input ?? {};
        const meant = Object.entries(parse(args)).map(([key, value]) => [key, mended(value, input[key]?.schema)]);
        return stringify(markedOk(named[name].run(checked(Object.fromEntries(meant), input))));
      } catch (thrown) {
        if (thrown instanceof ToolError) throw thrown.failure;
        log(thrown instanceof Error ? `${thrown}\n${thrown.stack}` : thrown, "error");
        throw new ToolError(`${name} threw an error.`, "The host's log has its message.", "plugin-failed").failure;
      }
    },
  };
}

/** @param {string} name @param {Tool<Record<string, Argument<unknown>>>} definition @returns {import("rowgate:plugin/tools@0.1.0").Tool} */
function declare(name, { description, needs = [], destructive = false, input = {} }) {
  const properties = Object.fromEntries(Object.entries(input).map(([key, { schema }]) => [key, schema]));
  const required = Object.keys(input).filter((key) => !input[key].optional);
  const inputSchema = stringify({ type: "object", properties, required, additionalProperties: false });
  return { name, description, inputSchema, needs, destructive };
}

/** @param {unknown} result @returns {unknown} */
function markedOk(result) {
  if (result instanceof Promise) throw new TypeError("a tool's `run` must not be async");
  if (typeof result === "string") return result;
  const isObject = typeof result === "object" && result !== null && !Array.isArray(result);
  return isObject ? { ok: true, ...result } : { ok: true, result };
}
