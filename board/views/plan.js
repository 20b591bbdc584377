// A plan, as a graph that fills in while its tasks are written, checked, reviewed and landed.

import { call, onThisStore } from "../api.js";
import { h } from "../dom.js";
import { copyable, explanation, panel, select, stateBadge, table } from "../parts.js";
import { adjust, link, moment } from "../route.js";
import { capital, cost, count, number } from "../text.js";
import { reasonBadge, taskLink } from "./cards.js";
import { graph, MARKS, MILESTONES } from "./graph.js";

/** @import { Loader, PlanGraph, PlanPage, Route } from "../types.d.ts" */

/** @type {Loader} */
export async function loadPlan(route, _, options) {
  const request = {
    project: route.project || null,
    name: route.plan || null,
    at: moment(route),
    skip: Number(route.skip) || 0,
  };
  const page = await call("board_plan", request, options);
  const draw = () => (page.plan ? planView(page, page.plan, request.skip) : noPlan(route));
  return {
    title: page.plan?.name ?? "Plans",
    position: page.position,
    projects: page.projects,
    draw,
  };
}

/** @param {Route} route */
function noPlan({ plan, project }) {
  return h(
    "div.welcome",
    null,
    h(
      "h1",
      { tabindex: -1 },
      plan ? "There is no such plan" : `No plans${project ? " in this project" : ""} yet`,
    ),
    h(
      "p",
      null,
      "A plan is a file of tasks, such as a Markdown list. This creates them, and starts your agents:",
    ),
    copyable(onThisStore("batonlog run plan.md"), "the command"),
  );
}

/**
 * @param {PlanPage} page
 * @param {PlanGraph} plan
 * @param {number} skip
 */
function planView({ plans }, plan, skip) {
  const { name, tasks, edges, landed, usage } = plan;
  const isWhole = tasks.length === plan.count;
  const nodes = tasks.map(({ card, milestones }) => ({
    ...card,
    milestones,
    isStuck: card.diagnosis.stuck,
  }));
  const rows = tasks.map(({ card, milestones }) => [
    [taskLink(card), card.diagnosis.stuck && h("p.note", null, explanation(card.diagnosis))],
    (card.diagnosis.stuck && reasonBadge(card.diagnosis)) || stateBadge(card.state),
    ...MILESTONES.map((step) =>
      h("span.mark", { "data-mark": milestones[step] }, MARKS[milestones[step]].words),
    ),
  ]);
  const chosen = plans.findIndex((it) => it.name === name && it.project === plan.project);
  /** @type {[string, string][]} */
  const choices = plans.map((it, place) => [String(place), `${it.name} (${it.project})`]);
  const choose = (/** @type {string} */ place) =>
    adjust({ plan: plans[Number(place)]?.name, project: plans[Number(place)]?.project, skip: "" });
  return h(
    "div.stack",
    null,
    h(
      "div.top",
      null,
      h("h1", { tabindex: -1 }, h("bdi", null, name)),
      plans.length > 1 && select("Plan", String(chosen), choices, choose),
    ),
    h(
      "p.progress",
      null,
      h("progress", {
        max: Math.max(plan.count, 1),
        value: String(landed),
        "aria-label": "Tasks landed",
      }),
      `${number(landed)} of ${count(plan.count, "task")} landed`,
      usage.runs > 0 && ` · ${cost(usage)}${isWhole ? "" : " for those shown"}`,
    ),
    !isWhole && pager(plan, skip),
    tasks.length > 0 && [
      panel(
        "Graph",
        graph(nodes, edges),
        h("p.note", null, "An arrow leads from a task to one that needs it."),
      ),
      panel(
        "Tasks",
        table("The plan's tasks", ["Task", "State", ...MILESTONES.map(capital)], rows),
      ),
    ],
  );
}

/**
 * @param {PlanGraph} plan
 * @param {number} skip
 */
function pager({ tasks, count }, skip) {
  const end = skip + tasks.length;
  return h(
    "p.scope",
    null,
    `Its tasks ${number(skip + 1)} to ${number(end)} are shown. `,
    skip > 0 && [h("a", { href: link({ skip: "" }) }, "Show the first"), " "],
    end < count && h("a", { href: link({ skip: String(end) }) }, "Show the next"),
  );
}
