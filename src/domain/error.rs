//! The one error type: a stable code, a cause, and a hint that gives the next step.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    next_step::NextStep,
    phrase::{Phrase, blame, option, phrase},
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

const EXIT_REFUSED: u8 = 3;

/// A refusal or a fault. A front end words it, and `ErrorReply` is its form in JSON.
#[derive(Debug, Clone)]
pub struct Error {
    /// What went wrong.
    pub message: Phrase,
    pub code: Code,
    /// What to do next.
    pub hint: Phrase,
    pub facts: Box<Facts>,
}

/// Machine-readable details of an error, such as `holder`, `files` or `artifact_id`.
#[derive(Debug, Clone, Default)]
pub struct Facts {
    pub values: Map<String, Value>,
    /// Steps for a front end to write into `values` as commands, each with its JSON pointer.
    pub steps: Vec<(String, NextStep)>,
}

/// The stable name of a kind of failure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(transform = only_known_codes)]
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
    SigningKey,
    SignatureNeeded,
    Interrupted,
    PipeClosed,

    NothingToClaim,

    AlreadyClaimed,
    WrongAgent,
    WrongState,
    StaleClaim,
    StaleDelivery,
    StaleView,
    CriteriaNotMet,
    NoPatch,
    NoRepository,
    BaseMissing,
    WrongBase,
    EmptyPatch,
    UnsupportedChange,
    Conflict,
    /// A code from a newer hub. It is passed on unchanged.
    #[serde(untagged)]
    #[schemars(skip)]
    Unknown(Box<str>),
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.message.fmt(f)
    }
}

impl std::error::Error for Error {}

impl Error {
    pub fn new(code: Code, message: impl Into<Phrase>, hint: impl Into<Phrase>) -> Self {
        Self { message: message.into(), code, hint: hint.into(), facts: Box::default() }
    }

    pub fn invalid(message: impl Into<Phrase>, hint: impl Into<Phrase>) -> Self {
        Self::new(Code::InvalidInput, message, hint)
    }

    pub fn interrupted() -> Self {
        Self::new(Code::Interrupted, "interrupted", "Run the command again.")
    }

    pub fn damaged(what: impl std::fmt::Display) -> Self {
        Self::new(
            Code::Damaged,
            phrase![blame("the store is damaged: "), what.to_string()],
            phrase![
                "Run ",
                NextStep::VerifyLog,
                " to see the extent, and restore the store from a backup."
            ],
        )
    }

    /// A failed file operation. `doing` completes the words "could not".
    pub fn io(doing: impl std::fmt::Display, cause: &std::io::Error) -> Self {
        use std::io::ErrorKind;
        let kind = cause.kind();
        let is_full = matches!(
            kind,
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge
        );
        let (code, hint) = if is_full {
            (Code::DiskFull, "Free some disk space and run the command again.")
        } else if kind == ErrorKind::ReadOnlyFilesystem {
            (Code::ReadOnly, "Use a writable location.")
        } else if kind == ErrorKind::NotFound {
            (Code::NotFound, "Check the path.")
        } else {
            (Code::Io, "Check the path and its permissions.")
        };
        Self::new(code, format!("could not {doing}: {cause}"), hint)
    }

    pub fn with(mut self, name: &str, fact: impl Serialize) -> Self {
        self.facts.values.insert(name.to_owned(), serde_json::to_value(fact).unwrap_or_default());
        self
    }

    /// Marks the error of a write that got no answer, and so may have been committed. `key` is the
    /// key that the write was sent with.
    pub fn perhaps_written(mut self, key: Option<&str>) -> Self {
        self.message = self.message.then("; the write may or may not have been made");
        self.hint = match key {
            Some(key) => phrase![
                "Once the store is back, run the same command with ",
                option("key"),
                format!(" {key}, which is safe either way.")
            ],
            None => phrase![
                "Once the store is back, look before you repeat it. A write with a ",
                option("key"),
                " is always safe to repeat."
            ],
        };
        self.with("perhaps_written", true).with("key", key)
    }

    /// Whether the store was unreachable and the write is known not to have been made.
    pub fn is_outage(&self) -> bool {
        self.code == Code::Unreachable && !self.is_perhaps_written()
    }

    pub fn is_perhaps_written(&self) -> bool {
        self.facts.values.contains_key("perhaps_written")
    }

    /// Says which option or file the error is about.
    pub fn about(self, subject: impl Into<Phrase>) -> Self {
        Self { message: phrase![subject, ": ", self.message], ..self }
    }

    /// The message of a `damaged` error without "the store is damaged", for a caller whose input is
    /// at fault.
    pub fn damage(self) -> Phrase {
        self.message.without_blame()
    }

    /// The error as a plain-text warning. A hint that has a step is left out, because only a front
    /// end can word a step.
    pub fn as_warning(&self) -> String {
        if self.hint.has_steps() { self.to_string() } else { format!("{self}. {}", self.hint) }
    }

    /// Whether a well-formed request was refused by the task's rules or because of its git state.
    pub fn is_refusal(&self) -> bool {
        self.exit_code() == EXIT_REFUSED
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
        use Code::*;
        match self.code {
            NothingToClaim => 2,
            PipeClosed => 141,
            AlreadyClaimed | WrongAgent | WrongState | StaleClaim | StaleDelivery | StaleView
            | CriteriaNotMet | NoPatch | NoRepository | BaseMissing | WrongBase | EmptyPatch
            | UnsupportedChange | Conflict => EXIT_REFUSED,
            Usage | InvalidInput | TooLarge | NotFound | Redacted | Ambiguous | AlreadyExists
            | KeyReused | Io | StoreNotFound | ForeignStore | NewerFormat | Damaged | DiskFull
            | ReadOnly | Storage | Unreachable | Unauthorized | Forbidden | GitMissing
            | GitFailed | NotACheckout | InvalidPatch | InvalidExport | UnrelatedLog
            | CommandFailed | RunnerMissing | LaunchRefused | SigningKey | SignatureNeeded
            | Interrupted | Unknown(_) => 1,
        }
    }
}

/// Flattens the schema of `Code` into a plain enum of the known codes. Because `Unknown` holds
/// data, schemars would wrap them in a `oneOf` with a single alternative.
fn only_known_codes(schema: &mut schemars::Schema) {
    let known = schema.remove("oneOf").or_else(|| schema.remove("anyOf"));
    if let Some(Value::Object(known)) = known.map(|mut choices| choices[0].take()) {
        schema.ensure_object().extend(known);
    }
}
