// Listening for changes to the log, and reconnecting after a lost connection.

import { send } from "./api.js";
import { Refusal } from "./refusal.js";

/** The hub sends something at least every five seconds. */
const SILENCE_MS = 12_000;
const LONGEST_PAUSE_MS = 3000;

/**
 * Calls `onAlive` on connecting, on each change and on each heartbeat, and `onLost` whenever that fails.
 * @param {AbortSignal} stop
 * @param {() => void} onAlive
 * @param {(refusal: Refusal) => void} onLost
 */
export async function follow(stop, onAlive, onLost) {
  let pauseMs = 0;
  while (!stop.aborted) {
    const refusal = await listen(stop, () => {
      pauseMs = 0;
      onAlive();
    }).then(Refusal.from, Refusal.from);
    if (!stop.aborted) onLost(refusal);
    pauseMs = Math.min(pauseMs * 2 + 200, LONGEST_PAUSE_MS);
    await new Promise((resume) => setTimeout(resume, pauseMs));
  }
}

/**
 * @param {AbortSignal} stop
 * @param {() => void} onAlive
 */
async function listen(stop, onAlive) {
  const connection = new AbortController();
  const close = () => connection.abort();
  stop.addEventListener("abort", close, { signal: connection.signal });
  let watchdog = setTimeout(close, SILENCE_MS);
  try {
    const reader = (await send("v1/changes", { signal: connection.signal })).body?.getReader();
    while (reader && !(await reader.read()).done) {
      clearTimeout(watchdog);
      watchdog = setTimeout(close, SILENCE_MS);
      onAlive();
    }
  } finally {
    clearTimeout(watchdog);
    close();
  }
}

/**
 * Runs `work` on request, one run at a time. Before a run that is not urgent, it pauses for longer
 * than the last run took, so that a busy log cannot make a board overload the hub.
 * @param {() => Promise<void>} work
 * @returns {(isUrgent?: boolean) => void}
 */
export function paced(work) {
  let [isRunning, isWanted, isPressing, restedAt, timer] = [false, false, false, 0, 0];
  async function run() {
    const startedAt = performance.now();
    [isRunning, isWanted, isPressing] = [true, false, false];
    try {
      await work();
    } finally {
      isRunning = false;
      restedAt = performance.now() + Math.max(100, 4 * (performance.now() - startedAt));
      if (isWanted) ask();
    }
  }
  function ask(isUrgent = false) {
    isWanted = true;
    isPressing ||= isUrgent;
    if (isRunning) return;
    clearTimeout(timer);
    const waitMs = isPressing ? 0 : restedAt - performance.now();
    if (waitMs > 0) timer = setTimeout(run, waitMs);
    else run();
  }
  return ask;
}
