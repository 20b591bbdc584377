//! Merging some deliveries onto the tip, and running the checks that the result must pass.

use std::collections::HashMap;

use super::{
    check_cache::{CheckCache, NO_CHECK},
    lander::Lander,
    memory::OthersCheck,
    send_back::Failed,
};
use crate::{
    checkout::{
        Checked, NotRun,
        git::{Merges, PatchEnds},
        worktrees::Work,
    },
    domain::{
        error::Result,
        merge_queue::{OrderedCheck, Trial, order_checks},
    },
    engine::ops::task::{NewFinding, TaskRecord},
};

/// The deliveries that are being tried on one tip, and the trees that they give.
pub struct Batches<'a> {
    lander: &'a Lander<'a>,
    pub merges: Merges<'a>,
    pub cache: &'a mut CheckCache,
    pub candidates: HashMap<u64, Candidate>,
    /// The tree of each list of deliveries that has been merged.
    pub trees: HashMap<Vec<u64>, String>,
}

pub struct Candidate {
    pub task: TaskRecord,
    /// `None` until it is first merged, and for a delivery with no patch.
    pub patch: Option<PatchEnds>,
    /// The checks of other tasks that it must not break.
    pub carried: Vec<OthersCheck>,
    /// Whether it would wait for a person, had its requester not named it.
    pub is_let_through: bool,
}

impl<'a> Batches<'a> {
    pub fn new(lander: &'a Lander<'a>, merges: Merges<'a>, cache: &'a mut CheckCache) -> Self {
        let trees = HashMap::from([(Vec::new(), merges.tip_tree.clone())]);
        Self { lander, merges, cache, candidates: HashMap::new(), trees }
    }

    pub fn task(&self, number: u64) -> &TaskRecord {
        &self.candidates[&number].task
    }

    /// Runs the checks on deliveries that have been merged.
    pub fn check(&mut self, tasks: &[u64]) -> Result<Trial> {
        let (tree, scripts) = (&self.trees[tasks], self.scripts(tasks));
        if scripts.iter().any(|it| self.cache.get(tree, &it.script).is_none()) {
            self.lander.tell(&format!("Checking {}.", self.describe(tasks)));
            // The bare tip is tried for the sake of the deliveries that were last named.
            if !tasks.is_empty() {
                self.lander.note_checking(tasks);
            }
        }
        let works = tasks.iter().map(|number| Work::of(self.task(*number))).collect();
        self.cache.run(self.lander, &self.merges, tree, &scripts, works)?;
        self.drop_checks_that_tip_fails(tasks)?;
        Ok(self.known_trial(tasks).expect("every check has just been given a result"))
    }

    /// `None` unless every check has a result on the tree of these deliveries.
    pub fn known_trial(&self, tasks: &[u64]) -> Option<Trial> {
        let (tree, settings) = (&self.trees[tasks], &self.lander.project().settings);
        let mut trial = Trial::Passed;
        for OrderedCheck { script, .. } in self.scripts(tasks) {
            let result = self.cache.get(tree, &script)?;
            match result.not_run {
                Some(NotRun::Machine) => return Some(Trial::NotRun),
                Some(NotRun::SetUpFailed) => return Some(Trial::SetUpFailed),
                None if result.has_passed() => {}
                None if settings.check_of(&script).is_some() => trial = Trial::ProjectCheckFailed,
                None if trial == Trial::Passed => trial = Trial::OwnCheckFailed,
                None => {}
            }
        }
        Some(trial)
    }

    /// Calls `use_them` with the checks that did not pass on the tree of these deliveries.
    pub fn with_failed<T>(&self, tasks: &[u64], use_them: impl FnOnce(&[Failed]) -> T) -> T {
        let (tree, scripts) = (&self.trees[tasks], self.scripts(tasks));
        let carried = || tasks.iter().flat_map(|number| &self.candidates[number].carried);
        let failed = scripts.iter().filter_map(|OrderedCheck { script, .. }| {
            let result = self.cache.get(tree, script).filter(|result| !result.has_passed())?;
            let owner = carried().find(|check| check.script == *script).map(|check| check.task);
            Some(Failed { result, script, owner })
        });
        use_them(&failed.collect::<Vec<_>>())
    }

