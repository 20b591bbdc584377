// Overriding the rules. The hub says which rules stand in the way, and whether this user may override them.

import { h } from "../dom.js";
import { sentence } from "../text.js";

/** @import { Fields } from "./fields.js" */
/** @import { Act, Subject } from "../types.d.ts" */

/**
 * @param {Subject} subject
 * @param {Act} verb
 */
export function choiceOf({ choices }, verb) {
  return choices.allowed.find((choice) => choice.verb === verb);
}

/**
 * A box that must be ticked if the verb needs force. Its label names every rule that is overridden.
 * @param {Fields} fields
 * @param {Subject} subject
 * @param {Act} verb
 */
export function forceBox(fields, subject, verb) {
  const choice = choiceOf(subject, verb);
  const rules = choice?.overrides.map((rule) => h("span.rule", null, sentence(rule)));
  const label = [h("strong", null, "Override the rules, and record that in the log."), rules];
  return (
    choice?.needs_force &&
    h("div.forcing", null, fields.tick(label, { name: "force", required: true }))
  );
}
