//! Events for people: as a task's timeline, and as a list from anywhere in the log.

use super::{
    style::{BOLD, DIM, PLAIN, WARN, state_style},
    text::{Cell, Text, cell},
};
use crate::domain::{Detail, Event};

const INDENT: &str = "      ";
pub(super) const UNCHECKED: &str =
    "It is unchecked: the patch was reported as applied, and batonlog did not merge it.";

/// What happened to a task, in order.
pub fn timeline(text: &mut Text, events: &[Event]) {
    let row = |event: &Event| {
        let detail = detail(event);
        vec![
            cell(DIM, event.seq),
            cell(DIM, text.age_of(event)),
            cell(BOLD, &event.from_agent),
            effect_cell(event, &detail, "message"),
            match (detail.state, &event.status) {
                (Some(state), Some(_)) => cell(state_style(state), format!("→ {state}")),
                _ => cell(PLAIN, ""),
            },
            forced(&detail),
        ]
    };
    let rows: Vec<_> = events.iter().map(row).collect();
    text.table(&rows, |place, text| content(text, &events[place]));
}

/// Events with their sender, recipient and subject.
pub fn list(text: &mut Text, events: &[Event]) {
    let row = |event: &Event| {
        let others: String = event.also_to().iter().map(|agent| format!(", {agent}")).collect();
        let recipient =
            event.to_agent.as_ref().map(|agent| format!(" → {agent}{others}")).unwrap_or_default();
        let about = match (detail(event).task, &event.correlation_id) {
            (Some(number), _) => format!("task {number}"),
            (None, Some(id)) => id.to_string(),
            (None, None) => format!("{}/{}", event.stream, event.room),
        };
        vec![
            cell(DIM, event.seq),
            cell(DIM, text.age_of(event)),
            cell(BOLD, format!("{}{recipient}", event.from_agent)),
            cell(PLAIN, &event.kind),
            cell(PLAIN, event.status.as_deref().unwrap_or_default()),
            cell(PLAIN, about),
            cell(DIM, &event.id),
        ]
    };
    let rows: Vec<_> = events.iter().map(row).collect();
    text.table(&rows, |place, text| content(text, &events[place]));
}

/// The event's detail. It is empty if a newer batonlog wrote one that this version cannot read.
pub fn detail(event: &Event) -> Detail {
    event.parse_detail().unwrap_or_default()
}

pub fn content(text: &mut Text, event: &Event) {
    let detail = detail(event);
    if event.redacted {
        text.styled(WARN, format!("{INDENT}(redacted)"));
    }
    if let Some(erased) = &detail.erased {
        let artifacts =
            erased.sha256.iter().map(|digest| format!("the artifact with the digest {digest:.12}"));
        let all: Vec<_> = erased.event.iter().map(ToString::to_string).chain(artifacts).collect();
        text.styled(WARN, format!("{INDENT}erased {}", all.join(", ")));
    }
    let goal = detail.goal.filter(|_| detail.edited.is_empty());
    text.quote(goal.map_or(&event.body, |goal| goal.of(&event.body)), INDENT);
    if event.effect.is_none() && !event.metadata.is_empty() {
        text.styled(DIM, format!("{INDENT}{}", event.metadata.text()));
    }
    for artifact in &detail.artifacts {
        let name = artifact.name.as_deref().unwrap_or(artifact.kind.as_str());
        text.styled(DIM, format!("{INDENT}{name}, {} bytes, {}", artifact.size_bytes, artifact.id));
    }
    if event.is_unchecked_apply(&detail) {
        text.styled(WARN, format!("{INDENT}{UNCHECKED}"));
    }
    if let Some(commit) = &detail.commit {
        text.styled(DIM, format!("{INDENT}commit {commit}"));
    }
}

/// The event's effect, or the word `plain` if it had none.
pub(super) fn effect_cell(event: &Event, detail: &Detail, plain: &str) -> Cell {
    let review = detail.review.as_ref().map(|step| match (&step.claim, &step.lease) {
        (None, _) => "began a review",
        (_, Some(_)) => "renewed a review",
        (_, None) => "ended a review",
    });
    let effect = event.effect.as_deref().or(review).unwrap_or(plain);
    cell(PLAIN, if detail.evidence { "gave evidence" } else { effect })
}

pub(super) fn forced(detail: &Detail) -> Cell {
    cell(WARN, if detail.forced { "forced" } else { "" })
}
