//! `task list --tree`: each task under the tasks that it needs.

use std::collections::{HashMap, HashSet};

use crate::{
    ops::task::{Listed, TaskRecord},
    view::{self, DIM, PLAIN, Text, cell},
};

/// Below this depth a chain runs straight down, so that it stays on the screen.
const DEEPEST: usize = 12;

pub fn draw(text: &mut Text, listed: &[Listed]) {
    let by_id: HashMap<_, _> = listed.iter().map(|it| (&it.task.id, &it.task)).collect();
    let standing_for = |id| {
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
        let mut above: Vec<_> =
            task.needs.iter().filter_map(standing_for).map(|need| Some(need.number)).collect();
        above.extend(above.is_empty().then_some(None));
        above.into_iter().for_each(|need| below.entry(need).or_default().push(task));
    }

    let (mut rows, mut drawn) = (Vec::new(), HashSet::new());
    let roots = below.get(&None).into_iter().flatten();
    let mut todo: Vec<_> = roots.rev().map(|task| (*task, String::new(), "")).collect();
    // After a forced opening, tasks can need each other, and then no root leads to them.
    let mut rest = listed.iter().map(|it| (&it.task, String::new(), ""));
    while let Some((task, indent, branch)) =
        todo.pop().or_else(|| rest.find(|(task, ..)| !drawn.contains(&task.number)))
    {
        let name = cell(PLAIN, format!("{indent}{branch}{}", task.number));
        if !drawn.insert(task.number) {
            rows.push(vec![
                name,
                view::task::state(task),
                cell(DIM, ""),
                cell(DIM, "(shown above)"),
            ]);
            continue;
        }
        let unlisted = task.needs.iter().filter(|id| !by_id.contains_key(id)).count();
        let more = if unlisted > 0 {
            format!("(needs {} not listed)", view::counted(unlisted, "task"))
        } else {
            String::new()
        };
        let agent = task.holder.as_ref().or(task.to_agent.as_ref()).map_or("-", |agent| agent);
        let goal = view::preview(&task.goal, view::task::GOAL_COLUMNS);
        rows.push(vec![
            name,
            view::task::state(task),
            cell(PLAIN, agent),
            cell(PLAIN, goal),
            cell(DIM, more),
        ]);
        let indent = match branch {
            "├─ " => indent + "│  ",
            "└─ " if indent.chars().count() < 3 * DEEPEST => indent + "   ",
            _ => indent,
        };
        for (place, next) in below.get(&Some(task.number)).into_iter().flatten().rev().enumerate() {
            todo.push((next, indent.clone(), if place == 0 { "└─ " } else { "├─ " }));
        }
    }
    text.table(&rows, |_, _| ());
}
