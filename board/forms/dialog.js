// A modal form. What was typed is kept until the hub accepts it, even if the form is closed.

import { call } from "../api.js";
import { draw, h } from "../dom.js";
import { announce, control, problem } from "../parts.js";
import { Refusal } from "../refusal.js";
import { drafts } from "../storage.js";
import { sentence } from "../text.js";
import { Fields } from "./fields.js";

/** @import { Form, Values, Write, Written } from "../types.d.ts" */

/**
 * @typedef {{ write: Write, key: string, seen?: number }} Sending
 * @typedef {object} Draft
 * @property {Values} typed The values that differ from the form's first ones.
 * @property {Values} [initial] Those first values.
 * @property {Sending | null} unconfirmed A request that got no answer, and so may have been made.
 */

/** @type {Draft} */
const NO_DRAFT = { typed: {}, unconfirmed: null };
const SEND_LIMIT_MS = 30_000;
/** These are decided afresh each time that a form is opened. */
const NEVER_KEPT = ["force", "status"];
/** The input for a field of a request, where their names differ. */
const INPUT_NAMES = new Map([
  ["to_agent", "to_agents"],
  ["check", "criteria"],
  ["criterion", "criteria"],
  ["reviewer", "reviewers"],
  ["tag", "tags"],
]);

let sent = () => {};

/** @param {() => void} listener Is called whenever a form may have changed the log. */
export function onSent(listener) {
  sent = listener;
}

export function closeForm() {
  document.querySelector("dialog")?.close();
}

/** @param {Form} form */
export function ask(form) {
  if (!document.querySelector("dialog[open]")) new OpenForm(form).open();
}

class OpenForm {
  dialog = document.createElement("dialog");
  isSending = false;
  /** @type {Refusal | null} */
  refusal = null;
  /** @type {string[]} What a trial of the present values has warned of. */
  warnings = [];

  /** @param {Form} form */
  constructor(form) {
    this.form = form;
    const { typed, initial, unconfirmed } = drafts.get(form.title, NO_DRAFT);
    /** The values that the draft was begun from. */
    this.begunFrom = initial ?? form.initial;
    this.typed = Object.fromEntries(
      Object.entries(typed).filter(([name]) => !NEVER_KEPT.includes(name)),
    );
    /** @type {Sending | null} */
    this.unconfirmed = unconfirmed;
  }

  get values() {
    return { ...this.form.initial, ...this.typed };
  }

