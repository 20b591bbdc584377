// Every task by its state, or those that a filter or a search finds.

import { call } from "../api.js";
import { h } from "../dom.js";
import { checkbox, explanation, select, stateBadge } from "../parts.js";
import { adjust, link, moment, viewLink } from "../route.js";
import { capital, count, number } from "../text.js";
import { card, countedPanel, moreButton, reasonBadge, row, taskLink } from "./cards.js";

/** @import { Board, Card, Column, Loader, Route, State } from "../types.d.ts" */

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

const [LANE_TASKS, FIRST_STUCK, FOUND_TASKS, LISTED_TASKS] = [12, 4, 24, 100];

/** @type {Loader} */
export async function loadTasks(route, _, options) {
  const isStuck = route.state === "stuck";
  const limit =
    Number(route.limit) || (route.state ? LISTED_TASKS : route.q ? FOUND_TASKS : LANE_TASKS);
  const request = {
    at: moment(route),
    project: route.project || null,
    agent: route.agent || null,
    search: route.q,
    state: isStuck ? null : /** @type {State} */ (route.state) || null,
    only_stuck: isStuck,
    archived: Boolean(route.archived),
    limit,
  };
  const board = await call("board_overview", request, options);
  const draw = () => [
    h("h1.unseen", { tabindex: -1 }, "Tasks"),
    filters(board, route),
    route.state || route.q.trim() ? oneList(board, route, limit) : wholeBoard(board, route),
  ];
  return { title: "Tasks", position: board.position, projects: board.projects, draw };
}

/**
 * @param {Board} board
 * @param {Route} route
 */
function filters({ agents, columns }, route) {
  const names = [...new Set(["", ...agents.map((agent) => agent.name), route.agent])];
  const states = ["", "stuck", ...columns.map((column) => column.state)];
  const choose = (/** @type {Partial<Route>} */ choice) =>
    adjust({ view: "tasks", limit: "", ...choice });
  const isFiltered = route.q || route.project || route.agent || route.state || route.archived;
  return h(
    "div.filters",
    null,
    select(
      "State",
      route.state,
      states.map((state) => [state, capital(state) || "All states"]),
      (state) => choose({ state }),
    ),
    select(
      "Agent",
      route.agent,
      names.map((name) => [name, name || "All agents"]),
      (agent) => choose({ agent }),
    ),
    checkbox("With archived", Boolean(route.archived), (isOn) =>
      choose({ archived: isOn ? "1" : "" }),
    ),
    isFiltered && h("a", { href: viewLink({ view: "tasks", project: "" }) }, "Clear filters"),
  );
}

/**
 * @param {Board} board
 * @param {Route} route
 */
function wholeBoard(board, route) {
  if (matching(board) === 0)
    return h("p.nothing", null, nothingText(board, route), archivedHint(board));
  const { stuck, stuck_count } = board;
  const none =
    route.project || route.agent ? "None of the tasks that match is stuck." : "Nothing is stuck.";
  const all = h(
    "a.more",
    { id: "all-stuck", href: link({ view: "tasks", state: "stuck" }) },
    `See all ${number(stuck_count)} stuck`,
  );
  return [
    countedPanel(
      "Stuck",
      stuck_count,
      stuck.length
        ? h("ul", null, stuck.slice(0, FIRST_STUCK).map(stuckRow))
        : h("p.note", null, none),
      stuck_count > FIRST_STUCK && all,
    ),
    h(
      "div.lanes",
      null,
      LANES.map((states) => lane(states, board.columns)),
    ),
  ];
}

/** @param {Card} task */
function stuckRow(task) {
  return row(task.number, reasonBadge(task.diagnosis), [
    taskLink(task, "stuck"),
    h("p.note", null, explanation(task.diagnosis)),
  ]);
}

/**
 * @param {State[]} states
 * @param {Column[]} columns
 */
function lane(states, columns) {
  const all = states.flatMap((state) => columns.filter((column) => column.state === state));
  const filled = all.filter((column) => column.count > 0);
  const pile = (/** @type {Column} */ { state, count, tasks }) =>
    h(
      "section.pile",
      { key: state, "aria-label": capital(state) },
      h("h2", null, stateBadge(state), h("span.count", null, number(count))),
      h(
        "ul",
        null,
        tasks.map((task) => card(task)),
      ),
      count > tasks.length &&
        h(
          "a.more",
          { id: `all-${state}`, href: link({ view: "tasks", state }) },
          `See all ${number(count)}`,
        ),
    );
  return h(
    "div.lane",
    { key: states[0], class: !filled.length && "is-empty" },
    (filled.length ? filled : all.slice(0, 1)).map(pile),
  );
}

/**
 * The tasks of one state, the stuck ones, or the results of a search.
 * @param {Board} board
 * @param {Route} route
 * @param {number} limit
 */
function oneList(board, route, limit) {
  const { named, columns, stuck } = board;
  const isStuck = route.state === "stuck";
  const total = isStuck ? board.stuck_count : matching(board, route.state);
  const listed = isStuck ? stuck : columns.flatMap((column) => column.tasks);
  const others = listed.filter((task) => task.number !== named?.number);
  const elsewhere = route.state ? matching(board) - total : 0;
  const found = total
    ? `${count(total, route.state ? `${route.state} task` : "task")}${route.q ? " found" : ""}.`
    : nothingText(board, route);
  return [
    named &&
      h(
        "section.spread",
        { key: "named", "aria-label": "The task that you named" },
        h("ul", null, card(named, true)),
      ),
    h(
      "p.scope",
      { role: "status", class: !total && !named && "nothing" },
      (total > 0 || !named) && found,
      elsewhere > 0 && [
        " ",
        h(
          "a",
          { href: link({ view: "tasks", state: "", limit: "" }) },
          `Show the ${count(elsewhere, "other")} too`,
        ),
        ".",
      ],
      !isStuck && archivedHint(board),
    ),
    h(
      "section.spread",
      { "aria-label": route.q ? "Results" : capital(route.state) },
      h(
        "ul",
        null,
        others.map((task) => card(task, true)),
      ),
    ),
    total > listed.length &&
      moreButton("limit", limit, `Show more (${count(total - listed.length, "task")} left)`),
  ];
}

/**
 * How many tasks match, in one state or in all.
 * @param {Board} board
 */
function matching({ columns }, state = "") {
  return columns.reduce(
    (sum, column) => sum + (!state || column.state === state ? column.count : 0),
    0,
  );
}

/**
 * @param {Board} board
 * @param {Route} route
 */
function nothingText({ total }, { at, state }) {
  if (total === 0) return at ? "There were no tasks yet." : "There are no tasks yet.";
  return state ? `No ${state} task matches.` : "No task matches.";
}

/** @param {Board} board */
function archivedHint({ archived_count }) {
  const show = h(
    "a",
    { href: link({ view: "tasks", archived: "1" }) },
    `Show ${count(archived_count, "archived task")}`,
  );
  return archived_count > 0 && [" ", show, "."];
}
