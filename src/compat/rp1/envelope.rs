//! The JSON that rp1's task queue prints.

use serde::Serialize;

use crate::{
    domain::{Name, State, Timestamp, error::Code, string_enum},
    engine::ops::{ErrorReply, queue::QueueEntry},
};

string_enum! {
    Status("a queue status") {
        Pending = "pending",
        InProgress = "in_progress",
        Completed = "completed",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

#[derive(Serialize)]
pub struct Envelope<T> {
    success: bool,
    tool: &'static str,
    data: T,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<Failure>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_more: bool,
}

#[derive(Serialize)]
struct Failure {
    message: String,
    code: Code,
    hint: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    id: u64,
    #[serde(rename = "type")]
    kind: String,
    description: String,
    status: Status,
    payload: Option<String>,
    project_path: Option<Name>,
    result: Option<String>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl<T> Envelope<T> {
    pub fn success(data: T) -> Self {
        Self { success: true, tool: "task", data, errors: Vec::new(), has_more: false }
    }

    pub fn with_more(self, has_more: bool) -> Self {
        Self { has_more, ..self }
    }
}

impl Envelope<()> {
    pub fn failure(error: &ErrorReply) -> Self {
        let failure = Failure {
            message: error.message.clone(),
            code: error.code.clone(),
            hint: error.hint.clone(),
        };
        Self { success: false, errors: vec![failure], ..Self::success(()) }
    }
}

impl Status {
    pub fn of(state: State) -> Self {
        match state {
            State::Waiting | State::Open => Self::Pending,
            State::Claimed | State::Blocked | State::Ready => Self::InProgress,
            State::Applied | State::Completed => Self::Completed,
            State::Failed => Self::Failed,
            State::Cancelled | State::Superseded => Self::Cancelled,
        }
    }

    pub fn states(self) -> Vec<State> {
        State::ALL.iter().copied().filter(|state| Self::of(*state) == self).collect()
    }
}

impl From<QueueEntry> for Record {
    fn from(entry: QueueEntry) -> Self {
        let QueueEntry {
            number,
            kind,
            description,
            state,
            payload,
            project,
            result,
            created_at,
            updated_at,
        } = entry;
        let status = Status::of(state);
        Self {
            id: number,
            kind,
            description,
            status,
            payload,
            project_path: project,
            result,
            created_at,
            updated_at,
        }
    }
}
