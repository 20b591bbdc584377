//! The limit on every input. Input over a limit is refused, never truncated.

use super::{
    error::{Code, Error, Result},
    next_step::NextStep,
    phrase::{option, phrase},
};

pub const NAME_BYTES: usize = 256;
pub const BODY_BYTES: usize = 1 << 20;
pub const METADATA_BYTES: usize = 64 << 10;
pub const METADATA_DEPTH: usize = 64;
pub const ARTIFACT_BYTES: usize = 64 << 20;
/// All the artifacts that one command stores: its patch, attachments and outputs.
pub const COMMAND_ARTIFACTS_BYTES: usize = 2 * ARTIFACT_BYTES;
/// Needs, criteria or artifacts on one task or event.
pub const LIST_ITEMS: usize = 256;
/// The addressees of one task, and also its reviewers.
pub const NAMED_AGENTS: usize = 16;
/// The tags of one task.
pub const TAGS: usize = 32;
pub const CHAIN_STEPS: usize = 1000;
pub const PLAN_TASKS: usize = 10_000;
/// The size of a plan's file.
pub const PLAN_BYTES: usize = 16 << 20;
/// The longest lease or other duration. It exceeds any real wait, and is far from overflowing a
/// timestamp.
pub const LEASE_MS: i64 = 100 * 365 * 24 * 3_600_000;
const PAGE_DEFAULT: usize = 50;
pub const PAGE_MAX: usize = 10_000;
/// A page ends early once it holds this much text, so that long bodies cannot exhaust memory.
pub const PAGE_BYTES: usize = 16 << 20;
/// The text of all of a plan's tasks, and also of one task's signed statements.
pub const TEXTS_BYTES: usize = 64 << 20;
/// The request of an operation that carries no files, once its JSON is read.
pub const REQUEST_BYTES: usize = 8 << 20;
/// The request of an operation that may carry files. Base64 makes them a third longer.
pub const REQUEST_WITH_FILES_BYTES: usize = COMMAND_ARTIFACTS_BYTES / 3 * 4 + REQUEST_BYTES;

pub fn check_size(what: &str, size_bytes: usize, limit_bytes: usize) -> Result<()> {
    if size_bytes <= limit_bytes { Ok(()) } else { Err(too_large(what, limit_bytes)) }
}

pub fn check_artifacts_sum(size_bytes: usize) -> Result<()> {
    check_size("the sum of the command's files", size_bytes, COMMAND_ARTIFACTS_BYTES).map_err(
        |error| Error {
            hint: "Attach fewer files, and send the rest with another command.".into(),
            ..error
        },
    )
}

pub fn too_large(what: &str, limit_bytes: usize) -> Error {
    let hint = if limit_bytes < ARTIFACT_BYTES {
        phrase!["Shorten it, or store it with ", NextStep::PutArtifact, " and give the id."]
    } else {
        "Split it, or share it another way and say where it is.".into()
    };
    let limit = match limit_bytes {
        bytes if bytes >= 1 << 20 => format!("{} MiB", bytes >> 20),
        bytes => format!("{} KiB", bytes >> 10),
    };
    Error::new(Code::TooLarge, format!("{what} is larger than the limit of {limit}"), hint)
}

pub fn check_count(what: &str, count: usize, limit: usize) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::new(
        Code::TooLarge,
        format!("{count} {what} are more than the limit of {limit}"),
        "Give fewer, or spread them over several commands.",
    ))
}

/// The size of a page for the limit that the caller asked for.
pub fn page(limit: Option<usize>) -> Result<usize> {
    match limit.unwrap_or(PAGE_DEFAULT) {
        size @ 1..=PAGE_MAX => Ok(size),
        size => Err(Error::invalid(
            phrase![option("limit"), format!(" {size} is out of range")],
            format!("Give a limit from 1 to {PAGE_MAX}, and page through the rest."),
        )),
    }
}
