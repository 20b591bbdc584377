// The page's state: who is signed in, which view the URL asks for, and keeping that view up to
// date.

import { createTask } from "./actions.js";
import { call, keep, PASS_KEY, Refusal, recall, redeem } from "./api.js";
import { draw, h } from "./dom.js";
import { follow, paced } from "./live.js";
import { overview } from "./overview.js";
import { agentName, announce, problem } from "./parts.js";
import { checkOnce, replayBar } from "./replay.js";
import { current, HOME, link, moment, onChange, takeTicket } from "./route.js";
import { signInView } from "./signin.js";
import { taskView } from "./task.js";
import { firstLine, visible } from "./text.js";

/** @import { Board, Context, TaskPage, Grant, Position, Route, State } from "./types.d.ts" */

const [LANE_TASKS, PAGE, LARGEST_PAGE] = [12, 100, 10_000];
const LOAD_LIMIT_MS = 60_000;

const page = {
  /** @type {"connecting" | "live" | "lost" | "signed out"} */
  connection: "connecting",
  /** @type {Grant | null} */
  grant: null,
  /** @type {Refusal | null} Why the view failed to load, or why the sign-in ended. */
  refusal: null,
  /** @type {Board | null} */
  board: null,
  /** @type {TaskPage | null} */
  found: null,
  /** @type {Position | null} */
  position: null,
  /** The URL for which the replies above were fetched. */
  shown: HOME,
  limit: PAGE,
};
let session = new AbortController();
const refresh = paced(load);

async function start() {
  const ticket = takeTicket();
  const refusal = ticket === null ? null : await redeem(ticket).then(() => null, Refusal.from);
  if (!recall()) return signOut(refusal);
  connect();
  if (refusal) announce(`${refusal.message}. You are still signed in as before.`);
}

function connect() {
  Object.assign(page, { connection: "connecting", grant: null, refusal: null });
  listen();
  render();
  refresh(true);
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
  document.querySelector("dialog")?.close();
  Object.assign(page, {
    connection: "signed out",
    refusal,
    grant: null,
    board: null,
    found: null,
    position: null,
  });
  render();
}

/** @param {Refusal} refusal */
function fail(refusal) {
  if (page.connection === "signed out") return;
  if (refusal.status === 401) {
    const hint = "Its token was revoked, or the board was started again.";
    return signOut(new Refusal(401, { error: "this sign-in has ended", hint }));
  }
  Object.assign(page, refusal.isOutage ? { connection: "lost" } : { connection: "live", refusal });
  render();
}

async function load() {
  const [route, { signal }] = [current(), session];
  if (page.connection === "signed out") return;
  try {
    const [grant, reply] = await Promise.all([
      page.grant ?? call("whoami", null),
      fetchView(route),
    ]);
    if (signal.aborted) return void refresh(true);
    const hasMoved = page.grant !== null && route.task !== page.shown.task;
    Object.assign(page, {
      connection: "live",
      refusal: null,
      grant,
      shown: route,
      position: reply.position,
    });
    Object.assign(page, "columns" in reply ? { board: reply } : { found: reply });
    render();
    if (hasMoved) arrive();
    if (route.at) checkOnce();
  } catch (cause) {
    if (signal.aborted) refresh(true);
    else fail(Refusal.from(cause));
  }
}

/** @param {Route} route */
function fetchView(route) {
  const [at, options] = [moment(route), { signal: AbortSignal.timeout(LOAD_LIMIT_MS) }];
  if (route.task)
    return call("board_dossier", { task: route.task, at, limit: page.limit }, options);
  const request = {
    at,
    project: route.project || null,
    agent: route.agent || null,
    text: route.q,
    state: /** @type {State} */ (route.state) || null,
    archived: Boolean(route.archived),
    limit: route.state ? page.limit : LANE_TASKS,
  };
  return call("board_overview", request, options);
}

/** Moves the scroll position and the keyboard focus to the top, as loading a new page would. */
function arrive() {
  page.limit = PAGE;
  scrollTo(0, 0);
  document.querySelector("h1")?.focus({ preventScroll: true });
}

