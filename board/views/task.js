// One task's page.

import { call, onThisStore } from "../api.js";
import { h } from "../dom.js";
import { decisionButtons } from "../forms/decisions.js";
import {
  agentName,
  agentNames,
  copyable,
  copyButton,
  explanation,
  laterMessages,
  panel,
  prose,
  stateBadge,
} from "../parts.js";
import { isBehind, newerDeliveryNotice, reviewPanel } from "../review/panel.js";
import { link, moment, taskAddress, viewLink } from "../route.js";
import { dateTime, number } from "../text.js";
import { criteria } from "./criteria.js";
import { graph } from "./graph.js";
import { timeline } from "./timeline.js";
import { roundsPanel, runsPanel, signaturesPanel } from "./work.js";

/** @import { Child, Context, Loader, Task, TaskDetail, TaskPage } from "../types.d.ts" */

const EVENTS = 100;
const SETBACKS = new Map([
  ["rejected", "Why it was rejected"],
  ["retried", "Why it was sent back"],
  ["cancelled", "Why it was cancelled"],
]);

/** @type {Loader} */
export async function loadTask(route, { agent, role }, options) {
  const limit = Number(route.events) || EVENTS;
  const request = { task: route.task, at: moment(route), limit, viewer: { agent, role } };
  const page = await call("board_dossier", request, options);
  const { file, position } = page;
  const title = file ? `#${file.task.number} ${file.title.slice(0, 80)}` : "Task";
  const draw = (/** @type {Context} */ context) =>
    file ? taskView(file, page, context, limit) : notYet(page);
  return { title, position, draw };
}

function backLink() {
  return h("a.back", { href: link({ task: "", events: "" }) }, "← Board");
}

/** @param {TaskPage} page */
function notYet({ request_seq }) {
  const created = h(
    "a",
    { href: link({ at: String(request_seq) }) },
    `event ${number(request_seq)}`,
  );
  const title = h("h1", { tabindex: -1 }, "This task did not exist yet");
  return [
    backLink(),
    h("div.welcome", null, title, h("p", null, "It was created by ", created, ".")),
  ];
}

/**
 * @param {TaskDetail} file
 * @param {TaskPage} page
 * @param {Context} context
 * @param {number} limit
 */
function taskView(file, { position }, context, limit) {
  const { task, title, diagnosis } = file;
  // Nothing is offered that would decide about a delivery other than the one on the screen.
  const isCurrent = !isBehind(file, context.visit);
  return h(
    "article.task",
    // After a redaction the page is rebuilt, so that no erased artifact stays on it.
    { key: `${task.number} ${position.redaction_seq}` },
    h(
      "div.top",
      null,
      backLink(),
      copyButton(() => location.href, "Copy link", "this page's address"),
    ),
    h(
      "h1",
      { tabindex: -1 },
      h("span.number", null, `#${task.number}`),
      " ",
      h("bdi", null, title),
    ),
    h(
      "div.standing",
      { class: diagnosis.stuck && "is-stuck" },
      stateBadge(task.state),
      task.unchecked &&
        h("span.badge.alarm", { title: "batonlog did not merge the patch" }, "unchecked"),
      h("p", null, diagnosis.stuck && h("strong", null, "Stuck. "), explanation(diagnosis)),
      isCurrent && decisionButtons(file),
    ),
    !isCurrent && newerDeliveryNotice(context),
    h(
      "div.columns",
      null,
      h(
        "div.work",
        null,
        texts(file),
        task.criteria.length > 0 && panel("Criteria", criteria(file, isCurrent)),
      ),
      h("div.side", null, facts(task), roundsPanel(file)),
    ),
    reviewPanel(file, context),
    h(
      "div.columns",
      { key: "history" },
      h(
        "div.work",
        null,
        dependencies(file),
        runsPanel(file),
        panel("Timeline", timeline(file, limit)),
      ),
      h("div.side", null, commands(file, isCurrent), signaturesPanel(file)),
    ),
  );
}

