//! Who makes a write, and how.

use crate::domain::{Agent, Name, signing::pass::Signing, string_enum};

/// The agent behind a write, with its key and the options that are not part of the request.
#[derive(Debug, Clone)]
pub struct Caller {
    pub agent: Agent,
    pub key: Option<Name>,
    /// The request's fields that the client worked out itself. They may differ when the key is
    /// reused.
    pub inferred: Vec<String>,
    /// The options that only the client acts on. They must be the same when the key is reused.
    pub local_options: Vec<String>,
    pub mode: Mode,
    /// False for a hub's token that is not an admin's.
    pub may_force: bool,
    /// The last event that the caller knew of when it decided. The write is refused if its task has
    /// had news since.
    pub seen: Option<u64>,
    /// Present if the writer signs its statements.
    pub signing: Option<Signing>,
}

/// The body of a signed write to a hub.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignedRequest<T> {
    pub request: T,
    pub signing: Signing,
}

string_enum! {
    /// Whether a write is made, or only tried.
    Mode("a mode") {
        Write = "write",
        /// Answer as the write would, and append nothing.
        DryRun = "dry_run",
        /// Check the rules before a real write. If they refuse, expiries are still recorded, as
        /// they would be for that write.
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
            seen: None,
            signing: None,
        }
    }

    /// A random key, for a write that may have to be sent again and whose caller gave no key.
    pub fn made_up_key() -> Name {
        Name::trusted(format!("auto_{}", ulid::Ulid::generate()))
    }

    /// The seed of a signed write.
    pub fn made_up_seed() -> crate::domain::error::Result<Name> {
        crate::engine::store::random_hex::<32>().map(Name::trusted)
    }

    pub fn exclude_from_key<'a>(&mut self, fields: impl IntoIterator<Item = &'a str>) {
        self.inferred.extend(fields.into_iter().map(str::to_owned));
    }

    pub fn note_option(&mut self, name: &str, is_given: bool) {
        if is_given {
            self.local_options.push(name.to_owned());
        }
    }

    pub fn in_mode(&self, mode: Mode) -> Self {
        Self { mode, ..self.clone() }
    }
}
