// A modal form. Typed text is kept until the hub accepts it, even if the form is closed.

import { Refusal } from "./api.js";
import { draw, h } from "./dom.js";
import { announce, problem } from "./parts.js";

/** @import { Child, Props } from "./types.d.ts" */

/**
 * @typedef {object} Form
 * @property {string} title
 * @property {string} verb The label of the button that sends it.
 * @property {Child} fields
 * @property {string} done The message to show after the form has been sent.
 * @property {(value: (name: string) => string, options: { key: string }) => Promise<{ warnings?: string[] }>} send
 */

/** @type {Map<string, [string, string][]>} What was typed into each form, by its title. */
const drafts = new Map();

/** @param {Form} form */
export function ask({ title, verb, fields, done, send }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  // Every try uses the same idempotency key, so that a retry after a lost answer cannot write
  // twice.
  const key = `board_${crypto.getRandomValues(new BigUint64Array(2)).join("")}`;
  let isSending = false;
  const inputs = () =>
    /** @type {HTMLInputElement[]} */ ([...dialog.querySelectorAll("textarea, input:not([type])")]);

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (isSending) return;
    const data = new FormData(/** @type {HTMLFormElement} */ (event.target));
    isSending = true;
    show(null);
    try {
      const { warnings = [] } = await send((name) => String(data.get(name) ?? ""), { key });
      drafts.delete(title);
      dialog.close();
      announce([done, ...warnings.map((warning) => `Note: ${warning}.`)].join(" "));
    } catch (cause) {
      isSending = false;
      show(Refusal.from(cause));
    }
  }

  /** @param {Refusal | null} refusal */
  function show(refusal) {
    const buttons = h(
      "div.buttons",
      null,
      h("button", { type: "button", onclick: () => dialog.close() }, "Close"),
      h("button.primary", { "aria-disabled": isSending && "true" }, verb),
    );
    draw(
      dialog,
      h("form", { onsubmit }, h("h2", null, title), fields, refusal && problem(refusal), buttons),
    );
  }

  dialog.ariaLabel = title;
  dialog.onclose = () => dialog.remove();
  dialog.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
      dialog.querySelector("form")?.requestSubmit();
  };
  dialog.oninput = () =>
    drafts.set(
      title,
      inputs().map(({ name, value }) => [name, value]),
    );
  show(null);
  const draft = new Map(drafts.get(title));
  for (const input of inputs()) input.value = draft.get(input.name) ?? input.value;
  dialog.showModal();
}

/**
 * A labelled input. It has several lines if `rows` is given, and suggests `choices` if there are
 * any.
 * @param {string} label
 * @param {Props & { name: string }} props
 * @param {{ help?: string, choices?: string[] }} [more]
 */
export function field(label, props, { help, choices } = {}) {
  const [list, helper] = [choices && `${props.name}-choices`, help && `${props.name}-help`];
  const control = h(props.rows ? "textarea" : "input", {
    ...props,
    list,
    "aria-describedby": helper,
  });
  return h(
    "div",
    { key: props.name },
    h("label.field", null, h("span", null, label), control),
    help && h("p.note", { id: helper }, help),
    choices &&
      h(
        "datalist",
        { id: list },
        choices.map((value) => h("option", { value })),
      ),
  );
}
