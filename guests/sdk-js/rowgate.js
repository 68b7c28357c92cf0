// Write Rowgate tools as plain JavaScript functions.

import * as catalog from "rowgate:plugin/catalog@0.1.0";
import * as context from "rowgate:plugin/context@0.1.0";
import * as records from "rowgate:plugin/records@0.1.0";
import * as sql from "rowgate:plugin/sql@0.1.0";

/** @import { Cell, Failure, RowSet } from "rowgate:plugin/types@0.1.0" */
/** @typedef {Record<string, any>} Row */
/** @typedef {[column: string, op: string, ...values: unknown[]]} Filter Such as ["status", "eq", "open"]. */
/** @typedef {records.Mutation} Change A change to one row. Nothing happens until `mutate` gets it. */
/** @typedef {"catalog" | "sql" | "read" | "write" | "judge"} Grant */

const ALL_ROWS = 2 ** 32 - 1;

/** Throw it, and the agent reads its reason and hint. The host's refusals arrive as one. */
export class ToolError extends Error {
  /** @param {string} reason @param {string} [hint] @param {string} [code] */
  constructor(reason, hint, code = "invalid-arguments") {
    super(reason);
    /** @type {Failure} */
    this.failure = { code, blocked: false, reason, hint };
  }

  get code() {
    return this.failure.code;
  }
}

/** @param {Failure} failure @returns {ToolError} */
function refusal(failure) {
  return Object.assign(new ToolError(failure.reason), { failure });
}

/** @template T @param {() => T} call @returns {T} */
function host(call) {
  try {
    return call();
  } catch (thrown) {
    const failure = /** @type {{payload?: Failure}} */ (thrown).payload;
    throw failure ? refusal(failure) : thrown;
  }
}

/** Every table and view that the caller may see. Needs `catalog`. @returns {Row[]} */
export function tables() {
  return JSON.parse(host(() => catalog.tables()));
}

/**
 * A page of the tables, and the `count` of all that match. Needs `catalog`.
 * @param {{schema?: string, search?: string, offset?: number, limit?: number}} query
 * @returns {{tables: Row[], count: number}}
 */
export function findTables(query) {
  return JSON.parse(host(() => catalog.findTables(JSON.stringify(query))));
}

/** One table, with its columns, keys, checks and indexes. Needs `catalog`. @param {string} table @returns {Row} */
export function describe(table) {
  return JSON.parse(host(() => catalog.describe(table)));
}

/** Those that the policy lists for the caller, each with the `id` to call it by. Needs `catalog`. @returns {Row[]} */
export function procedures() {
  return JSON.parse(host(() => catalog.procedures()));
}

/**
 * Every row of a read-only statement, with `params` bound to $1, $2 and so on. Needs `sql`.
 * Decimals and integers beyond 2^53 are strings, with all their digits.
 * @param {string} statement @param {unknown[]} params @returns {Row[]}
 */
export function query(statement, ...params) {
  return rows(
    host(() => sql.query(statement, params.map(cell), ALL_ROWS)),
    ALL_ROWS,
  );
}

/**
 * Rows without SQL, so names and values may come straight from an agent. Needs `read`.
 * @param {string} table
 * @param {{columns?: string[], where?: Filter[], orderBy?: [string, "asc" | "desc"][], limit?: number, offset?: number}} [options]
 * @returns {Row[]}
 */
export function select(table, { columns = [], where = [], orderBy = [], limit = ALL_ROWS, offset = 0 } = {}) {
  const order = orderBy.map(([column, direction]) => ({ column, descending: direction === "desc" }));
  const plan = { table, columns, aggregates: [], filters: where.map(filter), orderBy: order, limit, offset };
  return rows(
    host(() => records.query(plan)),
    limit,
  );
}

/** How many rows match. Needs `read`. @param {string} table @param {{where?: Filter[]}} [options] @returns {number} */
export function count(table, { where = [] } = {}) {
  const plan = {
    table,
    columns: [],
    aggregates: [{ function: "count" }],
    filters: where.map(filter),
    orderBy: [],
    limit: 1,
    offset: 0,
  };
  return rows(
    host(() => records.query(plan)),
    1,
  )[0].count;
}

