//! What a verb did to a task, and the next step.

use super::{
    criteria,
    nouns::counted,
    style::{BAD, BOLD, DIM, GOOD, PLAIN, WARN},
    task::{self, next},
    text::{Text, cell},
};
use crate::{
    checkout::{AppliedTask, Submitted, git::Change},
    domain::{
        Content, NextStep, State, TaskStep,
        criteria::Grade,
        phrase::{option, phrase},
        text::preview,
    },
    engine::ops::{
        WriteOp,
        task::{
            Accept, Apply, Archive, Brief, Cancel, Created, Edit, NewFinding, Reject, Retry,
            TaskRecord,
        },
    },
    system::shell_word,
};

const MOST_FILES_SHOWN: usize = 50;
const OUTPUT_TAIL_BYTES: usize = 3000;

/// A requester's verb whose reply is only the task.
pub trait Decided: WriteOp<Reply = TaskRecord> {
    /// The words before "task 12".
    const DID: &str;
}

impl Decided for Apply {
    const DID: &str = "Applied";
}

impl Decided for Accept {
    const DID: &str = "Accepted";
}

impl Decided for Reject {
    const DID: &str = "Rejected the delivery to";
}

impl Decided for Retry {
    const DID: &str = "Reopened";
}

impl Decided for Cancel {
    const DID: &str = "Cancelled";
}

impl Decided for Archive {
    const DID: &str = "Archived";
}

pub fn created(text: &mut Text, Created { record: task, listening, .. }: &Created, handoff: &str) {
    let named = task.named_addressees();
    text.line(format!("Created task {} for {}: {}", task.number, task::addressees(task), task.id));
    text.line(match (named, listening) {
        _ if task.state == State::Waiting => {
            "The task is waiting. Paste its hand-off line once its dependencies are done."
                .to_owned()
        }
        ([agent], true) => {
            format!("{agent} is listening, so the line below may not be needed.")
        }
        ([agent], false) => {
            format!("{agent} is not listening, so this line needs pasting into it.")
        }
        ([_, _, ..], true) => {
            "One of them is listening, so the line below may not be needed.".to_owned()
        }
        ([_, _, ..], false) => {
            "None of them is listening, so this line needs pasting into one.".to_owned()
        }
        ([], true) => "Other agents are listening, so the line below may not be needed.".to_owned(),
        ([], false) => {
            "No other agent is listening, so this line needs pasting into one.".to_owned()
        }
    });
    text.heading("Ready to paste:");
    text.line(handoff);
    next(text, task);
}

pub fn dry_run(text: &mut Text, Created { record, .. }: &Created) {
    task::outline(text, record);
    text.gap();
    text.styled(BOLD, "This was a dry run: nothing was appended.");
    let id = &record.id;
    let advice = phrase![
        "To create exactly this task, repeat the request with ",
        option("id"),
        format!(" {id} in place of "),
        option("dry-run"),
        "."
    ];
    text.line(advice.worded(text.audience));
}

pub fn checked_out(text: &mut Text, task: &TaskRecord, path: &str, is_delivered: bool) {
    let tree = if is_delivered { "the delivery to" } else { "the starting tree of" };
    text.line(format!("Checked out {tree} task {} in {path}", task.number));
    if !is_delivered {
        task::kept_changes(text, task);
    }
    text.line(format!("Go there with: cd {}", shell_word(path)));
    next(text, task);
}

pub fn edited(text: &mut Text, task: &TaskRecord, edit: &Edit) {
    let number = task.number;
    text.line(format!(
        "Task {number} is as you asked, and is {}: {}",
        task.state,
        preview(&task.goal, task::GOAL_COLUMNS)
    ));
    if let Some(priority) = edit.priority {
        text.line(format!("Task {number} now has the priority {priority}."));
    }
    if let Some(budget) = edit.budget_usd {
        text.line(format!("Task {number} now has a budget of {budget}."));
    }
    if !edit.to_agents.is_empty() {
        text.line(format!("It is for {}.", task::addressees(task)));
    }
    if !edit.criteria.is_empty() || task.state == State::Ready {
        criteria::table(text, &task.criteria);
    }
    next(text, task);
}

pub fn commented(task: &TaskRecord, text: &mut Text) {
    text.line(format!(
        "Recorded your comment on task {}, which is still {}.",
        task.number, task.state
    ));
    let is_mine = text.audience.me().as_ref() == Some(&task.from_agent);
    match task.state {
        State::Ready if is_mine => {
            text.line("Once you have made all your comments, send the work back with them.");
            text.next(
                if task.patch.is_some() { TaskStep::Keep } else { TaskStep::Retry }.on(task.number),
            );
        }
        _ => next(text, task),
    }
}

pub fn renewed(task: &TaskRecord, text: &mut Text) {
    let ends = task.lease_expires_at.map(|at| format!(" It now ends {}.", text.ago(at)));
    text.line(format!("Renewed the lease on task {}.{}", task.number, ends.unwrap_or_default()));
    next(text, task);
}

pub fn released(task: &TaskRecord, text: &mut Text) {
    let now = match task.state {
        State::Failed => "has failed: that was its last attempt",
        _ => "can be claimed again",
    };
    text.line(format!("Released task {}, which {now}.", task.number));
    text.next(NextStep::ReadInbox);
}

