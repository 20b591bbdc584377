//! What each agent is doing, and what the agents have spent.

use std::{
    collections::{BTreeMap, HashSet},
    ops::ControlFlow,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    roster::{Member, Roster},
    snapshot::{Card, LogPosition, Snapshot, word_cards},
};
use crate::{
    domain::{
        Agent, Name, TaskHistory, Timestamp, Usd, WordStep,
        budget::DAY_MS,
        error::{Error, Result},
        limits,
        pause::Pause,
        usage::Usage,
    },
    engine::{
        ops::operation::ReadOp,
        store::{OfferQuery, Reader, RecordedRun},
    },
};

const MOST_DAYS: usize = 100;
const MOST_AGENTS: usize = 200;
/// How many of the tasks that an agent holds or reviews are listed.
const TASKS_OF_AGENT: usize = 5;
/// How many deliveries are searched for reviews in progress.
const SEARCHED_DELIVERIES: usize = 500;
/// How many of the newest events are searched for runs. No index finds them.
const SEARCHED_EVENTS: u64 = 200_000;
/// How many of the tasks that were last run are searched for budgets.
const SEARCHED_TASKS: usize = 200;

/// The agents, what they are doing, and what their runs have cost.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadAgents {
    pub project: Option<Name>,
    /// When each day of `spending` begins, oldest first. Only the caller knows its time zone.
    pub days: Vec<Timestamp>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AgentsPage {
    pub position: LogPosition,
    /// The projects of the newest 5,000 tasks, whatever the filter.
    pub projects: Vec<Name>,
    pub agent_count: usize,
    /// Up to 200. Those that are busy come first, and then those that are listening.
    pub agents: Vec<AgentAtWork>,
    /// For each of the days, the runs of each agent that made any.
    pub spending: Vec<BTreeMap<Agent, Usage>>,
    /// Present if earlier runs are left out, because the days have more than 200,000 events.
    pub spending_since: Option<Timestamp>,
    /// The projects whose latest run had a budget for the day.
    pub day_budgets: Vec<DayBudget>,
    /// The unfinished tasks with a budget, among the 200 that were last run.
    pub task_budgets: Vec<TaskBudget>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AgentAtWork {
    pub member: Member,
    pub paused: Option<Pause>,
    /// The first five of each.
    pub working_on: Vec<Card>,
    pub reviewing: Vec<Card>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DayBudget {
    pub project: Name,
    /// The runs of the last 24 hours count against it.
    pub budget: BudgetUse,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskBudget {
    pub card: Card,
    pub budget: BudgetUse,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct BudgetUse {
    pub most_usd: Usd,
    pub used: Usage,
    pub is_reached: bool,
}

impl ReadOp for ReadAgents {
    fn word_commands(page: &mut AgentsPage, word: WordStep) {
        let of_agents =
            page.agents.iter_mut().flat_map(|it| it.working_on.iter_mut().chain(&mut it.reviewing));
        word_cards(of_agents.chain(page.task_budgets.iter_mut().map(|it| &mut it.card)), word);
    }

    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<AgentsPage> {
        limits::check_count("days", self.days.len(), MOST_DAYS)?;
        if !self.days.is_sorted() {
            return Err(Error::invalid("the days are out of order", "Give the oldest first."));
        }
        let snapshot = Snapshot::new(store, None)?;
        let (agent_count, agents) = self.agents(&snapshot)?;
        let first_day = self.days.first().copied().unwrap_or(store.clock.now);
        let skipped = store.head().last.seq.saturating_sub(SEARCHED_EVENTS);
        let oldest = (skipped > 0).then(|| store.event_at(skipped + 1)).transpose()?;
        let spending_since = oldest.map(|event| event.created_at).filter(|time| *time > first_day);
        let (mut spending, mut runs) =
            (vec![BTreeMap::<_, Usage>::new(); self.days.len()], Vec::new());
        store.scan_runs(
            self.project.as_ref(),
            spending_since.unwrap_or(first_day),
            |RecordedRun { agent, at, task, run }| {
                if let Some(day) = self.days.partition_point(|start| *start <= at).checked_sub(1) {
                    spending[day].entry(agent).or_default().add(&run);
                }
                runs.push((task, run.day_budget_usd));
            },
        )?;
        let (day_budgets, task_budgets) = budgets(&snapshot, &runs)?;
        let (position, projects) = (snapshot.position()?, snapshot.projects()?);
        Ok(AgentsPage {
            position,
            projects,
            agent_count,
            agents,
            spending,
            spending_since,
            day_budgets,
            task_budgets,
        })
    }
}

impl ReadAgents {
    fn agents(&self, snapshot: &Snapshot) -> Result<(usize, Vec<AgentAtWork>)> {
        let (store, mut roster) = (&snapshot.store, Roster::default());
        store.scan_task_rows(false, |row| {
            if self.project.as_deref().is_none_or(|project| project == row.project) {
                roster.add(row);
            }
            Ok(())
        })?;
        let (mut members, mut reviews) = (roster.members(snapshot)?, self.reviews(store)?);
        members.sort_by_key(|it| {
            (it.holds == 0 && !reviews.contains_key(&it.name), it.listening != Some(true))
        });
        let count = members.len();
        let agents = members.into_iter().take(MOST_AGENTS).map(|member| {
            let reviewing = reviews.remove(&member.name).unwrap_or_default();
            Ok(AgentAtWork {
                paused: store.current_pause(&member.name, member.listening == Some(true))?,
                working_on: snapshot.cards(member.holding.iter().copied().take(TASKS_OF_AGENT))?,
                reviewing: snapshot.cards(reviewing.into_iter().take(TASKS_OF_AGENT))?,
                member,
            })
        });
        Ok((count, agents.collect::<Result<_>>()?))
    }

    /// The tasks that each agent is reviewing under a lease.
    fn reviews(&self, store: &Reader) -> Result<BTreeMap<Agent, Vec<u64>>> {
        let query = OfferQuery { projects: self.project.as_slice(), ..OfferQuery::default() };
        let (mut reviews, mut searched) = (BTreeMap::<_, Vec<_>>::new(), 0);
        store.scan_ready(&query, false, |task| {
            let of_task = store.work_so_far(&task)?.reviews;
            if let Some(hold) =
                of_task.hold.as_ref().filter(|_| of_task.lease_left_ms(store.clock) > 0)
            {
                reviews.entry(hold.reviewer.clone()).or_default().push(task.number);
            }
            searched += 1;
            Ok(if searched < SEARCHED_DELIVERIES {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            })
        })?;
        Ok(reviews)
    }
}

/// `runs` are the task and the budget for the day of each run, oldest first.
fn budgets(
    snapshot: &Snapshot,
    runs: &[(u64, Option<Usd>)],
) -> Result<(Vec<DayBudget>, Vec<TaskBudget>)> {
    let (store, mut numbers, mut projects) = (&snapshot.store, HashSet::new(), HashSet::new());
    let (mut of_days, mut of_tasks) = (Vec::new(), Vec::new());
    for (number, day_usd) in
        runs.iter().rev().filter(|(task, _)| numbers.insert(*task)).take(SEARCHED_TASKS)
    {
        let task = store.task(*number)?;
        if let (true, Some(most)) = (projects.insert(task.project.clone()), day_usd) {
            let (project, mut used) = (task.project.clone(), Usage::default());
            store.scan_runs(Some(&project), store.clock.now.plus_ms(-DAY_MS), |it| {
                used.add(&it.run)
            })?;
            of_days.push(DayBudget { project, budget: BudgetUse::of(*most, used) });
        }
        if let Some(most) = task.budget_usd.filter(|_| !task.state.is_final()) {
            let budget = BudgetUse::of(most, store.work_so_far(&task)?.usage);
            of_tasks.push(TaskBudget { card: snapshot.card(task)?, budget });
        }
    }
    Ok((of_days, of_tasks))
}

impl BudgetUse {
    fn of(most_usd: Usd, used: Usage) -> Self {
        Self { most_usd, used, is_reached: used.left_of(most_usd).is_none() }
    }
}