/** It takes no key: the host or the database makes new ids. @param {string} table @param {Row} values @returns {Change} */
export function create(table, values) {
  return { table, verb: "create", key: [], values: fields(values) };
}

/** @param {string} table @param {Row} key The whole primary key. @param {Row} values @returns {Change} */
export function update(table, key, values) {
  return { table, verb: "update", key: fields(key), values: fields(values) };
}

/** @param {string} table @param {Row} key The whole primary key. @returns {Change} */
export function softDelete(table, key) {
  return { table, verb: "soft-delete", key: fields(key), values: [] };
}

/** Deletes for good. @param {string} table @param {Row} key The whole primary key. @returns {Change} */
export function remove(table, key) {
  return { table, verb: "delete", key: fields(key), values: [] };
}

/**
 * Says for each change what is wrong with it, without running any. Needs `write`.
 * @param {Change[]} changes @returns {(ToolError | null)[]}
 */
export function check(changes) {
  return host(() => records.check(changes)).map((failure) => (failure ? refusal(failure) : null));
}

/**
 * Applies all of the changes or none; with `dryRun`, rolls them back. Needs `write`.
 * Returns for each the row as it became, or as it was before a delete, if the caller may read it.
 * @param {Change[]} changes @param {{dryRun?: boolean}} [options] @returns {(Row | null)[]}
 */
export function mutate(changes, options = {}) {
  return host(() => records.mutate(changes, isDryRun(options))).map((result) => rows(result, 0)[0] ?? null);
}

/**
 * Calls one of `procedures()`. Needs `write` if that writes, else `read`.
 * `truncated` says that it had more rows. That is no error, since it may have written by then.
 * @param {string} id @param {Row} [args] @param {{dryRun?: boolean}} [options]
 * @returns {{rows: Row[], truncated: boolean}}
 */
export function callProcedure(id, args = {}, options = {}) {
  const result = host(() => records.callProcedure(id, fields(args), isDryRun(options)));
  return { rows: rows(result, 0), truncated: result.truncated };
}

/** The plugin's `settings` in host.toml. @returns {Row} */
export function settings() {
  return JSON.parse(context.settings());
}

/** @param {unknown} message @param {context.Level} [level] @returns {void} */
export function log(message, level = "info") {
  context.log(level, String(message));
}

/** @param {Filter} filter @returns {records.Filter} */
function filter([column, op, ...values]) {
  return { column, op, values: values.map(cell) };
}

/** A slip such as `dry_run` must not make a real write. @param {{dryRun?: boolean}} options @returns {boolean} */
function isDryRun(options) {
  if (typeof options !== "object" || Object.keys(options).some((key) => key !== "dryRun")) {
    throw new TypeError("the options of a write are { dryRun }");
  }
  return Boolean(options.dryRun);
}

/** As in JSON, what is undefined is left out. @param {Row} named @returns {records.Field[]} */
function fields(named) {
  const given = Object.entries(named).filter(([, value]) => value !== undefined);
  return given.map(([name, value]) => ({ name, value: cell(value) }));
}

/** @param {unknown} value @returns {Cell} */
function cell(value) {
  if (value === null || value === undefined) return { tag: "null" };
  if (typeof value === "boolean") return { tag: "boolean", val: value };
  if (typeof value === "number" || typeof value === "bigint") return { tag: "number", val: String(value) };
  if (value instanceof Date) return { tag: "text", val: value.toISOString() };
  return typeof value === "object" ? { tag: "json", val: stringify(value) } : { tag: "text", val: String(value) };
}

/** @param {RowSet} result @param {number} wanted @returns {Row[]} */
function rows({ columns, rows, truncated }, wanted) {
  if (truncated && rows.length < wanted) {
    const reason = `The result has more than the ${rows.length} rows that this call may still fetch.`;
    throw new ToolError(reason, "Ask for less at once.", "limit-exceeded");
  }
  if (new Set(columns.map((column) => column.name)).size < columns.length) {
    throw new ToolError("Two columns have one name.", "Name them apart with AS.", "plugin-failed");
  }
  /** @param {Cell} found @returns {unknown} */
  const value = (found) => {
    if (found.tag === "null") return null;
    return found.tag === "number" ? Number(found.val) : found.tag === "json" ? parse(found.val) : found.val;
  };
  return rows.map((row) => Object.fromEntries(row.map((found, at) => [columns[at].name, value(found)])));
}

