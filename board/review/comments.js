// Comments on the lines of a delivery: those in the log, and the reader's own that are not sent yet.

import { h } from "../dom.js";
import { agentName, control, prose } from "../parts.js";
import { drafts } from "../storage.js";

/** @import { LineComment, Round } from "../types.d.ts" */

/** @param {string | null} delivery */
export function unsentComments(delivery) {
  return draftsOn(delivery).filter((comment) => comment.text.trim());
}

/** @param {string | null} delivery */
export function forgetComments(delivery) {
  drafts.set(`comments ${delivery}`, null);
}

/**
 * @param {string | null} delivery
 * @returns {LineComment[]}
 */
function draftsOn(delivery) {
  return drafts.get(`comments ${delivery}`, []);
}

/** The comments on one delivery. The parts of the diff that show them watch it for changes. */
export class Comments {
  /** @type {Round["comments"]} */
  saved = [];
  mayAdd = false;
  /** @type {Set<() => void>} */
  watchers = new Set();
  /** What the watchers last drew. */
  drawn = "";

  /**
   * @param {string} delivery
   * @param {() => void} changed Is called when a comment that is not sent has changed.
   */
  constructor(delivery, changed) {
    this.delivery = delivery;
    this.changed = changed;
  }

  /**
   * @param {Round["comments"]} saved
   * @param {boolean} mayAdd
   */
  update(saved, mayAdd) {
    [this.saved, this.mayAdd] = [saved, mayAdd];
    const state = JSON.stringify([
      saved,
      mayAdd,
      draftsOn(this.delivery).map(({ path, line }) => [path, line]),
    ]);
    if (state === this.drawn) return;
    this.drawn = state;
    for (const watcher of this.watchers) watcher();
  }

  /**
   * Calls `show` now, and whenever the comments change while `element` is on the page.
   * @param {Element} element
   * @param {() => void} show
   */
  watch(element, show) {
    const watcher = () => void (element.isConnected ? show() : this.watchers.delete(watcher));
    this.watchers.add(watcher);
    show();
  }

  /** @param {(comment: LineComment) => boolean} isWanted */
  count(isWanted) {
    return [...this.saved.map(({ comment }) => comment), ...draftsOn(this.delivery)].filter(
      isWanted,
    ).length;
  }

  /**
   * Opens a box for a comment, or goes to the one that is there.
   * @param {string} path
   * @param {number | null} line
   * @param {string} text
   */
  add(path, line, text = "") {
    const all = draftsOn(this.delivery);
    if (!all.some((it) => it.path === path && it.line === line))
      this.keep([...all, { path, line, text }]);
    document.getElementById(boxId({ path, line }))?.focus();
  }

  /** @param {LineComment[]} unsent */
  keep(unsent) {
    drafts.set(`comments ${this.delivery}`, unsent.length ? unsent : null);
    this.changed();
  }

  /**
   * @param {(comment: LineComment) => boolean} isWanted
   * @param {boolean} [namesPlace] Whether each says where it is, because it is not under its line.
   */
  view(isWanted, namesPlace) {
    const saved = this.saved
      .filter(({ comment }) => isWanted(comment))
      .map(({ by, comment }) =>
        h(
          "div.comment",
          null,
          h(
            "p.note",
            null,
            agentName(by),
            namesPlace && [" on ", h("code", null, placeOf(comment))],
          ),
          prose(comment.text),
        ),
      );
    const unsent = draftsOn(this.delivery)
      .filter(isWanted)
      .map((comment) => this.box(comment));
    return [saved, unsent];
  }

  /** @param {LineComment} comment */
  box(comment) {
    const [id, all] = [boxId(comment), () => draftsOn(this.delivery)];
    const oninput = (/** @type {Event} */ event) =>
      this.keep(all().map((it) => (boxId(it) === id ? { ...it, text: control(event).value } : it)));
    /** @param {Event} event */
    const onclick = (event) => {
      control(event).closest(".file")?.querySelector("summary")?.focus({ preventScroll: true });
      this.keep(all().filter((it) => boxId(it) !== id));
    };
    return h(
      "div.comment.is-unsent",
      { key: id },
      h(
        "label.field",
        null,
        h("span.note", null, `Your comment on ${placeOf(comment)}, not sent yet`),
        h("textarea", { id, rows: 2, value: comment.text, oninput }),
      ),
      h(
        "button.small",
        { type: "button", onclick, "aria-label": `Remove your comment on ${placeOf(comment)}` },
        "Remove",
      ),
    );
  }
}

/** @param {Omit<LineComment, "text">} comment */
function placeOf({ path, line }) {
  return line ? `${path}:${line}` : path;
}

/** @param {Omit<LineComment, "text">} comment */
function boxId({ path, line }) {
  return `comment-${line}-${encodeURIComponent(path.toWellFormed())}`;
}
