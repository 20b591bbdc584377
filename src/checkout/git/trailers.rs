//! The commit trailers that anchor the log in git's history, by recording a task and the log's
//! head.

use super::{
    paths::{fields, lossy_text},
    repo::Repo,
    staging::REFLOG_NOTE,
};
use crate::domain::{
    Agent, CommitId, TaskId,
    audit::{Anchor, Checkpoint},
    error::Result,
};

pub(super) const TASK: &str = "Batonlog-Task";
const HEAD: &str = "Batonlog-Head";

/// Who had a part in a commit.
pub struct Credits<'a> {
    pub requester: &'a Agent,
    pub writers: Vec<&'a Agent>,
    pub reviewers: Vec<&'a Agent>,
}

/// A commit message of `prose` followed by the trailers. A line of `prose` that looks like one of
/// our trailers is quoted with `> `.
pub fn message(prose: &str, credits: &Credits, task: &TaskId, head: &Checkpoint) -> String {
    let is_ours = |line: &str| {
        line.trim_start().to_ascii_lowercase().starts_with("batonlog-") && line.contains(':')
    };
    let line = |line: &str| format!("{}{line}\n", if is_ours(line) { "> " } else { "" });
    let trailers = lines(credits, task, head).into_iter().map(|trailer| trailer + "\n");
    prose.lines().map(line).chain(trailers).collect()
}

/// The trailers of a commit that holds `task`.
pub fn lines(credits: &Credits, task: &TaskId, head: &Checkpoint) -> Vec<String> {
    let Credits { requester, writers, reviewers } = credits;
    let parts = [("Requested", &[*requester][..]), ("Written", writers), ("Reviewed", reviewers)];
    let credited = parts.into_iter().flat_map(|(part, agents)| {
        agents.iter().map(move |agent| format!("Batonlog-{part}-By: {agent}"))
    });
    credited.chain([format!("{TASK}: {task}"), format!("{HEAD}: {head}")]).collect()
}

/// The commit that `name` names in `repo`, if any, and the tasks that its trailers name.
pub fn tasks_of(repo: &Repo, name: &str) -> Result<Option<(CommitId, Vec<TaskId>)>> {
    // A short number is a task's, although git would take it for the start of a commit.
    let is_number = name.len() < 7 && name.bytes().all(|byte| byte.is_ascii_digit());
    if is_number
        || name.starts_with('-')
        || name.contains(|c: char| c.is_whitespace() || c.is_control())
    {
        return Ok(None);
    }
    let Some(commit) = repo.resolve(name)? else { return Ok(None) };
    let log = repo.git("log -n1 --no-show-signature --no-notes --encoding=UTF-8 --format=%B");
    let message = log.args([&*commit, "--"]).line()?;
    let named =
        message.lines().filter_map(trailer).filter(|(key, _)| key.eq_ignore_ascii_case(TASK));
    let mut tasks: Vec<TaskId> = named.filter_map(|(_, id)| id.parse().ok()).collect();
    tasks.dedup();
    Ok(Some((commit, tasks)))
}

/// The commit that an apply of `task` made in this checkout, if `HEAD` still has it. A run that was
/// killed before it reached the log leaves one.
pub fn unrecorded_commit(repo: &Repo, task: &TaskId) -> Result<Option<CommitId>> {
    let log = repo.git("log --walk-reflogs -n1 --no-show-signature --format=%H -F");
    let filters = [format!("--grep-reflog={REFLOG_NOTE}"), format!("--grep={TASK}: {task}")];
    let found = lossy_text(&log.args(filters).args(["HEAD", "--"]).output()?.stdout);
    match found.parse::<CommitId>() {
        Ok(commit) => Ok(repo.is_ancestor(&commit, "HEAD")?.then_some(commit)),
        Err(_) => Ok(None),
    }
}

/// The anchors in every commit that is reachable from a ref or from `HEAD`.
pub fn anchors(repo: &Repo) -> Result<Vec<Anchor>> {
    let log = repo.git("log --all -z --no-show-signature --no-notes --encoding=UTF-8 -i -F");
    let commits = log.arg(format!("--grep={HEAD}")).arg("--format=%H%n%B").bytes()?;
    let mut anchors = Vec::new();
    for commit in fields(&commits).map(lossy_text) {
        let (source, mut task) = (format!("commit {commit:.12}"), None);
        for (key, value) in commit.lines().filter_map(trailer) {
            if key.eq_ignore_ascii_case(TASK) {
                task = Some(TaskId::trusted(value.trim()));
                continue;
            }
            // A trailer that does not parse gets a checkpoint that matches no log, so it is
            // reported as a mismatch.
            let checkpoint = value.parse().unwrap_or(Checkpoint { seq: 0, hash: String::new() });
            anchors.push(Anchor { checkpoint, source: source.clone(), task: task.take() });
        }
    }
    Ok(anchors)
}

/// Parses one of our trailers. They are accepted anywhere in a message, because a squash merge
/// indents them and adds text below.
fn trailer(line: &str) -> Option<(&str, &str)> {
    line.trim()
        .split_once(':')
        .filter(|(key, _)| [TASK, HEAD].iter().any(|ours| key.eq_ignore_ascii_case(ours)))
}
