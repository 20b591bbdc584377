// What changed between two deliveries, worked out from their patches alone.
//
// If both change the same version of a file, whatever neither patch shows is the same in both results.
// So the lines that they do show are enough to compare the results.

import { diffArrays } from "../vendor/jsdiff/diff/array.js";

/** @import { FileChange, Line } from "./patch.js" */

/** @typedef {{ text: string, number: number }} Known */

const CONTEXT_LINES = 3;
const MOST_EDITS = 2000;
/** Begins the stand-in for a stretch that neither patch shows. No line can hold it. */
const GAP = "\n";
const NO_LAST_NEWLINE = " (no newline at the end)";

/**
 * @param {FileChange[]} earlier
 * @param {FileChange[]} later
 * @returns {FileChange[]}
 */
export function changesBetween(earlier, later) {
  const source = (/** @type {FileChange} */ file) =>
    (file.notes.includes("renamed") && file.oldPath) || file.path;
  // A file that changes its type is in a patch twice.
  const unmatched = Map.groupBy(earlier, source);
  const changed = later.flatMap((file) => {
    const before = unmatched.get(source(file))?.shift();
    return before ? between(before, file) : [file];
  });
  return [...changed, ...[...unmatched.values()].flat().map(undone)];
}

/**
 * @param {FileChange} earlier
 * @param {FileChange} later
 * @returns {FileChange[]} Nothing, if the two leave the file the same.
 */
function between(earlier, later) {
  const oldPath = earlier.path === later.path ? undefined : earlier.path;
  const gained = later.notes.filter((note) => !earlier.notes.includes(note));
  const notes = [
    ...gained,
    ...undoneNotes(earlier.notes.filter((note) => !later.notes.includes(note))),
  ];
  const content = (/** @type {FileChange} */ file) => JSON.stringify([file.lines, file.binary]);
  const hasSameResult =
    earlier.blobs && later.blobs
      ? earlier.blobs[1] === later.blobs[1]
      : content(earlier) === content(later);
  if (hasSameResult)
    return oldPath || notes.length ? [{ ...withLines(later, []), binary: [], oldPath, notes }] : [];
  const [after, before] = [later.binary[0], earlier.binary[0]];
  if (after && before)
    return [{ ...later, oldPath, notes: [...notes, "binary"], binary: [after, before] }];
  const hasSameBase =
    earlier.blobs && later.blobs
      ? earlier.blobs[0] === later.blobs[0]
      : !earlier.lines.length || !later.lines.length;
  const lines = hasSameBase && !after && !before && compared(earlier, later);
  if (lines) return [{ ...withLines(later, lines), oldPath, notes }];
  const why = hasSameBase ? "the rounds differ too much" : "its base has changed";
  return [
    { ...later, notes: [...new Set([...later.notes, ...notes, `whole change shown: ${why}`])] },
  ];
}

/**
 * A change of the earlier delivery that the later one does not make, turned round.
 * @param {FileChange} file
 * @returns {FileChange}
 */
function undone(file) {
  const lines = compared(file, withLines(file, [])) ?? file.lines.map(opposite);
  const names = file.notes.includes("renamed")
    ? { path: file.oldPath ?? file.path, oldPath: file.path }
    : { oldPath: undefined };
  const notes = [
    ...file.notes.filter((note) => note === "binary"),
    ...undoneNotes(file.notes),
    "no longer changed",
  ];
  return { ...withLines(file, lines), ...names, binary: file.binary.toReversed(), notes };
}

/** @param {string[]} notes */
function undoneNotes(notes) {
  return notes.filter((note) => note !== "binary").map((note) => `undone: ${note}`);
}

/**
 * @param {Line} line
 * @returns {Line}
 */
function opposite({ kind, text, before, after, lacksNewline }) {
  if (kind === "hunk") return { kind, text: `@@ line ${before} @@` };
  return {
    kind: kind === "same" ? kind : kind === "added" ? "removed" : "added",
    text,
    before: after,
    after: before,
    lacksNewline,
  };
}

