// Small components that several views use.

import { draw, h } from "./dom.js";
import { Refusal } from "./refusal.js";
import { capital, count, sentence, withLocalTimes } from "./text.js";

/** @import { Child, Diagnosis, State, Subject } from "./types.d.ts" */

/** Long texts are cut short, because laying out a megabyte of text takes seconds. */
const FIRST_CHARS = 8000;

/** @param {State} state */
export function stateBadge(state) {
  return h("span.badge", { "data-state": state }, capital(state));
}

/** @param {string | null} name */
export function agentName(name) {
  return name && name !== "*" ? h("bdi.name", null, name) : h("em", null, "anyone");
}

/**
 * The agents as alternatives: "ann or bob".
 * @param {string[]} [names]
 * @param {string} [between]
 */
export function agentNames(names = [], between = " or ") {
  if (names.length === 0) return agentName(null);
  return names.map((name, place) => [place > 0 && between, agentName(name)]);
}

/** @param {Refusal} refusal */
export function problem({ message, hint }) {
  return h("div.problem", { role: "alert" }, h("strong", null, sentence(message)), " ", hint);
}

/**
 * An agent's text, unchanged. A long text shows only its start until the user asks for the rest.
 * @param {string} text
 */
export function prose(text, selector = "div.prose") {
  if (text.length <= FIRST_CHARS) return h(selector, { dir: "auto" }, text);
  /** @param {HTMLElement} element */
  const mount = (element) => {
    const rest = `Show the other ${count(text.length - FIRST_CHARS, "character")}`;
    const more = h("button.quiet", { type: "button", onclick: () => draw(element, text) }, rest);
    draw(element, text.slice(0, FIRST_CHARS), "… ", more);
  };
  return h(selector, { dir: "auto", key: text, mount });
}

/** @param {Diagnosis} diagnosis */
export function explanation(diagnosis) {
  return withLocalTimes(diagnosis.explanation);
}

/**
 * What was said since a task last moved. It may correct the question or the result.
 * @param {Subject} subject
 */
export function laterMessages({ messages }) {
  return messages.map(({ seq, by, text }) =>
    h("div.quote", { key: seq }, h("p.note", null, agentName(by), " then wrote:"), prose(text)),
  );
}

/**
 * @param {string} title
 * @param {...Child} content
 */
export function panel(title, ...content) {
  return h("section.panel", { key: title, "aria-label": title }, h("h2", null, title), content);
}

/**
 * A table that scrolls sideways if it must.
 * @param {string} label
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export function table(label, headings, rows) {
  const head = h(
    "tr",
    null,
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      null,
      cells.map((cell) => h("td", null, cell)),
    ),
  );
  return h(
    "div.table",
    { tabindex: 0, role: "group", "aria-label": label },
    h("table", null, h("thead", null, head), h("tbody", null, body)),
  );
}

/**
 * A drop-down list.
 * @param {string} label
 * @param {string} value
 * @param {[string, string][]} options The value and the text of each.
 * @param {(value: string) => void} chosen
 */
export function select(label, value, options, chosen) {
  const onchange = (/** @type {Event} */ event) => chosen(control(event).value);
  const items = options.map(([value, text]) => h("option", { key: value, value }, text));
  return h("select", { key: label, "aria-label": label, value, onchange }, items);
}

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => void} changed
 */
export function checkbox(label, checked, changed) {
  const onchange = (/** @type {Event} */ event) => changed(control(event).checked);
  return h(
    "label.tick",
    { key: label },
    h("input", { type: "checkbox", checked, onchange }),
    label,
  );
}

/** @param {Event} event */
export function control(event) {
  return /** @type {HTMLInputElement} */ (event.target);
}

/**
 * A line that is meant to be pasted.
 * @param {string} text
 * @param {string} what
 */
export function copyable(text, what) {
  return h(
    "div.copyable",
    null,
    h("code", null, text),
    copyButton(() => text, "Copy", what),
  );
}

/**
 * @param {() => string | Promise<string>} text
 * @param {string} label
 * @param {string} what
 */
export function copyButton(text, label, what) {
  /** @param {MouseEvent} event */
  async function onclick(event) {
    const button = /** @type {HTMLElement} */ (event.currentTarget);
    const copied = await Promise.resolve(text()).catch(Refusal.from);
    if (copied instanceof Refusal) return announce(sentence(copied.message));
    try {
      await navigator.clipboard.writeText(copied);
      announce(`Copied ${what}.`);
      button.toggleAttribute("data-copied", true);
      setTimeout(() => button.removeAttribute("data-copied"), 2000);
    } catch {
      // The clipboard API is not available over plain HTTP.
      prompt(`Copy ${what}:`, copied);
      button.focus();
    }
  }
  return h("button.small", { type: "button", onclick, "aria-label": `${label}: ${what}` }, label);
}

let announcement = 0;

/**
 * Shows a line for a few seconds, and has a screen reader say it.
 * @param {string} text
 */
export function announce(text) {
  const place = document.querySelector(".toast");
  if (!place) return;
  draw(place, h("p", null, text));
  clearTimeout(announcement);
  announcement = setTimeout(() => draw(place), Math.max(3000, 70 * text.length));
}
