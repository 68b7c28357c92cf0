// Describes a tool's arguments or a scorer's checks, and holds what is given to that.

import { ToolError } from "./errors.js";
import { parse, stringify } from "./values.js";

/** @import { Row } from "./rowgate.js" */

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

/** Models send numbers, booleans and lists as JSON text too. @param {unknown} value @param {Row} [schema] @returns {unknown} */
export function mended(value, schema) {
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
export function checked(args, input) {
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
