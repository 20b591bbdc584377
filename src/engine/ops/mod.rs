//! One typed request and reply for each verb, in one table.
//!
//! Requests carry content, never local paths, so each can be sent to another machine as it is.

pub mod agents;
pub mod artifact;
pub mod board;
pub mod chain;
mod error_reply;
pub mod event_read;
pub mod event_write;
pub mod inbox;
pub mod log;
mod pipeline_thread;
pub mod queue;
mod recorder;
pub mod redact;
pub mod replay;
pub mod result;
mod schema;
pub mod task;
pub mod token;
pub mod transfer;
pub mod verify;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

pub use self::{
    error_reply::{ErrorReply, Phrases},
    recorder::{Recorder, record_expiries},
    schema::schemas,
};
use super::store::Store;
use crate::domain::{
    Agent, Event, Name, Role, WordStep,
    error::{Error, Result},
    string_enum,
};

/// Shows `visitor` every operation. Whatever is generated from the operations is a visitor.
pub fn table(visitor: &mut impl Visitor) {
    visitor.write::<task::Create>();
    visitor.write::<task::Claim>();
    visitor.write::<task::Next>();
    visitor.write::<task::Renew>();
    visitor.write::<task::Release>();
    visitor.write::<task::Submit>();
    visitor.write::<task::Reply>();
    visitor.write::<task::Verdict>();
    visitor.write::<task::Apply>();
    visitor.write::<task::Accept>();
    visitor.write::<task::Reject>();
    visitor.write::<task::Retry>();
    visitor.write::<task::Cancel>();
    visitor.write::<task::Archive>();
    visitor.read::<task::Get>();
    visitor.read::<task::Offer>();
    visitor.read::<task::Poll>();
    visitor.read::<task::List>();
    visitor.read::<task::History>();
    visitor.read::<task::Status>();
    visitor.read::<task::Sources>();
    visitor.write::<queue::Create>();
    visitor.write::<queue::Pickup>();
    visitor.write::<queue::Settle>();
    visitor.read::<queue::Get>();
    visitor.read::<queue::List>();
    visitor.write::<chain::Create>();
    visitor.write::<chain::Advance>();
    visitor.write::<chain::Remove>();
    visitor.read::<chain::Show>();
    visitor.read::<chain::List>();
    visitor.write::<result::Save>();
    visitor.write::<result::Remove>();
    visitor.read::<result::Get>();
    visitor.read::<result::List>();
    visitor.read::<inbox::Read>();
    visitor.write::<inbox::MarkRead>();
    visitor.read::<agents::List>();
    visitor.read::<board::Overview>();
    visitor.read::<board::GetTaskDetail>();
    visitor.write::<event_write::Append>();
    visitor.write::<event_write::AppendPatch>();
    visitor.write::<event_write::Ack>();
    visitor.read::<event_read::List>();
    visitor.read::<event_read::Tail>();
    visitor.write::<artifact::Put>();
    visitor.read::<artifact::Get>();
    visitor.read::<log::Describe>();
    visitor.read::<verify::Verify>();
    visitor.read::<replay::Replay>();
    visitor.write::<redact::Redact>();
    visitor.admin::<token::Create>();
    visitor.read::<token::List>();
    visitor.admin::<token::Revoke>();
}

pub trait Visitor {
    fn read<O: ReadOp>(&mut self);
    fn write<O: WriteOp>(&mut self);
    fn admin<O: AdminOp>(&mut self);
}

/// A request. Its documentation is the operation's description.
pub trait Op: Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    type Reply: Serialize + DeserializeOwned + JsonSchema;
}

pub trait ReadOp: Op {
    /// What a hub's token needs for it.
    const ROLE: Role = Role::Reader;

    /// Whether it reports damage itself, and so runs on a log that is known to have lost events.
    const AUDITS: bool = false;

    /// Whether it may go through the whole log.
    fn is_bulk(&self) -> bool {
        false
    }

    fn read(&self, store: &Store, warnings: &mut Vec<String>) -> Result<Self::Reply>;

    /// Fills in the reply's fields that hold commands, which `read` leaves for a hub to word.
    fn word_commands(_reply: &mut Self::Reply, _word: WordStep) {}
}

pub trait WriteOp: Op {
    /// Whether it erases content, which must then be cleared from the store's files too.
    const ERASES: bool = false;

    /// What a hub's token needs for it.
    const ROLE: Role = if Self::ERASES { Role::Admin } else { Role::Agent };

    /// Appends the request's events, and returns the one that stands for it.
    fn write(&self, recorder: &mut Recorder) -> Result<Event>;

    /// The answer for that event, whether it was appended just now or by an earlier use of the key.
    fn reply(&self, store: &Store, event: Event) -> Result<Self::Reply>;

    /// Keeps what must not be lost although the rules refused it, and says so in the error.
    fn salvage(&self, _writer: &mut Recorder, refusal: Error) -> Result<Error> {
        Ok(refusal)
    }
}

/// A change to what lives beside the log. It appends no event, and on a hub it is an admin's to make.
pub trait AdminOp: Op {
    /// Whether making it twice is the same as making it once.
    const IS_REPEATABLE: bool;

    fn run(&self, store: &mut Store) -> Result<Self::Reply>;
}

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

/// A reply, and what every reply may carry.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Answer<T> {
    #[serde(flatten)]
    pub reply: T,
    /// Present when the key had been used for this request before, and nothing was appended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl<T> Answer<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Answer<U> {
        Answer { reply: change(self.reply), replayed: self.replayed, warnings: self.warnings }
    }
}

impl<T> From<T> for Answer<T> {
    fn from(reply: T) -> Self {
        Self { reply, replayed: false, warnings: Vec::new() }
    }
}

/// Reads one object as two. `flatten` would parse it ahead, and so could not keep an event's JSON as text.
fn both<'de, D: Deserializer<'de>, A: DeserializeOwned, B: DeserializeOwned>(
    from: D,
) -> Result<(A, B), D::Error> {
    let whole = Box::<RawValue>::deserialize(from)?;
    let first = serde_json::from_str(whole.get());
    first
        .and_then(|first| Ok((first, serde_json::from_str(whole.get())?)))
        .map_err(serde::de::Error::custom)
}

/// Declares an operation's name and reply.
macro_rules! op {
    ($request:ty, $name:literal => $reply:ty) => {
        impl $crate::engine::ops::Op for $request {
            const NAME: &'static str = $name;
            type Reply = $reply;
        }
    };
}

use op;
