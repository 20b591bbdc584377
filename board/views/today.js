// The morning's view: what needs me, what is running, what landed, and what it cost.

import { call, onThisStore } from "../api.js";
import { h } from "../dom.js";
import { decisionButton } from "../forms/decisions.js";
import {
  agentName,
  agentNames,
  copyable,
  copyButton,
  explanation,
  laterMessages,
  prose,
  select,
  stateBadge,
} from "../parts.js";
import { adjust, taskAddress, viewLink } from "../route.js";
import { ago, capital, cost, count, dateTime, dollars, number } from "../text.js";
import { countedPanel, moreButton, reasonBadge, row, taskLink } from "./cards.js";

/** @import { Child, Context, Loader, Subject, Today } from "../types.d.ts" */

const LISTED = 10;
/** @type {[string, string][]} */
const PERIODS = [
  ["12", "The last 12 hours"],
  ["", "The last 24 hours"],
  ["72", "The last 3 days"],
  ["168", "The last 7 days"],
];

/** @type {Loader} */
export async function loadToday(route, { agent, role }, options) {
  const [limit, hours] = [Number(route.limit) || LISTED, Number(route.hours)];
  const since =
    hours > 0 && hours < 1e6 ? new Date(Date.now() - hours * 3_600_000).toISOString() : null;
  const request = { viewer: { agent, role }, project: route.project || null, since, limit };
  const today = await call("board_today", request, options);
  const draw = (/** @type {Context} */ context) =>
    today.projects.length ? morning(today, context, limit) : firstStep(context);
  return { title: "Today", position: today.position, projects: today.projects, draw };
}

/** @param {Context} context */
function firstStep({ grant }) {
  const create = "batonlog task create --to-agent codex --goal 'Fix it' --done 'Tests pass'";
  return h(
    "div.welcome",
    null,
    h("h1", { tabindex: -1 }, "No tasks yet"),
    h("p", null, "Hand one to an agent from your checkout. It will appear here at once."),
    copyable(onThisStore(create), "the command"),
    h(
      "p",
      null,
      "That prints a line to paste into the agent.",
      grant.role !== "reader" && " Or use New task, above.",
    ),
  );
}

/**
 * @param {Today} today
 * @param {Context} context
 * @param {number} limit
 */
function morning(today, { route }, limit) {
  /** @type {(name: "needs_you" | "needs_others" | "running" | "landed", title: string, none: string, view: (it: Subject) => Child) => Child} */
  const list = (name, title, none, view) => {
    const { count = 0, is_exact = true } = today.counts[name] ?? {};
    const isCut = count > today[name].length || !is_exact;
    const empty = is_exact ? none : "None among the newest tasks.";
    return countedPanel(
      title,
      `${number(count)}${is_exact ? "" : " or more"}`,
      count ? h("ul", null, today[name].map(view)) : h("p.note", null, empty),
      isCut && moreButton("limit", limit, "Show more"),
    );
  };
  const where = route.project ? " in this project" : "";
  return h(
    "div.today",
    null,
    h(
      "div.top",
      null,
      h("h1", { tabindex: -1 }, "Today"),
      select("Period", route.hours, PERIODS, (hours) => adjust({ hours })),
    ),
    h(
      "div.columns",
      null,
      h(
        "div.work",
        null,
        list("needs_you", "Needs you", `Nothing needs you${where}.`, needed),
        today.needs_others.length > 0 &&
          list("needs_others", "Stuck, and needs somebody else", "", needed),
        list("running", "Running", `Nothing is running${where}.`, running),
        list("landed", "Landed", `Nothing landed${where} in this period.`, (it) =>
          landed(it, today),
        ),
      ),
      h("div.side", null, spent(today), unfinished(today)),
    ),
  );
}

