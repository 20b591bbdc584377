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
    /// Nothing that `work` was told holds unless this succeeds.
    pub fn group_commit(&self, work: impl FnOnce(&mut GroupCommit) -> Result<()>) -> Result<()> {
        self.transaction(|()| true, |store| work(&mut GroupCommit(store)))
    }
}

impl GroupCommit<'_, '_> {
    /// The inner error is this write's alone. The outer one spoils the batch.
    ///
    /// A savepoint for each write would cost more than the write, and nearly every refusal comes
    /// before anything is written. One that comes after is an outer error: repeat the writes singly.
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
