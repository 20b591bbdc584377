// Comments on the lines of a delivery: those in the log, and the reader's own that are not sent yet.

import { h } from "../dom.js";
import { agentName, control, prose } from "../parts.js";
import { drafts } from "../storage.js";

/** @import { LineComment, Round } from "../types.d.ts" */

/**
 * @typedef {LineComment & { id: string, about: string }} Unsent `about` goes before the text, and says
 * what the comment is about where its line cannot.
 * @typedef {{ delivery: string, comments: Unsent[] }} Kept The lines are those of that delivery.
 */

/** @type {Kept} */
const NONE = { delivery: "", comments: [] };

/**
 * @param {string} task Its id.
 * @returns {LineComment[]}
 */
export function unsentComments(task) {
  return keptFor(task)
    .comments.filter(({ text }) => text.trim())
    .map(toSend);
}

/**
 * @param {string} task Its id.
 * @param {LineComment[]} sent
 */
export function forgetComments(task, sent) {
  const [{ delivery, comments }, gone] = [
    keptFor(task),
    new Set(sent.map((it) => JSON.stringify(it))),
  ];
  if (sent.length > 0)
    keep(
      task,
      delivery,
      comments.filter((it) => it.text.trim() && !gone.has(JSON.stringify(toSend(it)))),
    );
}

/** @param {Unsent} comment */
function toSend({ path, line, about, text }) {
  return { path, line, text: about + text };
}

/** @param {string} task */
function keptFor(task) {
  return drafts.get(`comments ${task}`, NONE);
}

/**
 * @param {string} task
 * @param {string} delivery
 * @param {Unsent[]} comments
 */
function keep(task, delivery, comments) {
  drafts.set(`comments ${task}`, comments.length ? { delivery, comments } : null);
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
   * @param {string} task Its id.
   * @param {string} delivery
   * @param {() => void} changed Is called when a comment that is not sent has changed.
   */
  constructor(task, delivery, changed) {
    this.task = task;
    this.delivery = delivery;
    this.changed = changed;
  }

  /**
   * @param {Round["comments"]} saved
   * @param {boolean} mayAdd
   */
  update(saved, mayAdd) {
    [this.saved, this.mayAdd] = [saved, mayAdd];
    if (mayAdd) this.takeOverEarlier();
    const state = JSON.stringify([saved, mayAdd, this.unsent.map(({ id, line }) => [id, line])]);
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
    return [...this.saved.map(({ comment }) => comment), ...this.unsent].filter(isWanted).length;
  }

  /**
   * Opens a box for a comment, or goes to the one that is there.
   * @param {string} path
   * @param {number | null} line
   */
  add(path, line, about = "") {
    const id = `comment-${encodeURIComponent([this.delivery, path, line, about].join().toWellFormed())}`;
    if (!this.unsent.some((it) => it.id === id))
      this.keep([...this.unsent, { id, path, line, about, text: "" }]);
    document.getElementById(id)?.focus();
  }

  /** @param {Unsent[]} unsent */
  keep(unsent) {
    keep(this.task, this.delivery, unsent);
    this.changed();
  }

  get unsent() {
    const { delivery, comments } = keptFor(this.task);
    return delivery === this.delivery ? comments : [];
  }

  /** Makes the comments that were begun on an earlier delivery ones on whole files, since its lines have moved. */
  takeOverEarlier() {
    const { delivery, comments } = keptFor(this.task);
    if (delivery === this.delivery) return;
    const moved = comments.map(({ line, about, ...rest }) => {
      const place = line && !about ? `About line ${line} of an earlier round: ` : about;
      return { ...rest, line: null, about: place };
    });
    keep(this.task, this.delivery, moved);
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
    const unsent = this.unsent.filter(isWanted).map((comment) => this.box(comment));
    return [saved, unsent];
  }

  /** @param {Unsent} comment */
  box(comment) {
    const [id, all] = [comment.id, () => this.unsent];
    const oninput = (/** @type {Event} */ event) =>
      this.keep(all().map((it) => (it.id === id ? { ...it, text: control(event).value } : it)));
    /** @param {Event} event */
    const onclick = (event) => {
      control(event).closest(".file")?.querySelector("summary")?.focus({ preventScroll: true });
      this.keep(all().filter((it) => it.id !== id));
    };
    return h(
      "div.comment.is-unsent",
      { key: id },
      h(
        "label.field",
        null,
        h("span.note", null, `Your comment on ${placeOf(comment)}, not sent yet. ${comment.about}`),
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
