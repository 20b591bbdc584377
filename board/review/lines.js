// The lines of one file's diff, unified or side by side. They are drawn as they come near the screen,
// so the diff's size does not matter.

import { draw, h } from "../dom.js";
import { count } from "../text.js";
import { marked } from "./words.js";

/** @import { Comments } from "./comments.js" */
/** @import { FileChange, Line } from "./patch.js" */
/** @import { Child } from "../types.d.ts" */

/**
 * @typedef {{ line: Line, other?: Line }} Row A line, and the one that it replaces or that replaces it.
 * @typedef {{ file: FileChange, comments: Comments, isSplit: boolean }} Setting
 */

const BLOCK_ROWS = 50;
/** This limit exists because browsers cannot lay out a page many million pixels tall. */
const ROWS_AT_A_TIME = 50_000;
const LINE_CHARS = 2000;
const LEADING_CHARS = 200;
const SIGNS = { hunk: "", same: " ", added: "+", removed: "-" };

/** @type {WeakMap<Element, () => void>} */
const waiting = new WeakMap();
const approach = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      approach.unobserve(target);
      waiting.get(target)?.();
    }
  },
  { rootMargin: "1000px 0px" },
);

/**
 * @param {Element} element
 * @param {() => void} fill Is called once, when the element first comes near the screen.
 */
export function whenNear(element, fill) {
  waiting.set(element, fill);
  approach.observe(element);
}

/** @param {Setting} setting */
export function linesView(setting) {
  const { file, isSplit } = setting;
  const props = { tabindex: 0, role: "group", "aria-label": file.path, onkeydown: moveByArrows };
  return h(
    "div.lines",
    { ...props, class: isSplit && "is-split" },
    blocks(rowsOf(file.lines, isSplit), setting),
  );
}

/**
 * Pairs each run of removed lines with the added ones that follow it.
 * @param {Line[]} lines
 * @param {boolean} isSplit Whether a pair is one row.
 */
function rowsOf(lines, isSplit) {
  /** @type {Row[]} */
  const rows = [];
  /** @type {Row[]} */
  let removed = [];
  let paired = 0;
  for (const line of lines) {
    if (line.kind === "removed" ? paired > 0 : line.kind !== "added") [removed, paired] = [[], 0];
    const partner = line.kind === "added" ? removed[paired++] : undefined;
    const row = { line, other: partner?.line };
    if (partner) partner.other = line;
    if (line.kind === "removed") removed.push(row);
    if (!(partner && isSplit)) rows.push(row);
  }
  return rows;
}

/**
 * @param {Row[]} rows
 * @param {Setting} setting
 * @returns {Child}
 */
function blocks(rows, setting) {
  const [shown, rest] = [rows.slice(0, ROWS_AT_A_TIME), rows.slice(ROWS_AT_A_TIME)];
  const all = Array.from({ length: Math.ceil(shown.length / BLOCK_ROWS) }, (_, place) => {
    const own = shown.slice(place * BLOCK_ROWS, (place + 1) * BLOCK_ROWS);
    /** @param {HTMLElement} element */
    const mount = (element) => {
      element.style.setProperty("--rows", String(own.length));
      whenNear(element, () =>
        setting.comments.watch(element, () =>
          draw(
            element,
            own.map((row) => rowView(row, setting)),
          ),
        ),
      );
    };
    return h("div.block", { mount });
  });
  /** @param {HTMLElement} element */
  const mount = (element) => {
    const onclick = () => draw(element, blocks(rest, setting));
    draw(
      element,
      h(
        "button.more",
        { type: "button", onclick },
        `Show more (${count(rest.length, "line")} left)`,
      ),
    );
  };
  return [all, rest.length > 0 && h("div", { mount })];
}

/**
 * @param {Row} row
 * @param {Setting} setting
 */
function rowView({ line, other }, setting) {
  const { file, comments, isSplit } = setting;
  if (line.kind === "hunk")
    return h("div.line.hunk", null, h("span.code", null, line.text.slice(0, LINE_CHARS)));
  const left = line.kind === "added" ? undefined : line;
  const right = line.kind === "removed" ? other : line;
  const delivered = (isSplit ? right : line)?.after;
  const sides = [
    left ? lineView(left, other, "before", setting) : h("div.line.blank"),
    right ? lineView(right, other && line, "after", setting) : h("div.line.blank"),
  ];
  return [
    isSplit ? h("div.sides", null, sides) : lineView(line, other, "both", setting),
    delivered ? comments.view(({ path, line }) => line === delivered && path === file.path) : null,
  ];
}

/**
 * @param {Line} line
 * @param {Line | undefined} other
 * @param {"before" | "after" | "both"} side
 * @param {Setting} setting
 */
function lineView(
  { kind, text, before, after, near, lacksNewline },
  other,
  side,
  { file, comments },
) {
  const numbers = {
    "data-before": side !== "after" && before,
    "data-after": side !== "before" && after,
  };
  const onclick = () =>
    after
      ? comments.add(file.path, after)
      : comments.add(
          file.path,
          file.lines.some((line) => line.after === near) ? (near ?? null) : null,
          `About the removed line ${before}: `,
        );
  const label = after ? `Comment on line ${after}` : `Comment on the removed line ${before}`;
  const takesComment = comments.mayAdd && !(side === "before" && after);
  return h(
    "div.line",
    { class: kind },
    takesComment
      ? h("button.gutter", {
          ...numbers,
          type: "button",
          tabindex: -1,
          "aria-label": label,
          onclick,
        })
      : h("span.gutter", numbers),
    h("span.sign", null, SIGNS[kind]),
    code(text, other?.text, kind === "added"),
    lacksNewline && h("em.ending", null, "no newline at the end"),
  );
}

/**
 * A line's text. Of a very long one, only the part where it first differs from `other` is shown at first.
 * @param {string} text
 * @param {string | undefined} other
 * @param {boolean} isNew
 */
function code(text, other, isNew) {
  const view = (/** @type {number} */ start) => {
    const part = (/** @type {string} */ line) => line.slice(start, start + LINE_CHARS);
    return other === undefined ? part(text) : marked(part(text), part(other), isNew);
  };
  if (text.length <= LINE_CHARS) return h("span.code", null, view(0));
  let same = 0;
  while (same < text.length && text[same] === other?.[same]) same++;
  const start = same < LINE_CHARS - LEADING_CHARS ? 0 : same - LEADING_CHARS;
  /** @param {HTMLElement} element */
  const mount = (element) => {
    const all = h(
      "button.quiet.small",
      { type: "button", onclick: () => draw(element, text) },
      `Show all ${count(text.length, "character")}`,
    );
    draw(
      element,
      start > 0 && h("em", null, "… "),
      view(start),
      start + LINE_CHARS < text.length && h("em", null, " …"),
      " ",
      all,
    );
  };
  return h("span.code", { key: "long", mount });
}

/**
 * The lines' buttons are reached by the arrow keys, because Tab would have to stop at thousands.
 * @param {KeyboardEvent} event
 */
function moveByArrows(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.target instanceof HTMLTextAreaElement) return;
  const buttons = [
    .../** @type {HTMLElement} */ (event.currentTarget).querySelectorAll("button.gutter"),
  ];
  const next = buttons[buttons.indexOf(/** @type {Element} */ (event.target)) + step];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}
