// Formatting values as text.

/** @import { Usage } from "./types.d.ts" */

// Control characters, the byte order mark, and the bidirectional overrides and isolates that reorder a line on screen.
const STEERING = /(?![\t\n]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069\ufeff]/gu;

/**
 * Each unit, its length in ms, and the count from which it is used. These match the hub's own
 * messages.
 * @type {[string, number, number][]}
 */
const UNITS = [
  ["d", 86_400_000, 2],
  ["h", 3_600_000, 1.5],
  ["m", 60_000, 1.5],
];
const FIRST_WORDS =
  /^(an?|the|this|that|there|only|cannot|task|no|nothing|its?|your?|needs:|max|\w+ing) /;
const EXACT_TIMES = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g;
const NUMBERS = new Intl.NumberFormat("en");
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const UTF8 = new TextDecoder("utf-8", { ignoreBOM: true });
const TIMES = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/**
 * Spells out the characters that would hide or reorder text.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(STEERING, (c) => `\\u{${c.charCodeAt(0).toString(16)}}`);
}

/** @param {number} ms */
export function duration(ms) {
  const [unit, size] = UNITS.find(([, size, least]) => ms >= size * least) ?? ["s", 1000];
  return `${Math.round(Math.max(ms, 0) / size)}${unit}`;
}

/** @param {string} time */
export function dateTime(time) {
  return TIMES.format(new Date(time));
}

/** @param {number} value */
export function number(value) {
  return NUMBERS.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** @param {string} word */
export function capital(word) {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

/**
 * One of the hub's messages as a sentence. It may begin with an agent's name, whose case must stay.
 * @param {string} message
 */
export function sentence(message) {
  return (
    (FIRST_WORDS.test(message) ? capital(message) : message) + (/[.?]$/.test(message) ? "" : ".")
  );
}

/**
 * One of the hub's explanations, with its times in the reader's zone.
 * @param {string} text
 */
export function withLocalTimes(text) {
  return text.replace(EXACT_TIMES, (time) =>
    Number.isNaN(Date.parse(time)) ? time : dateTime(time),
  );
}

/** @param {number} usd */
export function dollars(usd) {
  return usd > 0 && usd < 0.01 ? `$${usd.toPrecision(2)}` : DOLLARS.format(usd);
}

/**
 * What some runs cost. An unknown cost is never shown as zero.
 * @param {Usage} usage
 */
export function cost({ runs, runs_without_cost, cost_usd }) {
  const unknown = `${count(runs_without_cost, "run")} of unknown cost`;
  if (runs === 0) return "no runs";
  if (cost_usd === null) return unknown;
  return runs_without_cost ? `${dollars(cost_usd)}, and ${unknown}` : dollars(cost_usd);
}

/**
 * @param {string} time
 * @param {string} now The hub's time, since this machine's clock may be wrong.
 */
export function ago(time, now) {
  return `${duration(Date.parse(now) - Date.parse(time))} ago`;
}

/**
 * Spells out the bytes of text that is not UTF-8, so that two different lines never look alike.
 * @param {Uint8Array} bytes
 */
export function textOf(bytes) {
  const text = UTF8.decode(bytes);
  const spell = (/** @type {number} */ byte) =>
    byte < 128 ? String.fromCharCode(byte) : `\\x${byte.toString(16)}`;
  return text.includes("\ufffd") ? Array.from(bytes, spell).join("") : text;
}

/**
 * The text as one word of a POSIX shell's command line.
 * @param {string} text
 */
export function shellWord(text) {
  return /^[\w./:@%+,-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
