//! A run's first line, its steps, and its report.

use anstyle::Style;

use super::{
    nouns::counted,
    run_table::{Stage, title},
    style::{BAD, BOLD, DIM, GOOD, PLAIN, WARN},
    summary::{EXPLANATION_COLUMNS, cost_cell, question},
    task::{GOAL_COLUMNS, worker},
    text::{Text, cell},
};
use crate::{
    checkout::project::AgentRole,
    domain::{NextStep, Reason, short_duration, text::preview},
    engine::ops::task::Listed,
    fleet::run::{Prepared, RunEnding, RunReport, Step, StepKind},
};

/// The most tasks in each list of the report.
const LISTED: usize = 50;
const NOTE_COLUMNS: usize = 160;

pub fn beginning(Prepared { scope, members, .. }: &Prepared, text: &mut Text) {
    let count = scope.tasks.values().filter(|task| !task.state.is_final()).count();
    let mut line = format!("Running {} on {}.", counted(count, "task"), scope.branch);
    for (label, role) in [("Work", AgentRole::Work), ("Review", AgentRole::Review)] {
        let names: Vec<_> =
            members.iter().filter(|it| it.has_role(role)).map(|it| &*it.agent).collect();
        if !names.is_empty() {
            line += &format!(" {label}: {}.", names.join(", "));
        }
    }
    text.styled(BOLD, line);
}

pub fn step(step: &Step, text: &mut Text) {
    use StepKind::*;
    let Step { task, agent, text: note, .. } = step;
    let commit = step.commit.as_ref().map(|commit| format!(" as {commit:.7}")).unwrap_or_default();
    let (style, what, shows_note): (Style, _, _) = match step.step {
        Claimed => (PLAIN, format!("{agent} is working on it"), false),
        Delivered => (PLAIN, format!("{agent} delivered it"), false),
        Asked => (WARN, format!("{agent} asks"), true),
        Deferred => (WARN, format!("{agent} cannot go on for now"), true),
        Released => (WARN, format!("{agent} gave it back"), true),
        Expired => (WARN, "its lease ran out".to_owned(), false),
        ChecksPassed => (DIM, format!("{agent} ran its checks, and they pass"), false),
        CheckFailed => (BAD, format!("{agent} ran its checks, and one fails"), true),
        ReviewBegun => (PLAIN, format!("{agent} is reviewing it"), false),
        ReviewReleased => (WARN, format!("{agent} gave the review back"), true),
        ReviewPassed => (PLAIN, format!("{agent} passed it"), false),
        ReviewFailed => (BAD, format!("{agent} failed it"), true),
        NoVerdict => (WARN, format!("{agent} gave no verdict"), true),
        SentBack => (WARN, "sent back".to_owned(), true),
        Retried => (PLAIN, format!("{agent} offered it again"), false),
        Waiting => (WARN, "waits".to_owned(), true),
        Failed => (BAD, "failed".to_owned(), true),
        Landed => (GOOD, format!("landed{commit}"), false),
        Dropped => (DIM, format!("{agent} dropped it"), true),
    };
    let cost = step.cost_usd.map(|cost| format!(" ({cost})")).unwrap_or_default();
    let note = if shows_note && !note.is_empty() {
        format!(": {}", preview(note, NOTE_COLUMNS))
    } else {
        String::new()
    };
    let time = jiff::Timestamp::from_millisecond(step.at.ms()).unwrap_or_default();
    let time = time.to_zoned_datetime(jiff::tz::TimeZone::system());
    let row = [
        cell(DIM, time.strftime("%T")),
        cell(BOLD, format!("task {task}")),
        cell(style, format!("{what}{cost}{note}")),
    ];
    text.table(&[row.into()], |_, _| ());
}

