// Creating a task, and editing one.

import { call } from "../api.js";
import { h } from "../dom.js";
import { Refusal } from "../refusal.js";
import { go, viewLink } from "../route.js";
import { ask } from "./dialog.js";
import { forceBox } from "./forcing.js";

/** @import { Fields } from "./fields.js" */
/** @import { Request, TaskDetail, Values } from "../types.d.ts" */

/** The fields for which an edit has a `no_` option. */
const CAN_BE_EMPTIED = ["criteria", "needs", "reviewers", "lander", "tags"];

/** @type {string[]} The names that the forms suggest. They are fetched whenever a form opens. */
let agents = [];

/**
 * @param {string[]} projects
 * @param {string} project
 */
export function createTask(projects, project) {
  learnAgents();
  ask({
    title: "New task",
    verb: "Create",
    done: "Created. If the agent is not listening, paste the task's hand-off line into it.",
    initial: { project: project || (projects.length === 1 && projects[0]) || "" },
    isTriedFirst: true,
    fields: (fields) => [
      h(
        "div.pair",
        null,
        addressees(fields),
        fields.text("Project", { name: "project", required: true }, { choices: projects }),
      ),
      texts(fields),
      h(
        "div.pair",
        { key: "place" },
        fields.text("Branch", { name: "branch" }),
        fields.text(
          "Base commit",
          { name: "base_commit" },
          { help: "The digits that git rev-parse HEAD prints. A patch needs them." },
        ),
      ),
      h(
        "details",
        null,
        h("summary", null, "Criteria, needs, reviewers and more"),
        criteriaList(fields),
        settings(fields),
      ),
    ],
    write(values) {
      const { to_agents, ...wanted } = wantedBy(values);
      const [to_agent = "", ...others] = to_agents;
      const { project = "", branch = "", base_commit = "" } = values;
      const place = {
        project: project.trim(),
        branch: branch.trim() || null,
        base_commit: base_commit.trim() || null,
      };
      return ["task_create", { ...wanted, ...place, to_agent, to_agents: others }];
    },
    after: ({ number }) => go(viewLink({ task: String(number) })),
  });
}

/** @param {TaskDetail} file */
export function editTask(file) {
  const initial = valuesOf(file);
  learnAgents();
  ask({
    title: `Edit #${file.task.number}`,
    verb: "Save",
    done: "Saved.",
    seen: file.last_seq,
    initial,
    fields: (fields) => [
      addressees(fields, false),
      texts(fields, false),
      criteriaList(fields),
      settings(fields),
      h(
        "p.note",
        null,
        "Its holder is told. A new goal, definition of done or criterion makes its verdicts stale.",
      ),
      forceBox(fields, file, "edit"),
    ],
    write: (values) => [
      "task_edit",
      { ...changes(initial, values), task: String(file.task.number), force: Boolean(values.force) },
    ],
  });
}

function learnAgents() {
  const learn = (/** @type {{ agents: { name: string }[] }} */ reply) => {
    agents = reply.agents.map((agent) => agent.name);
  };
  // The suggestions are only a help, so a failure is ignored.
  call("agents_list", {}).then(learn, () => {});
}

/** @param {Fields} fields */
function addressees(fields, required = true) {
  const help = "An agent, several with commas between, or * for anyone";
  return fields.text("For", { name: "to_agents", required }, { choices: [...agents, "*"], help });
}

/** @param {Fields} fields */
function texts(fields, required = true) {
  return [
    fields.text("Goal", { name: "goal", rows: 4, required }),
    fields.text("Definition of done", { name: "done", rows: 2, required }),
  ];
}

/**
 * A row for each criterion, and an empty one for the next.
 * @param {Fields} fields
 */
function criteriaList(fields) {
  const rows = Array.from({ length: criteriaRows(fields.values) + 1 }, (_, place) =>
    h(
      "div.criterion-row",
      { key: place },
      fields.text(`Criterion ${place + 1}`, { name: `criterion-${place}`, rows: 1 }),
      fields.tick(["Run it as a command", h("span.unseen", null, ` (criterion ${place + 1})`)], {
        name: `check-${place}`,
      }),
    ),
  );
  return h(
    "fieldset.inputs",
    { name: "criteria", "aria-label": "Criteria" },
    rows,
    fields.objection("criteria"),
  );
}