/** As JSON.parse, but an integer beyond 2^53 becomes a string. @param {string} json @returns {any} */
function parse(json) {
  const stringsAndNumbers = /"(?:[^"\\]+|\\.)*"|-?\d[\d.eE+-]*/g;
  /** @param {string} token @returns {string} */
  const exact = (token) => (/^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token);
  return JSON.parse(json.replace(stringsAndNumbers, exact));
}

/** @param {unknown} value @returns {string} */
function stringify(value) {
  return JSON.stringify(value, (_, inner) => (typeof inner === "bigint" ? String(inner) : inner));
}

/**
 * One of a tool's arguments.
 * @template T
 * @typedef {{schema: Row, fits: (value: unknown) => boolean, optional?: boolean, value?: T}} Argument
 */

/** Describes arguments, each with the words that the agent reads about it. */
export const arg = {
  /** @param {string} [description] @returns {Argument<string>} */
  string: (description) => ({ schema: { type: "string", description }, fits: (value) => typeof value === "string" }),
  /** @param {string} [description] @returns {Argument<number>} */
  integer: (description) => ({ schema: { type: "integer", description }, fits: Number.isSafeInteger }),
  /** @param {string} [description] @returns {Argument<number>} */
  number: (description) => ({ schema: { type: "number", description }, fits: Number.isFinite }),
  /** @param {string} [description] @returns {Argument<boolean>} */
  boolean: (description) => ({ schema: { type: "boolean", description }, fits: (value) => typeof value === "boolean" }),
  /** @template {string} T @param {T[]} values @param {string} [description] @returns {Argument<T>} */
  oneOf: (values, description) => ({
    schema: { type: "string", enum: values, description },
    fits: (value) => values.some((allowed) => allowed === value),
  }),
  /** @template T @param {Argument<T>} item @param {string} [description] @returns {Argument<T[]>} */
  list: (item, description) => ({
    schema: { type: "array", items: item.schema, description },
    fits: (value) => Array.isArray(value) && value.every(item.fits),
  }),
  /** @template T @param {Argument<T>} argument @returns {Argument<T | undefined>} */
  optional: (argument) => ({ ...argument, optional: true }),
};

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

/** Models send numbers, booleans and lists as JSON text too. @param {unknown} value @param {Row} [schema] @returns {unknown} */
function mended(value, schema) {
  if (Array.isArray(value)) return value.map((item) => mended(item, schema?.items));
  if (typeof value !== "string" || !schema || schema.type === "string") return value;
  try {
    const meant = parse(schema.type === "boolean" ? value.toLowerCase() : value);
    return Array.isArray(meant) ? mended(meant, schema) : (meant ?? value);
  } catch {
    return value;
  }
}

/** @param {Row} args @param {Record<string, Argument<unknown>>} input @returns {Row} */
function checked(args, input) {
  const given = Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null));
  const problems = Object.keys(given)
    .filter((key) => !Object.hasOwn(input, key))
    .map((key) => `There is no argument \`${key}\`.`);
  for (const [key, { schema, fits, optional }] of Object.entries(input)) {
    if (!Object.hasOwn(given, key)) {
      if (!optional) problems.push(`\`${key}\` is missing.`);
    } else if (!fits(given[key])) {
      problems.push(`\`${key}\` must fit ${stringify(schema)}.`);
    }
  }
  if (problems.length > 0) throw new ToolError(problems.join(" "), "Follow the tool's input schema.");
  return given;
}

/** @param {unknown} result @returns {unknown} */
function markedOk(result) {
  if (result instanceof Promise) throw new TypeError("a tool's `run` must not be async");
  if (typeof result === "string") return result;
  const isObject = typeof result === "object" && result !== null && !Array.isArray(result);
  return isObject ? { ok: true, ...result } : { ok: true, result };
}

// For scoring.js.
export { checked, host, parse, rows, stringify };
