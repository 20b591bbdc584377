// Marking the words in which a changed line differs from the line that it replaces.

import { h } from "../dom.js";
import { diffArrays } from "../vendor/jsdiff/diff/array.js";

/** @import { Child } from "../types.d.ts" */

const WORDS = /[\p{L}\p{M}\p{N}_]+|\s+|./gsu;
const MOST_CHANGED_WORDS = 60;
/** Lines that share less than this are unrelated, and marks would only be noise. */
const LEAST_SHARED = 0.3;

/**
 * @param {string} text
 * @param {string} other
 * @param {boolean} isNew Whether `text` is the added line of the two.
 * @returns {Child}
 */
export function marked(text, other, isNew) {
  const words = (/** @type {string} */ line) => /** @type {string[]} */ (line.match(WORDS) ?? []);
  const [before, after] = isNew ? [other, text] : [text, other];
  const parts = diffArrays(words(before), words(after), { maxEditLength: MOST_CHANGED_WORDS });
  const shared = parts
    ?.filter((part) => !part.added && !part.removed)
    .flatMap((part) => part.value)
    .join("")
    .trim();
  if (
    !parts ||
    (shared ?? "").length < LEAST_SHARED * Math.min(text.trim().length, other.trim().length)
  )
    return text;
  return parts
    .filter((part) => !(isNew ? part.removed : part.added))
    .map(({ added, removed, value }) =>
      added || removed ? h("mark", null, value.join("")) : value.join(""),
    );
}
