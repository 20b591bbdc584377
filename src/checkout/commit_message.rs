//! The message of the commit that holds a task's delivery.

use super::git::trailers::{self, Credits};
use crate::{
    domain::{criteria::Grade, text},
    engine::ops::{log::Description, task::TaskRecord},
};

const SUBJECT_COLUMNS: usize = 71;
/// How much of the goal's first line the body repeats, if the subject is too short for it.
const LONGEST_LINE_COLUMNS: usize = 1000;

/// `given` takes the place of the goal and the worker's note. The trailers follow in either case.
pub fn commit_message(task: &TaskRecord, given: Option<&str>, log: &Description) -> String {
    let paragraph = |prose: &str| text::indented(prose.trim(), "") + "\n";
    let prose = given.map(paragraph).unwrap_or_else(|| {
        let line = task.goal.trim().lines().next().map_or(&*task.id, str::trim);
        let subject = shortened(line, SUBJECT_COLUMNS);
        let whole = subject.ends_with('…').then(|| shortened(line, LONGEST_LINE_COLUMNS));
        let parts =
            [Some(text::escape(&subject)), whole.filter(|it| *it != subject), task.result.clone()];
        parts.iter().flatten().map(|part| paragraph(part)).collect()
    });
    trailers::message(&prose, &credits(task), &task.id, log)
}

pub fn credits(task: &TaskRecord) -> Credits<'_> {
    let mut reviewers = Vec::new();
    for found in task.criteria.iter().flat_map(|criterion| &criterion.findings) {
        if found.counts
            && !found.ran
            && found.status == Grade::Pass
            && !reviewers.contains(&&found.by)
        {
            reviewers.push(&found.by);
        }
    }
    let writers =
        if task.contributors.is_empty() { task.holder.as_slice() } else { &task.contributors };
    Credits { requester: &task.from_agent, writers: writers.iter().collect(), reviewers }
}

/// `line`, or as many of its words as fit, and an ellipsis. Text with no spaces is cut anywhere.
fn shortened(line: &str, columns: usize) -> String {
    let line = line.replace('\t', " ");
    if text::preview(&line, columns + 1) == line {
        return line;
    }
    // The extra column shows whether the last word that fits is whole.
    let start = text::preview(&line, columns + 1);
    match start.rsplit_once(' ') {
        Some((words, _)) => format!("{}…", words.trim_end_matches([' ', ',', ';', ':'])),
        None => text::preview(&line, columns),
    }
}
