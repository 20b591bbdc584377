//! Adding fields to a JSON reply.

/// A task's record and a command's own fields, serialised as one object.
#[derive(serde::Serialize)]
pub struct With<Record, More> {
    #[serde(flatten)]
    pub task: Record,
    #[serde(flatten)]
    pub more: More,
}
