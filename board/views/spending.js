// Money: a chart of what each agent spent on each day, and how much of a budget is used.

import { h } from "../dom.js";
import { agentName, table } from "../parts.js";
import { cost, dollars } from "../text.js";

/** @import { Usage } from "../types.d.ts" */

const DAYS = 14;
/** The agents that spent less share the last colour. */
const COLOURS = 6;
const [TOP, BARS_HEIGHT, LABELS_HEIGHT] = [18, 160, 22];
const DATES = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  month: "short",
  day: "numeric",
});

/** The start of each day in this browser's time zone, oldest first. */
export function lastDays() {
  const now = new Date();
  return Array.from(
    { length: DAYS },
    (_, day) => new Date(now.getFullYear(), now.getMonth(), now.getDate() + day + 1 - DAYS),
  );
}

/** @param {{ most_usd: number, used: Usage, is_reached?: boolean }} budget */
export function budgetMeter({ most_usd, used, is_reached }) {
  return h(
    "p.progress",
    { class: is_reached && "alarm" },
    h("progress", {
      max: most_usd || 1,
      value: String(used.cost_usd ?? 0),
      "aria-label": "Budget used",
    }),
    `Spent ${used.runs ? cost(used) : "nothing"} of ${dollars(most_usd)}`,
    is_reached && h("span.badge.alarm", null, "Reached"),
  );
}

/**
 * @param {Date[]} days
 * @param {Record<string, Usage>[]} spending
 */
export function spendingChart(days, spending) {
  const byDay = spending.map((day) => new Map(Object.entries(day)));
  const totalOf = (/** @type {string} */ name) => knownCost(byDay.map((day) => day.get(name)));
  const names = [...new Set(byDay.flatMap((day) => [...day.keys()]))].sort(
    (a, b) => totalOf(b) - totalOf(a),
  );
  if (names.length === 0)
    return h("p.note", null, `No agent has been run in the last ${DAYS} days.`);
  const colour = (/** @type {string} */ name) => Math.min(names.indexOf(name), COLOURS - 1);
  const most = Math.max(...byDay.map((day) => knownCost([...day.values()]))) || 1;
  const bars = byDay.map((day, place) =>
    bar(day, /** @type {Date} */ (days[place]), place, most, colour),
  );
  const key = names.map((name) =>
    h("li", { key: name }, h("span.swatch", { "data-colour": colour(name) }), agentName(name)),
  );
  const rows = byDay.flatMap((day, place) =>
    [...day].map(([name, used]) => [
      DATES.format(days[place]),
      agentName(name),
      String(used.runs),
      cost(used),
    ]),
  );
  const hasUnknown = byDay.some((day) => [...day.values()].some((used) => used.runs_without_cost));
  return [
    h(
      "svg.chart",
      {
        width: "100%",
        height: TOP + BARS_HEIGHT + LABELS_HEIGHT,
        role: "img",
        "aria-label": "Spending by day and agent. The table below has its figures.",
      },
      bars,
    ),
    h("ul.legend", null, key),
    hasUnknown && h("p.note", null, "A plus marks a day with runs of unknown cost."),
    h(
      "details",
      null,
      h("summary", null, "The figures"),
      table("Spending", ["Day", "Agent", "Runs", "Cost"], rows.reverse()),
    ),
  ];
}

/**
 * @param {Map<string, Usage>} day
 * @param {Date} date
 * @param {number} place
 * @param {number} most What the tallest bar stands for.
 * @param {(name: string) => number} colour
 */
function bar(day, date, place, most, colour) {
  const across = (/** @type {number} */ part) => `${((place + part) * 100) / DAYS}%`;
  let y = TOP + BARS_HEIGHT;
  const parts = [...day]
    .sort(([a], [b]) => colour(a) - colour(b))
    .map(([name, used]) => {
      const height = ((used.cost_usd ?? 0) / most) * BARS_HEIGHT;
      y -= height;
      const title = h("title", null, `${name}, ${DATES.format(date)}: ${cost(used)}`);
      return h(
        "rect",
        {
          key: name,
          x: across(0.15),
          width: `${70 / DAYS}%`,
          y,
          height,
          "data-colour": colour(name),
        },
        title,
      );
    });
  const [all, isKnown] = [[...day.values()], (/** @type {Usage} */ used) => used.cost_usd !== null];
  const total = all.some(isKnown) ? dollars(knownCost(all)) : "";
  return h(
    "g",
    { key: place, class: knownCost(all) === most && "is-tallest" },
    parts,
    h(
      "text.total",
      { x: across(0.5), y: y - 5, class: place === DAYS - 1 && "is-last" },
      total,
      all.some((used) => used.runs_without_cost) && "+",
    ),
    h("text", { x: across(0.5), y: TOP + BARS_HEIGHT + 16 }, date.getDate()),
  );
}

/** @param {(Usage | undefined)[]} usages */
function knownCost(usages) {
  return usages.reduce((sum, used) => sum + (used?.cost_usd ?? 0), 0);
}
