//! What the merge queue has done.

use serde::Serialize;

use super::{
    nouns::counted,
    style::{BAD, DIM, GOOD, WARN},
    task::GOAL_COLUMNS,
    text::Text,
};
use crate::{
    domain::{Agent, Name, NextStep, TaskStep, parties::one_of, text::preview},
    fleet::land::{Fate, Outcome},
};

#[derive(Serialize)]
pub struct Summary<'a> {
    pub project: &'a Name,
    pub branch: &'a Name,
    /// What last became of each task, by number.
    pub tasks: Vec<Outcome>,
    /// How many ready tasks wait for a review.
    pub awaiting_review: usize,
    /// The requesters whose ready tasks were left out for lack of `--accept-from`.
    pub unaccepted: Vec<Agent>,
}

fn headline(Outcome { outcome, task, .. }: &Outcome) -> String {
    let what = match outcome {
        Fate::Landed => "landed",
        Fate::SentBack => "was sent back",
        Fate::Failed => "has failed",
        Fate::Checked => "was checked",
        Fate::Waiting => "waits",
    };
    format!("Task {} {what}: {}", task.number, preview(&task.goal, GOAL_COLUMNS))
}

pub fn outcome(outcome: &Outcome, text: &mut Text) {
    let style = match outcome.outcome {
        Fate::Landed | Fate::Checked => GOOD,
        Fate::SentBack | Fate::Waiting => WARN,
        Fate::Failed => BAD,
    };
    text.styled(style, headline(outcome));
    text.quote(&outcome.text, "  ");
}

pub fn summary(
    Summary { project, branch, tasks, awaiting_review, unaccepted }: &Summary,
    text: &mut Text,
) {
    tasks.iter().for_each(|it| outcome(it, text));
    text.gap();
    let landed = tasks.iter().filter(|it| it.outcome == Fate::Landed).count();
    text.line(match tasks.len() {
        0 => format!("No task of the project {project} is ready for you to land on {branch}. See --project and --branch."),
        all => format!("{landed} of {} landed on {branch}.", counted(all, "task")),
    });
    if *awaiting_review > 0 {
        text.styled(DIM, format!("Waiting for a review: {}.", counted(*awaiting_review, "task")));
    }
    if !unaccepted.is_empty() {
        text.styled(
            WARN,
            format!(
                "Tasks from {} are ready too. Add --accept-from to land them.",
                one_of(unaccepted)
            ),
        );
    }
    let most_urgent = tasks
        .iter()
        .filter(|it| it.outcome != Fate::Landed)
        .min_by_key(|it| it.outcome == Fate::SentBack);
    text.next(most_urgent.map_or(NextStep::ListTasks, |it| TaskStep::Status.on(it.task.number)));
}
