//! Several agents' writes in one transaction, so that they share one flush.

use super::{
    arguments::Arguments,
    transactions::{Service, answer, salvaged},
};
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

    /// Prepares a connection that will write for as long as the process runs.
    pub fn expect_steady_writes(&self) -> Result<()> {
        self.db.expect_steady_writes()
    }
}

impl GroupCommit<'_, '_> {
    /// Runs one write of the batch. The inner error fails only this write, and the outer error
    /// fails the whole batch.
    ///
    /// A refusal that comes after something was written is an outer error, after which the caller must
    /// repeat the writes one at a time. `arguments` must be given if the caller has a key.
    pub fn write<O: WriteOp>(
        &mut self,
        caller: &Caller,
        op: &O,
        arguments: Option<&Arguments>,
    ) -> Result<Result<Answer<O::Reply>>> {
        let before = self.0.writes();
        match answer(self.0, caller, op, arguments) {
            Err(error) if self.0.writes() != before => Err(error),
            outcome => salvaged(self.0, caller, op, outcome),
        }
    }

    /// Looks up the keys of the writes that come next, all at once.
    pub fn look_up_keys<'c>(&mut self, callers: impl Iterator<Item = &'c Caller>) -> Result<()> {
        let keys = callers.filter_map(|caller| Some((caller.agent.clone(), caller.key.clone()?)));
        self.0.look_up_keys(keys.collect())
    }

    pub fn revoked_tokens(&self) -> Result<Vec<Name>> {
        self.0.revoked_tokens()
    }
}
