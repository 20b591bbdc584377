// How the work on a task went: its rounds, the runs of agents, and its signatures.

import { h } from "../dom.js";
import { agentName, panel, table } from "../parts.js";
import { capital, cost, count, dateTime, dollars, duration, number } from "../text.js";
import { budgetMeter } from "./spending.js";

/** @import { Deed, TaskDetail } from "../types.d.ts" */

const CAUSES = {
  conflict: "Conflict",
  check_failed: "Failed a check",
  broke_other_task: "Broke another task",
  review_failed: "Failed its review",
};
const ENDINGS = new Map([
  ["applied", "Landed"],
  ["accepted", "Accepted"],
  ["rejected", "Rejected"],
]);

/**
 * What was decided about a delivery, in a word or two.
 * @param {Deed} deed
 */
export function causeOf({ sent_back, effect }) {
  return sent_back ? CAUSES[sent_back.cause] : (ENDINGS.get(effect ?? "") ?? "Sent back");
}

/** @param {TaskDetail} file */
export function roundsPanel({ work }) {
  const items = work.rounds.map(({ delivered, ending, comments }, place) => {
    const isTaken = ["applied", "accepted"].includes(ending?.effect ?? "");
    return h(
      "li",
      { key: delivered.seq },
      h(
        "p",
        null,
        h("strong", null, `Round ${place + 1}`),
        " by ",
        agentName(delivered.by),
        " ",
        ending &&
          h(
            "span.badge",
            { class: !isTaken && "alarm", "data-state": isTaken && "applied" },
            causeOf(ending),
          ),
      ),
      h(
        "p.note",
        null,
        dateTime(delivered.at),
        comments.length > 0 && ` · ${count(comments.length, "comment")}`,
      ),
      ending?.summary && h("p.note", null, agentName(ending.by), `: ${ending.summary}`),
    );
  });
  const earlier =
    work.has_earlier &&
    h("p.note", null, "Earlier rounds and runs are left out, and are not counted.");
  return items.length > 0 && panel("Rounds", earlier, h("ol.rounds", null, items));
}

/** @param {TaskDetail} file */
export function runsPanel({ task, work }) {
  const { usage, budget_usd } = task;
  const tokens = (/** @type {number | null | undefined} */ amount) =>
    typeof amount === "number" ? number(amount) : "unknown";
  const rows = work.runs.map(({ by, is_review, run }) => [
    agentName(by),
    is_review ? "review" : "work",
    run.model ?? run.runner,
    duration(run.duration_ms),
    tokens(run.input_tokens),
    tokens(run.output_tokens),
    typeof run.cost_usd === "number" ? dollars(run.cost_usd) : "unknown",
  ]);
  const hasBudget = typeof budget_usd === "number";
  return (
    (usage.runs > 0 || hasBudget) &&
    panel(
      "Runs and cost",
      hasBudget
        ? budgetMeter({ most_usd: budget_usd, used: usage })
        : h("p", null, `${count(usage.runs, "run")}: ${cost(usage)}`),
      rows.length > 0 &&
        table("Runs", ["Agent", "For", "Model", "Took", "Tokens in", "Tokens out", "Cost"], rows),
    )
  );
}

/** @param {TaskDetail} file */
export function signaturesPanel({ work }) {
  const items = work.statements.map(({ seq, kind, by, key, fault }) =>
    h(
      "li",
      { key: seq },
      h(
        "p",
        null,
        `${capital(kind)} by `,
        agentName(by),
        " ",
        h(
          "span.badge",
          { "data-standing": fault ? "failing" : key ? "passing" : "stale" },
          fault ? "Bad signature" : key ? "Signed" : "Not signed",
        ),
      ),
      key && h("p.note", null, fault ? `It ${fault}.` : h("code", null, key)),
    ),
  );
  const limit = h(
    "p.note",
    null,
    "Each signature was checked against the key that it names. To check whose keys those are, run ",
    h("code", null, "batonlog verify --signers FILE"),
    ".",
  );
  return items.length > 0 && panel("Signatures", h("ul.rounds", null, items), limit);
}
