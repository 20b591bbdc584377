// The reader's place on the page: the scroll position and the keyboard focus.

import { drafts } from "./storage.js";

/** @typedef {{ top: number, focus: string }} Place */

const MOST_PLACES = 100;

/** @type {Map<string, Place>} Where the reader was when they left each address. */
const places = new Map();
let lastFocus = "";
/** @type {ResizeObserver | undefined} Present while a scroll position waits for the page to grow. */
let growth;

history.scrollRestoration = "manual";
for (const input of ["wheel", "keydown", "pointerdown"])
  addEventListener(input, () => growth?.disconnect(), { passive: true });
addEventListener("pagehide", () => drafts.set("place", { address: location.hash, top: scrollY }));
addEventListener("focusin", () => {
  lastFocus = document.activeElement?.id ?? "";
});

/** @param {string} address */
export function leave(address) {
  places.delete(address);
  places.set(address, { top: scrollY, focus: lastFocus });
  if (places.size > MOST_PLACES) places.delete(places.keys().next().value ?? "");
}

/**
 * Puts the reader where they were if they are coming back, and otherwise at the top.
 * @param {string} address
 * @param {boolean} isReturning Whether they are coming back by a link, and not by the browser's history.
 */
export function arrive(address, isReturning) {
  const place = isReturning || history.state?.isVisited ? places.get(address) : undefined;
  markVisited();
  focus(place?.focus ?? "");
  scrollBackTo(place?.top ?? 0);
}

/**
 * A diff is fetched after its page, so the page may not be long enough yet.
 * @param {number} top
 */
function scrollBackTo(top) {
  growth?.disconnect();
  scrollTo(0, top);
  if (scrollY >= top - 1) return;
  growth = new ResizeObserver(() => {
    scrollTo(0, top);
    if (scrollY >= top - 1) growth?.disconnect();
  });
  growth.observe(document.body);
}

/** Puts the reader where they were before the page was reloaded. */
export function resume() {
  const { address, top } = drafts.get("place", { address: "", top: 0 });
  if (address === location.hash) scrollBackTo(top);
}

export function markVisited() {
  history.replaceState({ isVisited: true }, "");
}

/**
 * Redraws the page. If that moves or replaces what has the focus, the element with its id gets it.
 * @param {() => void} redraw
 */
export function keepingFocus(redraw) {
  const before = document.activeElement;
  redraw();
  if (!(before instanceof HTMLElement || before instanceof SVGElement)) return;
  if (before === document.activeElement) return;
  if (before.isConnected) before.focus({ preventScroll: true });
  else focus(before.id);
}

/** @param {string} id The page's heading stands in for an element that is gone. */
function focus(id) {
  (document.getElementById(id) ?? document.querySelector("h1"))?.focus({ preventScroll: true });
}
