// The actions that a user can take. Each calls one of the hub's operations, and the hub applies the
// rules.

import { call, onThisStore, Refusal } from "./api.js";
import { ask, field } from "./dialog.js";
import { h } from "./dom.js";
import { agentName, copyable, prose } from "./parts.js";
import { go } from "./route.js";

/** @import { Board, Child, TaskDetail, Grade, Grant, Task } from "./types.d.ts" */

const UNFINISHED = ["waiting", "open", "claimed", "ready", "blocked", "failed"];

/**
 * @param {Board | null} board Supplies the names that the form suggests.
 * @param {string} project
 */
export function createTask(board, project) {
  const [agents, projects] = [
    board?.agents.map((agent) => agent.name) ?? [],
    board?.projects ?? [],
  ];
  const lines = (/** @type {string} */ text) => text.split("\n").filter((line) => line.trim());
  ask({
    title: "New task",
    verb: "Create",
    done: "Created. If the agent is not listening, paste the task's hand-off line into it.",
    fields: [
      h(
        "div.pair",
        null,
        field(
          "For",
          { name: "to", required: true },
          { choices: [...agents, "*"], help: "An agent, or * for anyone" },
        ),
        field(
          "Project",
          {
            name: "project",
            required: true,
            value: project || (projects.length === 1 ? projects[0] : ""),
          },
          { choices: projects },
        ),
      ),
      field("Goal", { name: "goal", rows: 4, required: true }),
      field("Definition of done", { name: "done", rows: 2, required: true }),
      h(
        "div.pair",
        null,
        field("Branch", { name: "branch" }),
        field(
          "Base commit",
          { name: "base" },
          { help: "From git rev-parse HEAD. A patch needs one." },
        ),
      ),
      h(
        "details",
        null,
        h("summary", null, "Criteria, needs and priority"),
        field("Criteria", { name: "criteria", rows: 2 }, { help: "One on each line" }),
        field("Checks", { name: "checks", rows: 2 }, { help: "One shell command on each line" }),
        h(
          "div.pair",
          null,
          field("Needs", { name: "needs" }, { help: "The numbers of tasks that come first" }),
          field("Priority", { name: "priority", type: "number" }, { help: "Higher goes first" }),
        ),
      ),
    ],
    async send(value, options) {
      const request = {
        to_agent: value("to").trim(),
        project: value("project").trim(),
        goal: value("goal"),
        done: value("done"),
        branch: value("branch").trim() || null,
        base_commit: value("base").trim() || null,
        priority: Number(value("priority")),
        needs: value("needs")
          .split(/[\s,]+/)
          .filter(Boolean),
        criteria: [
          ...lines(value("criteria")).map((text) => ({ text })),
          ...lines(value("checks")).map((text) => ({ text, check: true })),
        ],
      };
      const created = await call("task_create", request, options);
      go({ task: String(created.number) });
      return created;
    },
  });
}

/**
 * The buttons for what can be done to a task in its state.
 * @param {TaskDetail} file
 * @param {Grant} grant
 */
export function taskActions({ task, apply }, grant) {
  const { state } = task;
  const mayCancel = grant.agent === task.from_agent || grant.role === "admin";
  const mayDecide = mayCancel || isLanding(task, grant);
  /** @type {(label: string, onclick: () => void, isMain?: boolean) => Child} */
  const button = (label, onclick, isMain) =>
    h("button", { key: label, type: "button", class: isMain && "primary", onclick }, label);
  const decisions = [
    state === "blocked" && button("Answer", () => answer(task, grant), true),
    state === "ready" && button("Accept", () => accept(task, grant, apply), true),
    state === "ready" &&
      button("Reject", () =>
        decide(task, grant, "Reject", "Its holder is told, and may deliver again."),
      ),
    ["ready", "blocked", "failed"].includes(state) &&
      button(
        "Retry",
        () => decide(task, grant, "Retry", "It is offered again, with all its attempts."),
        state === "failed",
      ),
    mayCancel &&
      button("Cancel task", () =>
        decide(task, grant, "Cancel", "This is final. Its worker is told."),
      ),
  ];
  const others = h(
    "p.note",
    null,
    "Only its requester, ",
    agentName(task.from_agent),
    state === "ready" && task.lander && [", its lander, ", agentName(task.lander)],
    ", or an admin can decide it.",
  );
  return UNFINISHED.includes(state) && h("div.buttons", null, mayDecide ? decisions : others);
}

/**
 * Whether the user is the task's lander, and there is a delivery to decide.
 * @param {Task} task
 * @param {Grant} grant
 */
function isLanding(task, grant) {
  return grant.agent === task.lander && task.state === "ready";
}

/**
 * @param {Task} task
 * @param {string} criterion
 */