    /// Records what the checks of a task found on the tree of these deliveries.
    pub fn record_findings(&self, number: u64, tasks: &[u64]) -> Result<()> {
        let (task, tree) = (self.task(number), &self.trees[tasks]);
        let mut checked = Checked { tree: Some(tree.clone()), ..Checked::default() };
        for criterion in &task.criteria {
            let Some(result) = criterion.check.as_ref().and_then(|it| self.cache.get(tree, it))
            else {
                continue;
            };
            let named =
                |run: &NewFinding| NewFinding { criterion: criterion.id.clone(), ..run.clone() };
            checked.findings.push(named(&result.finding));
            checked.repeated.extend(result.repeated.iter().map(named));
        }
        if checked.findings.is_empty() {
            return Ok(());
        }
        let is_merged = task.patch.as_ref().and_then(|patch| patch.tree.as_ref()) != Some(tree);
        let verdicts = checked.into_verdicts(task, task.delivery.clone(), is_merged);
        self.lander.workspace.record_verdicts(&self.lander.caller(), verdicts).map(drop)
    }

    /// The commands that these deliveries must pass, each once: the project's, their own, and those of other
    /// tasks that they carry.
    pub fn scripts(&self, tasks: &[u64]) -> Vec<OrderedCheck> {
        let settings = &self.lander.project().settings;
        let mut lists = vec![settings.checks.iter().map(|check| &*check.run.0).collect::<Vec<_>>()];
        if tasks.is_empty() && settings.checks.is_empty() && settings.worktree.setup.is_some() {
            lists.push(vec![NO_CHECK]);
        }
        for number in tasks {
            let criteria = self.task(*number).criteria.iter();
            lists.push(criteria.filter_map(|it| it.check.as_deref()).map(str::trim).collect());
        }
        lists.extend(self.carried_lists(tasks));
        order_checks(&lists)
    }

    /// The checks that these deliveries carry, with a list for each task that they are from.
    fn carried_lists(&self, tasks: &[u64]) -> Vec<Vec<&str>> {
        let carried = tasks.iter().map(|number| &self.candidates[number].carried);
        let lists = carried.flat_map(|checks| checks.chunk_by(|one, next| one.task == next.task));
        lists.map(|list| list.iter().map(|check| &*check.script).collect()).collect()
    }

    /// Such as "main with tasks 3, 4".
    pub fn describe(&self, tasks: &[u64]) -> String {
        let (branch, numbers) =
            (self.lander.branch(), tasks.iter().map(u64::to_string).collect::<Vec<_>>());
        match &*numbers {
            [] => format!("{branch} by itself"),
            [only] => format!("{branch} with task {only}"),
            _ => format!("{branch} with tasks {}", numbers.join(", ")),
        }
    }

    /// Another task's check says nothing against these deliveries if the bare tip fails it too.
    fn drop_checks_that_tip_fails(&mut self, tasks: &[u64]) -> Result<()> {
        let is_of_other =
            |failed: &Failed| failed.owner.is_some() && failed.result.not_run.is_none();
        if !self.with_failed(tasks, |failed| failed.iter().any(is_of_other)) {
            return Ok(());
        }
        let (tip, scripts) = (&self.merges.tip_tree, order_checks(&self.carried_lists(tasks)));
        self.cache.run(self.lander, &self.merges, tip, &scripts, Vec::new())?;
        let tip_fails =
            |script: &str| self.cache.get(tip, script).is_some_and(|it| !it.has_passed());
        for candidate in self.candidates.values_mut() {
            candidate.carried.retain(|check| !tip_fails(&check.script));
        }
        Ok(())
    }
}

impl Candidate {
    /// The task's own checks, for another delivery to carry.
    pub fn checks_of(task: &TaskRecord, lander: &Lander) -> Vec<OthersCheck> {
        let scripts = task.criteria.iter().filter_map(|criterion| criterion.check.as_deref());
        let own = scripts
            .filter(|it| !it.trim().is_empty() && lander.project().settings.check_of(it).is_none());
        own.map(|script| OthersCheck { task: task.number, script: script.trim().to_owned() })
            .collect()
    }
}
