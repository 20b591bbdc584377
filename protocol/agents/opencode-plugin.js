// Written by `batonlog setup`. Remove this line to keep your own edits.
// It gives opencode the hooks that other harnesses take from a settings file.

import { spawn } from "node:child_process";

/** The program, then the options that name the agent and the store. */
const COMMAND = ["batonlog"];
const TIME_LIMIT_MS = 10_000;

/**
 * @typedef {{ type: string, text?: string, synthetic?: boolean, id?: string, sessionID?: string, messageID?: string }} Part
 * @typedef {{ promptAsync(request: { path: { id: string }, body: { parts: Part[] } }): Promise<unknown> }} Sessions
 */

/**
 * What a hook printed. It is empty on any fault, which must not hold a session up.
 * @param {string} event
 * @param {string} session
 * @returns {Promise<string>}
 */
function hook(event, session) {
  const [program = "", ...options] = COMMAND;
  return new Promise((resolve) => {
    const child = spawn(program, ["hook", event, ...options], {
      stdio: ["pipe", "pipe", "ignore"],
      timeout: TIME_LIMIT_MS,
    });
    let printed = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => {
      printed += chunk;
    });
    child.on("error", () => resolve("")).on("close", () => resolve(printed.trim()));
    child.stdin.on("error", () => resolve("")).end(JSON.stringify({ session_id: session }));
  });
}

/** @param {{ client: { session: Sessions } }} opencode */
export const Batonlog = async ({ client }) => ({
  /**
   * @param {{ sessionID: string }} input
   * @param {{ message: { id: string }, parts: Part[] }} output
   */
  "chat.message": async ({ sessionID }, { message, parts }) => {
    const text = await hook("prompt", sessionID);
    if (text) {
      const id = `prt_${message.id.replace(/^msg_/, "")}batonlog`;
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    }
  },

  /** @param {{ event: { type: string, properties: { sessionID: string } } }} input */
  event: async ({ event }) => {
    if (event.type !== "session.idle") return;
    const id = event.properties.sessionID;
    const reminder = await hook("stop", id);
    if (reminder) {
      const parts = [{ type: "text", text: JSON.parse(reminder).reason }];
      await client.session.promptAsync({ path: { id }, body: { parts } }).catch(() => {});
    }
  },
});
