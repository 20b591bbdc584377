//! The outcome of a launched agent's run.

use super::{
    criteria,
    outcome::list_changes,
    style::{BAD, DIM, GOOD, WARN},
    task,
    text::Text,
};
use crate::{
    domain::{NextStep, State, TaskStep},
    engine::ops::task::TaskRecord,
    fleet::launch::{Ended, LaunchReport, RunRecord},
};

pub fn report(LaunchReport { task, run }: &LaunchReport, text: &mut Text) {
    match (task, run) {
        (Some(task), Some(run)) => recorded(text, task, run),
        (Some(task), None) => task::moved(text, task, "Nothing was run again for"),
        (None, Some(run)) => {
            text.styled(if run.outcome.is_success() { GOOD } else { BAD }, &run.reason);
            list_changes(text, &run.files);
            cost(text, run);
            text.line(format!(
                "No store was named, so nothing is recorded. The work is in {}",
                run.workspace
            ));
            text.line("Deliver it from there with: batonlog task submit TASK --store STORE");
        }
        (None, None) => {}
    }
}

pub(super) fn cost(text: &mut Text, RunRecord { usage, .. }: &RunRecord) {
    let tokens = usage.input_tokens.zip(usage.output_tokens);
    let tokens = tokens.map(|(input, output)| format!("{input} tokens in and {output} out"));
    match (usage.cost_usd, tokens) {
        (Some(cost), Some(tokens)) => text.styled(DIM, format!("It cost {cost}, for {tokens}.")),
        (Some(cost), None) => text.styled(DIM, format!("It cost {cost}.")),
        (None, Some(tokens)) => text.styled(DIM, format!("It used {tokens}, at an unknown cost.")),
        (None, None) => {}
    }
}

fn recorded(text: &mut Text, task: &TaskRecord, run: &RunRecord) {
    let TaskRecord { number, state, from_agent, attempt, max_attempts, .. } = task;
    let (style, headline) = match run.outcome {
        Ended::Delivered => (GOOD, format!("Submitted task {number} to {from_agent}.")),
        Ended::Answered => (GOOD, format!("Sent {from_agent} the answer to task {number}.")),
        Ended::SelfAnswered => (GOOD, format!("Task {number} is {state}.")),
        Ended::Asked => (WARN, format!("Asked {from_agent} a question about task {number}.")),
        Ended::Deferred => (WARN, format!("Gave task {number} back, at the cost of no attempt.")),
        Ended::Withdrawn => (WARN, format!("Stopped work on task {number}.")),
        _ => (
            BAD,
            format!(
                "Task {number} is not done. It is {state}, with {attempt} of {max_attempts} attempts used."
            ),
        ),
    };
    text.styled(style, headline);
    text.line(&run.reason);
    list_changes(text, &run.files);
    cost(text, run);
    match run.checks_passed {
        Some(true) => text.styled(
            GOOD,
            "Its checks passed in the worker's own run. That is recorded as evidence, and somebody \
             else must confirm it.",
        ),
        Some(false) => text
            .styled(BAD, "A check failed in the worker's own run, which is recorded as evidence."),
        None => {}
    }
    if run.checks_passed.is_some() {
        criteria::table(text, &task.criteria);
    }
    for (what, id) in [("Its changes so far", &run.partial_patch), ("Its output", &run.output)] {
        if let Some(id) = id {
            text.styled(
                DIM,
                format!(
                    "{what}: {}",
                    text.audience.step(&NextStep::GetArtifact { id: id.to_string() })
                ),
            );
        }
    }
    match state {
        State::Ready if text.audience.me().as_ref() == Some(from_agent) => task::next(text, task),
        _ => text.next(TaskStep::Status.on(number)),
    }
}
