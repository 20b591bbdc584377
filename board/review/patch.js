// Reading a unified diff, as git or diff -u writes it.

import { textOf } from "../text.js";

/**
 * @typedef {object} Line
 * @property {"hunk" | "same" | "added" | "removed"} kind
 * @property {string} text
 * @property {number} [before] Its number in the old file. For a hunk, that of its first line.
 * @property {number} [after] Its number in the new file.
 * @property {boolean} [lacksNewline] Whether it ends its file with no newline.
 * @property {number} [near] For a removed line, the line of the new file that takes its place.
 *
 * @typedef {{ isDelta: boolean, size: number, lines: string[] }} BinaryHunk
 *
 * @typedef {object} FileChange
 * @property {string} path
 * @property {string} [oldPath] The path that it was renamed or copied from.
 * @property {string[]} [blobs] Git's ids of its old and its new content.
 * @property {BinaryHunk[]} binary The new version and then the old, if the patch has them.
 * @property {string[]} notes Other changes to the file, such as a rename.
 * @property {Line[]} lines
 * @property {number} added
 * @property {number} removed
 */

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const LINES_AT_A_TIME = 10_000;
const NEWLINE = 10;
const ESCAPES = new Map([..."abtnvfr"].map((letter, place) => [letter, 7 + place]));

/** @type {[RegExp, string][]} */
const NOTES = [
  [/^new file mode 120000$/, "new link"],
  [/^new file mode 100755$/, "new, executable"],
  [/^new file mode 160000$/, "new submodule"],
  [/^new file mode .*/, "new"],
  [/^deleted file mode 120000$/, "deleted link"],
  [/^deleted file mode .*/, "deleted"],
  [/^index .* 120000$/, "link"],
  [/^index .* 160000$/, "submodule"],
  [/^new mode (.*)/, "mode $1"],
  [/^rename from .*/s, "renamed"],
  [/^copy from .*/s, "copied"],
  [/^(GIT binary patch|Binary files .*)/s, "binary"],
];

/**
 * Parses a patch. It yields to the browser as it goes, so that a large patch cannot freeze the
 * page.
 * @param {Uint8Array} patch
 * @returns {Promise<FileChange[]>}
 */
export async function parse(patch) {
  const reader = new Reader();
  for (let [start, count] = [0, 1]; start < patch.length; count++) {
    const found = patch.indexOf(NEWLINE, start);
    const end = found < 0 ? patch.length : found;
    reader.take(textOf(patch.subarray(start, end)));
    start = end + 1;
    if (count % LINES_AT_A_TIME === 0) await new Promise((resume) => setTimeout(resume));
  }
  return reader.files;
}

class Reader {
  /** @type {FileChange[]} */
  files = [];
  /** Whether git's own header has begun a file, whose `---` line is still to come. */
  isInHeader = false;
  /** The next line's numbers, and those at which the hunk ends. */
  before = 0;
  after = 0;
  beforeEnd = 0;
  afterEnd = 0;

  /** @param {string} line */
  take(line) {
    const file = this.files.at(-1);
    // A hunk's end comes from its line counts, so that a file's own text cannot be mistaken for a
    // header.
    const isInHunk = this.before < this.beforeEnd || this.after < this.afterEnd;
    if (file && line.startsWith("\\"))
      Object.assign(file.lines.at(-1) ?? {}, { lacksNewline: true });
    else if (file && isInHunk) this.content(file, line);
    else this.header(line.replace(/\r$/, ""));
  }

  /**
   * @param {FileChange} file
   * @param {string} line
   */
  content(file, line) {
    const text = line.slice(1).replace(/\r$/, "␍");
    if (line.startsWith("+")) {
      file.lines.push({ kind: "added", text, after: this.after++ });
      file.added++;
    } else if (line.startsWith("-")) {
      file.lines.push({ kind: "removed", text, before: this.before++, near: this.after });
      file.removed++;
    } else {
      file.lines.push({ kind: "same", text, before: this.before++, after: this.after++ });
    }
  }

  /** @param {string} line */
  header(line) {
    const isGit = line.startsWith("diff --git ");
    if (isGit || (line.startsWith("--- ") && !this.isInHeader)) {
      // Unless it is a rename, the line has one path twice.
      const paths = line.slice("diff --git ".length);
      const path = isGit ? pathIn(paths.slice(Math.ceil(paths.length / 2))) : "";
      this.files.push({ path, notes: [], binary: [], lines: [], added: 0, removed: 0 });
      this.isInHeader = true;
    }
    const [file, hunk] = [this.files.at(-1), HUNK.exec(line)];
    if (!file) return;
    if (hunk) {
      // An empty side is numbered by the line before it.
      this.before = Number(hunk[1]) + Number(hunk[2] === "0");
      this.after = Number(hunk[3]) + Number(hunk[4] === "0" && hunk[3] !== "0");
      this.beforeEnd = this.before + Number(hunk[2] ?? 1);
      this.afterEnd = this.after + Number(hunk[4] ?? 1);
      this.isInHeader = false;
      file.lines.push({ kind: "hunk", text: line, before: this.before });
    } else if (file.notes.includes("binary")) {
      takeBinary(file.binary, line);
    } else if (/^(---|\+\+\+) (?!\/dev\/null)/.test(line) && this.isInHeader) {
      file.path = pathIn(line.slice(4).split("\t")[0] ?? "");
    } else if (/^(rename|copy) to /.test(line) && this.isInHeader) {
      file.path = unquoted(line.replace(/^\w+ to /, ""));
    } else if (this.isInHeader) {
      const note = NOTES.find(([mark]) => mark.test(line));
      if (note) file.notes.push(line.replace(...note));
      if (/^(rename|copy) from /.test(line))
        file.oldPath = unquoted(line.replace(/^\w+ from /, ""));
      file.blobs ??= /^index (\w+)\.\.(\w+)/.exec(line)?.slice(1);
    }
  }
}

/**
 * @param {BinaryHunk[]} hunks
 * @param {string} line
 */
function takeBinary(hunks, line) {
  const start = /^(literal|delta) (\d+)$/.exec(line);
  if (start) hunks.push({ isDelta: start[1] === "delta", size: Number(start[2]), lines: [] });
  else if (/^[A-Za-z]\S+$/.test(line)) hunks.at(-1)?.lines.push(line);
}

/** @param {string} name With its `a/` or `b/`. */
function pathIn(name) {
  return unquoted(name).replace(/^[ab]\//, "");
}

/**
 * git puts an unusual name in quotes, with C's escapes for its bytes.
 * @param {string} name
 */
function unquoted(name) {
  if (!/^".*"$/s.test(name)) return name;
  const parts = [...name.slice(1, -1).matchAll(/\\([0-7]{3})|\\?(.)/gsu)];
  const bytes = parts.flatMap(([whole, octal, c = ""]) => {
    if (octal) return Number.parseInt(octal, 8);
    return (whole !== c && ESCAPES.get(c)) || [...new TextEncoder().encode(c)];
  });
  return textOf(new Uint8Array(bytes)).replaceAll("\n", "\\n");
}
