//! Dependencies between tasks. When a task is superseded, the tasks that needed it need its
//! successor instead.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    error::{Error, Result},
    names::TaskId,
    task::{State, Task},
    task_lookup::TaskLookup,
};

/// The tasks that must be done before `task` opens.
pub fn of(log: &dyn TaskLookup, task: &Task) -> Result<Vec<Task>> {
    task.needs.iter().map(|id| latest_successor(log, log.linked_task(id)?)).collect()
}

/// What a need's state means to the tasks that wait for it. They are looked at only when this changes.
#[derive(PartialEq)]
pub enum Prospect {
    Met,
    Pending,
    Lost,
}

/// Looks up needs, and reads each once however many tasks share it.
#[derive(Default)]
pub struct NeedStates(HashMap<TaskId, (u64, State)>);

impl Prospect {
    pub fn of(state: State) -> Self {
        match state {
            State::Applied | State::Completed => Self::Met,
            State::Failed | State::Cancelled => Self::Lost,
            State::Waiting | State::Open | State::Claimed | State::Ready | State::Blocked => {
                Self::Pending
            }
            // Its successor is new, and takes its place.
            State::Superseded => Self::Pending,
        }
    }
}

impl NeedStates {
    /// The number and the state of each task that `needs::of` would give.
    pub fn of(&mut self, log: &dyn TaskLookup, task: &Task) -> Result<Vec<(u64, State)>> {
        let state = |id: &TaskId| {
            if !self.0.contains_key(id) {
                let need = latest_successor(log, log.linked_task(id)?)?;
                self.0.insert(id.clone(), (need.number, need.state));
            }
            Ok(self.0[id])
        };
        task.needs.iter().map(state).collect()
    }
}

/// What replaces `{previous}` in the goal of a chain's step.
pub enum Previous {
    /// The body of the event that created the chain. The first step gets this.
    ChainInput {
        seq: u64,
    },
    ResultOf(Box<Task>),
    /// The step was forced open before the step before it was done.
    Nothing,
}

/// `None` if the goal stays as it is, because the task is no step or has not opened yet.
pub fn previous_of(log: &dyn TaskLookup, task: &Task) -> Result<Option<Previous>> {
    let (Some(step), Some(_)) = (&task.step, task.opened_seq) else { return Ok(None) };
    let step_before = if step.number > 1 { of(log, task)?.into_iter().next() } else { None };
    Ok(Some(match step_before {
        None => Previous::ChainInput { seq: step.chain_seq },
        Some(before) if before.state.is_done() => Previous::ResultOf(Box::new(before)),
        Some(_) => Previous::Nothing,
    }))
}

/// The task that has replaced `task`, directly or not, or else `task` itself.
pub fn latest_successor(log: &dyn TaskLookup, mut task: Task) -> Result<Task> {
    while let Some(id) = &task.successor {
        let successor = log.linked_task(id)?;
        // A successor is always newer. Checking that keeps a damaged row from causing an endless
        // loop.
        if successor.number <= task.number {
            break;
        }
        task = successor;
    }
    Ok(task)
}

/// `task`, and then each task that it has replaced, newest first.
pub fn with_predecessors(log: &dyn TaskLookup, mut task: Task) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    while let Some(id) = &task.predecessor {
        let predecessor = log.linked_task(id)?;
        if predecessor.number >= task.number {
            break;
        }
        tasks.push(std::mem::replace(&mut task, predecessor));
    }
    tasks.push(task);
    Ok(tasks)
}

/// The waiting tasks that need `task`, by number.
pub fn waiting_for(log: &dyn TaskLookup, task: Task) -> Result<Vec<Task>> {
    if task.predecessor.is_some() && !log.has_waiting_tasks()? {
        return Ok(Vec::new());
    }
    let mut waiting = BTreeMap::new();
    for need in with_predecessors(log, task)? {
        waiting.extend(log.waiting_for_id(&need.id)?.into_iter().map(|it| (it.number, it)));
    }
    Ok(waiting.into_values().collect())
}

/// The numbers of some unfinished tasks that need each other in a circle, if any can be reached from
/// `starts`. Each task is looked at once.
fn find_cycle(log: &dyn TaskLookup, starts: Vec<Task>) -> Result<Option<Vec<u64>>> {
    let (mut seen, mut trail, mut on_trail) = (HashSet::new(), Vec::new(), HashSet::new());
    let mut todo = vec![starts];
    while let Some(tasks) = todo.last_mut() {
        match tasks.pop() {
            Some(task) if on_trail.contains(&task.number) => {
                return Ok(Some(trail.into_iter().skip_while(|it| *it != task.number).collect()));
            }
            Some(task) if !task.state.is_final() && seen.insert(task.number) => {
                trail.push(task.number);
                on_trail.insert(task.number);
                todo.push(of(log, &task)?);
            }
            Some(_) => {}
            None => {
                todo.pop();
                if let Some(number) = trail.pop() {
                    on_trail.remove(&number);
                }
            }
        }
    }
    Ok(None)
}

/// Refuses the needs of `edited` if they have made a cycle.
pub fn check_no_cycle(log: &dyn TaskLookup, edited: Vec<Task>) -> Result<()> {
    const SHOWN: usize = 10;
    let Some(cycle) = find_cycle(log, edited)? else { return Ok(()) };
    let mut names: Vec<_> =
        cycle.iter().take(SHOWN).map(|number| format!("task {number}")).collect();
    names.extend((cycle.len() > SHOWN).then(|| format!("{} more", cycle.len() - SHOWN)));
    names.push(names[0].clone());
    Err(Error::invalid(
        format!("the needs would form a cycle: {}", names.join(" needs ")),
        "None of these tasks could ever start. Leave out one of the needs.",
    ))
}

/// Whether any of `needs` is task `number`, or waits for it through others.
pub fn lead_to(log: &dyn TaskLookup, mut needs: Vec<Task>, number: u64) -> Result<bool> {
    let mut seen = HashSet::new();
    while let Some(need) = needs.pop() {
        let need = latest_successor(log, need)?;
        if need.number == number {
            return Ok(true);
        }
        if need.state == State::Waiting && seen.insert(need.number) {
            needs.extend(of(log, &need)?);
        }
    }
    Ok(false)
}
