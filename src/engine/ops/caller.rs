//! Who makes a write, and how.

use crate::domain::{Agent, Name, string_enum};

/// Who makes a write, and how.
#[derive(Debug, Clone)]
pub struct Caller {
    pub agent: Agent,
    pub key: Option<Name>,
    /// The request's fields that the client worked out, which a repeat under the key may change.
    pub inferred: Vec<String>,
    /// The options that only the client acts on, which a repeat under the key must have too.
    pub local_options: Vec<String>,
    pub mode: Mode,
    /// False for a hub's token that is not an admin's.
    pub may_force: bool,
}

string_enum! {
    /// Whether a write is made, or only tried.
    Mode("a mode") {
        Write = "write",
        /// Answer as the write would, and append nothing.
        DryRun = "dry_run",
        /// Ask the rules ahead of a write. A refusal counts as that write's, so expiries are recorded.
        Preflight = "ask",
    }
}

impl Caller {
    pub fn new(agent: Agent, key: Option<Name>) -> Self {
        Self {
            agent,
            key,
            inferred: Vec::new(),
            local_options: Vec::new(),
            mode: Mode::Write,
            may_force: true,
        }
    }

    /// For a write that may have to be sent again, and whose caller gave no key.
    pub fn made_up_key() -> Name {
        Name::trusted(format!("auto_{}", ulid::Ulid::generate()))
    }

    pub fn exclude_from_key<'a>(&mut self, fields: impl IntoIterator<Item = &'a str>) {
        self.inferred.extend(fields.into_iter().map(str::to_owned));
    }

    pub fn note_option(&mut self, name: &str, is_given: bool) {
        self.local_options.extend(is_given.then(|| name.to_owned()));
    }

    pub fn in_mode(&self, mode: Mode) -> Self {
        Self { mode, ..self.clone() }
    }
}
