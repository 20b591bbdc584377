// A task's dependencies and dependants, drawn from left to right.

import { h } from "./dom.js";
import { link } from "./route.js";
import { capital, firstLine } from "./text.js";

/** @import { Graph } from "./types.d.ts" */

const [WIDTH, HEIGHT, GAP_X, GAP_Y, MARGIN] = [204, 54, 44, 12, 4];
const LABEL_CHARS = 26;

/**
 * @param {Graph} graph
 * @param {number} own The number of the task whose page this is.
 */
export function graph({ nodes, edges, has_more }, own) {
  const numbers = Object.keys(nodes).map(Number);
  const columns = inColumns(numbers, edges);
  const rows = Math.max(...columns.map((column) => column.length));
  const places = new Map(
    columns.flatMap((column, depth) =>
      column.map((number, row) => {
        const y = (row + (rows - column.length) / 2) * (HEIGHT + GAP_Y);
        return [number, { x: MARGIN + depth * (WIDTH + GAP_X), y: MARGIN + y }];
      }),
    ),
  );
  const at = (/** @type {number | undefined} */ number) =>
    places.get(Number(number)) ?? { x: 0, y: 0 };

  const skips = (/** @type {(number | undefined)[]} */ [need, task]) =>
    at(task).x - at(need).x > 2 * WIDTH;
  const arrow = (/** @type {number[]} */ [need, task]) => {
    const [x1, y1] = [at(need).x + WIDTH, at(need).y + HEIGHT / 2];
    const [x2, y2] = [at(task).x - 2, at(task).y + HEIGHT / 2];
    const bend = GAP_X / 2;
    // An edge that skips a column curves down, so that it does not seem to start at a box that it
    // passes behind.
    const dip = skips([need, task]) ? HEIGHT : 0;
    const curve = `M${x1} ${y1}C${x1 + bend} ${y1 + dip} ${x2 - bend} ${y2 + dip} ${x2} ${y2}`;
    return h("path.edge", { d: `${curve}m-6 -4l6 4l-6 4` });
  };
  const box = (/** @type {number} */ number) => {
    const { state = "open", headline = "" } = nodes[number] ?? {};
    const [{ x, y }, title] = [at(number), [...firstLine(headline)]];
    const needs = edges.filter(([, task]) => task === number).map(([need]) => `#${need}`);
    return h(
      "a.node",
      {
        key: number,
        href: link({ task: String(number) }),
        "data-state": state,
        "aria-current": number === own && "page",
      },
      h(
        "title",
        null,
        `#${number} ${capital(state)}: ${title.join("")}`,
        needs.length > 0 && `. Needs ${needs.join(", ")}`,
      ),
      h("rect", { x, y, width: WIDTH, height: HEIGHT, rx: 8 }),
      h("text.state", { x: x + 12, y: y + 21 }, `#${number} ${capital(state)}`),
      h(
        "svg",
        { x: x + 12, y: y + 26, width: WIDTH - 18, height: 22 },
        h(
          "text",
          { y: 15 },
          title.slice(0, LABEL_CHARS).join(""),
          title.length > LABEL_CHARS && "…",
        ),
      ),
    );
  };

  /** @param {HTMLElement} frame */
  const centre = (frame) =>
    requestAnimationFrame(() => frame.scrollTo(at(own).x + (WIDTH - frame.clientWidth) / 2, 0));
  const width = 2 * MARGIN + columns.length * (WIDTH + GAP_X) - GAP_X;
  const height =
    2 * MARGIN + rows * (HEIGHT + GAP_Y) - GAP_Y + (edges.some(skips) ? HEIGHT / 2 : 0);
  return [
    h(
      "div.graph",
      { key: own, made: centre },
      h("svg", { width, height }, edges.map(arrow), columns.flat().map(box)),
    ),
    h(
      "p.note",
      null,
      "An arrow leads from a task to one that needs it.",
      has_more && " Only the nearest are shown.",
    ),
  ];
}

/**
 * Each task goes in the column after the last of its needs.
 * @param {number[]} numbers
 * @param {number[][]} edges
 */
function inColumns(numbers, edges) {
  const columns = [];
  for (let left = numbers; left.length > 0; ) {
    const waits = new Set(
      edges.filter(([need]) => left.includes(Number(need))).map(([, task]) => task),
    );
    const free = left.filter((number) => !waits.has(number));
    columns.push(free.length ? free : left);
    left = free.length ? left.filter((number) => waits.has(number)) : [];
  }
  return columns;
}
