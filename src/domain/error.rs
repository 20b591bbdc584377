//! The one error type: a stable code, a cause, and a hint that gives the next step.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, as it is printed under `--json`.
#[derive(Debug, Clone, Serialize, Deserialize, schemars::JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What went wrong.
    #[serde(rename = "error")]
    pub message: String,
    pub code: Code,
    /// What to do next. Commands stand between backticks.
    pub hint: String,
    /// Facts a program may act on, such as `holder`, `files` or `artifact_id`.
    #[serde(flatten)]
    pub facts: Box<Map<String, Value>>,
}

/// The stable name of a kind of failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Usage,
    InvalidInput,
    TooLarge,
    NotFound,
    Redacted,
    Ambiguous,
    AlreadyExists,
    KeyReused,
    Io,
    StoreNotFound,
    ForeignStore,
    NewerFormat,
    Damaged,
    DiskFull,
    ReadOnly,
    Storage,
    Unreachable,
    Unauthorized,
    Forbidden,
    GitMissing,
    GitFailed,
    NotACheckout,
    InvalidPatch,
    InvalidExport,
    UnrelatedLog,
    CommandFailed,
    RunnerMissing,
    LaunchRefused,
    Interrupted,
    PipeClosed,

    NothingToClaim,

    AlreadyClaimed,
    WrongAgent,
    WrongState,
    StaleClaim,
    StaleDelivery,
    CriteriaNotMet,
    NoPatch,
    NoRepository,
    BaseMissing,
    WrongBase,
    EmptyPatch,
    UnsupportedChange,
    Conflict,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: message.into(), code, hint: hint.into(), facts: Box::default() }
    }

    pub fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(Code::InvalidInput, message, hint)
    }

    pub fn interrupted() -> Self {
        Self::new(Code::Interrupted, "interrupted", "Run the command again.")
    }

    pub fn damaged(what: impl std::fmt::Display) -> Self {
        Self::new(
            Code::Damaged,
            format!("the store is damaged: {what}"),
            "Run `batonlog verify` to see the extent, and restore the store from a backup.",
        )
    }

    /// A failed file operation. `doing` completes the words "could not".
    pub fn io(doing: impl std::fmt::Display, cause: &std::io::Error) -> Self {
        use std::io::ErrorKind;
        let (code, hint) = match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                (Code::DiskFull, "Free some disk space and run the command again.")
            }
            ErrorKind::ReadOnlyFilesystem => (Code::ReadOnly, "Use a writable location."),
            ErrorKind::NotFound => (Code::NotFound, "Check the path."),
            _ => (Code::Io, "Check the path and its permissions."),
        };
        Self::new(code, format!("could not {doing}: {cause}"), hint)
    }

    pub fn with(mut self, name: &str, fact: impl Serialize) -> Self {
        self.facts.insert(name.to_owned(), serde_json::to_value(fact).unwrap_or_default());
        self
    }

    /// For a write whose answer never came. `key` is what it was sent under.
    pub fn perhaps_written(mut self, key: Option<&str>) -> Self {
        self.message.push_str("; the write may or may not have been made");
        self.hint = match key {
            Some(key) => format!("Once the store is back, run the same command with --key {key}, which is safe either way."),
            None => "Once the store is back, look before you repeat it. A write with a --key is always safe to repeat.".into(),
        };
        self.with("perhaps_written", true).with("key", key)
    }

    /// Whether the store was away, and nothing can have been written.
    pub fn is_outage(&self) -> bool {
        self.code == Code::Unreachable && !self.is_perhaps_written()
    }

    pub fn is_perhaps_written(&self) -> bool {
        self.facts.contains_key("perhaps_written")
    }

    /// Says which option or file the error is about.
    pub fn about(mut self, subject: impl std::fmt::Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// Rewrites each of the hint's commands from the words that follow `batonlog`.
    pub fn with_commands(mut self, spell: impl Fn(&str) -> String) -> Self {
        let spans = self.hint.split('`').enumerate().map(|(place, span)| {
            match span.strip_prefix("batonlog ") {
                Some(words) if place % 2 == 1 => spell(words),
                _ => span.to_owned(),
            }
        });
        self.hint = spans.collect::<Vec<_>>().join("`");
        self
    }

    /// Takes out of the hint each sentence that says how to force a rule or to act under another
    /// name, and says whether there was one. So give such advice a sentence of its own.
    ///
    /// An error may have come from a hub as JSON, where only the hint's own words can mark them.
    pub fn remove_overrides(&mut self) -> bool {
        let is_override = |sentence: &&str| {
            let words: Vec<_> = sentence.split([' ', '`', ',', '.']).collect();
            words.contains(&"--force") || words.windows(2).any(|pair| pair == ["with", "--agent"])
        };
        let (overrides, rest): (Vec<_>, Vec<_>) =
            self.hint.split_inclusive(". ").partition(is_override);
        let had_any = !overrides.is_empty();
        self.hint = rest.concat().trim_end().to_owned();
        had_any
    }

    /// Whether the task's rules or its git state said no to a well-formed request.
    pub fn is_refusal(&self) -> bool {
        use Code::*;
        matches!(
            self.code,
            AlreadyClaimed
                | WrongAgent
                | WrongState
                | StaleClaim
                | StaleDelivery
                | CriteriaNotMet
                | NoPatch
                | NoRepository
                | BaseMissing
                | WrongBase
                | EmptyPatch
                | UnsupportedChange
                | Conflict
        )
    }

    /// Whether the store or the machine failed, so that nothing more should be written.
    pub fn is_fault(&self) -> bool {
        matches!(
            self.code,
            Code::Io
                | Code::Damaged
                | Code::DiskFull
                | Code::ReadOnly
                | Code::Storage
                | Code::Unreachable
        )
    }

    pub fn exit_code(&self) -> u8 {
        match self.code {
            Code::NothingToClaim => 2,
            Code::PipeClosed => 141,
            _ if self.is_refusal() => 3,
            _ => 1,
        }
    }
}
