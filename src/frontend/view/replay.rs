//! History as a timeline, with each change of state.

use super::{
    event::{content, detail, effect_cell, forced},
    style::{BOLD, DIM, PLAIN, state_style},
    text::{Text, cell},
};
use crate::{
    domain::{
        NextStep,
        phrase::{option, phrase},
    },
    engine::ops::replay::{Replayed, Timeline},
};

pub fn timeline(Timeline { events, has_more, .. }: &Timeline, text: &mut Text) {
    let Some(last) = events.last() else {
        text.line("No event matches.");
        return text.next(NextStep::ListTasks);
    };
    let row = |Replayed { event, task, state_before, state_after }: &Replayed| {
        let detail = detail(event);
        let change = match (state_before, state_after) {
            (Some(before), Some(after)) if before != after => {
                cell(state_style(*after), format!("{before} → {after}"))
            }
            (None, Some(after)) => cell(state_style(*after), format!("→ {after}")),
            (None, None) => cell(
                DIM,
                event
                    .status
                    .as_ref()
                    .map(|status| format!("says {status}, with no effect"))
                    .unwrap_or_default(),
            ),
            _ => cell(PLAIN, ""),
        };
        vec![
            cell(DIM, event.seq),
            cell(DIM, format!("{:.19}Z", event.created_at.to_string())),
            cell(BOLD, &event.from_agent),
            effect_cell(event, &detail, &event.kind),
            cell(PLAIN, task.map(|number| format!("task {number}")).unwrap_or_default()),
            change,
            forced(&detail),
            cell(DIM, &event.id),
        ]
    };
    text.table(&events.iter().map(row).collect::<Vec<_>>(), |place, text| {
        content(text, &events[place].event)
    });
    if *has_more {
        text.more(phrase!["Give ", option("since"), format!(" {} for the rest.", last.event.seq)]);
    }
    text.next(NextStep::ListTasksAt { seq: last.event.seq });
}
