//! Trying set-up and the project's checks on a commit by itself, before any agent is paid.

use super::{batch::Batches, check_cache::CheckCache, lander::Lander, send_back::ending_of};
use crate::{
    checkout::git::Merges,
    domain::{CommitId, error::Result, merge_queue::Trial},
};

/// What went wrong on a tip that holds no delivery.
pub struct TipFailure {
    pub what: String,
    /// The end of what the command printed.
    pub output: String,
}

impl Lander<'_> {
    pub fn try_bare(&self, tip: CommitId) -> Result<Option<TipFailure>> {
        let mut cache = CheckCache::default();
        let mut batches = Batches::new(self, Merges::onto(self.repo, tip)?, &mut cache);
        Ok((batches.check(&[])? != Trial::Passed).then(|| batches.first_failure(&[])))
    }
}

impl Batches<'_> {
    pub(super) fn first_failure(&self, tasks: &[u64]) -> TipFailure {
        self.with_failed(tasks, |failed| {
            let finding = failed.first().map(|failed| &failed.result.finding);
            let what = finding.and_then(|it| it.reason.as_deref()).unwrap_or_default();
            let output = finding.and_then(|it| it.output.as_ref()).map(|log| ending_of(&log.0));
            TipFailure {
                what: what.trim_end_matches('.').to_owned(),
                output: output.unwrap_or_default(),
            }
        })
    }
}
