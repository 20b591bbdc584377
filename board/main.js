// The page's state: who is signed in, which view the URL asks for, and keeping that view up to
// date.

import { call, keep, PASS_KEY, recall, redeem } from "./api.js";
import { draw, h } from "./dom.js";
import { closeForm, onSent } from "./forms/dialog.js";
import { header } from "./header.js";
import { follow, paced } from "./live.js";
import { announce, problem } from "./parts.js";
import { arrive, keepingFocus, leave, markVisited, resume } from "./place.js";
import { Refusal } from "./refusal.js";
import { checkOnce, replayBar } from "./replay.js";
import { current, HOME, link, onChange, takeTicket } from "./route.js";
import { signInView } from "./signin.js";
import { drafts } from "./storage.js";
import { visible } from "./text.js";
import { loadView, preloadViews } from "./views/index.js";

/** @import { Connection, Grant, Route, View, Visit } from "./types.d.ts" */

const LOAD_LIMIT_MS = 60_000;
/** By then the first view has been painted. */
const PRELOAD_AFTER_MS = 100;

const page = {
  /** @type {Connection} */
  connection: "connecting",
  /** @type {Grant | null} */
  grant: null,
  /** @type {Refusal | null} Why the view failed to load, or why the sign-in ended. */
  refusal: null,
  /** @type {View | null} */
  view: null,
  /** The URL for which the view was fetched. */
  shown: HOME,
  /** @type {string[]} */
  projects: [],
  /** @type {Visit} */
  visit: {},
  /** Whether the reader has followed a link, and its view is not shown yet. */
  isArriving: false,
};
let session = new AbortController();
const refresh = paced(load);

async function start() {
  const ticket = takeTicket();
  markVisited();
  const refusal = ticket === null ? null : await redeem(ticket).then(() => null, Refusal.from);
  if (!recall()) return signOut(refusal);
  connect();
  if (refusal) announce(`${refusal.message}. You are still signed in as before.`);
}

function connect() {
  Object.assign(page, { connection: "connecting", grant: null, refusal: null });
  listen();
  refresh(true);
  render();
}

/** A browser allows only six connections to a hub, so a hidden tab closes its own. */
function listen() {
  session.abort();
  session = new AbortController();
  if (document.hidden || page.connection === "signed out") return;
  follow(session.signal, () => refresh(page.connection === "lost"), fail);
}

/** @param {Refusal | null} refusal */
function signOut(refusal) {
  session.abort();
  closeForm();
  Object.assign(page, { connection: "signed out", refusal, grant: null, view: null, projects: [] });
  render();
}

function forgetSignIn() {
  keep(null);
  drafts.clear();
  signOut(null);
}

/** @param {Refusal} refusal */
function fail(refusal) {
  if (page.connection === "signed out") return;
  if (refusal.status === 401) {
    const hint = "Its token has expired or was revoked, or the board was started again.";
    return signOut(new Refusal(401, { error: "this sign-in has ended", hint }));
  }
  Object.assign(page, refusal.isOutage ? { connection: "lost" } : { connection: "live", refusal });
  render();
}

async function load() {
  const { signal } = session;
  if (page.connection === "signed out") return;
  try {
    const grant = page.grant ?? (await call("whoami", null));
    const route = current();
    const view = await loadView(route, grant, { signal: AbortSignal.timeout(LOAD_LIMIT_MS) });
    if (signal.aborted) return void refresh(true);
    // The reader has gone on to another page, whose load has been asked for.
    if (page.isArriving && link(route) !== link({})) return;
    show(view, route, grant);
    if (route.at) checkOnce();
  } catch (cause) {
    if (signal.aborted) refresh(true);
    else fail(Refusal.from(cause));
  }
}

/**
 * @param {View} view
 * @param {Route} route
 * @param {Grant} grant
 */
function show(view, route, grant) {
  const { shown: before, isArriving } = page;
  const isFirst = !page.view;
  const isSearching = document.activeElement?.id === "search";
  if (isArriving) leave(link(before));
  if (route.task !== before.task || route.at !== before.at) page.visit = {};
  page.projects = view.projects ?? page.projects;
  Object.assign(page, {
    connection: "live",
    refusal: null,
    grant,
    view,
    shown: route,
    isArriving: false,
  });
  render();
  if (isArriving && isSearching && route.q && !route.task) markVisited();
  else if (isArriving) arrive(link(route), Boolean(before.task) && !route.task);
  else if (isFirst) resume();
  if (isFirst) setTimeout(preloadViews, PRELOAD_AFTER_MS);
}

function render() {
  const { grant, view, shown } = page;
  const route = current();
  const isStale = link(shown) !== link({}) && !page.refusal && grant !== null;
  document.title = visible(view ? `${view.title} · batonlog` : "batonlog");
  keepingFocus(() =>
    draw(
      /** @type {HTMLElement} */ (document.getElementById("page")),
      header(page, route, forgetSignIn),
      h("main", { "aria-busy": isStale && "true" }, content()),
      view && view.position.head_seq > 0 && replayBar(view.position, route),
      h("div.toast", { role: "status", mount() {} }),
    ),
  );
}

function content() {
  const { grant, refusal, view, shown, visit } = page;
  if (page.connection === "signed out")
    return signInView(refusal, (why) => (why ? signOut(why) : connect()));
  if (refusal) {
    const home = h("a", { href: link(HOME) }, "Go to the live board");
    const hint = refusal.status < 500 ? "Check the link." : refusal.hint;
    const said = new Refusal(refusal.status, { error: refusal.message, hint });
    return h(
      "div.welcome",
      null,
      h("h1", { tabindex: -1 }, "This cannot be shown"),
      problem(said),
      home,
    );
  }
  return grant && view?.draw({ route: shown, grant, visit, redraw: render });
}

onChange((isNewPage) => {
  if (location.hash.includes("ticket=")) return void start();
  if (isNewPage) closeForm();
  page.isArriving ||= isNewPage;
  render();
  refresh(true);
});
onSent(() => refresh(true));
// Another tab has signed in or out.
addEventListener("storage", ({ key }) => {
  if (key === PASS_KEY || key === null) recall() ? connect() : signOut(null);
});
document.addEventListener("visibilitychange", listen);
addEventListener("keydown", (event) => {
  const { target, key, ctrlKey, metaKey, altKey } = event;
  const isTyping =
    target instanceof Element &&
    target.closest("input:not([type=range], [type=checkbox]), textarea, select, dialog");
  if (isTyping || ctrlKey || metaKey || altKey || !["/", "n", "h"].includes(key)) return;
  const control = document.querySelector(`[aria-keyshortcuts="${key}"]`);
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  control.focus();
  if (control instanceof HTMLInputElement) control.select();
  else control.click();
});
start();