function render() {
  const { grant, position, shown, found } = page;
  const route = current();
  const mayAct = grant !== null && grant.role !== "reader" && !route.at && !shown.at;
  const isStale = link(shown) !== link({}) && !page.refusal && grant !== null;
  const task = shown.task && found?.file?.task;
  document.title = task
    ? visible(`#${task.number} ${firstLine(task.goal).slice(0, 80)} · batonlog`)
    : "batonlog";
  draw(
    /** @type {HTMLElement} */ (document.getElementById("page")),
    header(route, mayAct),
    h("main", { "aria-busy": isStale && "true" }, view(route, mayAct)),
    position && position.head_seq > 0 && replayBar(position, route),
    h("div.toast", { role: "status", mount() {} }),
  );
}

/**
 * @param {Route} route
 * @param {boolean} mayAct
 */
function header(route, mayAct) {
  const { connection, grant } = page;
  const status = connection === "live" && route.at ? "replay" : connection;
  const words = {
    connecting: "Connecting…",
    live: "Live",
    replay: "Replay",
    lost: "Connection lost. Reconnecting…",
    "signed out": "",
  };
  const leave = () => {
    keep(null);
    signOut(null);
  };
  return h(
    "header",
    null,
    h("a.brand", { href: link(HOME) }, h("img", { src: "board/icon.svg", alt: "" }), "batonlog"),
    h("span.connection", { role: "status", "data-status": status }, words[status]),
    grant && h("span.me", null, agentName(grant.agent), " ", h("span.tag", null, grant.role)),
    grant && h("button.quiet", { type: "button", onclick: leave }, "Sign out"),
    mayAct &&
      h(
        "button.primary",
        { type: "button", "aria-keyshortcuts": "n", onclick: newTask },
        "New task",
      ),
  );
}

/**
 * @param {Route} route
 * @param {boolean} mayAct
 */
function view(route, mayAct) {
  const { grant, refusal, board, found, shown } = page;
  if (page.connection === "signed out")
    return signInView(refusal, (why) => (why ? signOut(why) : connect()));
  if (refusal) {
    const home = h("a", { href: link(HOME) }, "Go to the live board");
    // Leave out the hub's hint, which is for the command line, and its line and column, which refer
    // to the request and not to the URL.
    const error = refusal.message.replace(
      /^the request cannot be read: (.*?)( at line \d+ column \d+)?$/s,
      "$1",
    );
    const said =
      refusal.status < 500
        ? new Refusal(refusal.status, { error, hint: "Check the link." })
        : refusal;
    return h("div.welcome", null, h("h1", null, "This cannot be shown"), problem(said), home);
  }
  if (!grant) return null;
  /** @type {Context} */
  const context = { route, grant, mayAct, showMore };
  return shown.task ? found && taskView(found, context) : board && overview(board, context);
}

async function newTask() {
  const board = page.board ?? (await call("board_overview", { limit: 1 }).catch(() => null));
  createTask(board, current().project);
}

function showMore() {
  if (page.limit === LARGEST_PAGE)
    announce("That is the most that a page lists. Use a filter, or the slider.");
  page.limit = Math.min(page.limit * 2, LARGEST_PAGE);
  refresh(true);
}

onChange(() => {
  if (location.hash.includes("ticket=")) return void start();
  render();
  refresh(true);
});
// Another tab has signed in or out.
addEventListener("storage", ({ key }) => {
  if (key === PASS_KEY || key === null) recall() ? connect() : signOut(null);
});
document.addEventListener("visibilitychange", listen);
addEventListener("keydown", (event) => {
  const isTyping =
    event.target instanceof Element &&
    event.target.closest("input:not([type=range]), textarea, select, dialog");
  const selector = ["/", "n"].includes(event.key) && `[aria-keyshortcuts="${event.key}"]`;
  const control = selector && document.querySelector(selector);
  if (
    isTyping ||
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    !(control instanceof HTMLElement)
  )
    return;
  event.preventDefault();
  control.focus();
  control.click();
});
start();
