//! One chain with its steps, and a list of chains.

use super::{
    nouns::{counted, writers},
    style::{BOLD, DIM, PLAIN, state_style},
    text::{Text, cell, header},
};
use crate::{
    domain::{
        NextStep, State, TaskStep,
        phrase::{option, phrase},
        text::preview,
    },
    engine::ops::chain::{Chain, Chains, StepRecord},
};

pub fn describe(
    text: &mut Text,
    Chain { progress, next, steps, has_more }: &Chain,
    with_results: bool,
) {
    let id = &progress.id;
    text.styled(
        BOLD,
        format!(
            "Chain {id}: {} of {} done",
            progress.steps_done,
            counted(progress.steps_total, "step")
        ),
    );
    let row = |step: &StepRecord| {
        vec![
            cell(PLAIN, format!("  {}", step.step)),
            cell(state_style(step.state), step.state),
            cell(DIM, format!("task {}", step.task)),
            cell(PLAIN, step.agent.as_deref().unwrap_or_default()),
            cell(PLAIN, preview(&step.title, super::task::GOAL_COLUMNS)),
        ]
    };
    text.table(&steps.iter().map(row).collect::<Vec<_>>(), |place, text| {
        if with_results && let Some(result) = &steps[place].result {
            text.quote(result, "      ");
        }
    });
    if *has_more && with_results {
        text.more("Each step's task has its result.");
    }
    let Some(next) = next else {
        return text.next(if with_results {
            NextStep::ListChains
        } else {
            NextStep::ShowChain { id: id.to_string() }
        });
    };
    text.heading_by(
        &format!("The prompt of step {}", next.step),
        &writers(&progress.created_by, next.previous_by.as_ref()),
    );
    text.quote(&next.prompt, "  ");
    let Some(step) = steps.iter().find(|it| it.step == next.step) else { return };
    let is_mine = step.agent.as_ref().is_none_or(|agent| {
        agent.is_everyone() || text.audience.me().is_some_and(|me| me == *agent)
    });
    text.next(match step.state {
        State::Open | State::Claimed | State::Failed if is_mine => {
            NextStep::FinishChainStep { id: id.to_string(), step: step.step }
        }
        _ => TaskStep::Status.on(step.task),
    });
}

pub fn list(Chains { chains, has_more, .. }: &Chains, text: &mut Text) {
    let (Some(newest), Some(oldest)) = (chains.first(), chains.last()) else {
        text.line("No chains.");
        return text.next(NextStep::CreateChain);
    };
    let mut rows = vec![header(&["CHAIN", "DONE", "STATE", "BY", "CREATED"])];
    rows.extend(chains.iter().map(|chain| {
        vec![
            cell(BOLD, &chain.id),
            cell(PLAIN, format!("{}/{}", chain.steps_done, chain.steps_total)),
            cell(state_style(chain.state), chain.state),
            cell(PLAIN, &chain.created_by),
            cell(DIM, text.ago(chain.created_at)),
        ]
    }));
    text.table(&rows, |_, _| ());
    if *has_more {
        text.more(phrase!["Add ", option("before"), format!(" {} for older ones.", oldest.seq)]);
    }
    text.next(NextStep::ShowChain { id: newest.id.to_string() });
}