  open() {
    const { dialog } = this;
    dialog.setAttribute("aria-label", this.form.title);
    dialog.onclose = () => dialog.remove();
    dialog.oncancel = (event) => void (this.isSending && event.preventDefault());
    dialog.oninput = (event) => this.take(control(event));
    dialog.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
        dialog.querySelector("form")?.requestSubmit();
    };
    // The browser cannot point to a wrong value in a section that is folded.
    dialog.addEventListener("invalid", (event) => unfold(control(event)), { capture: true });
    this.show();
    for (const input of this.inputs().filter(({ name }) => this.typed[name])) unfold(input);
    document.body.appendChild(dialog).showModal();
  }

  inputs() {
    return /** @type {HTMLInputElement[]} */ ([...this.dialog.querySelectorAll("[name]")]);
  }

  /** @param {HTMLInputElement} input */
  take({ name, type, checked, value }) {
    const typed = type === "checkbox" ? (checked ? "on" : "") : value;
    if (typed === (this.form.initial?.[name] ?? "")) delete this.typed[name];
    else this.typed[name] = typed;
    this.warnings = [];
    this.save();
    this.show();
  }

  save() {
    const { typed, begunFrom: initial, unconfirmed } = this;
    drafts.set(
      this.form.title,
      unconfirmed || Object.keys(typed).length ? { typed, initial, unconfirmed } : null,
    );
  }

  discard() {
    if (this.isSending) return;
    drafts.set(this.form.title, null);
    this.dialog.close();
  }

  async submit() {
    if (this.isSending) return;
    [this.isSending, this.refusal] = [true, null];
    this.show();
    try {
      if (!(await this.isWarned())) return this.finish(...(await this.send()));
    } catch (cause) {
      this.refusal = Refusal.from(cause);
    } finally {
      this.isSending = false;
    }
    this.show();
    this.pointToProblem();
  }

  /** Tries the request without making it, if the form asks for that. Returns whether it has new warnings. */
  async isWarned() {
    if (!this.form.isTriedFirst || this.unconfirmed || this.warnings.length) return false;
    this.warnings =
      (await request(this.form.write(this.values), { mode: "dry_run" })).warnings ?? [];
    return this.warnings.length > 0;
  }

  /**
   * A request that got no answer is sent again as it was, with its key, so that it is made only once.
   * @returns {Promise<[Written, Write]>}
   */
  async send() {
    const isFirstTry = !this.unconfirmed;
    const key = `board_${crypto.getRandomValues(new BigUint64Array(2)).join("")}`;
    const sending = this.unconfirmed ?? {
      write: this.form.write(this.values),
      key,
      seen: this.form.seen,
    };
    this.unconfirmed = sending;
    this.save();
    try {
      /** @type {Record<string, string>} */
      const query = sending.seen === undefined ? {} : { seen: String(sending.seen) };
      return [await request(sending.write, query, sending.key), sending.write];
    } catch (cause) {
      const { isUncertain, status } = Refusal.from(cause);
      // A hub that is busy, or does not know the token, says nothing about an earlier try.
      if (!isUncertain && (isFirstTry || ![401, 429].includes(status))) this.unconfirmed = null;
      this.save();
      throw cause;
    } finally {
      sent();
    }
  }

  /**
   * @param {Written} reply
   * @param {Write} write
   */
  finish(reply, write) {
    const unseen = (reply.warnings ?? []).filter((warning) => !this.warnings.includes(warning));
    drafts.set(this.form.title, null);
    this.dialog.close();
    this.form.after?.(reply, write);
    announce(
      [
        this.form.done,
        ...(reply.replayed ? ["The earlier try had done it."] : []),
        ...unseen.map((warning) => `Note: ${warning}.`),
      ].join(" "),
    );
  }

  pointToProblem() {
    const { dialog, refusal, form } = this;
    if (!dialog.open) {
      const outcome = this.unconfirmed ? "may not have been sent" : "was not sent";
      return announce(
        `${form.title} ${outcome}${refusal ? `: ${refusal.message}` : ""}. Open the form again.`,
      );
    }
    const input = this.inputs().find(({ name }) => name === this.faultyField());
    if (input) unfold(input);
    (input ?? /** @type {HTMLElement} */ (dialog.querySelector("button.primary"))).focus();
    dialog.querySelector(".problem, .warning")?.scrollIntoView({ block: "nearest" });
  }

  faultyField() {
    const field = this.refusal?.field ?? "";
    const name = INPUT_NAMES.get(field) ?? field;
    return name !== "force" && this.inputs().some((input) => input.name === name) ? name : "";
  }

  show() {
    const { form, refusal, isSending, warnings } = this;
    const [faulty, isUnconfirmed] = [this.faultyField(), Boolean(this.unconfirmed) && !isSending];
    /** @param {SubmitEvent} event */
    const onsubmit = (event) => {
      event.preventDefault();
      this.submit();
    };
    const isOutdated =
      form.seen !== undefined && JSON.stringify(this.begunFrom) !== JSON.stringify(form.initial);
    const busy = isSending && "true";
    const verb = isUnconfirmed
      ? "Send again"
      : warnings.length || isOutdated
        ? `${form.verb} anyway`
        : form.verb;
    const hasDraft =
      isUnconfirmed || Object.keys(this.typed).some((name) => !NEVER_KEPT.includes(name));
    draw(
      this.dialog,
      h(
        "form",
        { onsubmit },
        h("h2", null, form.title),
        h(
          "fieldset.inputs",
          { disabled: isUnconfirmed || isSending },
          form.fields(new Fields(this.values, faulty, refusal), this.unconfirmed?.write),
        ),
        refusal && !faulty && problem(refusal),
        isOutdated &&
          h(
            "p.warning",
            { key: "outdated", role: "alert" },
            "The task has been edited since you began this draft, and saving it may undo that. Discard it to start from the task as it is now.",
          ),
        isUnconfirmed &&
          h(
            "p.warning",
            { key: "lost", role: "alert" },
            "This may have been done already. It is safe to send it again: the hub will do it only once.",
          ),
        warnings.map((warning) => h("p.warning", { role: "alert" }, sentence(warning))),
        h(
          "div.buttons",
          null,
          hasDraft &&
            h(
              "button.quiet",
              {
                key: "discard",
                type: "button",
                "aria-disabled": busy,
                onclick: () => this.discard(),
              },
              "Discard",
            ),
          h(
            "button",
            {
              key: "close",
              type: "button",
              "aria-disabled": busy,
              onclick: () => this.isSending || this.dialog.close(),
            },
            "Close",
          ),
          h("button.primary", { "aria-disabled": busy }, isSending ? "Sending…" : verb),
        ),
      ),
    );
  }
}

/**
 * @param {Write} write
 * @param {Record<string, string>} query
 * @param {string} [key]
 * @returns {Promise<Written>}
 */
function request([name, body], query, key) {
  return call(name, body, { key, query, signal: AbortSignal.timeout(SEND_LIMIT_MS) });
}

/** @param {Element} input */
function unfold(input) {
  input.closest("details")?.toggleAttribute("open", true);
}
