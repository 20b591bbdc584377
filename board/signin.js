// The page for somebody who is not signed in.

import { signIn } from "./api.js";
import { h } from "./dom.js";
import { problem } from "./parts.js";
import { Refusal } from "./refusal.js";

/**
 * @param {Refusal | null} refusal Why the last sign-in ended or failed.
 * @param {(refusal: Refusal | null) => void} tried
 */
export function signInView(refusal, tried) {
  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    const token = new FormData(/** @type {HTMLFormElement} */ (event.target)).get("token");
    signIn(String(token).trim())
      .then(() => null, Refusal.from)
      .then(tried);
  }
  return h(
    "div.welcome",
    null,
    h("h1", null, "Sign in"),
    refusal && problem(refusal),
    h("p", null, "Run ", h("code", null, "batonlog board"), " for a link that signs you in."),
    h(
      "form",
      { onsubmit },
      h(
        "label.field",
        null,
        h("span", null, "Or paste a hub's token, or such a link"),
        h("input", { name: "token", type: "password", autocomplete: "off", required: true }),
      ),
      h("p.note", null, "This browser keeps it until you sign out."),
      h("button.primary", null, "Sign in"),
    ),
  );
}
