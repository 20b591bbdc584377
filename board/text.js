// Formatting values as text.

// Control characters, and the bidirectional overrides and isolates that reorder a line on screen.
const STEERING = /(?![\t\n]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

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
const NUMBERS = new Intl.NumberFormat("en");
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

/** @param {string} text */
export function firstLine(text) {
  return text.trim().split(/\r?\n/, 1)[0] ?? "";
}

/**
 * The text as one word of a POSIX shell's command line.
 * @param {string} text
 */
export function shellWord(text) {
  return /^[\w./:@%+,-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
