//! Tasks as a tree: each under the tasks that it needs.

use std::collections::{HashMap, HashSet};

use super::{
    nouns::counted,
    style::{DIM, PLAIN},
    task::{GOAL_COLUMNS, state, worker},
    text::{Cell, Text, cell},
};
use crate::{
    domain::{TaskId, text::preview},
    engine::ops::task::{Listed, TaskRecord},
};

/// Deeper tasks are not indented any further, so that a long chain fits on the screen.
const DEEPEST: usize = 12;

type ById<'a> = HashMap<&'a TaskId, &'a TaskRecord>;

pub fn draw(text: &mut Text, listed: &[Listed]) {
    let by_id: ById = listed.iter().map(|it| (&it.task.id, &it.task)).collect();
    let below = dependants(listed, &by_id);

    let (mut rows, mut drawn) = (Vec::new(), HashSet::new());
    let roots = below.get(&None).into_iter().flatten();
    let mut todo: Vec<_> = roots.rev().map(|task| (*task, String::new(), "")).collect();
    // Forcing a task open can leave tasks that need each other. No root leads to those, so they are
    // drawn last.
    let mut rest = listed.iter().map(|it| (&it.task, String::new(), ""));
    while let Some((task, indent, branch)) =
        todo.pop().or_else(|| rest.find(|(task, ..)| !drawn.contains(&task.number)))
    {
        let name = cell(PLAIN, format!("{indent}{branch}{}", task.number));
        if !drawn.insert(task.number) {
            rows.push(vec![name, state(task), cell(DIM, ""), cell(DIM, "(shown above)")]);
            continue;
        }
        rows.push(row(name, task, &by_id));
        let indent = indent_under(indent, branch);
        for (place, next) in below.get(&Some(task.number)).into_iter().flatten().rev().enumerate() {
            todo.push((next, indent.clone(), branch_to(place == 0)));
        }
    }
    text.table(&rows, |_, _| ());
}

/// The indentation of the tasks under one that has this indentation and branch.
pub(super) fn indent_under(indent: String, branch: &str) -> String {
    match branch {
        _ if indent.chars().count() >= 3 * DEEPEST => indent,
        "├─ " => indent + "│  ",
        "└─ " => indent + "   ",
        _ => indent,
    }
}

pub(super) fn branch_to(is_last: bool) -> &'static str {
    if is_last { "└─ " } else { "├─ " }
}

/// Maps each task's number to the tasks that need it. The key `None` has the tasks that need no
/// listed task.
fn dependants<'a>(
    listed: &'a [Listed],
    by_id: &ById<'a>,
) -> HashMap<Option<u64>, Vec<&'a TaskRecord>> {
    let latest_replacement = |id| {
        let newer = |task: &&TaskRecord| {
            by_id
                .get(task.superseded_by.as_ref()?)
                .copied()
                .filter(|next| next.number > task.number)
        };
        std::iter::successors(by_id.get(id).copied(), newer).last()
    };
    let mut below: HashMap<Option<u64>, Vec<&TaskRecord>> = HashMap::new();
    for task in listed.iter().map(|it| &it.task) {
        let mut above: Vec<_> = task
            .needs
            .iter()
            .filter_map(latest_replacement)
            .map(|need| Some(need.number))
            .collect();
        if above.is_empty() {
            above.push(None);
        }
        for need in above {
            below.entry(need).or_default().push(task);
        }
    }
    below
}

fn row(name: Cell, task: &TaskRecord, by_id: &ById) -> Vec<Cell> {
    let more = match task.needs.iter().filter(|id| !by_id.contains_key(id)).count() {
        0 => String::new(),
        unlisted => format!("(needs {} not listed)", counted(unlisted, "task")),
    };
    vec![
        name,
        state(task),
        worker(task),
        cell(PLAIN, preview(&task.goal, GOAL_COLUMNS)),
        cell(DIM, more),
    ]
}
