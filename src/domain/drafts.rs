//! The event that records an effect on a task.

use super::{
    detail::Detail,
    effect::{Effect, OnTurn, Recipient},
    event::{Draft, Status},
    names::{Agent, CommitId},
    string_enum::StringEnum,
    task::{State, Task},
};

pub const DELEGATION_ROOM: &str = "delegation";
pub const PATCHES_ROOM: &str = "patches";

/// The event by which `writer` moves `task` to `state`: its type, status and recipient.
pub fn draft(task: &Task, writer: &Agent, effect: Effect, state: State) -> Draft {
    let (traits, moves) = (effect.traits(), task.state != state);
    let mut draft = about(task, effect.event_type(), writer);
    let mut recipients = match traits.recipient {
        Recipient::OtherParty => {
            let lander = task.lander.iter().filter(|lander| *lander != writer);
            task.other_party(writer).into_iter().chain(lander).collect()
        }
        _ if task.kind.policy().is_queued => Vec::new(),
        Recipient::Nobody => Vec::new(),
        Recipient::Requester => vec![&task.requester],
        Recipient::RequesterIfMoved => Vec::from_iter(moves.then_some(&task.requester)),
        Recipient::Judges => judges_of(task, writer, &[]),
        Recipient::Holder => Vec::from_iter(task.holder()),
        Recipient::Addressee => task.addressees().collect(),
        Recipient::Worker if task.state == State::Waiting => Vec::new(),
        Recipient::Worker => task.workers(),
    };
    // The requester is told of what the lander does in its place.
    if task.is_lander(writer) && !recipients.is_empty() {
        recipients.push(&task.requester);
    }
    draft.send_to(recipients);
    if moves || traits.turn != OnTurn::Stays {
        draft.status = Status::exact(state.as_str());
    }
    draft.effect = Some(effect);
    draft.detail.state = Some(state);
    draft
}

/// Who is told of a delivery by `author` that also holds the work of `contributors`.
pub fn judges_of<'a>(task: &'a Task, author: &Agent, contributors: &[Agent]) -> Vec<&'a Agent> {
    let others = task.reviewers_of_work(Some(author), contributors).chain(&task.lander);
    [&task.requester].into_iter().chain(others).collect()
}

/// A plain message about `task`, for no inbox.
pub fn about(task: &Task, kind: &str, writer: &Agent) -> Draft {
    Draft {
        topic: task.topic.clone(),
        correlation_id: Some(task.id.clone()),
        detail: Detail { task: Some(task.number), ..Detail::default() },
        ..Draft::new(kind, task.stream.clone(), DELEGATION_ROOM, writer.clone())
    }
}

/// Makes `event` give its task a new base commit, unless the task has that one already.
pub fn move_base(event: &mut Draft, task: &Task, base: &CommitId) {
    if task.base_commit.as_ref() != Some(base) {
        (event.branch, event.base_commit) = (task.branch.clone(), Some(base.clone()));
        event.detail.base_commit = Some(base.clone());
    }
}

/// The state that a task goes to when its holder fails or its lease expires, given `attempt`
/// attempts used.
pub fn state_after_loss(task: &Task, attempt: u32) -> State {
    if attempt < task.max_attempts { State::Open } else { State::Failed }
}
