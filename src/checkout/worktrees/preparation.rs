//! From a worktree's tracked files to one that builds: deciding what of its last use survives, copying
//! the files that `.worktreeinclude` names, and running set-up.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    thread,
    time::{Duration, SystemTime},
};

use super::{
    kept_files::KeptFiles,
    slot::{LastUse, Prepared, Use, Work},
};
use crate::{
    checkout::{
        git::{Repo, TreeFiles, paths::path_of},
        patterns::Patterns,
        scripts::{Purpose, Run, ScriptRunner, Site},
        workspace::Workspace,
    },
    domain::{
        error::{Code, Error, Result},
        excerpt, hash,
    },
};

const SET_UP_LIMIT: Duration = Duration::from_secs(30 * 60);
/// The system stamps files with a clock that lags by up to this much.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// A worktree that has its tracked files, and all that `keep` names.
pub struct Unprepared<'a> {
    pub site: &'a Site<'a>,
    pub repo: &'a Repo,
    pub purpose: Use,
    pub files: &'a TreeFiles,
    pub kept: Vec<PathBuf>,
    pub last: Option<LastUse>,
    /// The work that is about to be checked.
    pub works: &'a [Work],
    /// A time before the worktree was filled.
    pub began_at: SystemTime,
}

pub struct Ready {
    pub prepared: Prepared,
    /// When the worktree last gained a file, if set-up ran or a file was copied.
    pub changed_at: Option<SystemTime>,
}

/// What set-up has left, as `Prepared` records it.
struct Made {
    present: Vec<String>,
    unkept: Option<String>,
}

impl Unprepared<'_> {
    /// Returns the run of set-up if that fails.
    pub fn prepare(
        mut self,
        workspace: &Workspace,
        runner: &ScriptRunner,
    ) -> Result<Result<Ready, Run>> {
        let wanted = &runner.project.settings.worktree;
        let script = wanted.setup.as_ref().map(|script| &*script.0);
        let settings = (script, script.map(|_| runner.sandbox()), &self.site.shown_at);
        let settings = hash::sha256(format!("{settings:?}").as_bytes());
        let inputs = self.digest_of_inputs(script, &wanted.setup_when);
        let has_same_inputs = |last: &LastUse| inputs.is_some() && last.prepared.inputs == inputs;

        let mut kept = KeptFiles { top: self.site.dir, paths: std::mem::take(&mut self.kept) };
        let last = self.last.take().filter(|last| {
            // For a check, set-up ran on the last delivery, and may have installed what that asked for.
            let had_own_set_up =
                self.purpose == Use::Check && script.is_some() && !has_same_inputs(last);
            last.prepared.settings == settings
                && kept.are_trusted(workspace, last, self.works, had_own_set_up)
        });
        kept.prune(last.as_ref(), &wanted.keep, self.purpose)?;
        let has_copied = self.copy_included_files(&wanted.keep, &kept)?;

        let earlier = last.as_ref().filter(|last| has_same_inputs(last)).map(|last| &last.prepared);
        let is_there = |path: &String| self.site.dir.join(path).symlink_metadata().is_ok();
        let current = earlier.filter(|it| it.unkept.is_none() && it.present.iter().all(is_there));
        let script = script.filter(|_| current.is_none());
        let Made { present, unkept } = match script {
            Some(script) => {
                match self.set_up(runner, script, earlier.and_then(|it| it.unkept.as_deref()))? {
                    Ok(made) => made,
                    Err(failed) => return Ok(Err(failed)),
                }
            }
            None => Made {
                present: current.map(|it| it.present.clone()).unwrap_or_default(),
                unkept: None,
            },
        };
        let changed_at = (has_copied || script.is_some()).then(SystemTime::now);
        if changed_at.is_some() {
            thread::sleep(CLOCK_TICK);
        }
        // What an earlier check of the same work has changed stays that work's doing.
        let first_check = last.filter(|last| last.works.iter().any(|it| self.works.contains(it)));
        let at = first_check.map(|last| last.prepared.at).or(changed_at).unwrap_or(self.began_at);
        Ok(Ok(Ready { prepared: Prepared { settings, inputs, present, unkept, at }, changed_at }))
    }

    /// `None` if the project does not say what set-up depends on. A script that set-up names is one of
    /// its inputs, whether or not the project lists it.
    fn digest_of_inputs(&self, script: Option<&str>, listed: &Patterns) -> Option<String> {
        let words = script.and_then(shlex::split).unwrap_or_default();
        let named = words.iter().map(|word| word.trim_start_matches("./").trim_end_matches(';'));
        let named: HashSet<_> = named.map(str::as_bytes).collect();
        let is_input = |path: &[u8]| named.contains(path) || listed.covers(&path_of(path));
        (!listed.is_empty()).then(|| self.files.digest(is_input))
    }

    /// Returns whether there were any to copy.
    fn copy_included_files(&self, keep: &Patterns, kept: &KeptFiles) -> Result<bool> {
        let (dir, kept) =
            (self.site.dir, HashSet::<_>::from_iter(kept.paths.iter().map(PathBuf::as_path)));
        let origin =
            Some(self.repo.origin().checkout).filter(|checkout| *checkout != self.repo.top);
        let origin = origin.map(|checkout| Repo::containing(&checkout)).transpose()?.flatten();
        let is_wanted = |path: &Path| self.purpose == Use::Work || keep.covers(path);
        let is_kept = |path: &Path| dir.join(path).ancestors().any(|it| kept.contains(it));
        origin.as_ref().unwrap_or(self.repo).copy_included_files(dir, is_wanted, is_kept)
    }

    /// Runs set-up, and returns its run if it fails. `unkept` is from the last time.
    fn set_up(
        &self,
        runner: &ScriptRunner,
        script: &str,
        unkept: Option<&str>,
    ) -> Result<Result<Made, Run>> {
        let why = unkept.map(|path| format!(" again, since keep does not name {path}"));
        (runner.options.tell)(&format!(
            "Setting up the worktree{}: {script}",
            why.unwrap_or_default()
        ));
        let untracked =
            || self.files.untracked_in(self.site.dir, &runner.project.settings.worktree.keep);
        let [_, before] = untracked().map(HashSet::<_>::from_iter);
        let limit = runner.options.limit.unwrap_or(SET_UP_LIMIT);
        let run = runner.run(script, self.site, Purpose::SetUp, limit)?;
        if !run.has_passed() {
            let summary = format!("set-up {} {}", excerpt(script), run.summary);
            return Ok(Err(Run { summary, ..run }));
        }
        let ([kept, others], as_text) = (untracked(), |path: &PathBuf| path.display().to_string());
        let made =
            others.iter().find(|path| !before.contains(*path) && !path.ends_with("__pycache__"));
        Ok(Ok(Made { present: kept.iter().map(as_text).collect(), unkept: made.map(as_text) }))
    }
}

/// The error for a set-up that has failed, with the end of its output.
pub fn set_up_failure(run: &Run) -> Error {
    const SHOWN_LINES: usize = 20;
    let log = String::from_utf8_lossy(&run.log);
    let lines: Vec<_> = log.lines().collect();
    let end = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n");
    let message = format!("{}. Its output ended:\n{end}", run.summary);
    Error::new(Code::CommandFailed, message, "Mend [worktree] setup in batonlog.toml.")
}
