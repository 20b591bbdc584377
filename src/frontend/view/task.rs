//! Tasks for people: one line, a list, a whole description, and the brief that a claim prints.

use super::{
    audience::Audience,
    nouns::{counted, writers},
    style::{BOLD, DIM, PLAIN, WARN, state_style},
    text::{Cell, Text, cell, header},
};
use crate::{
    domain::{Attached, Fence, NextStep, TaskStep, parties::one_of, text::preview},
    engine::ops::task::{Brief, TaskRecord},
};

pub const GOAL_COLUMNS: usize = 60;
pub const REDACTED: &str = "Its request was redacted, so no launcher runs it. \
    Its requester can edit it to give the text again, cancel it, or supersede it.";

/// The line to paste into the addressee.
pub fn handoff(audience: &dyn Audience, task: &TaskRecord) -> String {
    task.handoff(&|agent, step| audience.shell_command(agent, step))
}

/// Says what a verb did to the task, and gives the next step.
pub fn moved(text: &mut Text, task: &TaskRecord, what: &str) {
    text.line(format!("{what} task {}: {}", task.number, preview(&task.goal, GOAL_COLUMNS)));
    kept_changes(text, task);
    next(text, task);
}

/// Says that the next attempt starts with earlier work, if it does, and which files did not merge.
pub fn kept_changes(text: &mut Text, task: &TaskRecord) {
    let Some(kept) = &task.progress.kept else { return };
    let writers: Vec<_> = kept.fact.contributors.iter().map(|agent| &**agent).collect();
    text.line(format!(
        "It keeps the changes that {} made, and a checkout of it starts with them.",
        writers.join(" and ")
    ));
    if !kept.files.is_empty() {
        text.styled(WARN, "These files did not merge, and their conflicts must be resolved:");
        kept.files.iter().for_each(|file| text.line(format!("  {file}")));
    }
}

/// Ends with the step that the acting agent would take next.
pub fn next(text: &mut Text, task: &TaskRecord) {
    text.next(task.next_step_for(text.audience.me().as_ref()));
}

/// The number, state, parties, age and goal of each task, after a first column of the caller's.
pub fn table<'t>(
    text: &mut Text,
    first_title: &str,
    tasks: impl Iterator<Item = (Cell, &'t TaskRecord)>,
    mut below: impl FnMut(usize, &mut Text),
) {
    let mut rows =
        vec![header(&[first_title, "#", "STATE", "PROJECT", "FROM", "TO", "UPDATED", "GOAL"])];
    rows.extend(tasks.map(|(first, task)| {
        vec![
            first,
            cell(BOLD, task.number),
            state(task),
            cell(PLAIN, &task.project),
            cell(PLAIN, &task.from_agent),
            worker(task),
            cell(DIM, text.ago(task.updated_at)),
            cell(PLAIN, preview(&task.goal, GOAL_COLUMNS)),
        ]
    }));
    text.table(&rows, |row, text| {
        // Row 0 is the header.
        if row > 0 {
            below(row - 1, text);
        }
    });
}

/// A task's facts, and what it asks for.
pub fn outline(text: &mut Text, task: &TaskRecord) {
    facts(text, task);
    if task.redacted {
        text.styled(WARN, REDACTED);
    }
    for (title, body, other) in
        [("Goal", &task.goal, task.previous_by.as_ref()), ("Definition of done", &task.done, None)]
    {
        if !body.is_empty() {
            text.heading_by(title, &writers(&task.from_agent, other));
            text.quote(body, "  ");
        }
    }
    super::criteria::in_full(text, &task.criteria, &task.from_agent);
}

/// A task's outline, and what has been said about it.
pub fn describe(text: &mut Text, Brief { task, notes, needed, failures }: &Brief) {
    outline(text, task);
    if task.progress.kept.is_some() {
        text.gap();
        kept_changes(text, task);
    }
    super::criteria::failures(text, failures);
    if !needed.is_empty() {
        text.heading("It needs:");
    }
    for need in needed {
        text.styled(
            DIM,
            format!(
                "  task {} ({}{}): {}",
                need.number,
                need.state,
                need.holder
                    .as_ref()
                    .map(|holder| format!(", done by {holder}"))
                    .unwrap_or_default(),
                preview(&need.goal, GOAL_COLUMNS)
            ),
        );
        if need.has_unapplied_patch() {
            text.styled(
                WARN,
                "  Its patch was never applied, so the starting tree lacks its changes.",
            );
        }
        text.quote(need.result.as_deref().unwrap_or_default(), "    ");
        if need.shortened {
            text.styled(
                WARN,
                format!("  Its text is too long to show here. Read task {} itself.", need.number),
            );
        }
    }
    if !notes.is_empty() {
        text.heading("So far:");
    }
    for note in notes {
        let what = note.effect.as_deref().unwrap_or("message");
        text.styled(DIM, format!("  {}, {what}, {}:", note.from_agent, text.ago(note.created_at)));
        text.quote(&note.body, "    ");
        for Attached { id, name, .. } in &note.artifacts {
            let name = name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
            text.line(format!(
                "    attached{name}: {}",
                text.audience.step(&NextStep::GetArtifact { id: id.to_string() })
            ));
        }
    }
}

