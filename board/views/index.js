// The views, and which of them an address asks for.

import { Refusal } from "../refusal.js";
import { loadToday } from "./today.js";

/** @import { Loader, Route } from "../types.d.ts" */

/** `hasPast` says whether the view can show an earlier moment. */
export const TABS = [
  { name: "today", label: "Today", hasPast: false },
  { name: "tasks", label: "Tasks", hasPast: true },
  { name: "plans", label: "Plans", hasPast: true },
  { name: "queue", label: "Queue", hasPast: false },
  { name: "agents", label: "Agents", hasPast: false },
];

/**
 * Half of the page's code is for the other views, and the first one does not wait for that.
 * @type {Record<string, () => Promise<Loader>>}
 */
const LOADERS = {
  today: async () => loadToday,
  tasks: async () => (await import("./tasks.js")).loadTasks,
  plans: async () => (await import("./plan.js")).loadPlan,
  queue: async () => (await import("./queue.js")).loadQueue,
  agents: async () => (await import("./agents.js")).loadAgents,
  task: async () => (await import("./task.js")).loadTask,
};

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
export async function loadView(route, grant, options) {
  const load = await LOADERS[viewOf(route)]?.().catch(() => null);
  // A browser does not ask again for a module that it has failed to fetch.
  if (!load)
    throw new Refusal(500, {
      error: "a part of the page could not be fetched",
      hint: "Reload the page.",
    });
  return load(route, grant, options);
}

/** Fetches the other views' code while the hub is known to be there. */
export function preloadViews() {
  Promise.allSettled(Object.values(LOADERS).map((load) => load()));
}
