//! The checks that must pass before a task is claimed or an agent is run.

use std::{
    fs::{File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use super::task_spec::TaskSpec;
use crate::{
    checkout::git::{Repo, StartTree},
    domain::{
        Agent, TaskStep,
        error::{Code, Error, Result},
        limits,
        parties::one_of,
        phrase::{Phrase, phrase},
    },
    fleet::runner::Vendor,
    system::{self, RealPath},
};

const SHORTEST_LEASE: Duration = Duration::from_millis(100);

/// A workspace that no other launch can use until this is dropped.
pub struct LockedWorkspace {
    pub dir: PathBuf,
    _lock: File,
}

/// The name that the launched agent acts under: the task's addressee. For a broadcast it is the name
/// that the user gave, and among several addressees that name or else the first.
pub fn agent_for(
    spec: &TaskSpec,
    given: Option<Agent>,
    from_environment: Option<Agent>,
) -> Result<Agent> {
    match (&*spec.addressees, given) {
        (named @ [_, ..], Some(given)) if !named.contains(&given) => Err(refused(
            format!("the task is addressed to {}, not to {given}", one_of(named)),
            "Leave out --agent, which only names who takes a broadcast, or which addressee acts.",
        )),
        (named @ [first, ..], given) => {
            let own = from_environment.filter(|agent| named.contains(agent));
            Ok(given.or(own).unwrap_or_else(|| first.clone()))
        }
        ([], given) => {
            given.or(from_environment.filter(|agent| *agent != spec.requester)).ok_or_else(|| {
                refused(
                    "the task is a broadcast, so it names no agent to launch",
                    "Name one with --agent.",
                )
            })
        }
    }
}

/// Refuses a runner that contradicts the agent's name. A name such as `mac-codex` or
/// `host:codex:project` tells requesters which vendor's agent will do the work.
pub fn check_runner_fits(agent: &Agent, vendor: Vendor) -> Result<()> {
    let name = agent.to_lowercase();
    let implies = |vendor: &Vendor| {
        name.ends_with(&format!("-{vendor}"))
            || matches!(name.splitn(3, ':').collect::<Vec<_>>()[..], [_, harness, _] if harness == vendor.as_str())
    };
    match [Vendor::Claude, Vendor::Codex].into_iter().find(implies) {
        Some(implied) if implied != vendor && !vendor.runs_any_program() => Err(refused(
            format!(
                "the runner {vendor} does not fit the agent {agent}, whose name says {implied}"
            ),
            format!("Use --runner {implied}."),
        )),
        _ => Ok(()),
    }
}

/// Checks the `--accept-from` list. Everyone on it can make an agent act on this machine.
pub fn check_requesters(accepted: &[Agent]) -> Result<()> {
    if accepted.iter().any(Agent::is_everyone) {
        let message = "--accept-from '*' would let anyone run an agent on this machine";
        return Err(Error::invalid(message, "Name each requester that you trust."));
    }
    limits::check_count("requesters", accepted.len(), limits::LIST_ITEMS)
}

pub fn check_lease(lease: Duration) -> Result<()> {
    if lease < SHORTEST_LEASE {
        let message = "--lease is too short to be renewed in time";
        return Err(Error::invalid(message, "Give a duration such as 1m or 20m."));
    }
    Ok(())
}

/// Locks `dir`. For a task with a repository, `dir` must also be a clean checkout of the starting
/// tree.
pub fn lock_workspace(
    dir: &Path,
    spec: &TaskSpec,
    start: Option<&StartTree>,
) -> Result<LockedWorkspace> {
    spec.check_not_redacted()?;
    let dir = dir.real_path().ok().filter(|dir| dir.is_dir()).ok_or_else(|| {
        refused(format!("the workspace {} is not a directory", dir.display()), "Check --workspace.")
    })?;
    let repo = match Repo::containing(&dir) {
        Err(error) if error.code == Code::GitMissing && start.is_none() => None,
        repo => repo?,
    };
    let locked =
        LockedWorkspace { _lock: lock(repo.as_ref().map_or(&dir, |repo| &repo.top))?, dir };
    if let Some(start) = start {
        let repo = repo.ok_or_else(|| {
            let message = format!("the workspace {} is not a git checkout", locked.dir.display());
            refused(message, "Give --workspace a checkout of the task's repository.")
        })?;
        check_checkout(&repo, spec, start)?;
    }
    Ok(locked)
}

fn check_checkout(repo: &Repo, spec: &TaskSpec, start: &StartTree) -> Result<()> {
    let or_fresh = |advice| {
        phrase![advice, ", or make a fresh worktree with ", TaskStep::Checkout.on(&spec.id), "."]
    };
    let is_at_start = repo.is_at_start(start).map_err(|error| match error.code {
        Code::BaseMissing => refused(error.message, phrase!["Check --workspace. ", error.hint]),
        _ => error,
    })?;
    match (&spec.branch, repo.branch()?) {
        // A branch can be checked out in only one worktree, so a worktree that was made for a task
        // has a detached `HEAD`.
        (Some(_), None) if repo.is_linked() => {}
        (Some(wanted), found) if found.as_deref() != Some(wanted) => {
            let found = found.map_or("no branch".to_owned(), |name| format!("the branch {name}"));
            let message =
                format!("the workspace is on {found}, and the task is for the branch {wanted}");
            return Err(refused(message, or_fresh("Switch to it")));
        }
        _ => {}
    }
    if !is_at_start {
        let head = repo.head()?.map_or("no commit".to_owned(), |head| head.to_string());
        let needs =
            if start.applied.is_empty() { "" } else { " with the patches of what it needs" };
        let message = format!(
            "the workspace's HEAD is at {head}, not at the task's base commit {}{needs}",
            start.base
        );
        return Err(refused(message, or_fresh("Move it there")));
    }
    if repo.has_uncommitted_changes()? {
        let message = "the workspace is not clean: it has uncommitted changes, which would be mistaken for the agent's";
        return Err(refused(message, or_fresh("Put them aside with `git stash -u`")));
    }
    Ok(())
}

/// Takes a file lock. The system releases it however this process ends, and it leaves no file in
/// the checkout.
fn lock(dir: &Path) -> Result<File> {
    let failed = |cause: io::Error| Error::io(format!("lock {}", dir.display()), &cause);
    let file = system::open_for_lock(dir).map_err(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(refused(
            format!("another launch is running in the workspace {}", dir.display()),
            "Wait for it to end, or use another workspace.",
        )),
        Err(TryLockError::Error(cause)) => Err(failed(cause)),
    }
}

fn refused(message: impl Into<Phrase>, hint: impl Into<Phrase>) -> Error {
    Error::new(Code::LaunchRefused, message, hint)
}
