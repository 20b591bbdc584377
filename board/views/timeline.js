// A task's events, in order.

import { h } from "../dom.js";
import { agentName, prose } from "../parts.js";
import { link } from "../route.js";
import { dateTime, number } from "../text.js";
import { attachments } from "./artifacts.js";
import { moreButton } from "./cards.js";

/** @import { TaskDetail, LogEvent } from "../types.d.ts" */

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
  ["landing", "began to land it"],
  ["landing_released", "did not land it"],
  ["reoffered", "offered it again"],
  ["retried", "offered it again"],
]);

/** Wording for the events that have no effect, by their type. */
const NOTICES = new Map([
  ["task.comment", "commented on the delivery"],
  ["task.let_through", "let it through"],
  ["task.obstacle", "said why it waits"],
  ["task.review", "worked on its review"],
  ["task.run", "recorded a run"],
]);

/**
 * @param {string | null} effect
 * @param {string} type
 */
export function deed(effect, type) {
  return effect ? (DEEDS.get(effect) ?? `${effect} it`) : (NOTICES.get(type) ?? "sent a message");
}

/**
 * @param {TaskDetail} file
 * @param {number} limit
 */
export function timeline({ events, has_earlier }, limit) {
  return [
    has_earlier && moreButton("events", limit, "Show earlier events"),
    h("ol.timeline", null, events.map(entry)),
  ];
}

/** @param {NonNullable<LogEvent["detail"]["review"]>} review */
function reviewDeed({ claim, lease }) {
  if (!claim) return "began a review";
  return lease ? "went on with its review" : "ended its review";
}

/** @param {LogEvent} event */
function entry({ seq, type, effect, detail, from_agent, body, redacted, created_at }) {
  const what = detail.evidence
    ? "gave evidence"
    : detail.review
      ? reviewDeed(detail.review)
      : deed(effect, type);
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
