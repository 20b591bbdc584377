// A patch, file by file, beside a list of its files.

import { draw, h } from "../dom.js";
import { count, number } from "../text.js";
import { load } from "../views/artifacts.js";
import { binaryView } from "./binary.js";
import { linesView, whenNear } from "./lines.js";

/** @import { Comments } from "./comments.js" */
/** @import { FileChange } from "./patch.js" */
/** @import { LineComment } from "../types.d.ts" */

const FILES_AT_A_TIME = 300;
const LARGE_LINES = 1000;
const GENERATED_PATHS =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|[^/]+\.(lock|min\.js|min\.css|js\.map|css\.map|pb\.go)|[^/]+_pb2\.py)$/;
const GENERATED_MARK = /@generated\b|\bgenerated\b.*\bDO NOT EDIT\b/i;

/**
 * @param {FileChange[]} files
 * @param {Comments} comments
 * @param {boolean} isSplit
 */
export function filesView(files, comments, isSplit) {
  const sum = (/** @type {"added" | "removed"} */ kind) =>
    files.reduce((total, file) => total + file[kind], 0);
  let shown = FILES_AT_A_TIME;
  /** @param {HTMLElement} element */
  function mount(element) {
    const [part, left] = [files.slice(0, shown), files.length - shown];
    const paths = new Set(part.map((file) => file.path));
    function onclick() {
      shown += FILES_AT_A_TIME;
      mount(element);
    }
    const more =
      left > 0 &&
      h("button.more", { type: "button", onclick }, `Show more (${count(left, "file")} left)`);
    const summary = h(
      "summary",
      null,
      count(files.length, "file"),
      " ",
      tally(sum("added"), sum("removed")),
    );
    draw(
      element,
      h("details.file-list", { open: true }, summary, h("ul", null, part.map(listed)), more),
      h(
        "div.file-views",
        null,
        strayComments(comments, ({ path }) => !paths.has(path), shown),
        part.map((file, place) => fileView(file, place, comments, isSplit)),
        more,
      ),
    );
  }
  return h("div.files", { mount });
}

/**
 * @param {FileChange} file
 * @param {number} place
 */
function listed(file, place) {
  function onclick() {
    const view = document.getElementById(`file-${place}`);
    view?.toggleAttribute("open", true);
    view?.querySelector("summary")?.focus({ preventScroll: true });
    view?.scrollIntoView();
  }
  return h(
    "li",
    { key: place },
    h(
      "button",
      { type: "button", onclick },
      h("bdi", null, file.path),
      file.lines.length > 0
        ? tally(file.added, file.removed)
        : h("span.note", null, file.notes.at(-1)),
    ),
  );
}

/**
 * @param {FileChange} file
 * @param {number} place
 * @param {Comments} comments
 * @param {boolean} isSplit
 */
function fileView(file, place, comments, isSplit) {
  const { path, oldPath, notes, lines } = file;
  const folded = whyFolded(file);
  const summary = h(
    "summary",
    null,
    h("span.path", null, oldPath && [h("bdi", null, oldPath), " → "], h("bdi", null, path)),
    [...notes, ...(folded ? [folded] : [])].map((note) => h("span.tag", null, note)),
    lines.length > 0 && tally(file.added, file.removed),
  );
  /** @param {HTMLElement} element */
  const mount = (element) => {
    const hasLine = (/** @type {LineComment} */ { line }) =>
      lines.some(({ after }) => after && after === line);
    const add = h(
      "button.quiet.small",
      {
        type: "button",
        onclick: () => comments.add(path, null),
        "aria-label": `Comment on the file ${path}`,
      },
      "Comment on the file",
    );
    const offer = (/** @type {HTMLElement} */ foot) =>
      comments.watch(foot, () => draw(foot, comments.mayAdd && add));
    const binary = (/** @type {HTMLElement} */ frame) =>
      whenNear(frame, () => load(frame, () => binaryView(file)));
    draw(
      element,
      lines.length > 0 && linesView({ file, comments, isSplit }),
      notes.includes("binary") && h("div.binary", { mount: binary }),
      strayComments(comments, (comment) => comment.path === path && !hasLine(comment)),
      h("div.foot", { mount: offer }),
    );
  };
  const open = !folded || comments.count((comment) => comment.path === path) > 0;
  return h(
    "details.file",
    { key: place, id: `file-${place}`, open, ontoggle: stayInView },
    summary,
    h("div", { mount }),
  );
}

/**
 * The comments whose line is not on the page.
 * @param {Comments} comments
 * @param {(comment: LineComment) => boolean} isWanted
 * @param {number} [key]
 */
function strayComments(comments, isWanted, key) {
  return h("div.stray", {
    key,
    mount: (element) => comments.watch(element, () => draw(element, comments.view(isWanted, true))),
  });
}

/** @param {FileChange} file */
function whyFolded({ path, lines, added, removed }) {
  // The mark counts only if the old file had it too, or an agent could fold any file by adding it.
  const isMarked = lines
    .slice(0, 8)
    .some(
      ({ kind, before = 0, text }) =>
        kind === "same" && before <= 5 && GENERATED_MARK.test(text.slice(0, 200)),
    );
  if (lines.length > 0 && (GENERATED_PATHS.test(path) || isMarked)) return "generated";
  return added + removed > LARGE_LINES ? "large" : "";
}

/**
 * A file that is folded from its sticky header would otherwise leave the next ones above the screen.
 * @param {ToggleEvent} event
 */
function stayInView(event) {
  const view = /** @type {HTMLDetailsElement} */ (event.currentTarget);
  if (event.target === view && !view.open && view.getBoundingClientRect().top < 0)
    view.scrollIntoView();
}

/**
 * @param {number} added
 * @param {number} removed
 */
function tally(added, removed) {
  return h(
    "span.tally",
    null,
    h("ins", null, `+${number(added)}`),
    " ",
    h("del", null, `−${number(removed)}`),
  );
}
