//! Running a task's checks on a tree, in a worktree that is set up for them.

use std::{
    collections::HashSet,
    time::{Duration, SystemTime},
};

use super::{
    git::{Filling, TreeToCheck, remove_any},
    scripts::{Purpose, Run, ScriptRunner, Site, pointers_into},
    workspace::Workspace,
    worktrees::{LastUse, Slot, Unprepared, Use, Work, root_dir},
};
use crate::{
    domain::{
        Content, EventId,
        criteria::{Grade, Sandbox},
        error::{Code, Error, Result},
        excerpt,
    },
    engine::ops::task::{NewFinding, TaskRecord, Verdict},
    process::interrupt,
};

const DEFAULT_LIMIT: Duration = Duration::from_secs(10 * 60);
/// Where bubblewrap shows the user's objects, because the tree under test covers their own path.
const BORROWED_IN: &str = "/run/batonlog";

/// The checks to run on one tree.
pub struct Checks<'a> {
    pub list: Vec<Check<'a>>,
    /// The work that the tree holds.
    pub works: Vec<Work>,
    /// Whether what one check has done to the tracked files is undone before the next.
    pub restores_files: bool,
}

pub struct Check<'a> {
    /// What its finding and the progress messages call it.
    pub id: String,
    pub script: &'a str,
    /// Whether the untracked files that earlier checks have made are removed first, except kept ones.
    pub starts_clean: bool,
}

/// The findings of some checks.
#[derive(Default)]
pub struct Checked {
    pub tree: Option<String>,
    /// One for each check.
    pub findings: Vec<NewFinding>,
    /// The failed runs that were repeated, in their order.
    pub repeated: Vec<NewFinding>,
    pub not_run: Option<NotRun>,
}

/// Why some checks have no result.
#[derive(Clone, Copy, PartialEq)]
pub enum NotRun {
    SetUpFailed,
    /// The sandbox or the shell could not be started.
    Machine,
}

impl<'a> Checks<'a> {
    pub fn of(task: &'a TaskRecord, work: Work) -> Self {
        let list = task.criteria.iter().filter_map(|it| {
            Some(Check { id: it.id.clone(), script: it.check.as_deref()?, starts_clean: false })
        });
        Self { list: list.collect(), works: vec![work], restores_files: false }
    }
}

impl Checked {
    /// What is known before any check has run.
    pub(super) fn unknown(checks: &Checks) -> Self {
        let findings = checks.list.iter().map(|it| NewFinding::new(it.id.clone(), Grade::Unknown));
        Self { findings: findings.collect(), ..Self::default() }
    }

    pub fn has_passed(&self) -> bool {
        self.findings.iter().all(|finding| finding.status == Grade::Pass)
    }

    /// The verdicts to record: one for each run that was repeated, and then the one that stands.
    pub fn into_verdicts(
        self,
        task: &TaskRecord,
        delivery: Option<EventId>,
        is_merged: bool,
    ) -> (Vec<Verdict>, Verdict) {
        let verdict = |findings| Verdict {
            task: task.number.to_string(),
            delivery: delivery.clone(),
            tree: self.tree.clone(),
            merged: is_merged,
            findings,
            ..Verdict::default()
        };
        (self.repeated.into_iter().map(|run| verdict(vec![run])).collect(), verdict(self.findings))
    }
}

