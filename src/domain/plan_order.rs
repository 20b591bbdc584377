//! The order of a plan's tasks: each comes after the tasks that it needs.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap, HashSet},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    error::{Error, Result},
    limits,
    names::{Agent, excerpt},
};

/// The fact of an error that says which of a plan's tasks is at fault, counted from 0.
pub const INDEX_FACT: &str = "index";
/// Like `INDEX_FACT`, for the place of a need among that task's needs.
pub const NEED_FACT: &str = "need_index";
/// Like `INDEX_FACT`, for the earlier task that has the same name.
pub const EARLIER_FACT: &str = "earlier_index";
const CYCLE_NAMES_SHOWN: usize = 10;
/// Longer names are not searched for a typo, which takes time in the square of their length.
const COMPARED_BYTES: usize = 100;

/// One task of a plan.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlannedTask {
    /// The default is the first line of the goal.
    pub name: Option<String>,
    pub goal: String,
    /// The default is the goal.
    pub done: Option<String>,
    /// Its addressees.
    #[serde(default)]
    pub to: Vec<Agent>,
    /// Names of tasks in this plan.
    #[serde(default)]
    pub needs: Vec<String>,
    /// Shell commands that must succeed.
    #[serde(default)]
    pub checks: Vec<String>,
    /// What a reviewer must confirm.
    #[serde(default)]
    pub criteria: Vec<String>,
    pub reviewers: Option<Vec<Agent>>,
    pub priority: Option<i32>,
}

/// A plan whose names are distinct, and whose needs exist and form no cycle.
pub struct PlanOrder<'a> {
    /// The indexes of the tasks. The plan's own order is kept wherever the needs allow that.
    pub order: Vec<usize>,
    /// Each task's needs, in the order given.
    pub needs: Vec<Vec<Need<'a>>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Need<'a> {
    /// The task with this index.
    Planned(usize),
    /// Work that the plan marks as finished.
    Finished(&'a str),
}

impl PlannedTask {
    /// The name that the task is known by in its plan.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_else(|| first_line(&self.goal)).trim()
    }
}

pub fn first_line(text: &str) -> &str {
    text.trim().lines().next().unwrap_or_default().trim()
}

/// Says that `error` is about the plan's task with this index.
pub fn in_task(error: Error, tasks: &[PlannedTask], index: usize) -> Error {
    let subject = match tasks[index].name() {
        "" => format!("task {} of the plan", index + 1),
        name => format!("the task {}", excerpt(name)),
    };
    error.about(subject).with(INDEX_FACT, index)
}

impl<'a> PlanOrder<'a> {
    /// `finished` are the names of work that is done already. A task may need those too.
    pub fn of(tasks: &'a [PlannedTask], finished: &'a [String]) -> Result<Self> {
        if tasks.is_empty() {
            return Err(Error::invalid("the plan has no tasks", "Give it at least one."));
        }
        for (what, count) in [("tasks", tasks.len()), ("finished tasks", finished.len())] {
            limits::check_count(what, count, limits::PLAN_TASKS)
                .map_err(|error| Error { hint: "Split it into several plans.".into(), ..error })?;
        }
        let mut known = by_name(tasks)?;
        for name in finished {
            known.entry(name.trim()).or_insert(Need::Finished(name.trim()));
        }
        let needs_of = |(index, task)| {
            resolve_needs(task, &known).map_err(|error| in_task(error, tasks, index))
        };
        let needs = tasks.iter().enumerate().map(needs_of).collect::<Result<Vec<_>>>()?;
        let order = sorted(&needs);
        if order.len() < tasks.len() {
            return Err(cycle_error(tasks, &find_cycle(&needs, &order)));
        }
        Ok(Self { order, needs })
    }
}

fn by_name(tasks: &[PlannedTask]) -> Result<HashMap<&str, Need<'_>>> {
    let mut known = HashMap::new();
    for (index, task) in tasks.iter().enumerate() {
        let fault = if task.goal.trim().is_empty() {
            Error::invalid("it has no goal", "Say what is to be done.")
        } else if task.name().is_empty() || task.name().contains('\n') {
            Error::invalid("its name must be one line of text", "Correct it, or leave it out.")
        } else if let Some(Need::Planned(earlier)) = known.insert(task.name(), Need::Planned(index))
        {
            Error::invalid("an earlier task has the same name", "Give each a name of its own.")
                .with(EARLIER_FACT, earlier)
        } else {
            continue;
        };
        return Err(in_task(fault, tasks, index));
    }
    Ok(known)
}

fn resolve_needs<'a>(task: &PlannedTask, known: &HashMap<&str, Need<'a>>) -> Result<Vec<Need<'a>>> {
    limits::check_count("needs", task.needs.len(), limits::LIST_ITEMS).map_err(|error| Error {
        hint: "Leave out the needs that follow from others.".into(),
        ..error
    })?;
    let mut needs = Vec::new();
    for (place, name) in task.needs.iter().map(|name| name.trim()).enumerate() {
        let need =
            known.get(name).ok_or_else(|| unknown_need(name, known).with(NEED_FACT, place))?;
        if !needs.contains(need) {
            needs.push(*need);
        }
    }
    Ok(needs)
}

