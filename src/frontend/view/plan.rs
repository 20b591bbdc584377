//! What running a plan did, with its tasks drawn as a graph.

use std::collections::HashMap;

use super::{
    nouns::counted,
    style::{BOLD, DIM, GOOD, PLAIN, WARN},
    task::{GOAL_COLUMNS, state, worker},
    text::{Cell, Text, cell},
    tree,
};
use crate::{
    domain::{NextStep, TaskId, parties::one_of, plan::PlanOutcome, task_field, text::preview},
    engine::ops::task::{PlanEntry, Planned, TaskRecord},
};

const NAME_COLUMNS: usize = 50;
/// The most tasks to draw, except in a dry run.
const MOST_DRAWN: usize = 100;
const MOST_NEEDS_SHOWN: usize = 8;

pub fn report(text: &mut Text, Planned { plan, tasks, dropped }: &Planned, is_dry_run: bool) {
    let count = |outcome| tasks.iter().filter(|entry| entry.outcome == outcome).count();
    let outcomes = PlanOutcome::ALL.iter().filter(|outcome| count(**outcome) > 0);
    let outcomes: Vec<_> =
        outcomes.map(|it| format!("{} {}", count(*it), in_words(*it, is_dry_run))).collect();
    text.styled(
        BOLD,
        format!("The plan {plan} has {}: {}.", counted(tasks.len(), "task"), outcomes.join(", ")),
    );
    text.gap();
    draw(text, tasks, is_dry_run);

    let left: Vec<_> = tasks.iter().filter(|entry| entry.outcome == PlanOutcome::Left).collect();
    if !left.is_empty() {
        text.heading(
            "These differ from the plan, which edits only your own tasks that nobody has claimed:",
        );
    }
    for PlanEntry { task, differences, .. } in left.iter().take(MOST_DRAWN) {
        let differences = task_field::listed(differences);
        text.line(format!(
            "  task {} ({}, {}): {differences}",
            task.number,
            name(task),
            task.state
        ));
    }
    if !dropped.is_empty() {
        text.heading("These are unfinished, and no longer in the plan:");
        for task in dropped.iter().take(MOST_DRAWN) {
            text.line(format!("  task {} ({}, {})", task.number, name(task), task.state));
        }
        let numbers: Vec<_> =
            dropped.iter().take(MOST_DRAWN).map(|it| it.number.to_string()).collect();
        let cancel = text.audience.own_command(&format!("task cancel {}", numbers.join(" ")));
        text.line(format!("  To withdraw them: {cancel}"));
    }
    if left.len().max(dropped.len()) > MOST_DRAWN {
        text.more("The JSON reply has all of them.");
    }
    if is_dry_run {
        text.heading("This was a dry run: nothing was appended.");
    } else {
        text.next(NextStep::ShowSummary);
    }
}

/// Draws each task once, under the last of its needs.
fn draw(text: &mut Text, tasks: &[PlanEntry], is_dry_run: bool) {
    let numbers: HashMap<&TaskId, u64> =
        tasks.iter().map(|it| (&it.task.id, it.task.number)).collect();
    let needs_of = |task: &TaskRecord| {
        task.needs.iter().filter_map(|id| numbers.get(id).copied()).collect::<Vec<_>>()
    };
    let mut below: HashMap<Option<u64>, Vec<&PlanEntry>> = HashMap::new();
    for entry in tasks {
        below.entry(needs_of(&entry.task).into_iter().max()).or_default().push(entry);
    }
    let roots = below.remove(&None).unwrap_or_default();
    let mut todo: Vec<_> =
        roots.into_iter().rev().map(|entry| (entry, String::new(), "")).collect();
    let (mut rows, most) = (Vec::new(), if is_dry_run { tasks.len() } else { MOST_DRAWN });
    while let Some((entry, indent, branch)) = todo.pop().filter(|_| rows.len() < most) {
        let PlanEntry { task, .. } = entry;
        rows.push(vec![
            cell(BOLD, format!("{indent}{branch}{} {}", task.number, name(task))),
            state(task),
            worker(task),
            cell(DIM, facts(task, &needs_of(task))),
            outcome(entry, is_dry_run),
            cell(PLAIN, goal_unless_name(task)),
        ]);
        let (indent, inner) =
            (tree::indent_under(indent, branch), below.remove(&Some(task.number)));
        for (place, next) in inner.into_iter().flatten().rev().enumerate() {
            todo.push((next, indent.clone(), tree::branch_to(place == 0)));
        }
    }
    text.table(&rows, |_, _| ());
    if rows.len() < tasks.len() {
        text.styled(DIM, format!("and {}", counted(tasks.len() - rows.len(), "more task")));
    }
}

fn facts(task: &TaskRecord, needs: &[u64]) -> String {
    let checks = task.criteria.iter().filter(|criterion| criterion.check.is_some()).count();
    let mut shown: Vec<_> = needs.iter().take(MOST_NEEDS_SHOWN).map(u64::to_string).collect();
    shown.extend((needs.len() > MOST_NEEDS_SHOWN).then(|| "…".to_owned()));
    let facts = [
        (!needs.is_empty()).then(|| format!("needs {}", shown.join(", "))),
        (checks > 0).then(|| counted(checks, "check")),
        (task.criteria.len() > checks)
            .then(|| format!("{} to judge", task.criteria.len() - checks)),
        (!task.reviewers.is_empty()).then(|| format!("reviewed by {}", one_of(&task.reviewers))),
        (task.priority != 0).then(|| format!("priority {}", task.priority)),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn outcome(PlanEntry { outcome, differences, .. }: &PlanEntry, is_dry_run: bool) -> Cell {
    let words = in_words(*outcome, is_dry_run);
    match outcome {
        PlanOutcome::Created => cell(GOOD, "new"),
        PlanOutcome::Edited => cell(GOOD, format!("{words}: {}", task_field::listed(differences))),
        PlanOutcome::Unchanged => cell(DIM, ""),
        PlanOutcome::Left => cell(WARN, "differs"),
    }
}

fn in_words(outcome: PlanOutcome, is_dry_run: bool) -> &'static str {
    match (outcome, is_dry_run) {
        (PlanOutcome::Created, true) => "to create",
        (PlanOutcome::Edited, true) => "to edit",
        (PlanOutcome::Left, _) => "left alone",
        _ => outcome.as_str(),
    }
}

fn name(task: &TaskRecord) -> String {
    preview(task.name.as_deref().unwrap_or_default(), NAME_COLUMNS)
}

fn goal_unless_name(task: &TaskRecord) -> String {
    let is_name = task.name.as_deref() == task.goal.trim().lines().next().map(str::trim);
    if is_name { String::new() } else { preview(&task.goal, GOAL_COLUMNS) }
}
