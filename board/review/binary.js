// A binary file in a patch: its sizes and, if it is a picture, how it looked before and after.

import { h } from "../dom.js";
import { size } from "../text.js";
import { picture } from "../views/artifacts.js";

/** @import { BinaryHunk, FileChange } from "./patch.js" */

/** Git's digits for base 85. */
const DIGITS =
  "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const DIGIT_VALUES = new Map([...DIGITS].map((digit, value) => [digit, value]));
const SHOWN_BYTES = 8 << 20;

/** @param {FileChange} file */
export async function binaryView({ path, binary: [after, before] }) {
  if (!after) return h("p.note", null, "The patch does not hold this file's content.");
  const sides = await Promise.all([version(before, "Before", path), version(after, "After", path)]);
  return h("div.versions", null, sides);
}

/**
 * @param {BinaryHunk | undefined} hunk
 * @param {string} label
 * @param {string} path
 */
async function version(hunk, label, path) {
  if (!hunk?.size) return null;
  const bytes = hunk.size <= SHOWN_BYTES ? await inflated(hunk).catch(() => null) : null;
  const length = hunk.isDelta ? bytes && sizeAfterDelta(bytes) : hunk.size;
  const image = bytes && !hunk.isDelta && picture(bytes, `${path}, ${label.toLowerCase()}`);
  const why = hunk.isDelta && ". The patch has only the bytes that differ.";
  return h(
    "figure",
    null,
    h("figcaption.note", null, `${label}: ${length === null ? "size unknown" : size(length)}`, why),
    image,
  );
}

/**
 * Stops at the size that the hunk states, so that a small patch cannot fill the memory.
 * @param {BinaryHunk} hunk
 */
async function inflated({ size, lines }) {
  const reader = new Blob(lines.map(decoded))
    .stream()
    .pipeThrough(new DecompressionStream("deflate"))
    .getReader();
  const bytes = new Uint8Array(size);
  for (let filled = 0; filled < size; ) {
    const { value } = await reader.read();
    if (!value) throw new RangeError("the hunk is cut short");
    bytes.set(value, filled);
    filled += value.length;
  }
  return bytes;
}

/** @param {string} line A letter that gives the number of bytes, and five digits for each four. */
function decoded(line) {
  const words = new DataView(new ArrayBuffer(Math.floor(line.length / 5) * 4));
  for (let word = 0; word * 4 < words.byteLength; word++) {
    let value = 0;
    for (const digit of line.slice(1 + word * 5, 6 + word * 5))
      value = value * 85 + (DIGIT_VALUES.get(digit) ?? 0);
    words.setUint32(word * 4, value);
  }
  return words.buffer.slice(0, (DIGIT_VALUES.get(line.charAt(0)) ?? 9) - 9);
}

/** @param {Uint8Array} delta It begins with the old size and the new, at seven bits to a byte. */
function sizeAfterDelta(delta) {
  const rest = delta.subarray(delta.findIndex((byte) => byte < 128) + 1);
  const digits = rest.subarray(0, rest.findIndex((byte) => byte < 128) + 1);
  return digits.reduceRight((sum, byte) => sum * 128 + (byte & 127), 0);
}
