// Draws the schema as a Mermaid diagram. It needs the catalog and can read no row.

import { arg, describe, exportTools, ToolError, tables, tool } from "#rowgate";

/** @import { Row } from "#rowgate" */

const MAX_TABLES = 60;

/** A name as one Mermaid word, so that no name can add to the diagram. @param {string} name @returns {string} */
const word = (name) => name.replace(/[^A-Za-z0-9_]+/g, "_").replace(/^(?=\d)/, "_");

/** @param {Row} table @returns {string[]} */
function entity(table) {
  const foreign = new Set(table.foreign_keys.flatMap((/** @type {Row} */ key) => key.columns));
  const lines = table.columns.map((/** @type {Row} */ { name, type }) => {
    const marks = [table.primary_key.includes(name) && "PK", foreign.has(name) && "FK"].filter(Boolean);
    return `    ${word(type.replace(/\(.*\)/, ""))} ${word(name)} ${marks.join(", ")}`.trimEnd();
  });
  return [`  ${word(table.sql_name)} {`, ...lines, "  }"];
}

/** @param {Row} table @param {Set<string>} drawn @returns {string[]} */
function relationships(table, drawn) {
  /** @type {Row[]} */
  const keys = table.foreign_keys.filter((/** @type {Row} */ key) => drawn.has(key.references));
  return keys.map((key) => {
    const optional = table.columns.some(
      (/** @type {Row} */ column) => column.nullable && key.columns.includes(column.name),
    );
    return `  ${word(key.references)} ${optional ? "|o" : "||"}--o{ ${word(table.sql_name)} : ${word(key.columns.at(-1))}`;
  });
}

const schemaDiagram = tool({
  description: "Draws tables, their columns and their foreign keys as a Mermaid diagram, in Markdown.",
  needs: ["catalog"],
  input: { only: arg.optional(arg.list(arg.string(), "The tables to draw; all by default.")) },
  run({ only }) {
    const names = only ?? tables().map((table) => table.sql_name);
    if (names.length > MAX_TABLES) {
      throw new ToolError(
        `A diagram of ${names.length} tables is unreadable.`,
        `Name up to ${MAX_TABLES} in \`only\`.`,
      );
    }
    const described = names.map((name) => describe(name));
    const drawn = new Set(described.map((table) => table.sql_name));
    const lines = [...described.flatMap(entity), ...described.flatMap((table) => relationships(table, drawn))];
    return ["```mermaid", "erDiagram", ...lines, "```"].join("\n");
  },
});

export const tools = exportTools({ schema_diagram: schemaDiagram });