pub fn submitted(Submitted { task, files, left_out, dry_run }: &Submitted, text: &mut Text) {
    let (number, requester) = (task.number, &task.from_agent);
    text.line(match dry_run {
        true => format!(
            "Task {number} can be submitted to {requester}. This was a dry run: nothing was sent."
        ),
        false => format!("Submitted task {number} to {requester}."),
    });
    list_changes(text, files);
    if !left_out.is_empty() {
        text.line("Left out:");
        list_paths(text, left_out.iter().map(|it| (it.reason.as_str(), &*it.path)));
    }
    next(text, task);
}

pub fn replied(text: &mut Text, task: &TaskRecord, with_status: bool) {
    let TaskRecord { number, state, from_agent, .. } = task;
    if with_status {
        text.line(format!("Told {from_agent} that task {number} is {state}."));
        next(text, task);
    } else {
        text.line(format!("Sent a message about task {number}, which is still {state}."));
        text.next(TaskStep::Status.on(number));
    }
}

pub fn decided<O: Decided>(task: &TaskRecord, text: &mut Text) {
    task::moved(text, task, O::DID);
}

pub fn judged(Brief { task, .. }: &Brief, text: &mut Text) {
    text.line(format!("Recorded your findings for task {}.", task.number));
    criteria::table(text, &task.criteria);
    next(text, task);
}

/// `was_to_apply` says that the checks ran as the first step of an apply.
pub fn checked(
    text: &mut Text,
    Brief { task, failures, .. }: &Brief,
    passed: bool,
    was_to_apply: bool,
) {
    let (number, consequence) =
        (task.number, if was_to_apply { " Nothing was applied." } else { "" });
    let findings = || task.criteria.iter().flat_map(|criterion| &criterion.findings);
    let last_seq = findings().map(|finding| finding.seq).max();
    let could_not_run = last_seq.is_some()
        && findings().all(|it| Some(it.seq) != last_seq || it.status != Grade::Fail);
    match passed {
        true => text.styled(GOOD, format!("Every check of task {number} passed.")),
        false if could_not_run => text.styled(
            WARN,
            format!(
                "A check of task {number} could not be run, so it has neither passed nor failed.\
                 {consequence}"
            ),
        ),
        false => text.styled(BAD, format!("A check of task {number} failed.{consequence}")),
    }
    criteria::table(text, &task.criteria);
    criteria::failures(text, failures);
    next(text, task);
}

/// The result of running the checks on work that has not been delivered.
pub fn tried(text: &mut Text, task: &TaskRecord, findings: &[NewFinding], passed: bool) {
    text.line(match passed {
        true => "Every check passed on your work. Nothing was recorded or delivered.",
        false => "Not every check passed on your work. Nothing was recorded or delivered.",
    });
    for NewFinding { criterion, status, reason, output, .. } in findings {
        text.line(format!("{criterion} {status}: {}", reason.as_deref().unwrap_or_default()));
        if let Some(Content(output)) = output.as_ref().filter(|_| *status != Grade::Pass) {
            let tail = &output[output.len().saturating_sub(OUTPUT_TAIL_BYTES)..];
            text.quote(&String::from_utf8_lossy(tail), "    ");
        }
    }
    if passed { next(text, task) } else { text.line("Mend the work, and run them again.") }
}

pub fn applied(
    AppliedTask { task, files, commit, trailers, dry_run }: &AppliedTask,
    text: &mut Text,
) {
    let (number, holder) = (task.number, task.holder.as_deref().unwrap_or("its holder"));
    text.line(match (dry_run, commit) {
        (true, _) => format!(
            "Task {number} from {holder} applies cleanly. This was a dry run: nothing was changed."
        ),
        (false, Some(commit)) => format!("Applied task {number} from {holder} as commit {commit}."),
        (false, None) => format!("Applied task {number} from {holder} to the working tree."),
    });
    if files.is_empty() {
        text.line("Its changes are in the working tree already.");
    }
    list_changes(text, files);
    if !trailers.is_empty() {
        let options = trailers.iter().map(|line| format!(" --trailer {}", shell_word(line)));
        text.line("To tie your own commit to the task, stage the changes and commit them with:");
        text.line(format!("  git commit{}", options.collect::<String>()));
    }
    next(text, task);
}

pub(super) fn list_changes(text: &mut Text, changes: &[Change]) {
    list_paths(text, changes.iter().map(|change| (change.change, &*change.path)));
}

/// Lists paths, each after a word that describes it.
fn list_paths<'a>(text: &mut Text, paths: impl ExactSizeIterator<Item = (&'a str, &'a [u8])>) {
    let not_shown = paths.len().saturating_sub(MOST_FILES_SHOWN);
    let row = |(word, path)| {
        vec![cell(DIM, format!("  {word}")), cell(PLAIN, String::from_utf8_lossy(path))]
    };
    text.table(&paths.take(MOST_FILES_SHOWN).map(row).collect::<Vec<_>>(), |_, _| ());
    if not_shown > 0 {
        text.styled(DIM, format!("  and {}", counted(not_shown, "more file")));
    }
}
