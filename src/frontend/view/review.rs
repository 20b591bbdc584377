//! The outcome of an agent's review.

use super::{
    criteria,
    launch::cost,
    style::{BAD, GOOD, WARN},
    text::Text,
};
use crate::{
    domain::{TaskStep, criteria::Grade},
    fleet::review::{ReviewOutcome, ReviewReport},
};

pub fn report(
    ReviewReport { task, outcome, verdict, reason, run }: &ReviewReport,
    text: &mut Text,
) {
    let number = task.number;
    let (style, headline) = match (verdict, outcome) {
        (Some(Grade::Pass), _) => (GOOD, format!("Task {number} passed its review.")),
        (Some(Grade::Fail), _) => (BAD, format!("Task {number} failed its review.")),
        (Some(Grade::Unknown), _) => {
            (WARN, format!("The review of task {number} gave no verdict."))
        }
        (None, ReviewOutcome::Withdrawn) => (WARN, format!("Stopped the review of task {number}.")),
        (None, _) => (WARN, format!("Gave the review of task {number} back. It does not count.")),
    };
    text.styled(style, headline);
    text.quote(reason, "  ");
    run.iter().for_each(|run| cost(text, run));
    if verdict.is_some() {
        criteria::table(text, &task.criteria);
    }
    text.next(TaskStep::Status.on(number));
}
