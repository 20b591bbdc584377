//! Running each command at most once on a tree.

use std::{
    collections::{HashMap, VecDeque},
    time::Instant,
};

use super::{lander::Lander, memory::FAILURE_STANDS_FOR};
use crate::{
    checkout::{Check, Checked, Checks, NotRun, git::Merges, worktrees::Work},
    domain::{criteria::Grade, error::Result, merge_queue::OrderedCheck},
    engine::ops::task::NewFinding,
};

/// More than halving the largest batch ever looks at.
const MOST_TREES: usize = 32;
/// Stands for set-up alone, on a tip that has no check to run.
pub const NO_CHECK: &str = "exit 0";

/// The results on the trees that were checked last, oldest first.
#[derive(Default)]
pub struct CheckCache(VecDeque<(String, HashMap<String, CheckResult>)>);

pub struct CheckResult {
    pub finding: NewFinding,
    /// The failed runs before it, if the check has retries.
    pub repeated: Vec<NewFinding>,
    pub not_run: Option<NotRun>,
    at: Instant,
}

impl CheckResult {
    pub fn has_passed(&self) -> bool {
        self.finding.status == Grade::Pass
    }
}

impl CheckCache {
    pub fn get(&self, tree: &str, script: &str) -> Option<&CheckResult> {
        self.0.iter().find(|(known, _)| known == tree)?.1.get(script.trim())
    }

    /// Runs those of `scripts` that have no result on `tree` yet. `works` is what the tree holds.
    pub fn run(
        &mut self,
        lander: &Lander,
        merges: &Merges,
        tree: &str,
        scripts: &[OrderedCheck],
        works: Vec<Work>,
    ) -> Result<()> {
        let mut list: Vec<Check> = Vec::new();
        for OrderedCheck { script, starts_clean } in scripts {
            if self.get(tree, script).is_none() {
                list.push(Check {
                    id: format!("check {}", list.len() + 1),
                    script,
                    starts_clean: *starts_clean,
                });
            }
        }
        let known =
            self.0.iter().position(|(known, _)| known == tree).and_then(|at| self.0.remove(at));
        let mut results = known.map(|(_, results)| results).unwrap_or_default();
        if !list.is_empty() {
            let checks = Checks { list, works, restores_files: true };
            let Checked { findings, repeated, not_run, .. } = lander.workspace.run_checks(
                &checks,
                Some(&merges.to_check(tree)),
                &lander.runner,
            )?;
            for (Check { id, script, .. }, finding) in checks.list.iter().zip(findings) {
                let repeated =
                    repeated.iter().filter(|run| run.criterion == *id).cloned().collect();
                let not_run =
                    (finding.status == Grade::Unknown).then(|| not_run.unwrap_or(NotRun::Machine));
                results.insert(
                    (*script).to_owned(),
                    CheckResult { finding, repeated, not_run, at: Instant::now() },
                );
            }
        }
        if self.0.len() == MOST_TREES {
            self.0.pop_front();
        }
        self.0.push_back((tree.to_owned(), results));
        Ok(())
    }

    pub fn forget(&mut self, tree: &str) {
        self.0.retain(|(known, _)| known != tree);
    }

    pub fn forget_old_failures(&mut self) {
        for (_, results) in &mut self.0 {
            results.retain(|_, result| {
                result.has_passed() || result.at.elapsed() < FAILURE_STANDS_FOR
            });
        }
    }
}