/** @param {Subject} subject */
function needed(subject) {
  const { task, title, diagnosis } = subject;
  const text = [
    taskLink({ number: task.number, title }),
    h("p.note", null, explanation(diagnosis)),
    task.state === "blocked" && task.result && prose(task.result, "div.prose.quote"),
    laterMessages(subject),
  ];
  const needsLander = subject.prompt === "land" && diagnosis.reason === "awaiting_review";
  const badge = needsLander
    ? h("span.badge.alarm", null, "Needs a lander")
    : reasonBadge(diagnosis);
  return row(task.number, badge || stateBadge(task.state), text, nextStep(subject));
}

/**
 * The one button that moves a task on.
 * @param {Subject} subject
 */
function nextStep(subject) {
  const { task, prompt, choices, handoff, next } = subject;
  const open = (/** @type {string} */ label) =>
    h(
      "a.button",
      {
        id: `open-${task.number}`,
        href: taskAddress(task.number),
        "aria-label": `${label} #${task.number}`,
      },
      label,
    );
  if (prompt === "decide" && choices.main) return decisionButton(subject, choices.main);
  if (prompt === "hand_off")
    return copyButton(
      () => onThisStore(handoff),
      "Copy hand-off",
      `the hand-off line of #${task.number}`,
    );
  if (next && (prompt === "land" || prompt === "run"))
    return copyButton(() => onThisStore(next), "Copy command", `the next step of #${task.number}`);
  return open(prompt === "read" ? "Review" : "Open");
}

/** @param {Subject} subject */
function running({ task, title, diagnosis }) {
  const badge = task.review
    ? h("span.badge", { "data-state": "ready" }, "In review")
    : (diagnosis.reason === "vendor_limit" && reasonBadge(diagnosis)) || stateBadge(task.state);
  const doing = task.review
    ? [agentName(task.review.by), " is reviewing it."]
    : explanation(diagnosis);
  const text = [taskLink({ number: task.number, title }), h("p.note", null, doing)];
  return row(
    task.number,
    badge,
    text,
    task.usage.runs > 0 && h("span.note", null, cost(task.usage)),
  );
}

/**
 * @param {Subject} subject
 * @param {Today} today
 */
function landed({ task, title }, { position }) {
  const { applied_commit, contributors, branch, usage } = task;
  const facts = [
    ago(task.updated_at, position.now),
    contributors.length > 0 && [" · by ", agentNames(contributors, ", ")],
    applied_commit && [
      " · ",
      h("code", null, applied_commit.slice(0, 8)),
      branch && ` on ${branch}`,
    ],
    task.unchecked && " · unchecked",
  ];
  const text = [taskLink({ number: task.number, title }), h("p.note", null, facts)];
  return row(
    task.number,
    stateBadge(task.state),
    text,
    usage.runs > 0 && h("span.note", null, cost(usage)),
  );
}

/** @param {Today} today */
function spent({ usage, usage_by_agent, usage_since }) {
  const { cost_usd, runs, runs_without_cost } = usage;
  const byAgent = Object.entries(usage_by_agent).map(([name, used]) => [
    h("dt", null, agentName(name)),
    h("dd", null, cost(used)),
  ]);
  return h(
    "section.panel",
    { key: "cost", "aria-label": "Cost" },
    h("h2", null, "Cost"),
    runs > 0 &&
      h(
        "p.figure",
        null,
        cost_usd === null
          ? "Unknown"
          : `${dollars(cost_usd)}${runs_without_cost ? " or more" : ""}`,
      ),
    h("p.note", null, `${runs ? count(runs, "run") : "No runs"} since ${dateTime(usage_since)}.`),
    h("dl.amounts", null, byAgent),
    h("a", { href: viewLink({ view: "agents" }) }, "Spending and budgets"),
  );
}

/** @param {Today} today */
function unfinished({ unfinished }) {
  const states = Object.entries(unfinished).map(([state, count]) => [
    h("dt", null, h("a", { href: viewLink({ view: "tasks", state }) }, capital(state))),
    h("dd", null, number(count)),
  ]);
  return (
    states.length > 0 &&
    h(
      "section.panel",
      { key: "unfinished", "aria-label": "Unfinished" },
      h("h2", null, "Unfinished"),
      h("dl.amounts", null, states),
    )
  );
}
