//! From a worktree's tracked files to one that builds: deciding what of its last use survives, copying
//! the files that `.worktreeinclude` names, and running set-up.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, SystemTime},
};

use super::slot::{LastUse, Prepared, Use, Work};
use crate::{
    checkout::{
        git::{Repo, TreeFiles, files, paths::path_of, remove_any},
        scripts::{Purpose, Run, ScriptRunner, Site},
        workspace::Workspace,
    },
    domain::{
        State,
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
    pub work: Option<&'a Work>,
    /// A time before the worktree was filled.
    pub began_at: SystemTime,
}

pub struct Ready {
    pub prepared: Prepared,
    /// When the worktree last gained a file, if set-up ran or a file was copied.
    pub changed_at: Option<SystemTime>,
}

impl Workspace<'_> {
    /// Returns the run of set-up if that fails.
    pub(in crate::checkout) fn prepare(
        &self,
        runner: &ScriptRunner,
        worktree: Unprepared,
    ) -> Result<Result<Ready, Run>> {
        let Unprepared { site, repo, purpose, files, mut kept, last, work, began_at } = worktree;
        let wanted = &runner.project.settings.worktree;
        let script = wanted.setup.as_ref().map(|script| &*script.0);
        let settings =
            format!("{script:?} {:?} {:?}", script.map(|_| runner.sandbox()), site.shown_at);
        let settings = hash::sha256(settings.as_bytes());
        // A script that set-up names is one of its inputs, whether or not the project says so.
        let words = script.and_then(shlex::split).unwrap_or_default();
        let named: HashSet<_> = words
            .iter()
            .map(|it| it.trim_start_matches("./").trim_end_matches(';').as_bytes())
            .collect();
        let inputs = match wanted.setup_when.is_empty() {
            true => String::new(),
            false => files
                .digest(|path| named.contains(path) || wanted.setup_when.covers(&path_of(path))),
        };
        let has_same_inputs = |last: &LastUse| !inputs.is_empty() && last.prepared.inputs == inputs;
        let last = last.filter(|last| {
            // For a check, set-up ran on the last delivery, and may have installed what that asked for.
            let has_own_set_up =
                purpose == Use::Check && script.is_some() && !has_same_inputs(last);
            last.prepared.settings == settings && self.trusts(last, work, &kept, has_own_set_up)
        });
        let survives = |path: &PathBuf| {
            let path = path.strip_prefix(site.dir).unwrap_or(path);
            last.as_ref().is_some_and(|LastUse { prepared, .. }| {
                // What an agent has made below the top may be source code, whatever its name.
                purpose == Use::Check
                    || wanted.keep.covers_from_top(path)
                    || prepared.present.iter().any(|known| path == Path::new(known))
            })
        };
        for path in kept.extract_if(.., |path| !survives(path)) {
            remove_any(&path).map_err(|it| Error::io(format!("remove {}", path.display()), &it))?;
        }
        let is_wanted = |path: &Path| purpose == Use::Work || wanted.keep.covers(path);
        let kept: HashSet<_> = kept.iter().map(PathBuf::as_path).collect();
        let is_kept = |path: &Path| site.dir.join(path).ancestors().any(|it| kept.contains(it));
        let origin = Some(repo.origin().checkout).filter(|checkout| *checkout != repo.top);
        let origin = origin.map(|checkout| Repo::containing(&checkout)).transpose()?.flatten();
        let mut has_changed =
            origin.as_ref().unwrap_or(repo).copy_included_files(site.dir, is_wanted, is_kept)?;

        let is_current = |last: &&LastUse| {
            let Prepared { present, unkept, .. } = &last.prepared;
            let is_there = |path: &String| site.dir.join(path).symlink_metadata().is_ok();
            has_same_inputs(last) && unkept.is_none() && present.iter().all(is_there)
        };
        let earlier = last.as_ref().filter(|last| is_current(last) || script.is_none());
        let mut present = earlier.map(|last| last.prepared.present.clone()).unwrap_or_default();
        let mut unkept = None;
        if let Some(script) = script.filter(|_| earlier.is_none()) {
            let why = last
                .as_ref()
                .filter(|it| has_same_inputs(it))
                .and_then(|it| it.prepared.unkept.as_ref());
            let why = why.map(|path| format!(" again, since keep does not name {path}"));
            (runner.options.tell)(&format!(
                "Setting up the worktree{}: {script}",
                why.unwrap_or_default()
            ));
            let [_, before] = files.untracked_in(site.dir, &wanted.keep);
            let limit = runner.options.limit.unwrap_or(SET_UP_LIMIT);
            let run = runner.run(script, site, Purpose::SetUp, limit)?;
            if !run.has_passed() {
                let summary = format!("set-up {} {}", excerpt(script), run.summary);
                return Ok(Err(Run { summary, ..run }));
            }
            let ([kept, others], before) =
                (files.untracked_in(site.dir, &wanted.keep), HashSet::<_>::from_iter(before));
            let is_needed =
                |path: &&PathBuf| !before.contains(*path) && !path.ends_with("__pycache__");
            unkept = others.iter().find(is_needed).map(|path| path.display().to_string());
            present = kept.iter().map(|path| path.display().to_string()).collect();
            has_changed = true;
        }
        let changed_at = has_changed.then(SystemTime::now);
        changed_at.inspect(|_| thread::sleep(CLOCK_TICK));
        // What an earlier check of the same work has changed stays that work's doing.
        let earlier = last.filter(|last| Some(&last.work) == work).map(|last| last.prepared.at);
        let at = earlier.or(changed_at).unwrap_or(began_at);
        Ok(Ok(Ready { prepared: Prepared { settings, inputs, present, unkept, at }, changed_at }))
    }

    /// Whether what the last use kept may serve this one. Its work could have changed those files, so
    /// it must have landed. While that is undecided, it must have changed none of them, nor have had a
    /// set-up of its own.
    fn trusts(
        &self,
        last: &LastUse,
        work: Option<&Work>,
        kept: &[PathBuf],
        has_own_set_up: bool,
    ) -> bool {
        let is_delivered = |patch: Option<&str>| patch == last.work.patch.as_deref();
        match self.task(&last.work.task) {
            _ if Some(&last.work) == work => true,
            Ok(task) if is_delivered(task.patch.as_ref().map(|patch| &*patch.sha256)) => {
                task.state == State::Applied
                    || (task.state == State::Ready || task.state == State::Completed)
                        && !has_own_set_up
                        && !has_changed_since(kept, last.prepared.at)
            }
            _ => false,
        }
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

fn has_changed_since(paths: &[PathBuf], time: SystemTime) -> bool {
    let mut todo = paths.to_vec();
    while let Some(path) = todo.pop() {
        if files::changed_at(&path).is_none_or(|changed_at| changed_at >= time) {
            return true;
        } else if files::is_dir(&path) {
            let Ok(entries) = fs::read_dir(path) else { return true };
            todo.extend(entries.flatten().map(|entry| entry.path()));
        }
    }
    false
}
