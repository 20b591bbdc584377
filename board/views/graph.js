// Tasks and their dependencies, drawn from left to right.

import { h } from "../dom.js";
import { taskAddress } from "../route.js";
import { capital } from "../text.js";
import { Graph, layout } from "../vendor/dagre.js";

/** @import { Milestones, State } from "../types.d.ts" */

/**
 * @typedef {{ number: number, state: State, title: string, milestones?: Milestones, isStuck?: boolean }} Node
 * @typedef {{ x: number, y: number }} Point
 * @typedef {{ width: number, height: number, corners: Map<number, Point>, arrows: Point[][] }} Layout
 */

const [WIDTH, HEIGHT, MILESTONES_HEIGHT, MARGIN] = [244, 54, 26, 4];
const LABEL_CHARS = 34;
/** More would take seconds to lay out, and could not be read. */
const MOST_EDGES = 600;

/** @type {(keyof Milestones)[]} */
export const MILESTONES = ["written", "checked", "reviewed", "landed"];
export const MARKS = {
  pending: { sign: "", words: "not yet" },
  active: { sign: "…", words: "in progress" },
  passed: { sign: "✓", words: "yes" },
  failed: { sign: "✕", words: "failed" },
  not_needed: { sign: "–", words: "not needed" },
};

/** @type {{ shape: string, layout: Layout } | null} A live update seldom changes the graph's shape. */
let last = null;

/**
 * @param {Node[]} nodes
 * @param {number[][]} edges
 * @param {number} [own] The number of the task whose page this is.
 */
export function graph(nodes, edges, own) {
  if (edges.length > MOST_EDGES)
    return h("p.note", null, "There are too many dependencies to draw.");
  const height = HEIGHT + (nodes[0]?.milestones ? MILESTONES_HEIGHT : 0);
  const shape = JSON.stringify([nodes.map((node) => node.number), edges, height]);
  if (last?.shape !== shape) last = { shape, layout: arranged(nodes, edges, height) };
  const { corners, arrows, ...size } = last.layout;
  const needsOf = (/** @type {number} */ number) =>
    edges.filter(([, task]) => task === number).map(([need]) => `#${need}`);
  const boxes = nodes.map((node) =>
    box(node, corners.get(node.number) ?? { x: 0, y: 0 }, needsOf(node.number), own),
  );
  /** @param {HTMLElement} frame */
  const centre = (frame) =>
    requestAnimationFrame(() =>
      frame.scrollTo((corners.get(own ?? 0)?.x ?? 0) + (WIDTH - frame.clientWidth) / 2, 0),
    );
  return h("div.graph", { key: own, made: centre }, h("svg", size, arrows.map(arrow), boxes));
}

/**
 * @param {Node[]} nodes
 * @param {number[][]} edges
 * @param {number} height
 * @returns {Layout}
 */
function arranged(nodes, edges, height) {
  const drawing = new Graph().setGraph({
    rankdir: "LR",
    nodesep: 12,
    ranksep: 48,
    marginx: MARGIN,
    marginy: MARGIN,
  });
  for (const { number } of nodes) drawing.setNode(String(number), { width: WIDTH, height });
  for (const [need, task] of edges) drawing.setEdge(String(need), String(task), {});
  layout(drawing);
  const corner = (/** @type {unknown} */ number) => {
    const { x, y } = drawing.node(String(number));
    return { x: x - WIDTH / 2, y: y - height / 2 };
  };
  // An arrow leaves the middle of one box's right side, and goes round the boxes in its way.
  const arrows = edges.map(([need, task]) => {
    const [from, to] = [corner(need), corner(task)];
    /** @type {Point[]} */
    const between = drawing.edge(String(need), String(task)).points.slice(1, -1);
    const beside = between
      .filter((_, place) => place % 2 === 1)
      .flatMap(({ x, y }) => [
        { x: x - WIDTH / 2, y },
        { x: x + WIDTH / 2, y },
      ]);
    return [
      { x: from.x + WIDTH, y: from.y + height / 2 },
      ...beside,
      { x: to.x - 2, y: to.y + height / 2 },
    ];
  });
  const size = drawing.graph();
  return {
    width: size.width,
    height: size.height,
    arrows,
    corners: new Map(nodes.map(({ number }) => [number, corner(number)])),
  };
}

/** @param {Point[]} points */
function arrow(points) {
  const steps = points.map(({ x, y }, place) => {
    const from = points[place - 1];
    return from
      ? `C${(from.x + x) / 2} ${from.y} ${(from.x + x) / 2} ${y} ${x} ${y}`
      : `M${x} ${y}`;
  });
  return h("path.edge", { d: `${steps.join("")}m-6 -4l6 4l-6 4` });
}

/**
 * @param {Node} node
 * @param {Point} corner
 * @param {string[]} needs
 * @param {number} [own]
 */
function box({ number, state, title, milestones, isStuck }, { x, y }, needs, own) {
  const [letters, label] = [[...title], `#${number} ${capital(state)}${isStuck ? ", stuck" : ""}`];
  return h(
    "a.node",
    {
      key: number,
      id: `node-${number}`,
      href: taskAddress(number),
      class: isStuck && "alarm",
      "data-state": !isStuck && state,
      "aria-current": number === own && "page",
    },
    h("title", null, `${label}: ${title}`, needs.length > 0 && `. Needs ${needs.join(", ")}`),
    h("rect.frame", {
      x,
      y,
      width: WIDTH,
      height: HEIGHT + (milestones ? MILESTONES_HEIGHT : 0),
      rx: 8,
    }),
    h("text.state", { x: x + 12, y: y + 21 }, label),
    h(
      "svg",
      { x: x + 12, y: y + 26, width: WIDTH - 18, height: 22 },
      h(
        "text",
        { y: 15 },
        letters.slice(0, LABEL_CHARS).join(""),
        letters.length > LABEL_CHARS && "…",
      ),
    ),
    milestones &&
      MILESTONES.map((name, place) => {
        const [width, mark] = [(WIDTH - 20) / MILESTONES.length, milestones[name]];
        const left = x + 12 + place * width;
        return h(
          "g.milestone",
          { key: name, "data-mark": mark },
          h("rect", { x: left, y: y + HEIGHT - 2, width: width - 4, height: 5, rx: 2.5 }),
          h(
            "text",
            { x: left, y: y + HEIGHT + 16 },
            mark === "passed" ? name : `${MARKS[mark].sign}${name}`,
          ),
        );
      }),
  );
}
