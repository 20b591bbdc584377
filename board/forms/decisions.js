// What a person can decide about a task. The hub says which of these the task allows. Each is sent
// with what was on the screen, and the hub refuses it if the task has had news since.

import { onThisStore } from "../api.js";
import { h } from "../dom.js";
import { copyable, laterMessages, prose } from "../parts.js";
import { forgetComments, unsentComments } from "../review/comments.js";
import { cost, count, sentence } from "../text.js";
import { ask } from "./dialog.js";
import { choiceOf, forceBox } from "./forcing.js";
import { editTask } from "./task_form.js";

/** @import { Fields } from "./fields.js" */
/** @import { Act, Child, Grade, Subject, TaskDetail, Values, Write } from "../types.d.ts" */

/**
 * @typedef {{ task: string, note: string, force: boolean }} Decided
 * @typedef {object} Decision
 * @property {string} label
 * @property {string} verb The label of the button that sends its form.
 * @property {string} done
 * @property {boolean} [carriesComments]
 * @property {(subject: Subject, fields: Fields) => Child} fields
 * @property {(decided: Decided, subject: Subject, values: Values) => Write} write
 */

/** @type {Partial<Record<Act, Decision>>} */
const DECISIONS = {
  answer: {
    label: "Answer",
    verb: "Send",
    done: "The answer was sent.",
    fields: (subject, fields) => [
      subject.task.result && prose(subject.task.result, "div.prose.quote"),
      laterMessages(subject),
      fields.text("Answer", { name: "note", rows: 5, required: true, autofocus: true }),
    ],
    write: (decided) => ["task_reply", decided],
  },
  let_through: {
    label: "Let through",
    verb: "Let it through",
    done: "It was let through. It lands when a lander next runs, if its checks pass.",
    fields: ({ task }, fields) =>
      explained(fields, [
        prose(task.obstacle?.summary ?? "", "div.prose.quote"),
        "The lander will take this delivery, and will still run its checks. A project that requires signatures does not count this: use the command under To paste.",
      ]),
    write: (decided, { task }) => ["task_let_through", { ...decided, delivery: task.delivery }],
  },
  accept: {
    label: "Accept",
    verb: "Accept task",
    done: "Accepted.",
    fields: ({ task, apply }, fields) =>
      explained(
        fields,
        task.patch
          ? [
              "This closes the task without applying its patch. To apply it, run this in the checkout instead:",
              copyable(onThisStore(apply), "the command"),
            ]
          : "This closes the task as completed.",
      ),
    write: (decided, { task }) => ["task_accept", { ...decided, delivery: task.delivery }],
  },
  request_changes: {
    label: "Send back",
    verb: "Send it back",
    done: "Sent back.",
    carriesComments: true,
    fields: (_, fields) =>
      explained(
        fields,
        "It is offered again with its changes in place. Its next brief has your note.",
      ),
    write: (decided, { task }) => [
      "task_request_changes",
      { ...decided, delivery: task.delivery, comments: unsentComments(task.id) },
    ],
  },
  reject: {
    label: "Reject",
    verb: "Reject task",
    done: "Rejected.",
    fields: (_, fields) =>
      explained(fields, "Its holder is told, and may deliver again. It is offered to nobody."),
    write: (decided, { task }) => ["task_reject", { ...decided, delivery: task.delivery }],
  },
  retry: {
    label: "Retry",
    verb: "Retry task",
    done: "It is offered again.",
    fields: (_, fields) =>
      explained(
        fields,
        "It is offered again from the start, with all its attempts and none of the work so far.",
      ),
    write: (decided) => ["task_retry", decided],
  },
  open_anyway: {
    label: "Open anyway",
    verb: "Open task",
    done: "It is open.",
    fields: (_, fields) =>
      explained(fields, "It is offered now, without the work of the tasks that it waits for."),
    write: (decided) => ["task_retry", decided],
  },
  raise_budget: {
    label: "Raise budget",
    verb: "Save",
    done: "Saved.",
    fields: ({ task }, fields) =>
      fields.text(
        "Budget",
        {
          name: "budget_usd",
          type: "number",
          step: "any",
          min: 0,
          required: true,
          autofocus: true,
        },
        {
          help: `In US dollars. It is ${task.budget_usd} now, and the task has cost ${cost(task.usage)}.`,
        },
      ),
    write: ({ task, force }, _, { budget_usd }) => [
      "task_edit",
      { task, force, budget_usd: Number(budget_usd) },
    ],
  },
  cancel: {
    label: "Cancel task",
    verb: "Cancel task",
    done: "Cancelled.",
    fields: (_, fields) => explained(fields, "This is final. Its worker is told."),
    write: (decided) => ["task_cancel", decided],
  },
  archive: {
    label: "Archive",
    verb: "Archive task",
    done: "Archived.",
    fields: (_, fields) =>
      explained(fields, "It is hidden from lists and inboxes, until it moves again."),
    write: (decided) => ["task_archive", decided],
  },
  comment: {
    label: "Send comments",
    verb: "Send",
    done: "The comments were sent.",
    carriesComments: true,
    fields: () => h("p", null, "The task stays as it is."),
    write: ({ task }, { task: { id, delivery } }) => [
      "task_comment",
      { task, delivery, comments: unsentComments(id) },
    ],
  },
};

