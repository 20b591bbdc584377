// One task's page.

import { taskActions } from "./actions.js";
import { onThisStore } from "./api.js";
import { criteria } from "./criteria.js";
import { diff } from "./diff.js";
import { h } from "./dom.js";
import { graph } from "./graph.js";
import { agentName, agentNames, copyable, copyButton, panel, prose, stateBadge } from "./parts.js";
import { link } from "./route.js";
import { dateTime, firstLine, number } from "./text.js";
import { timeline } from "./timeline.js";

/** @import { Child, Context, TaskDetail, TaskPage, Task } from "./types.d.ts" */

const TITLE_CHARS = 140;

/**
 * @param {TaskPage} found
 * @param {Context} context
 */
export function taskView({ file, request_seq, position }, context) {
  const back = h("a.back", { href: link({ task: "" }) }, "← Board");
  if (!file) {
    const created = h(
      "a",
      { href: link({ at: String(request_seq) }) },
      `event ${number(request_seq)}`,
    );
    const title = h("h1", { tabindex: -1 }, "This task did not exist yet");
    return [back, h("div.welcome", null, title, h("p", null, "It was created by ", created, "."))];
  }
  const { task, diagnosis } = file;
  const line = firstLine(task.goal);
  const title = line.length > TITLE_CHARS ? `${line.slice(0, TITLE_CHARS)}…` : line;
  return h(
    "article.task",
    // After a redaction the page is rebuilt, so that no erased artifact stays on it.
    { key: `${task.number} ${position.redaction_seq}` },
    h(
      "div.top",
      null,
      back,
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
      h("p", null, diagnosis.stuck && h("strong", null, "Stuck. "), diagnosis.explanation),
      context.mayAct && taskActions(file, context.grant),
    ),
    h(
      "div.columns",
      null,
      h("div.work", null, work(file, context)),
      h("div.side", null, commands(file), facts(task), panel("Timeline", timeline(file, context))),
    ),
  );
}

/**
 * @param {TaskDetail} file
 * @param {Context} context
 */
function work(file, context) {
  const { task } = file;
  const said = { blocked: "Question", failed: "Last word" }[String(task.state)] ?? "Result";
  return [
    panel(
      "Goal",
      task.goal ? prose(task.goal) : h("p.note", null, "None, or it was redacted."),
      task.previous_by &&
        h("p.note", null, "It includes a result by ", agentName(task.previous_by), "."),
      task.done && [h("h2", null, "Definition of done"), prose(task.done)],
    ),
    task.result && panel(said, prose(task.result)),
    task.criteria.length > 0 && panel("Criteria", criteria(file, context)),
    file.graph.edges.length > 0 && panel("Dependencies", graph(file.graph, task.number)),
    task.patch && panel("Changes", diff(task.patch.artifact_id)),
  ];
}

/** @param {TaskDetail} file */
function commands({ task, diagnosis, handoff, next }) {
  const isOffered = ["nobody_listening", "unclaimed"].includes(diagnosis.reason);
  return panel(
    "To paste",
    h("p.note", null, "The hand-off line, for ", agentNames(task.to_agents), ":"),
    copyable(onThisStore(handoff), "the hand-off line"),
    next &&
      !isOffered && [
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
    ["Chain", task.step && `${task.step.chain}, step ${task.step.number}`],
    ["Branch", code(task.branch)],
    ["Base", code(task.base_commit)],
    ["Replaced by", successor && h("a", { href: link({ task: successor }) }, successor)],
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