/** @param {TaskDetail} file */
function texts(file) {
  const { task, setback, messages } = file;
  const isRejected = setback?.effect === "rejected";
  const said = isRejected
    ? "The worker's note"
    : ({ blocked: "Question", failed: "Last word" }[String(task.state)] ?? "Result");
  const why = setback?.detail.answers
    ? "The answer to its question"
    : SETBACKS.get(setback?.effect ?? "");
  return [
    why &&
      (setback?.body || isRejected) &&
      setback &&
      panel(
        why,
        h(
          "p.note",
          null,
          agentName(setback.from_agent),
          setback.body ? " wrote:" : " gave no reason.",
        ),
        setback.body && prose(setback.body, "div.prose.quote"),
      ),
    panel(
      "Goal",
      task.goal ? prose(task.goal) : h("p.note", null, "None, or it was redacted."),
      task.previous_by &&
        h("p.note", null, "It includes a result by ", agentName(task.previous_by), "."),
      task.done && [h("h2", null, "Definition of done"), prose(task.done)],
    ),
    task.result
      ? panel(said, prose(task.result), laterMessages(file))
      : messages.length > 0 && panel("Messages", laterMessages(file)),
  ];
}

/** @param {TaskDetail} file */
function dependencies({ task, graph: { nodes, edges, has_more } }) {
  const drawn = Object.entries(nodes).map(([number, node]) => ({
    ...node,
    number: Number(number),
  }));
  const note = h(
    "p.note",
    null,
    "An arrow leads from a task to one that needs it.",
    has_more && " Only the nearest are shown.",
  );
  return edges.length > 0 && panel("Dependencies", graph(drawn, edges, task.number), note);
}

/**
 * @param {TaskDetail} file
 * @param {boolean} isCurrent
 */
function commands({ task, prompt, handoff, next }, isCurrent) {
  return panel(
    "To paste",
    h("p.note", null, "The hand-off line, for ", agentNames(task.to_agents), ":"),
    copyable(onThisStore(handoff), "the hand-off line"),
    next &&
      prompt !== "hand_off" &&
      isCurrent && [
        h("p.note", null, "The next step:"),
        copyable(onThisStore(next), "the next step"),
      ],
  );
}

/** @param {Task} task */
function facts(task) {
  const code = (/** @type {string | null} */ text) => text && h("code", null, text);
  const successor = task.superseded_by;
  /** @type {[string, Child][]} */
  const rows = [
    ["Requester", agentName(task.from_agent)],
    ["For", agentNames(task.to_agents)],
    ["Reviewers", Boolean(task.reviewers?.length) && agentNames(task.reviewers)],
    ["Lander", task.lander && agentName(task.lander)],
    ["Holder", task.holder && agentName(task.holder)],
    ["Attempt", task.attempt > 0 && `${task.attempt} of ${task.max_attempts}`],
    ["Lease ends", task.lease_expires_at && dateTime(task.lease_expires_at)],
    ["Project", task.project],
    ["Priority", task.priority !== 0 && String(task.priority)],
    [
      "Plan",
      task.plan &&
        h(
          "a",
          { href: viewLink({ view: "plans", project: task.project, plan: task.plan }) },
          task.plan,
        ),
    ],
    ["Tags", task.tags.join(", ")],
    ["Chain", task.step && `${task.step.chain}, step ${task.step.number}`],
    ["Branch", code(task.branch)],
    ["Base", code(task.base_commit)],
    ["Commit", code(task.applied_commit ?? null)],
    ["Replaced by", successor && h("a", { href: taskAddress(successor) }, successor)],
    ["Archived", task.archived && "Yes"],
    ["Id", code(task.id)],
  ];
  const given = rows.filter(([, value]) => value);
  return panel(
    "Details",
    h(
      "dl",
      null,
      given.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]),
    ),
  );
}
