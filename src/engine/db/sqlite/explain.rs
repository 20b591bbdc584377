//! Turning SQLite's failures into errors that say what to do.

use std::path::Path;

use rusqlite::{ErrorCode, ffi};

use super::layout::DATABASE_FILE;
use crate::domain::{
    NextStep,
    error::{Code, Error},
    phrase::phrase,
    text::preview,
};

/// SQLite has one code for every statement that it cannot compile, so only its words tell these apart.
const CHANGED_TABLES: [&str; 6] = [
    "no such table",
    "no such column",
    "has no column",
    "ON CONFLICT clause does not match",
    "cannot open value",
    "unsupported file format",
];

pub fn explain(cause: &rusqlite::Error, dir: Option<&Path>) -> Error {
    let dir = dir.unwrap_or(Path::new("in memory"));
    let place = dir.display();
    let is = |code| cause.sqlite_error().is_some_and(|error| error.extended_code.get() == code);
    let full = |outcome| {
        Error::new(
            Code::DiskFull,
            format!("the disk that holds the store {place} is full; {outcome}"),
            "Free some disk space and run the command again.",
        )
    };
    let says = |words: &str| cause.to_string().contains(words);
    let damaged = || Error::damaged(format!("{}: {cause}", dir.join(DATABASE_FILE).display()));
    match cause.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => full("nothing was written"),
        _ if is(ffi::SQLITE_IOERR_SHMSIZE) => full("even reading it needs some room"),
        // By then the commit is in the write-ahead log, where the next process may find it.
        _ if is(ffi::SQLITE_IOERR_FSYNC) => {
            Error::new(Code::Storage, format!("could not flush the store {place} to its disk"), "")
                .perhaps_written(None)
        }
        Some(ErrorCode::OutOfMemory) => Error::new(
            Code::Storage,
            format!("could not use the store {place}: {cause}"),
            "Let the command have more memory, and run it again.",
        ),
        Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => read_only(dir, cause),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => kept_locked(dir),
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen) => Error::new(
            Code::Storage,
            format!("could not use the store {place}: {cause}"),
            phrase![
                "Check that its disk is not full, and that you may read and write it. ",
                NextStep::Doctor,
                " checks more."
            ],
        ),
        Some(ErrorCode::TooBig) => too_large(cause),
        _ if says("too many") || says("too large") => too_large(cause),
        _ if says("no such index") || says("no query solution") => {
            let hint = phrase!["Make the indexes again with ", NextStep::Rebuild, "."];
            Error { hint, ..damaged() }
        }
        // A constraint or trigger refuses our own write only if another program changed the tables.
        Some(
            ErrorCode::DatabaseCorrupt
            | ErrorCode::NotADatabase
            | ErrorCode::ConstraintViolation
            | ErrorCode::TypeMismatch,
        ) => damaged(),
        _ if CHANGED_TABLES.into_iter().any(says) => damaged(),
        _ => Error::new(
            Code::Storage,
            format!("could not use the store {place}: {cause}"),
            phrase!["Run the command again. ", NextStep::VerifyLog, " checks the store."],
        ),
    }
}

fn too_large(cause: &rusqlite::Error) -> Error {
    // SQLite's message ends with the whole statement.
    let reason = preview(&cause.to_string(), 60);
    let message = format!("the request is too large for the store: {reason}");
    Error::new(Code::TooLarge, message, "Ask for less in one command.")
}

pub fn read_only(dir: &Path, cause: &dyn std::fmt::Display) -> Error {
    Error::new(
        Code::ReadOnly,
        format!("the store {} cannot be written: {cause}", dir.display()),
        "Make the directory and its files writable. In a sandbox, add it to the writable folders.",
    )
}

pub fn kept_locked(dir: &Path) -> Error {
    Error::new(
        Code::Storage,
        format!("another process has kept the store {} locked for too long", dir.display()),
        "End a suspended batonlog, or a program that has its database open, and run the command again.",
    )
}
