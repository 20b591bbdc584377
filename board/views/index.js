// The views, and which of them an address asks for.

import { loadAgents } from "./agents.js";
import { loadPlan } from "./plan.js";
import { loadQueue } from "./queue.js";
import { loadTask } from "./task.js";
import { loadTasks } from "./tasks.js";
import { loadToday } from "./today.js";

/** @import { Loader, Route } from "../types.d.ts" */

/** `hasPast` says whether the view can show an earlier moment. */
export const TABS = [
  { name: "today", label: "Today", hasPast: false, load: loadToday },
  { name: "tasks", label: "Tasks", hasPast: true, load: loadTasks },
  { name: "plans", label: "Plans", hasPast: true, load: loadPlan },
  { name: "queue", label: "Queue", hasPast: false, load: loadQueue },
  { name: "agents", label: "Agents", hasPast: false, load: loadAgents },
];

/** @param {Route} route */
export function viewOf(route) {
  return route.task ? "task" : listedView(route);
}

/**
 * The view that the address asks for, or that its task's page leads back to.
 * @param {Route} route
 */
export function listedView({ view, at, project, agent, q, state, archived }) {
  const named = TABS.find(({ name, hasPast }) => name === view && (hasPast || !at));
  return named?.name ?? (at || project || agent || q || state || archived ? "tasks" : "today");
}

/** @type {Loader} */
export function loadView(route, grant, options) {
  const load = TABS.find(({ name }) => name === viewOf(route))?.load ?? loadTask;
  return load(route, grant, options);
}
