//! What an operation is: a typed request, which reads or writes, and its reply.

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use super::recorder::Recorder;
use crate::{
    domain::{
        Event, Role, WordStep,
        error::{Error, Result},
        signing::intent::Intent,
    },
    engine::store::{Reader, Writer},
};

pub trait Visitor {
    fn read<O: ReadOp>(&mut self);
    fn write<O: WriteOp>(&mut self);
    fn admin<O: AdminOp>(&mut self);
}

/// A request. Its doc comment becomes the operation's description in the schemas.
pub trait Op: Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    /// The most that a hub reads of its request.
    const REQUEST_BYTES: usize;
    type Reply: Serialize + DeserializeOwned + JsonSchema;
}

pub trait ReadOp: Op {
    /// The role that a hub's token needs for this operation.
    const ROLE: Role = Role::Reader;

    /// Whether the operation reports damage itself, and so may run on a log that is known to have
    /// lost events.
    const AUDITS: bool = false;

    /// Whether the operation may read the whole log.
    fn is_bulk(&self) -> bool {
        false
    }

    fn read(&self, store: &Reader, warnings: &mut Vec<String>) -> Result<Self::Reply>;

    /// Fills in the reply's fields that hold commands. `read` cannot, because only a front end can
    /// word a command.
    fn word_commands(_reply: &mut Self::Reply, _word: WordStep) {}
}

pub trait WriteOp: Op {
    /// Whether the operation erases content, which must then be cleared from the store's files too.
    const ERASES: bool = false;

    /// The role that a hub's token needs for this operation.
    const ROLE: Role = if Self::ERASES { Role::Admin } else { Role::Agent };

    /// Appends the request's events, and returns the main one, from which the reply is built.
    fn write(&self, recorder: &mut Recorder) -> Result<Event>;

    /// Builds the reply from that event, whether it was appended just now or by an earlier use of
    /// the key.
    fn reply(&self, store: &Reader, event: Event) -> Result<Self::Reply>;

    /// What its writer is willing to sign for it. `None` if it makes no statement.
    fn intent(&self) -> Option<Intent<'_>> {
        None
    }

    /// Runs after a refusal, to save anything that must not be lost, such as a patch. Returns the
    /// error, which says what was saved.
    fn salvage(&self, _recorder: &mut Recorder, refusal: Error) -> Result<Error> {
        Ok(refusal)
    }
}

/// A change to data that is stored beside the log, such as tokens. It appends no event, and on a
/// hub only an admin may make it.
pub trait AdminOp: Op {
    /// Whether the operation is idempotent.
    const IS_REPEATABLE: bool;

    fn run(&self, store: &mut Writer) -> Result<Self::Reply>;
}