/// The task, and all that its holder needs to know to deliver it.
pub fn brief(text: &mut Text, brief: &Brief) {
    let (task, number) = (&brief.task, brief.task.number);
    describe(text, brief);
    let fence = task.claim.as_ref().map_or(Fence::None, |claim| Fence::Claim(claim.to_string()));
    let delivery = TaskStep::deliver(task.base_commit.is_some(), fence.clone());
    let mut ways = Vec::new();
    let checkout = if task.progress.kept.is_some() {
        "Work in a checkout that has the kept changes. This makes one:"
    } else if task.needs.is_empty() {
        "Work in a checkout that has the base commit, or make a fresh one:"
    } else {
        "Work in a checkout that has the applied patches of the tasks that it needs. This makes one:"
    };
    if task.base_commit.is_some() {
        ways.extend([
            (checkout, TaskStep::Checkout),
            (
                "When done, send all your changes, committed or not, from that checkout:",
                delivery.clone(),
            ),
            ("If the answer needs no change to files:", TaskStep::ReplyReady(fence.clone())),
        ]);
    } else {
        ways.push(("It has no repository. When done, send your answer:", delivery.clone()));
    }
    if task.criteria.iter().any(|criterion| criterion.check.is_some()) {
        let when = match text.is_for_model() && !text.audience.location().is_hosted() {
            true => "To run the checks on your work before you send it, or on what you sent:",
            false => "After delivering, run the checks on what you sent:",
        };
        ways.push((when, TaskStep::RunChecks));
    }
    ways.extend([
        (
            "To ask a question (or give up, with the status failed):",
            TaskStep::AskQuestion(fence.clone()),
        ),
        ("If you need longer than the lease:", TaskStep::Renew(fence)),
    ]);
    text.heading("How to deliver:");
    for (when, step) in ways {
        text.line(format!("  {when}"));
        text.styled(
            BOLD,
            format!("    {}", text.audience.command_for(task.holder.as_ref(), &step.on(number))),
        );
    }
    text.next_command(&text.audience.command_for(task.holder.as_ref(), &delivery.on(number)));
}

fn facts(text: &mut Text, task: &TaskRecord) {
    let recipient = addressees(task);
    let attempt = format!("attempt {} of {}", task.attempt, task.max_attempts);
    let plain = |fact: Option<String>| fact.map(|fact| cell(PLAIN, fact));
    let facts = [
        ("Task", Some(cell(BOLD, format!("{} ({})", task.number, task.id)))),
        ("State", Some(state(task))),
        (
            "From",
            plain(Some(format!(
                "{} to {recipient}, {}",
                task.from_agent,
                text.ago(task.created_at)
            ))),
        ),
        ("Holder", plain(task.holder.as_ref().map(|holder| format!("{holder}, {attempt}")))),
        ("Reviewers", plain((!task.reviewers.is_empty()).then(|| one_of(&task.reviewers)))),
        ("Lander", plain(task.lander.as_ref().map(ToString::to_string))),
        (
            "Round",
            plain(
                (task.progress.round > 0).then(|| {
                    format!("sent back {}", counted(task.progress.round as usize, "time"))
                }),
            ),
        ),
        (
            "Cost",
            plain((task.progress.usage.runs > 0).then(|| task.progress.usage.cost_in_words())),
        ),
        ("Budget", plain(task.progress.budget_usd.map(|budget| budget.to_string()))),
        ("Commit", plain(task.progress.applied_commit.as_ref().map(ToString::to_string))),
        ("Lease ends", plain(task.lease_expires_at.map(|at| text.ago(at)))),
        ("Project", plain(Some(task.project.to_string()))),
        ("Branch", plain(task.branch.as_ref().map(ToString::to_string))),
        ("Base", plain(task.base_commit.as_ref().map(ToString::to_string))),
        (
            "Patch's base",
            plain(task.patch.as_ref().and_then(|it| Some(it.base_commit.as_ref()?.to_string()))),
        ),
        (
            "Chain",
            plain(task.step.as_ref().map(|step| format!("{}, step {}", step.chain, step.number))),
        ),
        (
            "Plan",
            plain(task.plan.as_ref().map(|plan| {
                match task.name.as_deref().filter(|name| !name.is_empty()) {
                    Some(name) => format!("{plan}, as {}", preview(name, GOAL_COLUMNS)),
                    None => plan.to_string(),
                }
            })),
        ),
        (
            "Tags",
            plain(
                (!task.tags.is_empty())
                    .then(|| task.tags.iter().map(|tag| &**tag).collect::<Vec<_>>().join(", ")),
            ),
        ),
        ("Priority", plain((task.priority != 0).then(|| task.priority.to_string()))),
        ("Patch", plain(task.patch.as_ref().map(|patch| patch.artifact_id.to_string()))),
        ("Replaced by", plain(task.superseded_by.as_ref().map(ToString::to_string))),
    ];
    let rows: Vec<_> =
        facts.into_iter().filter_map(|(name, fact)| Some(vec![cell(DIM, name), fact?])).collect();
    text.table(&rows, |_, _| ());
}

pub fn state(task: &TaskRecord) -> Cell {
    match task.state {
        state if task.lease_expired => cell(WARN, format!("{state}, lease expired")),
        state if task.unchecked => cell(
            WARN,
            format!("{state}, unchecked{}", if task.archived { ", archived" } else { "" }),
        ),
        state if task.archived => cell(DIM, format!("{state}, archived")),
        state => cell(state_style(state), state),
    }
}

/// Whom the task is for, as in "ann or bob".
pub fn addressees(task: &TaskRecord) -> String {
    match task.named_addressees() {
        [] => "anyone".to_owned(),
        named => one_of(named),
    }
}

/// The task's holder, or its addressees if it has no holder.
pub fn worker(task: &TaskRecord) -> Cell {
    let workers = if task.holder.is_some() { task.holder.as_slice() } else { task.addressees() };
    let names: Vec<_> = workers.iter().map(|agent| &**agent).collect();
    cell(PLAIN, if names.is_empty() { "-".to_owned() } else { names.join(",") })
}
