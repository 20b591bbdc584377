//! Several agents' writes in one transaction, so that they share one flush.

use super::transactions::{Service, answer, salvaged};
use crate::{
    domain::{Name, error::Result},
    engine::{
        ops::{Answer, Caller, WriteOp},
        store::Writer,
    },
};

pub struct GroupCommit<'a, 'db>(&'a mut Writer<'db>);

impl Service {
    /// Runs `work` in one transaction. The replies that it gets are valid only if this commit
    /// succeeds.
    pub fn group_commit(&self, work: impl FnOnce(&mut GroupCommit) -> Result<()>) -> Result<()> {
        self.transaction(|()| true, |store| work(&mut GroupCommit(store)))
    }
}

impl GroupCommit<'_, '_> {
    /// Runs one write of the batch. The inner error fails only this write, and the outer error
    /// fails the whole batch.
    ///
    /// A savepoint for each write would cost more than the write, and nearly every refusal comes
    /// before anything is written. A refusal that comes later is an outer error, after which the
    /// caller must repeat the writes one at a time.
    pub fn write<O: WriteOp>(
        &mut self,
        caller: &Caller,
        op: &O,
    ) -> Result<Result<Answer<O::Reply>>> {
        let before = self.0.writes();
        match answer(self.0, caller, op) {
            Err(error) if self.0.writes() != before => Err(error),
            outcome => salvaged(self.0, caller, op, outcome),
        }
    }

    pub fn revoked_tokens(&self) -> Result<Vec<Name>> {
        self.0.revoked_tokens()
    }
}
