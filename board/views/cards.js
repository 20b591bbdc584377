// A task among others: as a card, or as a row of a list.

import { h } from "../dom.js";
import { agentName, agentNames, announce, explanation, stateBadge } from "../parts.js";
import { adjust, taskAddress } from "../route.js";
import { duration, number } from "../text.js";

/** @import { Card, Child, Diagnosis, Reason } from "../types.d.ts" */

const LARGEST_PAGE = 10_000;

/** Why a task is stuck, in a word or two. */
const REASONS = /** @type {Map<Reason, string>} */ (
  new Map([
    ["awaiting_answer", "Needs an answer"],
    ["lease_expired", "Worker went silent"],
    ["attempts_exhausted", "Out of attempts"],
    ["failed", "Worker gave up"],
    ["need_cannot_be_met", "Need cannot be met"],
    ["rejected", "Rejected"],
    ["awaiting_review", "Delivery waits"],
    ["answered", "Not resumed"],
    ["nobody_listening", "Nobody listening"],
    ["unclaimed", "Not claimed"],
    ["landing", "Lander went silent"],
    ["rounds_exhausted", "Out of rounds"],
    ["protected_path", "Protected path"],
    ["unchecked", "Nothing checks it"],
    ["branch_failing", "Branch is failing"],
    ["branch_blocked", "Branch cannot be moved"],
    ["check_not_run", "Checks cannot run"],
    ["review_not_given", "No verdict given"],
    ["base_unavailable", "Base commit missing"],
    ["vendor_limit", "Worker is paused"],
    ["over_budget", "Over budget"],
    ["unsigned", "Not signed"],
  ])
);

/** @param {Diagnosis} diagnosis */
export function reasonBadge({ reason, stuck }) {
  return REASONS.has(reason) && h("span.badge", { class: stuck && "alarm" }, REASONS.get(reason));
}

/**
 * @param {{ number: number, title: string }} task
 * @param {string} [list] Tells this link from one to the same task in another list. The link's id is
 * how it keeps the focus when its task moves.
 */
export function taskLink({ number, title }, list = "task") {
  return h(
    "a.title",
    { id: `${list}-${number}`, href: taskAddress(number) },
    h("span.number", null, `#${number}`),
    " ",
    h("bdi", null, title || "(no goal)"),
  );
}

/**
 * @param {Card} task
 * @param {boolean} [showsState]
 */
export function card(task, showsState) {
  const { diagnosis } = task;
  return h(
    "li.card",
    { key: task.number, class: diagnosis.stuck && "is-stuck" },
    taskLink(task),
    h(
      "p.parties",
      null,
      agentName(task.from_agent),
      " → ",
      task.holder ? agentName(task.holder) : agentNames(task.to_agents),
    ),
    h(
      "p.tags",
      null,
      showsState && stateBadge(task.state),
      diagnosis.stuck && reasonBadge(diagnosis),
      h("bdi.tag", null, task.project),
      task.priority !== 0 && h("span.tag", null, `priority ${task.priority}`),
      task.criteria > 0 && h("span.tag", null, `${task.passing}/${task.criteria} pass`),
      h("span.age", { title: explanation(diagnosis) }, duration(diagnosis.for_ms)),
    ),
  );
}

/**
 * @param {string | number} key
 * @param {Child} badge
 * @param {Child} text
 * @param {Child} [end]
 */
export function row(key, badge, text, end) {
  return h(
    "li.row",
    { key },
    h("div.lead", null, badge),
    h("div.text", null, text),
    h("div.end", null, end),
  );
}

/**
 * A section with a heading that has a count.
 * @param {string} title
 * @param {string | number} total
 * @param {...Child} content
 */
export function countedPanel(title, total, ...content) {
  const heading = h(
    "h2",
    null,
    title,
    h("span.count", null, typeof total === "number" ? number(total) : total),
  );
  return h("section.panel", { key: title, "aria-label": title }, heading, content);
}

/**
 * A button that doubles a limit in the address.
 * @param {"limit" | "events"} name
 * @param {number} limit
 * @param {string} label
 */
export function moreButton(name, limit, label) {
  function onclick() {
    if (limit >= LARGEST_PAGE) announce("That is the most that a page lists. Use a filter.");
    adjust({ [name]: String(Math.min(limit * 2, LARGEST_PAGE)) });
  }
  return h("button.more", { type: "button", onclick }, label);
}
