// A task's events, in order.

import { attachments } from "./artifacts.js";
import { h } from "./dom.js";
import { agentName, prose } from "./parts.js";
import { link } from "./route.js";
import { dateTime, number } from "./text.js";

/** @import { Context, TaskDetail, LogEvent } from "./types.d.ts" */

/** Wording for the effects whose own names would not make a sentence. */
const DEEDS = new Map([
  ["blocked", "asked a question"],
  ["expired", "ended a silent claim"],
  ["failed", "gave up"],
  ["judged", "gave a verdict"],
  ["renewed", "renewed the lease"],
  ["stalled", "found that a need cannot be met"],
  ["resumed", "found that its needs can be met again"],
  ["stored", "stored an artifact"],
  ["redacted", "redacted content"],
  ["upgraded", "upgraded the log's format"],
  ["delivered", "delivered"],
]);

/** @param {string | null} effect */
export function deed(effect) {
  return effect ? (DEEDS.get(effect) ?? `${effect} it`) : "sent a message";
}

/**
 * @param {TaskDetail} file
 * @param {Context} context
 */
export function timeline({ events, has_earlier }, { showMore }) {
  return [
    has_earlier && h("button.more", { type: "button", onclick: showMore }, "Show earlier events"),
    h("ol.timeline", null, events.map(entry)),
  ];
}

/** @param {LogEvent} event */
function entry({ seq, effect, detail, from_agent, body, redacted, created_at }) {
  const what = detail.evidence ? "gave evidence" : deed(effect);
  return h(
    "li",
    { key: seq, "data-state": detail.state },
    h(
      "p",
      null,
      agentName(from_agent),
      ` ${what}`,
      detail.forced && [" ", h("span.badge.alarm", null, "forced")],
      detail.unchecked && [" ", h("span.badge.alarm", null, "unchecked")],
    ),
    h(
      "p.note",
      null,
      h("time", { datetime: created_at, title: created_at }, dateTime(created_at)),
      " · ",
      h("a", { href: link({ at: String(seq) }), title: "Replay to here" }, `event ${number(seq)}`),
    ),
    redacted && h("p.note", null, "Its content was redacted."),
    // The request's body is the goal and the criteria, which the page already shows.
    body && effect !== "requested" && prose(body, "div.prose.quote"),
    attachments(detail.artifacts ?? [], false),
  );
}
