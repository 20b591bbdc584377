// The hub's errors, worded for this page. The hub's own hints name commands and their options, which
// mean nothing here.

/**
 * @typedef {{ text?: string, blame?: string, option?: string }} Part
 * @typedef {object} ErrorBody
 * @property {string} error
 * @property {string} [code]
 * @property {string} [hint]
 * @property {string | null} [field] The request's field that is at fault.
 * @property {string} [cause] What is wrong with that field.
 * @property {{ message: Part[], hint: Part[] }} [phrases]
 */

const LOOK_AGAIN = "Close this, look at the task, and decide again. What you typed is kept.";
const HINTS = new Map([
  ["stale_view", LOOK_AGAIN],
  ["stale_delivery", LOOK_AGAIN],
]);
const FOR_COMMAND_LINE = /`|--\w|protocol\//;

/** An error from the hub. Its status is 0 if the hub did not answer. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {ErrorBody} body
   */
  constructor(status, { error, code = "", hint = "", field, cause, phrases }) {
    const word = (/** @type {Part} */ part) =>
      part.text ?? part.blame ?? part.option?.replaceAll("-", " ") ?? "";
    super((cause ?? phrases?.message.map(word).join("") ?? error).replaceAll("`", "'"));
    const option = [...(phrases?.message ?? []), ...(phrases?.hint ?? [])].find(
      (part) => part.option,
    )?.option;
    this.status = status;
    this.hint = HINTS.get(code) ?? (FOR_COMMAND_LINE.test(hint) ? "" : hint);
    this.field = field ?? option?.replaceAll("-", "_") ?? "";
  }

  /** Whether asking again later may succeed. */
  get isOutage() {
    return [0, 429, 502, 503, 504].includes(this.status) || this.status >= 520;
  }

  /** Whether a write that met this may have been made all the same. */
  get isUncertain() {
    return this.status === 0 || this.status >= 500;
  }

  /** @param {unknown} cause */
  static from(cause) {
    if (cause instanceof Refusal) return cause;
    return new Refusal(0, { error: "the hub did not answer", hint: "Check that it runs." });
  }
}
