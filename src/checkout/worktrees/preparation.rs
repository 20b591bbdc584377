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
        let last = last
            .filter(|last| last.prepared.settings == settings && self.trusts(last, work, &kept));
        if last.is_none() {
            for path in kept.drain(..) {
                remove_any(&path)
                    .map_err(|it| Error::io(format!("remove {}", path.display()), &it))?;
            }
        }
        let is_wanted = |path: &Path| purpose == Use::Work || wanted.keep.covers(path);
        let kept: HashSet<_> = kept.iter().map(PathBuf::as_path).collect();
        let is_kept = |path: &Path| site.dir.join(path).ancestors().any(|it| kept.contains(it));
        let origin = Some(repo.origin().checkout).filter(|checkout| *checkout != repo.top);
        let origin = origin.map(|checkout| Repo::containing(&checkout)).transpose()?.flatten();
        let mut has_changed =
            origin.as_ref().unwrap_or(repo).copy_included_files(site.dir, is_wanted, is_kept)?;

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
        let present = wanted.keep.present_in(site.dir);
        let is_current = last.as_ref().is_some_and(|LastUse { prepared, .. }| {
            !inputs.is_empty()
                && prepared.inputs == inputs
                && prepared.present.iter().all(|path| present.contains(path))
        });
        if let Some(script) = script.filter(|_| !is_current) {
            (runner.options.tell)(&format!("Setting up the worktree: {script}"));
            let limit = runner.options.limit.unwrap_or(SET_UP_LIMIT);
            let run = runner.run(script, site, Purpose::SetUp, limit)?;
            if !run.has_passed() {
                let summary = format!("set-up {} {}", excerpt(script), run.summary);
                return Ok(Err(Run { summary, ..run }));
            }
            has_changed = true;
        }
        let changed_at = has_changed.then(SystemTime::now);
        changed_at.inspect(|_| thread::sleep(CLOCK_TICK));
        // What an earlier check of the same work has changed stays that work's doing.
        let earlier = last.filter(|last| Some(&last.work) == work).map(|last| last.prepared.at);
        let (present, at) =
            (wanted.keep.present_in(site.dir), earlier.or(changed_at).unwrap_or(began_at));
        Ok(Ok(Ready { prepared: Prepared { settings, inputs, present, at }, changed_at }))
    }

    /// Whether what the last use kept may serve this one. Its work could have changed those files, so
    /// it must have landed. While that is undecided, it must have changed none of them.
    fn trusts(&self, last: &LastUse, work: Option<&Work>, kept: &[PathBuf]) -> bool {
        let is_delivered = |patch: Option<&str>| patch == last.work.patch.as_deref();
        match self.task(&last.work.task) {
            _ if Some(&last.work) == work => true,
            Ok(task) if is_delivered(task.patch.as_ref().map(|patch| &*patch.sha256)) => {
                task.state == State::Applied
                    || (task.state == State::Ready || task.state == State::Completed)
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
