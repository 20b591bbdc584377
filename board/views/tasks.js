// The board: what is stuck, the tasks by state, and the agents.

import { onThisStore } from "./api.js";
import { h } from "./dom.js";
import { agentName, agentNames, copyable, stateBadge } from "./parts.js";
import { adjust, HOME, link } from "./route.js";
import { capital, count, duration, firstLine, number } from "./text.js";

/** @import { Board, Card, Column, Context, Member, Reason, Route, State } from "./types.d.ts" */

/**
 * The lanes, which are shown side by side. Each always shows its first state, and shows the others
 * only when they have tasks.
 */
const LANES = /** @type {State[][]} */ ([
  ["open", "waiting"],
  ["claimed"],
  ["blocked", "failed"],
  ["ready"],
  ["applied", "completed", "cancelled", "superseded"],
]);

/** Why a task is stuck, in a word or two. */
const REASONS = /** @type {Map<Reason, string>} */ (
  new Map([
    ["awaiting_answer", "Needs an answer"],
    ["lease_expired", "Worker went silent"],
    ["attempts_exhausted", "Out of attempts"],
    ["failed", "Worker gave up"],
    ["need_cannot_be_met", "Need cannot be met"],
    ["rejected", "Rejected"],
    ["awaiting_review", "Needs a review"],
    ["answered", "Not resumed"],
    ["nobody_listening", "Nobody listening"],
    ["unclaimed", "Not claimed"],
    ["landing", "Lander went silent"],
    ["rounds_exhausted", "Out of rounds"],
    ["protected_path", "Changes a protected path"],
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
const FIRST_STUCK = 4;
const FIRST_AGENTS = 12;

/**
 * @param {Board} board
 * @param {Context} context
 */
export function overview(board, context) {
  const { route } = context;
  if (board.total === 0 && !route.at) return [firstStep(context), agents(board, route)];
  const only = board.columns.find((column) => column.state === route.state);
  const isEmpty = board.columns.every((column) => column.count === 0);
  const nothing = board.total ? "No task matches." : "There were no tasks yet.";
  return [
    h("h1.unseen", { tabindex: -1 }, "Board"),
    filters(board, route),
    isEmpty && h("p.nothing", null, nothing),
    h("div.summary", null, stuck(board), agents(board, route)),
    only ? oneState(only, context) : lanes(board.columns),
  ];
}

/** @param {Context} context */
function firstStep({ mayAct }) {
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
      mayAct && " Or use New task, above.",
    ),
  );
}

/**
 * @param {Board} board
 * @param {Route} route
 */
function filters(board, route) {
  /** @param {Event} event */
  const control = (event) => /** @type {HTMLInputElement} */ (event.target);
  /** @type {(name: "project" | "agent", choices: string[]) => ReturnType<typeof h>} */
  const select = (name, choices) =>
    h(
      "select",
      {
        key: name,
        "aria-label": capital(name),
        value: route[name],
        onchange: (/** @type {Event} */ event) => adjust({ [name]: control(event).value }),
      },
      [...new Set(["", ...choices, route[name]])].map((value) =>
        h("option", { key: value, value }, value || `All ${name}s`),
      ),
    );
  const isFiltered = route.q || route.project || route.agent || route.state || route.archived;
  return h(
    "div.filters",
    { role: "search" },
    h("input", {
      type: "search",
      "aria-label": "Search tasks",
      "aria-keyshortcuts": "/",
      placeholder: "Search goals, ids and numbers",
      value: route.q,
      oninput: (/** @type {Event} */ event) => adjust({ q: control(event).value }),
    }),
    select("project", board.projects),
    select(
      "agent",
      board.agents.map((agent) => agent.name),
    ),
    h(
      "label.tick",
      null,
      h("input", {
        type: "checkbox",
        checked: Boolean(route.archived),
        onchange: (/** @type {Event} */ event) =>
          adjust({ archived: control(event).checked ? "1" : "" }),
      }),
      "With archived",
    ),
    isFiltered &&
      h("a", { href: link({ ...HOME, at: route.at }), onclick: focusSearch }, "Clear filters"),
  );
}

function focusSearch() {
  /** @type {HTMLElement | null} */ (document.querySelector("[type=search]"))?.focus();
}

/** @param {Board} board */
function stuck({ stuck: cards, stuck_count }) {
  const unlisted = stuck_count - cards.length;
  const row = (/** @type {Card} */ card) =>
    h(
      "li",
      { key: card.number },
      h("span.badge.alarm", null, REASONS.get(card.diagnosis.reason)),
      h("div", null, taskLink(card), h("p.note", null, card.diagnosis.explanation)),
    );
  return h(
    "section.panel.stuck",
    { "aria-label": "Stuck" },
    h("h2", null, "Stuck", h("span.count", null, number(stuck_count))),
    cards.length
      ? folded(cards.map(row), FIRST_STUCK, unlisted)
      : h("p.note", null, "Nothing is stuck."),
  );
}

/**
 * @param {Board} board
 * @param {Route} route
 */
function agents({ agents, position }, route) {
  const weight = (/** @type {Member} */ it) => (it.holds ? 2 : 0) + (it.listening ? 1 : 0);
  const row = (/** @type {Member} */ { name, listening, last_seen_at, holds, holding }) => {
    const idleMs = last_seen_at && Date.parse(position.now) - Date.parse(last_seen_at);
    const presence = listening
      ? "listening"
      : last_seen_at && `seen ${duration(Number(idleMs))} ago`;
    const held = holding.map((task) => [
      " ",
      h("a", { href: link({ task: String(task) }) }, `#${task}`),
    ]);
    return h(
      "li",
      { key: name },
      h("span.dot", { class: listening && "on" }),
      h("a.agent", { href: link({ agent: name }) }, agentName(name)),
      h("span.note", null, presence),
      holds > 0 &&
        h(
          "span.held",
          null,
          "holds",
          held,
          holds > held.length && ` and ${number(holds - held.length)} more`,
        ),
    );
  };
  const rows = [...agents].sort((a, b) => weight(b) - weight(a)).map(row);
  if (!rows.length && !route.at) return null;
  return h(
    "section.panel.agents",
    { "aria-label": "Agents" },
    h("h2", null, "Agents", h("span.count", null, number(rows.length))),
    folded(rows, FIRST_AGENTS),
    route.at && h("p.note", null, "Those that held a task. The log does not record who listened."),
  );
}

/**
 * @param {ReturnType<typeof h>[]} rows
 * @param {number} first
 * @param {number} [unlisted] How many more tasks there are than those listed.
 */
function folded(rows, first, unlisted = 0) {
  const rest = rows.slice(first);
  const others =
    unlisted > 0 &&
    h("p.note", null, `The other ${number(unlisted)} come first in their states, below.`);
  return [
    h("ul", null, rows.slice(0, first)),
    rest.length > 0 &&
      h(
        "details",
        null,
        h("summary", null, `${number(rest.length + unlisted)} more`),
        h("ul", null, rest),
        others,
      ),
  ];
}

/** @param {Column[]} columns */
function lanes(columns) {
  const lane = (/** @type {State[]} */ states) => {
    const all = states.flatMap((state) => columns.filter((column) => column.state === state));
    const filled = all.filter((column) => column.count > 0);
    const shown = filled.length ? filled : all.slice(0, 1);
    return h(
      "div.lane",
      { key: states[0] },
      shown.map((column) => {
        const all = h(
          "a.more",
          { href: link({ state: column.state }) },
          `See all ${number(column.count)}`,
        );
        return pile(column, column.count > column.tasks.length && all);
      }),
    );
  };
  return h("div.lanes", null, LANES.map(lane));
}

/**
 * @param {Column} column
 * @param {Context} context
 */
function oneState(column, { showMore }) {
  const left = column.count - column.tasks.length;
  const more = h(
    "button.more",
    { type: "button", onclick: showMore },
    `Show more (${count(left, "task")} left)`,
  );
  return h("div.spread", null, pile(column, left > 0 && more));
}

/**
 * @param {Column} column
 * @param {import("./types.d.ts").Child} more
 */
function pile({ state, count, tasks }, more) {
  return h(
    "section.pile",
    { key: state, "aria-label": capital(state) },
    h("h2", null, stateBadge(state), h("span.count", null, number(count))),
    h("ul", null, tasks.map(card)),
    more,
  );
}

/** @param {Card} task */
function card(task) {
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
      diagnosis.stuck && h("span.badge.alarm", null, REASONS.get(diagnosis.reason)),
      h("bdi.tag", null, task.project),
      task.priority !== 0 && h("span.tag", null, `priority ${task.priority}`),
      task.criteria > 0 && h("span.tag", null, `${task.passing}/${task.criteria} pass`),
      h("span.age", { title: diagnosis.explanation }, duration(diagnosis.for_ms)),
    ),
  );
}

/** @param {Card} task */
function taskLink({ number, headline }) {
  const title = h("bdi", null, firstLine(headline) || "(no goal)");
  return h(
    "a.title",
    { href: link({ task: String(number) }) },
    h("span.number", null, `#${number}`),
    " ",
    title,
  );
}
