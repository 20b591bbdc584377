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
use crate::engine::ops::log::Description;

pub(super) const TASK: &str = "Batonlog-Task";
const HEAD: &str = "Batonlog-Head";
const LOG: &str = "Batonlog-Log";

/// Who had a part in a commit.
pub struct Credits<'a> {
    pub requester: &'a Agent,
    pub writers: Vec<&'a Agent>,
    pub reviewers: Vec<&'a Agent>,
}

/// A commit, and what its trailers say.
pub struct Trailed {
    pub id: CommitId,
    pub parents: Vec<CommitId>,
    /// One for each task that it holds. A squash merge has several.
    pub marks: Vec<Mark>,
}

pub struct Mark {
    pub anchor: Anchor,
    /// `None` in a commit that an older batonlog made.
    pub log_id: Option<String>,
}

/// A commit message of `prose` followed by the trailers. A line of `prose` that looks like one of
/// our trailers is quoted with `> `.
pub fn message(prose: &str, credits: &Credits, task: &TaskId, log: &Description) -> String {
    let is_ours = |line: &str| {
        line.trim_start().to_ascii_lowercase().starts_with("batonlog-") && line.contains(':')
    };
    let line = |line: &str| format!("{}{line}\n", if is_ours(line) { "> " } else { "" });
    let trailers = lines(credits, task, log).into_iter().map(|trailer| trailer + "\n");
    prose.lines().map(line).chain(trailers).collect()
}

/// The trailers of a commit that holds `task`.
pub fn lines(credits: &Credits, task: &TaskId, log: &Description) -> Vec<String> {
    let Description { log_id, head, .. } = log;
    let Credits { requester, writers, reviewers } = credits;
    let parts = [("Requested", &[*requester][..]), ("Written", writers), ("Reviewed", reviewers)];
    let credited = parts.into_iter().flat_map(|(part, agents)| {
        agents.iter().map(move |agent| format!("Batonlog-{part}-By: {agent}"))
    });
    credited
        .chain([format!("{LOG}: {log_id}"), format!("{TASK}: {task}"), format!("{HEAD}: {head}")])
        .collect()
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

/// The commits that have trailers and that `revisions` reach, newest first. With a task, only those that
/// mention it. The default is every ref and `HEAD`.
pub fn trailed(
    repo: &Repo,
    revisions: Option<&str>,
    task: Option<&TaskId>,
) -> Result<Vec<Trailed>> {
    let wanted = task.map_or(HEAD.to_owned(), |task| format!("{TASK}: {task}"));
    read_commits(repo, &[format!("--grep={wanted}")], revisions)
}

/// Every commit of a range, newest first.
pub fn in_range(repo: &Repo, range: &str) -> Result<Vec<Trailed>> {
    read_commits(repo, &[], Some(range))
}

/// One commit, with or without trailers.
pub fn of_commit(repo: &Repo, commit: &CommitId) -> Result<Option<Trailed>> {
    Ok(read_commits(repo, &["-n1".to_owned()], Some(commit))?.pop())
}

fn read_commits(repo: &Repo, filters: &[String], revisions: Option<&str>) -> Result<Vec<Trailed>> {
    // A replacement ref could show other content than the commit really has.
    let log = repo.git("--no-replace-objects log -z --no-show-signature --no-notes --encoding=UTF-8 -i -F --format=%H%x20%P%n%B");
    let revisions = revisions.map_or(vec!["--all"], |given| vec!["--end-of-options", given, "--"]);
    let commits = log.args(filters).args(revisions).bytes()?;
    Ok(fields(&commits).map(|commit| parse_commit(&lossy_text(commit))).collect())
}

fn parse_commit(text: &str) -> Trailed {
    let (ids, message) = text.split_once('\n').unwrap_or((text, ""));
    let mut ids = ids.split_whitespace().map(CommitId::trusted);
    let id = ids.next().unwrap_or_else(|| CommitId::trusted(""));
    let (mut task, mut log_id, mut marks) = (None, None, Vec::new());
    for (key, value) in message.lines().filter_map(trailer) {
        if key.eq_ignore_ascii_case(TASK) {
            task = Some(TaskId::trusted(value.trim()));
        } else if key.eq_ignore_ascii_case(LOG) {
            log_id = Some(value.trim().to_owned());
        } else {
            // A trailer that does not parse gets a checkpoint that matches no log, so it is
            // reported as a mismatch.
            let checkpoint = value.parse().unwrap_or(Checkpoint { seq: 0, hash: String::new() });
            let anchor =
                Anchor { checkpoint, source: format!("commit {id:.12}"), task: task.take() };
            marks.push(Mark { anchor, log_id: log_id.take() });
        }
    }
    Trailed { id, parents: ids.collect(), marks }
}

/// Parses one of our trailers. They are accepted anywhere in a message, because a squash merge
/// indents them and adds text below.
fn trailer(line: &str) -> Option<(&str, &str)> {
    line.trim()
        .split_once(':')
        .filter(|(key, _)| [TASK, HEAD, LOG].iter().any(|ours| key.eq_ignore_ascii_case(ours)))
}
