//! The commit trailers by which git's history anchors the log.

use super::{
    Repo,
    command::{fields, shown},
};
use crate::{
    domain::{
        TaskId,
        audit::{Anchor, Checkpoint},
    },
    error::Result,
};

const TASK: &str = "Batonlog-Task";
const HEAD: &str = "Batonlog-Head";

pub fn text(task: &TaskId, head: &Checkpoint) -> String {
    format!("{TASK}: {task}\n{HEAD}: {head}\n")
}

/// The anchors in every commit that a ref or `HEAD` leads to.
pub fn anchors(repo: &Repo) -> Result<Vec<Anchor>> {
    let format = format!("--format=%H%n%(trailers:key={TASK},key={HEAD},unfold)");
    let log = repo.git("-c trailer.separators=: log --all -z --no-show-signature --no-notes --encoding=UTF-8 -i -F");
    let commits = log.arg(format!("--grep={HEAD}")).arg(format).bytes()?;
    let mut anchors = Vec::new();
    for commit in fields(&commits).map(shown) {
        let (source, mut task) = (format!("commit {commit:.12}"), None);
        for (key, value) in commit.lines().filter_map(|line| line.split_once(':')) {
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
