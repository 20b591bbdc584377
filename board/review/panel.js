// Reviewing a delivery: which round is read, how its diff is laid out, and sending the comments.

import { artifact } from "../api.js";
import { h } from "../dom.js";
import { decisionButton } from "../forms/decisions.js";
import { choiceOf } from "../forms/forcing.js";
import { checkbox, panel, select } from "../parts.js";
import { preferences } from "../storage.js";
import { count } from "../text.js";
import { load, saveButton } from "../views/artifacts.js";
import { Comments, unsentComments } from "./comments.js";
import { filesView } from "./files.js";
import { changesBetween } from "./interdiff.js";
import { parse } from "./patch.js";

/** @import { Context, Round, TaskDetail, Visit } from "../types.d.ts" */

/** Two columns of code do not fit a narrower screen. */
const WIDE = matchMedia("(width >= 48rem)");

/**
 * The round that is on the screen. It stays there when a newer one arrives, until the reader asks.
 * @param {TaskDetail} file
 * @param {Visit} visit
 */
function roundOf({ work: { rounds } }, visit) {
  const round = rounds.find(({ delivery }) => delivery === visit.delivery) ?? rounds.at(-1);
  visit.delivery = round?.delivery;
  return round;
}

/**
 * Whether the task has a later delivery than the one on the screen.
 * @param {TaskDetail} file
 * @param {Visit} visit
 */
export function isBehind(file, visit) {
  return roundOf(file, visit) !== file.work.rounds.at(-1);
}

/** @param {Context} context */
export function newerDeliveryNotice({ visit, redraw }) {
  function onclick() {
    visit.delivery = undefined;
    redraw();
  }
  return h(
    "div.notice",
    { role: "alert" },
    h(
      "p",
      null,
      h("strong", null, "There is a newer delivery than the one that you are reading."),
      " The result and the verdicts are the newer one's.",
    ),
    h("button.primary", { type: "button", onclick }, "Show the newest"),
  );
}

/**
 * @param {TaskDetail} file
 * @param {Context} context
 */
export function reviewPanel(file, context) {
  const { visit, redraw } = context;
  const [round, { rounds }] = [roundOf(file, visit), file.work];
  if (!round || !rounds.some(({ patch }) => patch)) return null;
  const earlier = rounds.slice(0, rounds.indexOf(round)).findLast(({ patch }) => patch);
  const [id, since] = [
    round.patch?.artifact_id,
    visit.showsOnlyNews && earlier?.patch?.artifact_id,
  ];
  const isLatest = round === rounds.at(-1);
  if (visit.comments?.delivery !== round.delivery)
    visit.comments = new Comments(file.task.id, round.delivery, redraw);
  const { comments } = visit;
  comments.update(round.comments, isLatest && Boolean(choiceOf(file, "comment")));
  const isSplit = WIDE.matches && preferences.get("split", false);
  /** @param {HTMLElement} element */
  const mount = (element) =>
    load(element, async () => {
      const files = id ? await parse(await artifact(id)) : [];
      const shown = since ? changesBetween(await parse(await artifact(since)), files) : files;
      const none = since ? "The two rounds leave every file the same." : "This round has no patch.";
      return shown.length ? filesView(shown, comments, isSplit) : h("p.note", null, none);
    });
  return panel(
    "Changes",
    h(
      "div.tools",
      null,
      roundChoices(rounds, round, earlier, context),
      layoutChoices(isSplit, redraw),
      id && saveButton(id, `${id}.patch`),
    ),
    comments.mayAdd &&
      h(
        "p.note",
        null,
        "To comment on a line, click its number. By keyboard, go to a file's lines and use the arrow keys.",
      ),
    h("div.diff", {
      key: `${round.delivery} ${since} ${isSplit}`,
      class: (isSplit || preferences.get("wrap", true)) && "wraps",
      mount,
    }),
    isLatest && sendBar(file),
  );
}

/**
 * @param {Round[]} rounds
 * @param {Round} round
 * @param {Round | undefined} earlier
 * @param {Context} context
 */
function roundChoices(rounds, round, earlier, { visit, redraw }) {
  /** @param {Visit} choice */
  const choose = (choice) => {
    Object.assign(visit, choice);
    redraw();
  };
  return [
    rounds.length > 1 &&
      select(
        "Round",
        round.delivery,
        rounds.map(({ delivery }, place) => [delivery, `Round ${place + 1}`]),
        (delivery) => choose({ delivery }),
      ),
    earlier &&
      checkbox(
        `Only what changed since round ${rounds.indexOf(earlier) + 1}`,
        Boolean(visit.showsOnlyNews),
        (showsOnlyNews) => choose({ showsOnlyNews }),
      ),
  ];
}

/**
 * @param {boolean} isSplit
 * @param {() => void} redraw
 */
function layoutChoices(isSplit, redraw) {
  const prefer = (/** @type {string} */ name) => (/** @type {boolean} */ isOn) => {
    preferences.set(name, isOn);
    redraw();
  };
  return [
    WIDE.matches && checkbox("Side by side", isSplit, prefer("split")),
    !isSplit && checkbox("Wrap lines", preferences.get("wrap", true), prefer("wrap")),
  ];
}

/** @param {TaskDetail} file */
function sendBar(file) {
  const unsent = unsentComments(file.task.id).length;
  const buttons = [decisionButton(file, "comment"), decisionButton(file, "request_changes")];
  return (
    unsent > 0 &&
    h(
      "div.notice.send-bar",
      { role: "group", "aria-label": "Your comments" },
      h("p", null, `${count(unsent, "comment")} not sent yet.`),
      h("div.buttons", null, buttons),
    )
  );
}
