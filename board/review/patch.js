// Reading a unified diff, as git or diff -u writes it.

/**
 * @typedef {object} Line
 * @property {"hunk" | "same" | "added" | "removed"} kind
 * @property {string} text
 * @property {number} [before] Its number in the old file.
 * @property {number} [after] Its number in the new file.
 *
 * @typedef {object} FileChange
 * @property {string} path
 * @property {string[]} notes Other changes to the file, such as a rename.
 * @property {Line[]} lines
 * @property {number} added
 * @property {number} removed
 */

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const LINES_AT_A_TIME = 20_000;
const ESCAPES = new Map([..."abtnvfr"].map((letter, place) => [letter, 7 + place]));

/** @type {[RegExp, string][]} */
const NOTES = [
  [/^new file mode 120000$/, "new link"],
  [/^new file mode 100755$/, "new, executable"],
  [/^new file mode .*/, "new"],
  [/^deleted file mode .*/, "deleted"],
  [/^new mode (.*)/, "mode $1"],
  [/^(rename|copy) from (.*)/s, "$1 of $2"],
  [/^(GIT binary patch|Binary files .*)/s, "binary"],
];

/**
 * Parses a patch. It yields to the browser as it goes, so that a large patch cannot freeze the
 * page.
 * @param {string} patch
 * @returns {Promise<FileChange[]>}
 */
export async function parse(patch) {
  const reader = new Reader();
  for (let [start, count] = [0, 1]; start < patch.length; count++) {
    const found = patch.indexOf("\n", start);
    const end = found < 0 ? patch.length : found;
    reader.take(patch.slice(start, end));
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
    if (file && line.startsWith("\\")) file.lines.push({ kind: "hunk", text: line });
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
      file.lines.push({ kind: "removed", text, before: this.before++ });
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
      this.files.push({ path, notes: [], lines: [], added: 0, removed: 0 });
      this.isInHeader = true;
    }
    const [file, hunk] = [this.files.at(-1), HUNK.exec(line)];
    if (!file) return;
    if (hunk) {
      [this.before, this.after] = [Number(hunk[1]), Number(hunk[3])];
      this.beforeEnd = this.before + Number(hunk[2] ?? 1);
      this.afterEnd = this.after + Number(hunk[4] ?? 1);
      this.isInHeader = false;
      file.lines.push({ kind: "hunk", text: line });
    } else if (/^(---|\+\+\+) (?!\/dev\/null)/.test(line) && this.isInHeader) {
      file.path = pathIn(line.slice(4).split("\t")[0] ?? "");
    } else if (/^(rename|copy) to /.test(line) && this.isInHeader) {
      file.path = unquoted(line.replace(/^\w+ to /, ""));
    } else if (this.isInHeader) {
      const note = NOTES.find(([mark]) => mark.test(line));
      if (note) file.notes.push(line.replace(...note));
    }
  }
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
  return new TextDecoder().decode(new Uint8Array(bytes)).replaceAll("\n", "\\n");
}