export function verdictButton(task, criterion) {
  const choice = (/** @type {string} */ label) =>
    h(
      "label.tick",
      null,
      h("input", { type: "radio", name: "status", value: label.toUpperCase(), required: true }),
      label,
    );
  const onclick = () =>
    ask({
      title: `Verdict on ${criterion} of #${task.number}`,
      verb: "Record",
      done: "Recorded.",
      fields: [
        prose(task.criteria.find((it) => it.id === criterion)?.text ?? "", "div.prose.quote"),
        h(
          "div.choices",
          { role: "radiogroup", "aria-label": "Verdict" },
          ["Pass", "Fail", "Unknown"].map(choice),
        ),
        field("Reason", { name: "note", rows: 3 }),
      ],
      send(value, options) {
        const findings = [{ criterion, status: /** @type {Grade} */ (value("status")) }];
        const request = {
          task: String(task.number),
          delivery: task.delivery,
          findings,
          note: value("note") || null,
        };
        return call("task_verdict", request, options);
      },
    });
  return h(
    "button.small",
    { type: "button", onclick, "aria-label": `Give verdict on ${criterion}` },
    "Give verdict",
  );
}

/**
 * @param {Task} task
 * @param {Grant} grant
 */
function answer(task, grant) {
  ask({
    title: `Answer #${task.number}`,
    verb: "Send",
    done: `Sent to ${task.holder}.`,
    fields: [
      task.result && prose(task.result, "div.prose.quote"),
      field("Answer", { name: "note", rows: 5, required: true }),
      forcing(task, grant, []),
    ],
    async send(value, options) {
      await requireAsSeen(task);
      const request = {
        task: String(task.number),
        note: value("note"),
        force: Boolean(value("force")),
      };
      return call("task_reply", request, options);
    },
  });
}

/**
 * @param {Task} task
 * @param {Grant} grant
 * @param {string} apply
 */
function accept(task, grant, apply) {
  const unmet = task.criteria.filter((it) => it.status !== "PASS").map((it) => it.id);
  const unapplied = task.patch && [
    "This closes the task without applying its patch. To apply it, run this in the checkout instead:",
    copyable(onThisStore(apply), "the command"),
  ];
  decide(task, grant, "Accept", unapplied || "This closes the task as completed.", unmet);
}

/**
 * @param {Task} task
 * @param {Grant} grant
 * @param {"Accept" | "Reject" | "Retry" | "Cancel"} verb
 * @param {Child} consequence
 * @param {string[]} [unmet] The criteria that do not pass yet.
 */
function decide(task, grant, verb, consequence, unmet = []) {
  ask({
    title: `${verb} #${task.number}`,
    verb: `${verb} task`,
    done: "Done.",
    fields: [
      h("div.consequence", null, consequence),
      field("Note", { name: "note", rows: 3, autofocus: true }),
      forcing(task, grant, unmet, verb !== "Cancel" && isLanding(task, grant)),
    ],
    async send(value, options) {
      await requireAsSeen(task);
      const decision = {
        task: String(task.number),
        note: value("note") || null,
        force: Boolean(value("force")),
      };
      if (verb === "Retry") return call("task_retry", decision, options);
      if (verb === "Cancel") return call("task_cancel", decision, options);
      // Send the delivery that was on the page, so that a newer one is not judged unseen.
      const judgement = { ...decision, delivery: task.delivery };
      return call(verb === "Accept" ? "task_accept" : "task_reject", judgement, options);
    },
  });
}

/**
 * Fails if the task has changed since the form opened, which may be minutes ago. Otherwise the form
 * could answer a different question, or override a later verdict.
 * @param {Task} seen
 */
async function requireAsSeen(seen) {
  const now = await call("task_get", { task: String(seen.number) });
  // A lease renewal changes nothing that the user looked at.
  const isSameClaim =
    now.state === "claimed" && seen.state === "claimed" && now.claim === seen.claim;
  if (now.seq === seen.seq || isSameClaim) return;
  const hint = "Close this, look at the task, and decide again. What you typed is kept.";
  throw new Refusal(409, { error: "the task has changed since you opened this", hint });
}

/**
 * A checkbox that an admin must tick to override the rules. Its label names every rule that is
 * overridden.
 * @param {Task} task
 * @param {Grant} grant
 * @param {string[]} unmet
 * @param {boolean} [isAsLander]
 */
function forcing(task, grant, unmet, isAsLander = false) {
  const isStandIn = grant.agent !== task.from_agent && !isAsLander;
  if (grant.role !== "admin" || !(isStandIn || unmet.length)) return null;
  return h(
    "label.tick.forcing",
    null,
    h("input", { type: "checkbox", name: "force", required: isStandIn }),
    h(
      "span",
      null,
      isStandIn && ["Act in the place of its requester, ", agentName(task.from_agent), ". "],
      unmet.length > 0 && `Accept it with no pass for ${unmet.join(", ")}. `,
      "The log records it as forced.",
    ),
  );
}
