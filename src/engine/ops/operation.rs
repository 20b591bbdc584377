//! What an operation is: a typed request, which reads or writes, and its reply.

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use super::recorder::Recorder;
use crate::{
    domain::{
        Event, Role, WordStep,
        error::{Error, Result},
    },
    engine::store::{Reader, Writer},
};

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

    fn read(&self, store: &Reader, warnings: &mut Vec<String>) -> Result<Self::Reply>;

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
    fn reply(&self, store: &Reader, event: Event) -> Result<Self::Reply>;

    /// Keeps what must not be lost although the rules refused it, and says so in the error.
    fn salvage(&self, _writer: &mut Recorder, refusal: Error) -> Result<Error> {
        Ok(refusal)
    }
}

/// A change to what lives beside the log. It appends no event, and on a hub it is an admin's to make.
pub trait AdminOp: Op {
    /// Whether making it twice is the same as making it once.
    const IS_REPEATABLE: bool;

    fn run(&self, store: &mut Writer) -> Result<Self::Reply>;
}