fn unknown_need(name: &str, known: &HashMap<&str, Need>) -> Error {
    let wanted = name.to_lowercase();
    let is_short = |other: &&&str| other.len().max(name.len()) <= COMPARED_BYTES;
    let distance = |other: &str| strsim::damerau_levenshtein(&wanted, &other.to_lowercase());
    let nearest = known.keys().filter(is_short).map(|other| (distance(other), *other)).min();
    let hint = match nearest.filter(|(distance, _)| *distance <= name.chars().count().div_ceil(3)) {
        Some((_, near)) => format!("Did you mean {}?", excerpt(near)),
        None => "Give a task's name. That is its first line, unless it sets a name.".to_owned(),
    };
    Error::invalid(format!("it needs {}, which is not in the plan", excerpt(name)), hint)
}

fn planned<'n>(needs: &'n [Need]) -> impl Iterator<Item = usize> + 'n {
    needs.iter().filter_map(|need| match need {
        Need::Planned(index) => Some(*index),
        Need::Finished(_) => None,
    })
}

/// Leaves out the tasks that are in a cycle or wait for one.
fn sorted(needs: &[Vec<Need>]) -> Vec<usize> {
    let mut dependants = vec![Vec::new(); needs.len()];
    for (index, own) in needs.iter().enumerate() {
        planned(own).for_each(|need| dependants[need].push(index));
    }
    let mut unmet: Vec<_> = needs.iter().map(|own| planned(own).count()).collect();
    let mut free: BinaryHeap<_> =
        (0..needs.len()).filter(|it| unmet[*it] == 0).map(Reverse).collect();
    let mut order = Vec::new();
    while let Some(Reverse(index)) = free.pop() {
        order.push(index);
        for &dependant in &dependants[index] {
            unmet[dependant] -= 1;
            free.extend((unmet[dependant] == 0).then_some(Reverse(dependant)));
        }
    }
    order
}

/// Each task that `sorted` left out needs another that it left out, so following those needs comes
/// round to a task again.
fn find_cycle(needs: &[Vec<Need>], order: &[usize]) -> Vec<usize> {
    let placed: HashSet<_> = order.iter().collect();
    let is_left = |index: &usize| !placed.contains(index);
    let (mut trail, mut places) = (Vec::new(), HashMap::new());
    let mut next = (0..needs.len()).find(is_left);
    while let Some(index) = next {
        if let Some(start) = places.insert(index, trail.len()) {
            return trail.split_off(start);
        }
        trail.push(index);
        next = planned(&needs[index]).find(is_left);
    }
    trail
}

fn cycle_error(tasks: &[PlannedTask], cycle: &[usize]) -> Error {
    let name = |index: &usize| excerpt(tasks[*index].name());
    let mut names: Vec<_> = cycle.iter().take(CYCLE_NAMES_SHOWN).map(name).collect();
    if cycle.len() > CYCLE_NAMES_SHOWN {
        names.push(format!("{} more", cycle.len() - CYCLE_NAMES_SHOWN));
    }
    names.push(name(&cycle[0]));
    let second = tasks[cycle[1 % cycle.len()]].name();
    let place = tasks[cycle[0]].needs.iter().position(|need| need.trim() == second);
    Error::invalid(
        format!("the needs form a cycle: {}", names.join(" needs ")),
        "None of these tasks could ever start. Remove one of the needs.",
    )
    .with(INDEX_FACT, cycle[0])
    .with(NEED_FACT, place)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `plan` has a word for each task: its name, and after a colon the letters that it needs.
    fn check(plan: &str) -> String {
        let task = |word: &str| {
            let (goal, needs) = word.split_once(':').unwrap_or((word, ""));
            let needs = needs.chars().map(String::from).collect();
            PlannedTask { goal: goal.to_owned(), needs, ..PlannedTask::default() }
        };
        let tasks: Vec<_> = plan.split(' ').map(task).collect();
        match PlanOrder::of(&tasks, &["z".to_owned()]) {
            Ok(found) => found.order.iter().map(|index| tasks[*index].name()).collect(),
            Err(error) => format!("{} {error}", error.facts.values[INDEX_FACT]),
        }
    }

    #[test]
    fn a_task_comes_after_its_needs_and_otherwise_keeps_its_place() {
        for (plan, expected) in [
            ("a b c", "abc"),
            ("a:c b c d", "bcad"),
            ("a:bb b:z", "ba"),
            ("a b:b", "1 the needs form a cycle: 'b' needs 'b'"),
            ("a:b b:c c:b", "1 the needs form a cycle: 'b' needs 'c' needs 'b'"),
            ("a b a", "2 the task 'a': an earlier task has the same name"),
            ("a b:x", "1 the task 'b': it needs 'x', which is not in the plan"),
            ("a :a", "1 task 2 of the plan: it has no goal"),
        ] {
            assert_eq!(check(plan), expected, "{plan}");
        }
    }
}