/** @param {Fields} fields */
function settings(fields) {
  const whole = { type: "number", step: 1, max: 2 ** 31 - 1 };
  return h(
    "div.pair",
    { key: "settings" },
    fields.text("Needs", { name: "needs" }, { help: "The numbers of tasks that come first" }),
    fields.text(
      "Priority",
      { ...whole, name: "priority", min: -(2 ** 31) },
      { help: "Higher goes first" },
    ),
    fields.text("Reviewers", { name: "reviewers" }, { choices: agents }),
    fields.text("Lander", { name: "lander" }, { choices: agents }),
    fields.text(
      "Budget",
      { name: "budget_usd", type: "number", step: "any", min: 0 },
      { help: "In US dollars" },
    ),
    fields.text("Attempts", { ...whole, name: "max_attempts", min: 0 }),
    fields.text("Tags", { name: "tags" }),
  );
}

/**
 * How many rows there are, up to the last that has text.
 * @param {Values} values
 */
function criteriaRows(values) {
  const rows = Object.keys(values).map((name) =>
    values[name] ? Number(/^criterion-(\d+)$/.exec(name)?.[1] ?? -1) : -1,
  );
  return Math.max(-1, ...rows) + 1;
}

/**
 * The fields that creating and editing have in common, as a request has them.
 * @param {Values} values
 */
function wantedBy(values) {
  const list = (/** @type {string} */ name, between = /,/) =>
    (values[name] ?? "")
      .split(between)
      .map((item) => item.trim())
      .filter(Boolean);
  const amount = (/** @type {string} */ name) => (values[name] ? Number(values[name]) : null);
  const rows = Array.from({ length: criteriaRows(values) }, (_, place) => ({
    text: values[`criterion-${place}`] ?? "",
    check: Boolean(values[`check-${place}`]),
  }));
  return {
    to_agents: list("to_agents"),
    goal: values.goal ?? "",
    done: values.done ?? "",
    criteria: rows.filter(({ text }) => text.trim()),
    needs: list("needs", /[\s,]/),
    priority: amount("priority") ?? 0,
    reviewers: list("reviewers"),
    lander: values.lander?.trim() || null,
    budget_usd: amount("budget_usd"),
    max_attempts: amount("max_attempts"),
    tags: list("tags"),
  };
}

/**
 * @param {TaskDetail} file
 * @returns {Values}
 */
function valuesOf({ task, needs, own_criteria }) {
  const criteria = task.criteria.slice(0, own_criteria).flatMap(({ text, check }, place) => [
    [`criterion-${place}`, check ?? text],
    [`check-${place}`, check === null ? "" : "on"],
  ]);
  return {
    ...Object.fromEntries(criteria),
    to_agents: task.to_agents.join(", "),
    goal: task.goal,
    done: task.done,
    needs: needs.join(", "),
    priority: String(task.priority),
    reviewers: task.reviewers.join(", "),
    lander: task.lander ?? "",
    budget_usd: String(task.budget_usd ?? ""),
    max_attempts: String(task.max_attempts),
    tags: task.tags.join(", "),
  };
}

/**
 * Only what was changed is sent, so the rest stays as it is, to the byte.
 * @param {Values} initial
 * @param {Values} values
 * @returns {Partial<Request<"task_edit">>}
 */
function changes(initial, values) {
  /** @type {Record<string, unknown>} */
  const before = wantedBy(initial);
  const changed = Object.entries(wantedBy(values)).filter(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name]),
  );
  const isEmptied = (/** @type {unknown} */ value) =>
    value === null || (Array.isArray(value) && value.length === 0);
  const kept = changed.find(([name, value]) => isEmptied(value) && !CAN_BE_EMPTIED.includes(name));
  if (kept)
    throw new Refusal(400, { error: "this can be changed, but not removed", field: kept[0] });
  if (changed.length === 0) throw new Refusal(400, { error: "nothing has been changed" });
  return Object.fromEntries(
    changed.map(([name, value]) => (isEmptied(value) ? [`no_${name}`, true] : [name, value])),
  );
}
