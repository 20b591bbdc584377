// What each agent is doing, and what the agents have spent.

import { call } from "../api.js";
import { h } from "../dom.js";
import { agentName, panel } from "../parts.js";
import { viewLink } from "../route.js";
import { ago, dateTime, number } from "../text.js";
import { countedPanel, row, taskLink } from "./cards.js";
import { budgetMeter, lastDays, spendingChart } from "./spending.js";

/** @import { AgentAtWork, AgentsPage, Card, Loader } from "../types.d.ts" */

const TROUBLES = {
  limit: "Its usage limit is reached",
  outage: "Its vendor is down",
  signed_out: "It is signed out",
};

/** @type {Loader} */
export async function loadAgents(route, _, options) {
  const days = lastDays();
  const request = { project: route.project || null, days: days.map((day) => day.toISOString()) };
  const page = await call("board_agents", request, options);
  const { position, projects, agents, agent_count } = page;
  const draw = () =>
    h(
      "div.stack",
      null,
      h("h1.unseen", { tabindex: -1 }, "Agents"),
      countedPanel(
        "Agents",
        agent_count,
        h(
          "ul",
          null,
          agents.map((agent) => agentRow(agent, position.now)),
        ),
        agent_count > agents.length && h("p.note", null, `The first ${agents.length} are listed.`),
      ),
      panel(
        "Spending by day",
        spendingChart(days, page.spending),
        page.spending_since &&
          h(
            "p.note",
            null,
            `The log is large, so the runs before ${dateTime(page.spending_since)} are left out.`,
          ),
      ),
      budgets(page),
    );
  return { title: "Agents", position, projects, draw };
}

/**
 * @param {AgentAtWork} agent
 * @param {string} now
 */
function agentRow({ member, paused, working_on, reviewing }, now) {
  const { name, listening, last_seen_at, holds } = member;
  const isBusy =
    working_on.some((task) => task.state === "claimed" && !task.diagnosis.stuck) ||
    reviewing.length > 0;
  const presence = last_seen_at ? `seen ${ago(last_seen_at, now)}` : "never seen";
  const [status, hue] = paused
    ? [paused.until ? "Paused" : "Stopped", "blocked"]
    : isBusy
      ? ["Working", "claimed"]
      : listening
        ? ["Listening", "completed"]
        : ["Away", ""];
  const doing = (/** @type {string} */ verb) => (/** @type {Card} */ task) =>
    h("p.doing", { key: task.number }, h("span.note", null, verb), taskLink(task, verb));
  return row(
    name,
    h("span.badge", { "data-state": hue }, status),
    [
      h("a.agent", { href: viewLink({ view: "tasks", agent: name }) }, agentName(name)),
      paused &&
        h(
          "p.note",
          null,
          TROUBLES[paused.trouble],
          paused.until
            ? `. It goes on at ${dateTime(paused.until)}.`
            : ". It must be started again.",
        ),
      working_on.map(doing("holds")),
      holds > working_on.length &&
        h("p.note", null, `and ${number(holds - working_on.length)} more`),
      reviewing.map(doing("reviews")),
    ],
    !listening && h("span.note", null, presence),
  );
}

/** @param {AgentsPage} page */
function budgets({ day_budgets, task_budgets }) {
  const rows = [
    ...day_budgets.map(({ project, budget }) =>
      h(
        "li",
        { key: `day ${project}` },
        h("p", null, h("bdi.name", null, project), ", in the last 24 hours"),
        budgetMeter(budget),
      ),
    ),
    ...task_budgets.map(({ card, budget }) =>
      h("li", { key: card.number }, taskLink(card, "budget"), budgetMeter(budget)),
    ),
  ];
  const none = h(
    "p.note",
    null,
    "No recent run had a budget that is still in use. The table [budget] of batonlog.toml sets them.",
  );
  return panel("Budgets", rows.length ? h("ul.budgets", null, rows) : none);
}
