//! `batonlog replay`.

use super::{Exit, input, session::Session};
use crate::{
    domain::{Moment, Name},
    error::Result,
    ops::replay::{Replay, Replayed, Timeline},
    view::{self, BOLD, DIM, PLAIN, Text, WARN, cell, state_style},
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog replay --task 12
  batonlog replay --project shop --since 2026-03-15 --until 2026-03-16
  batonlog replay --agent codex --until 1204

Here --agent is a filter: only what that agent wrote, or was sent by name.")]
pub struct Args {
    /// Only this task's events
    #[arg(long)]
    task: Option<String>,
    /// Only this project's events
    #[arg(long, value_name = "NAME")]
    project: Option<Name>,
    /// After this event, or from this time on
    #[arg(long, value_name = "SEQ|TIME")]
    since: Option<Moment>,
    /// Up to and with this event or time; a plain date is that day's start
    #[arg(long, value_name = "SEQ|TIME")]
    until: Option<Moment>,
    /// The most to show [default: 10000]
    #[arg(long, value_name = "N", value_parser = input::page_size)]
    limit: Option<usize>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let Self { task, project, since, until, limit } = self;
        let agent = session.agent_option().cloned().or_else(|| session.writers().pop());
        session.show(session.read(&Replay { task, agent, project, since, until, limit })?, timeline)
    }
}

fn timeline(Timeline { events, has_more, .. }: &Timeline, text: &mut Text) {
    let Some(last) = events.last() else {
        text.line("No event matches.");
        return text.next("task list");
    };
    let row = |Replayed { event, task, state_before, state_after }: &Replayed| {
        let detail = view::event::detail(event);
        let change = match (state_before, state_after) {
            (Some(before), Some(after)) if before != after => {
                cell(state_style(*after), format!("{before} → {after}"))
            }
            (None, Some(after)) => cell(state_style(*after), format!("→ {after}")),
            (None, None) => cell(
                DIM,
                event
                    .status
                    .map(|status| format!("says {status}, with no effect"))
                    .unwrap_or_default(),
            ),
            _ => cell(PLAIN, ""),
        };
        vec![
            cell(DIM, event.seq),
            cell(DIM, format!("{:.19}Z", event.created_at.to_string())),
            cell(BOLD, &event.from_agent),
            cell(
                PLAIN,
                if detail.evidence {
                    "gave evidence"
                } else {
                    event.effect.as_deref().unwrap_or(&event.kind)
                },
            ),
            cell(PLAIN, task.map(|number| format!("task {number}")).unwrap_or_default()),
            change,
            cell(WARN, if detail.forced { "forced" } else { "" }),
            cell(DIM, &event.id),
        ]
    };
    text.table(&events.iter().map(row).collect::<Vec<_>>(), |place, text| {
        view::event::content(text, &events[place].event)
    });
    if *has_more {
        text.more(format!("Give --since {} for the rest.", last.event.seq));
    }
    text.next(&format!("task list --at {}", last.event.seq));
}