/// `again` are the words of the command that goes on with the run.
pub fn report(report: &RunReport, again: &str, text: &mut Text) {
    let RunReport { outcome, project, branch, tasks, landed, usage, duration_ms, .. } = report;
    if tasks.is_empty() {
        text.line(format!("You have no unfinished task of the project {project} for {branch}."));
        return text.next_in_shell("run --help");
    }
    let (done, left): (Vec<_>, Vec<_>) = tasks.iter().partition(|it| it.task.state.is_done());
    let was_stopped = matches!(outcome, RunEnding::Interrupted | RunEnding::TimedOut);
    text.line("");
    list(text, "Landed", &done, was_stopped);
    list(text, "Not landed", &left, was_stopped);
    let took = short_duration(i64::try_from(*duration_ms).unwrap_or(i64::MAX));
    let count = format!("{landed} of {} landed on {branch}", counted(tasks.len(), "task"));
    text.gap();
    match outcome {
        RunEnding::Landed => text.styled(GOOD, format!("{count}. This run took {took}.")),
        RunEnding::Stuck => {
            text.styled(WARN, format!("{count}. After {took}, nothing more can move without you."))
        }
        RunEnding::TimedOut => {
            text.styled(WARN, format!("{count}. The time was up after {took}. All work is kept."))
        }
        RunEnding::Interrupted => text
            .styled(WARN, format!("{count}. The run was stopped after {took}. All work is kept.")),
    }
    text.line(format!("Cost: {}.", usage.cost_in_words()));
    match outcome {
        RunEnding::Landed => text.next(NextStep::ShowSummary),
        RunEnding::Stuck => {
            text.gap();
            text.line(format!(
                "Once you have dealt with that: {}",
                text.audience.own_command(again)
            ));
        }
        RunEnding::TimedOut | RunEnding::Interrupted => text.next_in_shell(again),
    }
}

fn list(text: &mut Text, heading: &str, tasks: &[&Listed], was_stopped: bool) {
    if tasks.is_empty() {
        return;
    }
    // The tasks that only wait for others come last, since they have nothing to tell.
    let mut tasks = tasks.to_vec();
    tasks.sort_by_key(|it| !needs_telling(it, was_stopped));
    let (shown, rest) = tasks.split_at(tasks.len().min(LISTED));
    let row = |Listed { task, .. }: &&Listed| {
        let (stage, progress) = (Stage::of(task), &task.progress);
        let commit =
            progress.applied_commit.as_ref().map(|commit| cell(PLAIN, format!("{commit:.7}")));
        vec![
            cell(BOLD, format!("  {}", task.number)),
            commit.unwrap_or_else(|| cell(stage.style, stage.word)),
            if task.holder.is_some() { worker(task) } else { cell(PLAIN, "") },
            cell(DIM, counted(progress.usage.runs, "run")),
            cost_cell(&progress.usage),
            cell(PLAIN, preview(title(task), GOAL_COLUMNS)),
        ]
    };
    text.styled(BOLD, format!("{heading}: {}", tasks.len()));
    text.table(&shown.iter().map(row).collect::<Vec<_>>(), |place, text| {
        let listed = shown[place];
        if let Some(diagnosis) =
            listed.diagnosis.as_ref().filter(|_| needs_telling(listed, was_stopped))
        {
            text.styled(
                WARN,
                format!("      {}", preview(&diagnosis.explanation, 3 * EXPLANATION_COLUMNS)),
            );
            question(text, &listed.task);
            diagnosis.next.iter().for_each(|next| text.styled(BOLD, format!("      {next}")));
        }
    });
    if tasks.iter().any(|it| it.task.state.is_final() && !it.task.state.is_done()) {
        text.styled(
            WARN,
            "  A task that was cancelled or superseded never lands. Take it out of the plan.",
        );
    }
    if !rest.is_empty() {
        text.styled(DIM, format!("  and {} more, which --json shows", rest.len()));
    }
    text.gap();
}

/// After a run was stopped, it is no news that nobody is at work.
fn needs_telling(Listed { diagnosis, .. }: &Listed, was_stopped: bool) -> bool {
    use Reason::*;
    diagnosis.as_ref().is_some_and(|diagnosis| match diagnosis.reason {
        WaitingOnNeeds | Finished => false,
        NobodyListening | Unclaimed | InProgress | AwaitingReview | Landing => !was_stopped,
        _ => true,
    })
}
