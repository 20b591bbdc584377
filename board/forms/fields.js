// The inputs of a form. Each shows its value, and the hub's objection to it if there is one.

import { h } from "../dom.js";
import { problem } from "../parts.js";

/** @import { Refusal } from "../refusal.js" */
/** @import { Child, Props, Values } from "../types.d.ts" */

export class Fields {
  /**
   * @param {Values} values
   * @param {string} faulty The name of the field that `refusal` is about, if any.
   * @param {Refusal | null} refusal
   */
  constructor(values, faulty, refusal) {
    this.values = values;
    this.faulty = faulty;
    this.refusal = refusal;
  }

  /**
   * A labelled input. It has several lines if `rows` is given, and suggests `choices` if there are any.
   * @param {string} label
   * @param {Props & { name: string }} props
   * @param {{ help?: string, choices?: string[] }} [more]
   */
  text(label, props, { help, choices } = {}) {
    const { name } = props;
    const [list, helper] = [choices && `${name}-choices`, `${name}-help`];
    const input = h(props.rows ? "textarea" : "input", {
      ...props,
      value: this.values[name] ?? "",
      list,
      "aria-describedby": helper,
      "aria-invalid": this.faulty === name && "true",
    });
    return h(
      "div",
      { key: name },
      h("label.field", null, h("span", null, label), input),
      h("div", { id: helper }, this.objection(name), help && h("p.note", null, help)),
      choices &&
        h(
          "datalist",
          { id: list },
          choices.map((value) => h("option", { value })),
        ),
    );
  }

  /**
   * @param {Child} label
   * @param {Props & { name: string }} props
   */
  tick(label, props) {
    const input = h("input", {
      ...props,
      type: "checkbox",
      checked: Boolean(this.values[props.name]),
    });
    return h("label.tick", { key: props.name }, input, h("span", null, label));
  }

  /** @param {string} name */
  objection(name) {
    return this.faulty === name && this.refusal && problem(this.refusal);
  }
}
