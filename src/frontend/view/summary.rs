//! One screen of status, which also reads well when it is pasted somewhere else.

use super::{
    audience::Audience,
    style::{BOLD, DIM, PLAIN, WARN},
    task::{GOAL_COLUMNS, state, worker},
    text::{Cell, Text, cell},
};
use crate::{
    domain::{
        Diagnosis, NextStep, State, Timestamp,
        phrase::{option, phrase},
        text::preview,
        usage::Usage,
    },
    engine::ops::{
        summary::{Count, Summary},
        task::{Listed, TaskRecord},
    },
};

pub(super) const EXPLANATION_COLUMNS: usize = 240;

/// Words the command of each task for the reader.
pub fn word_commands(summary: &mut Summary, audience: &dyn Audience) {
    word_each(summary.diagnoses(), audience);
}

pub fn word_each<'a>(diagnoses: impl Iterator<Item = &'a mut Diagnosis>, audience: &dyn Audience) {
    let me = audience.me();
    for diagnosis in diagnoses {
        diagnosis.finish(&|agent, step| match agent {
            Some(other) if Some(other) != me.as_ref() => audience.command_for(agent, step),
            _ => audience.step(&audience.step_towards(step.clone())),
        });
    }
}

pub fn screen(summary: &Summary, text: &mut Text) {
    let Summary { needs_you, needs_others, running, landed, .. } = summary;
    let mut all = [needs_you, needs_others, running, landed].into_iter().flatten();
    let first = all.next().map(|listed| &listed.task.project);
    let names_projects = all.any(|listed| Some(&listed.task.project) != first);
    let row = |task: &TaskRecord, facts: Vec<Cell>| {
        let mut row = vec![cell(BOLD, format!("  {}", task.number))];
        row.extend(names_projects.then(|| cell(PLAIN, &task.project)));
        row.extend(facts);
        row.push(cell(
            PLAIN,
            preview(task.goal.trim().lines().next().unwrap_or_default(), GOAL_COLUMNS),
        ));
        row
    };
    let section = |text: &mut Text,
                   name: &str,
                   title: &str,
                   tasks: &[Listed],
                   facts: Facts,
                   has_commands| {
        let Count { count, is_exact } = summary.counts.get(name).copied().unwrap_or_default();
        text.heading(match (count, is_exact) {
            (0, true) => format!("{title}: nothing"),
            (_, true) => format!("{title}: {count}"),
            (_, false) => format!("{title}: at least {count}"),
        });
        let rows: Vec<_> = tasks.iter().map(|it| row(&it.task, facts(it, text))).collect();
        text.table(&rows, |place, text| {
            let Listed { task, diagnosis: Some(diagnosis) } = &tasks[place] else { return };
            if has_commands || diagnosis.is_held_up() {
                // With no command, it is the end of the explanation that says what to do.
                let columns = EXPLANATION_COLUMNS * if diagnosis.next.is_some() { 1 } else { 3 };
                text.styled(WARN, format!("      {}", preview(&diagnosis.explanation, columns)));
            }
            if has_commands {
                question(text, task);
                diagnosis.next.iter().for_each(|next| text.styled(BOLD, format!("      {next}")));
            }
        });
        if count > tasks.len() {
            text.styled(
                DIM,
                phrase!["  and more, which a higher ", option("limit"), " shows"]
                    .worded(text.audience),
            );
        }
    };

    section(text, "needs_you", "Needs you", needs_you, |it, _| vec![state(&it.task)], true);
    if !needs_others.is_empty() {
        section(text, "needs_others", "Needs somebody else", needs_others, whose_turn, false);
    }
    section(text, "running", "Running", running, whose_turn, false);
    section(
        text,
        "landed",
        &format!("Landed {}", period(summary.since)),
        landed,
        how_it_landed,
        false,
    );
    totals(summary, text);
    if first.is_none() && summary.unfinished.is_empty() {
        text.next(NextStep::CreateTask);
    }
}

type Facts = fn(&Listed, &Text) -> Vec<Cell>;

/// A blocked task cannot be answered without its question.
pub(super) fn question(text: &mut Text, task: &TaskRecord) {
    if let (State::Blocked | State::Failed, Some(note), Some(holder)) =
        (task.state, &task.result, &task.holder)
        && task.delivery.is_none()
    {
        text.line(format!("      {holder}: {}", preview(note, EXPLANATION_COLUMNS)));
    }
}

fn whose_turn(Listed { task, diagnosis }: &Listed, text: &Text) -> Vec<Cell> {
    let turn = diagnosis.as_ref().and_then(|it| it.turn.as_ref());
    let turn = turn.map(|agent| if agent.is_everyone() { "anyone" } else { agent });
    let since = diagnosis.as_ref().map(|it| text.ago(it.since));
    vec![state(task), cell(PLAIN, turn.unwrap_or("-")), cell(DIM, since.unwrap_or_default())]
}

fn how_it_landed(Listed { task, .. }: &Listed, text: &Text) -> Vec<Cell> {
    let commit = task.progress.applied_commit.as_ref().map(|commit| format!("{commit:.7}"));
    vec![
        commit.map_or_else(|| state(task), |commit| cell(PLAIN, commit)),
        worker(task),
        cell(DIM, text.ago(task.updated_at)),
        cost_cell(&task.progress.usage),
    ]
}

/// It is empty if no cost is known.
pub(super) fn cost_cell(usage: &Usage) -> Cell {
    let over = if usage.runs_without_cost == 0 { "" } else { "over " };
    cell(DIM, usage.cost_usd.map(|cost| format!("{over}{cost}")).unwrap_or_default())
}

fn period(since: Timestamp) -> String {
    format!("since {:.16} UTC", since.to_string().replace('T', " "))
}

fn totals(summary: &Summary, text: &mut Text) {
    let Summary { since, unfinished, usage_since, usage, usage_by_agent, .. } = summary;
    let when = if usage_since == since { "in that time".to_owned() } else { period(*usage_since) };
    text.heading(format!("Cost {when}: {}", usage.cost_in_words()));
    if usage_since != since {
        let rest = phrase![
            "  This leaves out the start of a very busy day, which ",
            option("since"),
            " 1d includes."
        ];
        text.styled(DIM, rest.worded(text.audience));
    }
    let row = |(agent, usage): (_, &Usage)| {
        vec![cell(PLAIN, format!("  {agent}")), cell(DIM, usage.cost_in_words())]
    };
    text.table(&usage_by_agent.iter().map(row).collect::<Vec<_>>(), |_, _| ());
    let in_state = |state: &State| Some(format!("{} {state}", unfinished.get(state.as_str())?));
    let states: Vec<_> = State::ALL.iter().filter_map(in_state).collect();
    if !states.is_empty() {
        text.heading(format!("Unfinished: {}", states.join(", ")));
    }
}