/**
 * A button for everything that the task allows, except what has a place of its own on the page.
 * @param {TaskDetail} file
 */
export function decisionButtons(file) {
  const { allowed, refusal } = file.choices;
  const edit = h("button", { key: "edit", type: "button", onclick: () => editTask(file) }, "Edit");
  const buttons = allowed.map(({ verb }) =>
    verb === "edit" ? edit : verb !== "comment" && decisionButton(file, verb),
  );
  return [h("div.buttons", null, buttons), refusal && h("p.note.why-not", null, sentence(refusal))];
}

/**
 * Nothing, if the task does not allow the verb.
 * @param {Subject} subject
 * @param {Act} verb
 */
export function decisionButton(subject, verb) {
  const [decision, { task, choices }] = [DECISIONS[verb], subject];
  if (!decision || !choiceOf(subject, verb)) return null;
  const onclick = () =>
    ask({
      title: `${decision.label} #${task.number}`,
      verb: decision.verb,
      done: decision.done,
      seen: subject.last_seq,
      fields: (fields, sent) => [
        decision.fields(subject, fields),
        commentList(subject, decision, sent),
        forceBox(fields, subject, verb),
      ],
      write: (values) =>
        decision.write(
          { task: String(task.number), note: values.note ?? "", force: Boolean(values.force) },
          subject,
          values,
        ),
      after: (_, sent) => forgetComments(task.id, commentsIn(sent)),
    });
  return h(
    "button",
    { key: verb, type: "button", class: choices.main === verb && "primary", onclick },
    decision.label,
  );
}

/**
 * @param {Subject} subject
 * @param {string} criterion
 */
export function verdictButton(subject, criterion) {
  const { task } = subject;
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
      seen: subject.last_seq,
      fields: (fields) => [
        prose(task.criteria.find((it) => it.id === criterion)?.text ?? "", "div.prose.quote"),
        h(
          "div.choices",
          { role: "radiogroup", "aria-label": "Verdict" },
          ["Pass", "Fail", "Unknown"].map(choice),
        ),
        fields.text("Reason", { name: "note", rows: 3 }),
      ],
      write({ status, note }) {
        const findings = [{ criterion, status: /** @type {Grade} */ (status) }];
        return [
          "task_verdict",
          { task: String(task.number), delivery: task.delivery, findings, note: note || null },
        ];
      },
    });
  const label = `Give verdict on ${criterion}`;
  return (
    choiceOf(subject, "verdict") &&
    h("button.small", { type: "button", onclick, "aria-label": label }, "Give verdict")
  );
}

/**
 * What a decision will do, and a field for the reason.
 * @param {Fields} fields
 * @param {Child} consequence
 */
function explained(fields, consequence) {
  return [
    h("div.consequence", null, consequence),
    fields.text("Note", { name: "note", rows: 3, autofocus: true }),
  ];
}

/**
 * The comments that a decision carries. If it carries none, a warning of those that it leaves unsent.
 * @param {Subject} subject
 * @param {Decision} decision
 * @param {Write} [sent]
 */
function commentList({ task }, { carriesComments }, sent) {
  const comments = carriesComments && sent ? commentsIn(sent) : unsentComments(task.id);
  if (comments.length === 0) return null;
  if (!carriesComments)
    return h("p.warning", null, `This does not send your ${count(comments.length, "comment")}.`);
  const items = comments.map(({ path, line, text }) =>
    h("li", null, h("code", null, path, line && `:${line}`), prose(text)),
  );
  return [
    h("p", null, `It carries your ${count(comments.length, "comment")}:`),
    h("ul.quote", { tabindex: 0 }, items),
  ];
}

/** @param {Write} write */
function commentsIn([, request]) {
  return ("comments" in request && request.comments) || [];
}
