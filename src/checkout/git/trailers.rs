//! The commit trailers by which git's history anchors the log.

use super::{
    command::{fields, shown},
    repo::Repo,
};
use crate::domain::{
    TaskId,
    audit::{Anchor, Checkpoint},
    error::Result,
};

const TASK: &str = "Batonlog-Task";
const HEAD: &str = "Batonlog-Head";

/// A commit message: `prose`, in which no line can pass for a trailer, and then the trailers.
pub fn message(prose: &str, task: &TaskId, head: &Checkpoint) -> String {
    let line = |line: &str| format!("{}{line}\n", if trailer(line).is_some() { "> " } else { "" });
    format!("{}{TASK}: {task}\n{HEAD}: {head}\n", prose.lines().map(line).collect::<String>())
}

/// The anchors in every commit that a ref or `HEAD` leads to.
pub fn anchors(repo: &Repo) -> Result<Vec<Anchor>> {
    let log = repo.git("log --all -z --no-show-signature --no-notes --encoding=UTF-8 -i -F");
    let commits = log.arg(format!("--grep={HEAD}")).arg("--format=%H%n%B").bytes()?;
    let mut anchors = Vec::new();
    for commit in fields(&commits).map(shown) {
        let (source, mut task) = (format!("commit {commit:.12}"), None);
        for (key, value) in commit.lines().filter_map(trailer) {
            if key.eq_ignore_ascii_case(TASK) {
                task = Some(TaskId::trusted(value.trim()));
                continue;
            }
            // A trailer that is no checkpoint matches no log, and is reported as one that does not.
            let checkpoint = value.parse().unwrap_or(Checkpoint { seq: 0, hash: String::new() });
            anchors.push(Anchor { checkpoint, source: source.clone(), task: task.take() });
        }
    }
    Ok(anchors)
}

/// Wherever it stands in the message, since a squash merge indents it and puts more below.
fn trailer(line: &str) -> Option<(&str, &str)> {
    line.trim()
        .split_once(':')
        .filter(|(key, _)| [TASK, HEAD].iter().any(|ours| key.eq_ignore_ascii_case(ours)))
}
