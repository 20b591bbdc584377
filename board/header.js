// What is above every view: who is signed in, the list of views, the project and the search.

import { signInLink } from "./api.js";
import { h } from "./dom.js";
import { createTask } from "./forms/task_form.js";
import { agentName, control, copyButton, select } from "./parts.js";
import { adjust, current, go, HOME, link, viewLink } from "./route.js";
import { listedView, TABS, viewOf } from "./views/index.js";

/** @import { Connection, Grant, Route } from "./types.d.ts" */

const CONNECTION_WORDS = {
  connecting: "Connecting…",
  live: "Live",
  replay: "Replay",
  lost: "Connection lost. Reconnecting…",
  "signed out": "",
};

/**
 * @param {{ connection: Connection, grant: Grant | null, projects: string[] }} page
 * @param {Route} route
 * @param {() => void} signOut
 */
export function header({ connection, grant, projects }, route, signOut) {
  const status = connection === "live" && route.at ? "replay" : connection;
  const mayCreate = grant && grant.role !== "reader" && !route.at;
  const onclick = () => createTask(projects, route.project);
  return h(
    "header",
    null,
    h(
      "div.bar",
      null,
      grant && [
        skipButton("Skip to the page", "h1"),
        skipButton("Skip to the history", "[type=range]"),
      ],
      h("a.brand", { href: link(HOME) }, h("img", { src: "board/icon.svg", alt: "" }), "batonlog"),
      h("span.connection", { role: "status", "data-status": status }, CONNECTION_WORDS[status]),
      grant && account(grant, signOut),
      mayCreate &&
        h("button.primary", { type: "button", "aria-keyshortcuts": "n", onclick }, "New task"),
    ),
    grant && h("div.bar", { key: "views" }, tabs(route), finder(route, projects)),
  );
}

/**
 * @param {string} label
 * @param {string} selector
 */
function skipButton(label, selector) {
  return h("button.skip", { key: label, type: "button", onclick: () => focusOn(selector) }, label);
}

/** @param {string} selector */
function focusOn(selector) {
  /** @type {HTMLElement | null} */ (document.querySelector(selector))?.focus();
}

/**
 * @param {Grant} grant
 * @param {() => void} signOut
 */
function account({ agent, role }, signOut) {
  return h(
    "details.me",
    null,
    h("summary", null, agentName(agent), " ", h("span.tag", null, role)),
    h(
      "div.panel",
      null,
      copyButton(signInLink, "Copy a sign-in link", "a link that signs another browser in as you"),
      h("button.small", { key: "out", type: "button", onclick: signOut }, "Sign out"),
    ),
  );
}

/** @param {Route} route */
function tabs(route) {
  const shown = viewOf(route);
  const tab = (/** @type {typeof TABS[number]} */ { name, label, hasPast }) =>
    h(
      "a",
      {
        key: name,
        href: viewLink({ view: name, ...(!hasPast && { at: "" }) }),
        "aria-current": name === shown && "page",
      },
      label,
    );
  return h("nav", { "aria-label": "Views" }, TABS.map(tab));
}

/**
 * @param {Route} route
 * @param {string[]} projects
 */
function finder(route, projects) {
  /** @param {Event} event */
  function oninput(event) {
    const q = control(event).value;
    // The first letter starts a new page, so that Back returns to the view that the search began in.
    if (viewOf(current()) === "tasks") adjust({ view: "tasks", q, limit: "" });
    else go(viewLink({ view: "tasks", q }));
  }
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (!["Enter", "ArrowDown"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    focusOn("main:not([aria-busy]) .card a");
  }
  const choices = [...new Set(["", ...projects, route.project])];
  return h(
    "div.finder",
    { role: "search" },
    !route.task &&
      select(
        "Project",
        route.project,
        choices.map((name) => [name, name || "All projects"]),
        (project) => adjust({ view: listedView(route), project, plan: "", skip: "", limit: "" }),
      ),
    h("input", {
      key: "search",
      id: "search",
      type: "search",
      "aria-label": "Search tasks",
      "aria-keyshortcuts": "/",
      placeholder: "Words, or #number",
      value: route.q,
      oninput,
      onkeydown,
    }),
  );
}
