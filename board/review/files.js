// A patch, file by file. Lines are drawn as they come near the screen, so its size does not matter.

import { load, saveButton } from "./artifacts.js";
import { draw, h } from "./dom.js";
import { parse } from "./patch.js";
import { count, number } from "./text.js";

/** @import { FileChange, Line } from "./patch.js" */

const BLOCK_LINES = 100;
const FILES_AT_A_TIME = 100;
/** This limit exists because browsers cannot lay out a page many million pixels tall. */
const LINES_AT_A_TIME = 50_000;
const LINE_CHARS = 2000;
const SIGNS = { hunk: " ", same: " ", added: "+", removed: "-" };

/** @type {WeakMap<Element, Line[]>} */
const undrawn = new WeakMap();
const approach = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) fill(target);
  },
  { rootMargin: "1000px 0px" },
);

/** @param {string} id The patch's artifact. */
export function diff(id) {
  /** @param {HTMLElement} element */
  const mount = (element) =>
    load(element, id, async (bytes) => {
      const files = await parse(new TextDecoder().decode(bytes));
      const sum = (/** @type {"added" | "removed"} */ kind) =>
        files.reduce((total, file) => total + file[kind], 0);
      const totals = h(
        "p",
        null,
        count(files.length, "file"),
        " ",
        tally(sum("added"), sum("removed")),
      );
      return [
        h("div.totals", null, totals, saveButton(id, `${id}.patch`)),
        inParts(files, FILES_AT_A_TIME, "file", (part) => part.map(fileView)),
      ];
    });
  return h("div.diff", { key: id, mount });
}

/**
 * The first `size` items, and a button for the next.
 * @template Item
 * @param {Item[]} items
 * @param {number} size
 * @param {string} noun
 * @param {(part: Item[]) => import("./types.d.ts").Child} view
 * @returns {import("./types.d.ts").Child}
 */
function inParts(items, size, noun, view) {
  /** @param {HTMLElement} element */
  const mount = (element) => {
    const onclick = () => draw(element, inParts(items.slice(size), size, noun, view));
    draw(
      element,
      h(
        "button.more",
        { type: "button", onclick },
        `Show more (${count(items.length - size, noun)} left)`,
      ),
    );
  };
  return [view(items.slice(0, size)), items.length > size && h("div", { mount })];
}

/** @param {FileChange} file */
function fileView({ path, notes, lines, added, removed }) {
  const tags = notes.map((note) => h("span.tag", null, note));
  const summary = h(
    "summary",
    null,
    h("bdi.path", null, path),
    tags,
    lines.length > 0 && tally(added, removed),
  );
  const body = h(
    "div.lines",
    { tabindex: 0, role: "group", "aria-label": path },
    inParts(lines, LINES_AT_A_TIME, "line", blocks),
  );
  return h("details.file", { open: true }, summary, lines.length > 0 && body);
}

/** @param {Line[]} lines */
function blocks(lines) {
  return Array.from({ length: Math.ceil(lines.length / BLOCK_LINES) }, (_, place) => {
    const own = lines.slice(place * BLOCK_LINES, (place + 1) * BLOCK_LINES);
    /** @param {HTMLElement} element */
    const mount = (element) => {
      element.style.setProperty("--lines", String(own.length));
      undrawn.set(element, own);
      approach.observe(element);
    };
    return h("div.block", { mount });
  });
}

/** @param {Element} block */
function fill(block) {
  approach.unobserve(block);
  const row = (/** @type {Line} */ { kind, text, before, after }) =>
    h(
      "div.line",
      { class: kind, "data-before": before, "data-after": after },
      h("span", null, SIGNS[kind], " ", text.slice(0, LINE_CHARS)),
      text.length > LINE_CHARS &&
        h("em", null, ` … and ${count(text.length - LINE_CHARS, "more character")}`),
    );
  draw(block, undrawn.get(block)?.map(row));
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
