// The URL's fragment. It holds every choice, so any view can be shared. Browsers never send a
// fragment to a server.

/** @import { Route } from "./types.d.ts" */

/** @type {Route} */
export const HOME = {
  view: "",
  task: "",
  at: "",
  project: "",
  agent: "",
  q: "",
  state: "",
  archived: "",
  plan: "",
  skip: "",
  hours: "",
  limit: "",
  events: "",
};

/** Browsers ignore a page that changes its address many times a second, as a slider would. */
const WRITE_EVERY_MS = 200;

/** The fragment that is waiting to be written to the address bar, or the empty string. */
let unwritten = "";
let changed = (/** @type {boolean} */ _isNewPage) => {};

/**
 * @param {(isNewPage: boolean) => void} listener Is called on every change to the fragment. The flag
 * is false for one that `adjust` made.
 */
export function onChange(listener) {
  changed = listener;
  addEventListener("hashchange", () => {
    unwritten = "";
    listener(true);
  });
  // Write any waiting fragment first, so that a click follows or copies the current address.
  addEventListener("click", write, { capture: true });
}

/** @returns {Route} */
export function current() {
  const given = new URLSearchParams((unwritten || location.hash).slice(1));
  const route = { ...HOME };
  for (const name of /** @type {(keyof Route)[]} */ (Object.keys(HOME))) {
    route[name] = given.get(name) ?? "";
  }
  return route;
}

/** @param {Partial<Route>} changes */
export function link(changes) {
  const chosen = Object.entries({ ...current(), ...changes }).filter(([, value]) => value);
  // A bare `#` would make the browser scroll to the top by itself.
  return `#${new URLSearchParams(chosen.length ? chosen : { view: "today" })}`;
}

/**
 * A link to another view, which keeps only the project and the moment.
 * @param {Partial<Route>} choices
 */
export function viewLink(choices) {
  const { project, at } = current();
  return link({ ...HOME, project, at, ...choices });
}

/** @param {number | string} task */
export function taskAddress(task) {
  return link({ task: String(task), events: "" });
}

/** @param {string} address */
export function go(address) {
  write();
  location.hash = address;
}

/**
 * Changes the view without adding a history entry, so that the back button skips it.
 * @param {Partial<Route>} changes
 */
export function adjust(changes) {
  if (!unwritten) setTimeout(write, WRITE_EVERY_MS);
  unwritten = link(changes);
  changed(false);
}

function write() {
  if (unwritten) history.replaceState(history.state, "", unwritten);
  unwritten = "";
}

/** Takes a sign-in ticket out of the link, and out of this tab's history. */
export function takeTicket() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket !== null) history.replaceState(null, "", link({}));
  return ticket;
}

/**
 * An event's number, or a time.
 * @param {Route} route
 */
export function moment({ at }) {
  return /^\d+$/.test(at) ? Number(at) : at || null;
}
