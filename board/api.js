// The hub's routes. The token goes in a header and never in a cookie, so no other site can use it.

import { Refusal } from "./refusal.js";
import { shellWord } from "./text.js";

/** @import { Operation, Reply, Request } from "./types.d.ts" */

/** @typedef {{ token: string, store_options: string | null }} Pass */

export const PASS_KEY = `batonlog ${location.pathname}`;
const LOOPBACK = /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/;

/** @type {Pass | null} */
let pass = null;

/** Loads the sign-in that this browser has stored, and returns whether there is one. */
export function recall() {
  try {
    pass = JSON.parse(localStorage.getItem(PASS_KEY) ?? "null");
  } catch {
    // A browser that allows no storage stays signed in for as long as the page is open.
  }
  return pass !== null;
}

/** @param {Pass | null} next */
export function keep(next) {
  pass = next;
  try {
    if (next) localStorage.setItem(PASS_KEY, JSON.stringify(next));
    else localStorage.removeItem(PASS_KEY);
  } catch {
    // Storage is not allowed, so the sign-in lasts only as long as the page.
  }
}

/** @param {string} ticket */
export async function redeem(ticket) {
  keep(await (await send("board/sign-in", { method: "POST" }, ticket)).json());
}

/** @param {string} token A token, or a whole sign-in link. */
export async function signIn(token) {
  const ticket = /[#&]ticket=(\w+)/.exec(token)?.[1];
  if (ticket) return redeem(ticket);
  await send("v1/whoami", { method: "POST" }, token);
  keep({ token, store_options: null });
}

/** A link that signs another browser in, as this one is. */
export async function signInLink() {
  const { ticket } = await call("board_ticket", null);
  return new URL(`.#ticket=${ticket}`, location.href).href;
}

/**
 * The command, with the options that it needs to reach this log.
 * @param {string} command
 */
export function onThisStore(command) {
  const url = new URL(".", location.href).href.replace(/\/$/, "");
  const isPlain = location.protocol === "http:" && !LOOPBACK.test(location.hostname);
  const own = ` --store ${shellWord(url)}${isPlain ? " --allow-plain-http" : ""}`;
  return command + (pass?.store_options ?? own);
}

/**
 * @template {Operation} Name
 * @param {Name} name
 * @param {Request<Name> | null} request
 * @param {{ key?: string, query?: Record<string, string>, signal?: AbortSignal }} [options]
 * @returns {Promise<Reply<Name>>}
 */
export async function call(name, request, { key, query, signal } = {}) {
  const headers = { "content-type": "application/json", ...(key && { "idempotency-key": key }) };
  const body = JSON.stringify(request ?? {});
  return (
    await send(query ? `v1/${name}?${new URLSearchParams(query)}` : `v1/${name}`, {
      method: "POST",
      headers,
      body,
      signal,
    })
  ).json();
}

/** @param {string} id */
export async function artifact(id) {
  return new Uint8Array(await (await send(`v1/artifacts/${encodeURIComponent(id)}`)).arrayBuffer());
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function send(path, options = {}, secret = pass?.token ?? "") {
  // A header can hold only these characters, and a token never has others.
  const authorization = `Bearer ${secret.replace(/[^!-~]/g, "?")}`;
  const response = await fetch(path, {
    ...options,
    headers: { ...options.headers, authorization },
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new Refusal(response.status, body?.error ? body : { error: `HTTP ${response.status}` });
}
