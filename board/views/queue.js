// The merge queues: whether each branch is red, what is being checked, and what was sent back.

import { call } from "../api.js";
import { h } from "../dom.js";
import { agentName, explanation, panel, stateBadge } from "../parts.js";
import { ago } from "../text.js";
import { reasonBadge, row, taskLink } from "./cards.js";
import { causeOf } from "./work.js";

/** @import { BranchQueue, Loader, Queues } from "../types.d.ts" */

const STAGES = {
  landing: "Landing",
  failed_review: "Failed its review",
  failing_check: "Failed a check",
  failing_check_unreviewed: "Failed a check",
  awaiting_review: "Awaits a review",
  reviewed: "Awaits its checks",
};

/** @type {Loader} */
export async function loadQueue(route, _, options) {
  const queues = await call("board_queue", { project: route.project || null }, options);
  const { position, projects, branches, has_more } = queues;
  const draw = () =>
    h(
      "div.stack",
      null,
      h("h1", { tabindex: -1 }, "Merge queue"),
      branches.length === 0 && h("p.nothing", null, "No delivery waits to land."),
      has_more && h("p.scope", null, "More deliveries wait than are listed here."),
      branches.map((branch) => branchView(branch, position.now)),
      sentBack(queues),
    );
  return { title: "Queue", position, projects, draw };
}

/**
 * @param {BranchQueue} queue
 * @param {string} now
 */
function branchView(queue, now) {
  const { project, branch, checking, entries } = queue;
  const name = branch ? `${branch} in ${project}` : `Answers in ${project}, with no branch`;
  const checked = new Set(checking.flatMap((check) => check.tasks));
  const rows = entries.map(({ card, stage }) => {
    const isChecked = checked.has(card.number) && stage !== "landing";
    const isHeld = card.diagnosis.stuck && card.diagnosis.reason !== "awaiting_review";
    const badge = h(
      "span.badge",
      { "data-state": isChecked ? "claimed" : "ready" },
      isChecked ? "Being checked" : STAGES[stage],
    );
    return row(card.number, (!isChecked && isHeld && reasonBadge(card.diagnosis)) || badge, [
      taskLink(card),
      !isChecked && h("p.note", null, explanation(card.diagnosis)),
    ]);
  });
  return panel(
    name,
    branch && health(queue, now),
    checking.map(({ lander, tasks, began_at }) => {
      const what = `with ${tasks.map((task) => `#${task}`).join(", ")}`;
      return h(
        "p",
        null,
        agentName(lander),
        ` began checking the branch ${what} ${ago(began_at, now)}.`,
      );
    }),
    rows.length ? h("ol", null, rows) : h("p.note", null, "No delivery waits."),
  );
}

/**
 * @param {BranchQueue} queue
 * @param {string} now
 */
function health({ failing, passed }, now) {
  const found = failing ?? passed;
  if (!found) return h("p.note", null, "No lander has reported on this branch lately.");
  const { by, at, summary } = found.event;
  return h(
    "p.health",
    null,
    h(
      "span.badge",
      { "data-standing": failing ? "failing" : "passing" },
      failing ? "Red" : "Green",
    ),
    " ",
    h("code", null, found.commit?.slice(0, 8)),
    failing ? " failed when " : " passed when ",
    agentName(by),
    ` checked it ${ago(at, now)}. `,
    failing && summary,
  );
}

/** @param {Queues} queues */
function sentBack({ sent_back, position }) {
  const rows = sent_back.map(({ card, event }) =>
    row(
      event.seq,
      h("span.badge.alarm", null, causeOf(event)),
      [
        taskLink(card, `back-${event.seq}`),
        h(
          "p.note",
          null,
          agentName(event.by),
          `, ${ago(event.at, position.now)}`,
          event.summary && `: ${event.summary}`,
        ),
      ],
      h("span.note", null, "now ", stateBadge(card.state)),
    ),
  );
  return panel(
    "Sent back",
    rows.length ? h("ul", null, rows) : h("p.note", null, "Nothing was sent back lately."),
  );
}