impl Workspace<'_> {
    /// Runs the checks on `tree`, or with none in an empty directory.
    pub fn run_checks(
        &self,
        checks: &Checks,
        tree: Option<&TreeToCheck>,
        runner: &ScriptRunner,
    ) -> Result<Checked> {
        let mut checked =
            Checked { tree: tree.map(|it| it.tree.clone()), ..Checked::unknown(checks) };
        let whose = if checks.works.is_empty() { "" } else { " on the worker's code" };
        (runner.options.tell)(&format!("Running these checks{whose}:"));
        for Check { id, script, .. } in &checks.list {
            (runner.options.tell)(&format!("  {id}: {script}"));
        }
        let run = runner.require_sandbox().and_then(|()| match tree {
            Some(tree) => self.check_tree(checks, tree, runner, &mut checked),
            None => self.check_in_empty_dir(checks, runner, &mut checked),
        });
        match run {
            Err(error) if error.code == Code::CommandFailed => {
                let why = format!("{error}. {}", error.hint);
                not_run(&mut checked, runner, NotRun::Machine, &why, None)
            }
            run => run?,
        }
        Ok(checked)
    }

    fn check_in_empty_dir(
        &self,
        checks: &Checks,
        runner: &ScriptRunner,
        checked: &mut Checked,
    ) -> Result<()> {
        let slot = Slot::temporary("empty")?;
        let (dir, worktrees) = (&slot.tree(), self.worktrees_dir(runner.options));
        std::fs::create_dir_all(dir).map_err(|it| Error::io("make a temporary directory", &it))?;
        let site = Site {
            dir,
            repo: None,
            shown_at: dir.clone(),
            own_git_dir: None,
            git_paths: Vec::new(),
            worktrees,
        };
        run_each(checks, &site, runner, &|_| Ok(()), checked)
    }

    fn check_tree(
        &self,
        checks: &Checks,
        tree: &TreeToCheck,
        runner: &ScriptRunner,
        checked: &mut Checked,
    ) -> Result<()> {
        let (repo, began_at) = (tree.repo(), SystemTime::now());
        let (checkout, worktrees) = (repo.origin().checkout, self.worktrees_dir(runner.options));
        let reused = runner.project.file.as_ref().and_then(|_| {
            let slot = root_dir(&worktrees).and_then(|root| Slot::take(&root, repo, Use::Check));
            slot.inspect_err(|it| self.client.warn(format!("no worktree is reused: {it}"))).ok()
        });
        let (slot, last) =
            reused.map_or_else(|| Slot::temporary(&repo.name()).map(|it| (it, None)), Ok)?;
        let (dir, is_moved) = (&slot.tree(), runner.sandbox() == Sandbox::Bubblewrap);
        let mut filling = Filling::new(dir, &slot.dir, &runner.project.settings.worktree.keep);
        filling.borrowed.shown_in = is_moved.then(|| BORROWED_IN.into());
        let files = &tree.write(&mut filling)?;
        self.client.warn_all(filling.warnings);
        if !is_moved {
            let homes = repo.homes().into_iter().filter(|home| !home.starts_with(&worktrees));
            self.warn_of_pointers(pointers_into(
                &Vec::from_iter(homes),
                checks.list.iter().map(|check| check.script),
            ));
        }

        let shown_at = if is_moved { checkout } else { dir.clone() };
        let site = &Site {
            dir,
            repo: Some(repo),
            shown_at,
            own_git_dir: None,
            git_paths: filling.borrowed.dirs,
            worktrees,
        };
        let (kept, purpose) = (filling.kept.found, Use::Check);
        let unprepared =
            Unprepared { site, repo, purpose, files, kept, last, works: &checks.works, began_at };
        let prepared = match unprepared.prepare(self, runner)? {
            Ok(ready) => {
                let untracked = || files.untracked_in(dir, &runner.project.settings.worktree.keep);
                let is_cleaned = checks.list.iter().skip(1).any(|check| check.starts_clean);
                let [_, from_set_up] = if is_cleaned { untracked() } else { Default::default() };
                let from_set_up = HashSet::<_>::from_iter(from_set_up);
                let restore = |cleans: bool| {
                    let [_, found] = if cleans { untracked() } else { Default::default() };
                    let mut made = found.iter().filter(|path| !from_set_up.contains(*path));
                    made.try_for_each(|path| remove_any(&dir.join(path)))
                        .map_err(|cause| Error::io(format!("clean {}", dir.display()), &cause))?;
                    tree.restore(dir, &slot.dir)
                };
                run_each(checks, site, runner, &restore, checked).map(|()| Some(ready.prepared))?
            }
            Err(Run { summary, log, .. }) => {
                not_run(checked, runner, NotRun::SetUpFailed, &summary, Some(log));
                None
            }
        };
        let prepared = prepared.filter(|_| checked.has_passed());
        // The findings matter more than a worktree that cannot be used again.
        let last = prepared.map(|prepared| LastUse { works: checks.works.clone(), prepared });
        if let Err(error) = slot.release(last) {
            self.client.warn(error.to_string());
        }
        Ok(())
    }

    fn warn_of_pointers(&self, pointers: Vec<String>) {
        if !pointers.is_empty() {
            self.client.warn(format!(
                "a check may run your checkout's code in place of the patch, because the environment \
                 points into the checkout: {}. Only a sandbox with bubblewrap shows the patch there",
                pointers.join(", ")
            ));
        }
    }
}

pub fn has_checks(task: &TaskRecord) -> bool {
    task.criteria.iter().any(|criterion| criterion.check.is_some())
}

fn run_each(
    checks: &Checks,
    site: &Site,
    runner: &ScriptRunner,
    restore: &dyn Fn(bool) -> Result<()>,
    checked: &mut Checked,
) -> Result<()> {
    let all = checks.list.iter().zip(&mut checked.findings);
    for (place, (Check { id, script, starts_clean }, finding)) in all.enumerate() {
        if checks.restores_files && place > 0 {
            restore(*starts_clean)?;
        }
        // An empty script would succeed, and prove nothing.
        if script.trim().is_empty() {
            finding.reason = Some("its command is no longer in the log".to_owned());
            continue;
        }
        let known = runner.project.settings.check_of(script);
        let limit = runner.options.limit.or(known.and_then(|check| Some(check.timeout?.0)));
        let name = known.and_then(|it| it.name.as_ref()).map(|name| format!(" ({name})"));
        for retries_left in (0..=known.map_or(0, |check| check.retries.0)).rev() {
            interrupt::check()?;
            let run = runner.run(script, site, Purpose::Check, limit.unwrap_or(DEFAULT_LIMIT))?;
            let status = if run.has_passed() { Grade::Pass } else { Grade::Fail };
            let name = name.as_deref().unwrap_or_default();
            (runner.options.tell)(&format!("{id}{name} {status}: {}", run.summary));
            let found = NewFinding {
                reason: Some(format!("{} {}", excerpt(script), run.summary)),
                exit_code: run.ending.exit_code(),
                duration_ms: u64::try_from(run.duration.as_millis()).ok(),
                output: Some(Content(run.log)),
                // A run that names no sandbox is recorded as having none, and an older hub takes it.
                sandbox: Some(runner.sandbox()).filter(|sandbox| *sandbox != Sandbox::Absent),
                ..NewFinding::new(id.to_owned(), status)
            };
            if status == Grade::Pass || retries_left == 0 {
                *finding = found;
                break;
            }
            checked.repeated.push(found);
            // A formatter that fails also mends the files, and would then pass.
            restore(false)?;
        }
    }
    Ok(())
}

/// Gives the reason to each check that has no finding yet. It has no exit code, since it is no run.
fn not_run(
    checked: &mut Checked,
    runner: &ScriptRunner,
    cause: NotRun,
    why: &str,
    mut log: Option<Vec<u8>>,
) {
    (runner.options.tell)(&format!("The checks could not be run: {why}"));
    checked.not_run = Some(cause);
    for finding in checked.findings.iter_mut().filter(|finding| finding.reason.is_none()) {
        finding.reason = Some(format!("it could not be run: {why}"));
        (finding.output, finding.sandbox) = (log.take().map(Content), Some(runner.sandbox()));
    }
}
