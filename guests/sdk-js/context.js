// The host's log, and what the operator set. Needs no grant.

import * as context from "rowgate:plugin/context@0.1.0";

/** @import { Row } from "./rowgate.js" */

/** The plugin's `settings` in host.toml. @returns {Row} */
export function settings() {
  return JSON.parse(context.settings());
}

/** @param {unknown} message @param {context.Level} [level] @returns {void} */
export function log(message, level = "info") {
  context.log(level, String(message));
}
