// A failure, whether a plugin raises it or the host.

/** @import { Failure } from "rowgate:plugin/types@0.1.0" */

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
export function refusal(failure) {
  return Object.assign(new ToolError(failure.reason), { failure });
}

/** @template T @param {() => T} call @returns {T} */
export function host(call) {
  try {
    return call();
  } catch (thrown) {
    const failure = /** @type {{payload?: Failure}} */ (thrown).payload;
    throw failure ? refusal(failure) : thrown;
  }
}
