// The slider that moves through the log's history, and the check of the log's hash chain.

import { call } from "./api.js";
import { draw, h } from "./dom.js";
import { agentName, control, copyButton } from "./parts.js";
import { Refusal } from "./refusal.js";
import { adjust, link, taskAddress } from "./route.js";
import { count, dateTime, number } from "./text.js";
import { listedView } from "./views/index.js";
import { deed } from "./views/timeline.js";

/** @import { Position, Route } from "./types.d.ts" */

/**
 * @param {Position} position
 * @param {Route} route
 */
export function replayBar(position, route) {
  const { head_seq, event } = position;
  // The slider follows the URL, which is ahead of the hub's reply during a drag.
  const seq = /^\d+$/.test(route.at) ? Math.min(Number(route.at), head_seq) : position.seq;
  // The right end is the present, and not a replay of the last event.
  const move = (/** @type {number} */ to) =>
    adjust({ view: listedView(route), at: to < head_seq ? String(Math.max(to, 0)) : "" });
  const place = `Event ${number(seq)} of ${number(head_seq)}`;
  const what = event?.task
    ? [
        h("a", { href: taskAddress(event.task) }, `#${event.task}`),
        " ",
        agentName(event.from_agent),
        ` ${deed(event.effect, event.type)}`,
      ]
    : event && [agentName(event.from_agent), ` wrote ${event.type}`];
  return h(
    "footer.replay",
    { "aria-label": "Replay", class: route.at && "is-past" },
    h(
      "div.transport",
      null,
      h(
        "button.small",
        {
          key: "back",
          type: "button",
          "aria-label": "Previous event",
          onclick: () => move(seq - 1),
        },
        "‹",
      ),
      h("input", {
        type: "range",
        min: 0,
        max: head_seq,
        value: String(seq),
        "aria-label": "Point in history",
        "aria-keyshortcuts": "h",
        "aria-valuetext": place,
        oninput: (/** @type {Event} */ input) => move(Number(control(input).value)),
      }),
      h(
        "button.small",
        { key: "on", type: "button", "aria-label": "Next event", onclick: () => move(seq + 1) },
        "›",
      ),
      h(
        "button.small",
        {
          key: "live",
          type: "button",
          class: route.at && "primary",
          "aria-disabled": !route.at && "true",
          onclick: () => adjust({ view: listedView(route), at: "" }),
        },
        "Back to live",
      ),
    ),
    h(
      "div.caption",
      null,
      h(
        "p",
        null,
        h("strong", null, place),
        event && [" · ", what, h("span.when", null, ` · ${dateTime(event.created_at)}`)],
      ),
      copyButton(
        () => new URL(link({ at: route.at || String(seq) }), location.href).href,
        "Copy link",
        "the address of this moment",
      ),
      h("div.chain", { role: "status", mount: offerCheck }),
    ),
  );
}

/** Checks the chain, unless this page already has. */
export function checkOnce() {
  /** @type {HTMLElement | null} */ (document.querySelector(".chain .unchecked"))?.click();
}

/** @param {HTMLElement} element */
function offerCheck(element) {
  /** @type {(label: string, result?: import("./types.d.ts").Child) => void} */
  const show = (label, result) =>
    draw(
      element,
      result,
      h(
        "button.small",
        { key: "check", type: "button", class: !result && "unchecked", onclick },
        label,
      ),
    );
  let isChecking = false;
  async function onclick() {
    if (isChecking) return;
    isChecking = true;
    show("Checking…", h("p.note", null, "Reading every event"));
    const result = await call("log_verify", {}).then(report, (cause) =>
      h("p.broken", null, `The chain could not be checked: ${Refusal.from(cause).message}.`),
    );
    isChecking = false;
    show("Check again", result);
  }
  show("Check the chain");
}

/** @param {import("./types.d.ts").Reply<"log_verify">} report */
function report({ ok, events, head, problems, has_more }) {
  if (ok) {
    const checkpoint = () => `${head.seq}:${head.hash}`;
    return [
      h(
        "p.intact",
        null,
        `✓ Chain intact: ${count(events, "event")}`,
        h("code", null, `, head ${head.hash.slice(0, 10)}`),
      ),
      copyButton(checkpoint, "Copy head", "the checkpoint, for verify --checkpoint"),
    ];
  }
  const items = problems.map(({ seq, problem }) =>
    h("li", null, `Event ${number(seq)}: ${problem}`),
  );
  return h(
    "div.broken",
    { tabindex: 0 },
    h("strong", null, "✕ The log fails its check"),
    h("ul", null, items, has_more && h("li", null, "And more.")),
  );
}