/**
 * @param {FileChange} file
 * @param {Line[]} lines
 * @returns {FileChange}
 */
function withLines(file, lines) {
  const count = (/** @type {Line["kind"]} */ kind) =>
    lines.filter((line) => line.kind === kind).length;
  return { ...file, lines, added: count("added"), removed: count("removed") };
}

/**
 * @param {FileChange} earlier
 * @param {FileChange} later
 */
function compared(earlier, later) {
  const patches = [earlier, later].map((file) =>
    file.lines.map((line) =>
      line.lacksNewline ? { ...line, text: line.text + NO_LAST_NEWLINE } : line,
    ),
  );
  const base = knownBase(patches.flat());
  const [before = [], after = []] = patches.map((lines) => patched(base, lines));
  const texts = (/** @type {Known[]} */ lines) => lines.map((line) => line.text);
  // With one side empty there is nothing to search for, however long the other is.
  const parts =
    before.length && after.length
      ? diffArrays(texts(before), texts(after), { maxEditLength: MOST_EDITS })
      : [
          { added: false, removed: true, count: before.length },
          { added: true, removed: false, count: after.length },
        ];
  if (!parts) return null;
  /** @type {Line[]} */
  const lines = [];
  let [left, right] = [0, 0];
  for (const { added, removed, count } of parts) {
    for (let done = 0; done < count; done++) {
      const [old, now] = [added ? undefined : before[left++], removed ? undefined : after[right++]];
      const kind = added ? "added" : removed ? "removed" : "same";
      lines.push({
        kind,
        text: (now ?? old)?.text ?? "",
        before: old?.number,
        after: now?.number,
        near: after[right]?.number,
      });
    }
  }
  return inHunks(lines);
}

/**
 * The lines of the old file that the patches show, in order, with a stand-in for each stretch between.
 * @param {Line[]} lines
 * @returns {Known[]}
 */
function knownBase(lines) {
  const shown = new Map(
    lines.flatMap(({ kind, before, text }) => (kind !== "hunk" && before ? [[before, text]] : [])),
  );
  return [...shown]
    .sort(([a], [b]) => a - b)
    .flatMap(([number, text]) => {
      const gap = { text: GAP + number, number: number - 1 };
      return number === 1 || shown.has(number - 1) ? [{ text, number }] : [gap, { text, number }];
    });
}

/**
 * @param {Known[]} base
 * @param {Line[]} lines One file's part of a patch.
 */
function patched(base, lines) {
  /** @type {Known[]} */
  const result = [];
  let [next, shift] = [0, 0];
  const copyBefore = (/** @type {number} */ end) => {
    for (let line = base[next]; line && line.number < end; line = base[++next])
      result.push({ text: line.text, number: line.number + shift });
  };
  for (const { kind, text, before = 0, after = 0 } of lines) {
    if (kind === "hunk") copyBefore(before);
    if (kind === "same" || kind === "added") result.push({ text, number: after });
    if (kind === "same" || kind === "removed") next++;
    shift += Number(kind === "added") - Number(kind === "removed");
  }
  copyBefore(Number.POSITIVE_INFINITY);
  return result;
}

/**
 * The changed lines and those around them, with a heading for each stretch.
 * @param {Line[]} lines
 */
function inHunks(lines) {
  const isShown = lines.map(({ text }, place) => {
    const near = lines.slice(Math.max(place - CONTEXT_LINES, 0), place + CONTEXT_LINES + 1);
    return !text.startsWith(GAP) && near.some((line) => line.kind !== "same");
  });
  return lines.flatMap((line, place) => {
    /** @type {Line} */
    const heading = { kind: "hunk", text: `@@ line ${line.after ?? line.before} @@` };
    return !isShown[place] ? [] : isShown[place - 1] ? [line] : [heading, line];
  });
}
