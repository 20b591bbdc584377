//! Deciding from the log whether a run may start, and telling the requester if it may not.

use std::collections::HashMap;

use super::launcher::Launcher;
use crate::{
    domain::{
        Agent, Name, Usd,
        budget::{self, Budget, DAY_MS, Price, Scope},
        error::{Code, Error, Result},
        setback::{Obstacle, ObstacleKind},
        usage::Usage,
    },
    engine::ops::{
        task::{NoteObstacle, TaskRecord},
        usage::Sum,
    },
    fleet::runner::Vendor,
};

/// The fact of an error that names the project whose budget for the day is reached.
pub const DAY_FACT: &str = "project";

/// Each project's day is added up once, so make a new one for each look at the open tasks.
pub struct Budgets<'a> {
    launcher: &'a Launcher<'a>,
    days: HashMap<Name, Usage>,
}

impl<'a> Budgets<'a> {
    pub fn new(launcher: &'a Launcher<'a>) -> Self {
        Self { launcher, days: HashMap::new() }
    }

    /// Refuses a runner whose cost could never be known, if the project has a budget.
    pub fn check_runner(&self) -> Result<()> {
        let settings = &self.launcher.project.settings.budget;
        settings.task_usd.or(settings.day_usd).map_or(Ok(()), |_| self.require_cost())
    }

    /// The most that a run on `task` may spend, if there is a limit. Fails if no run may start, and
    /// notes that on the task.
    pub fn allowance(&mut self, task: &TaskRecord) -> Result<Option<Usd>> {
        let own = self.of_task(task)?;
        self.allowance_with(own, task)
    }

    /// The same for a review. The task's own budget never blocks one, because the work has been paid for.
    pub fn allowance_for_review(&mut self, task: &TaskRecord) -> Result<Option<Usd>> {
        self.allowance_with(None, task)
    }

    fn allowance_with(&mut self, own: Option<Budget>, task: &TaskRecord) -> Result<Option<Usd>> {
        let budgets: Vec<_> = own.into_iter().chain(self.of_day(task)?).collect();
        let allowance = budget::allowance(&budgets).map_err(|reached| refusal(task, &reached));
        let allowance = allowance.and_then(|left| match left {
            Some(_) => self.require_cost().map(|()| left),
            None => Ok(None),
        });
        allowance.inspect_err(|why| self.tell_requester(task, why))
    }

    fn of_task(&self, task: &TaskRecord) -> Result<Option<Budget>> {
        let Some(most) = task.progress.budget_usd else { return Ok(None) };
        let mut budget = Budget { scope: Scope::Task, most, used: task.progress.usage };
        if budget.is_reached_by_unknown_costs() {
            budget.used = Usage::default();
            self.launcher.read_history(task.number, None, |detail| budget.add(&detail))?;
        }
        Ok(Some(budget))
    }

    fn of_day(&mut self, task: &TaskRecord) -> Result<Option<Budget>> {
        let Some(most) = self.launcher.project.settings.budget.day_usd else { return Ok(None) };
        let project = task.project.clone();
        let used = match self.days.get(&project) {
            Some(used) => *used,
            None => {
                let sum = Sum { project: Some(project.clone()), last_ms: DAY_MS };
                *self.days.entry(project).or_insert(self.launcher.client.get(&sum)?.usage)
            }
        };
        Ok(Some(Budget { scope: Scope::Day, most, used }))
    }

    fn require_cost(&self) -> Result<()> {
        let Launcher { agent, runner, .. } = self.launcher;
        require_cost(agent, runner.vendor, self.launcher.price())
    }

    fn tell_requester(&self, task: &TaskRecord, why: &Error) {
        let obstacle = Obstacle::new(ObstacleKind::OverBudget, None);
        if task.progress.obstacle.as_ref().is_some_and(|known| known.fact == obstacle) {
            return;
        }
        let note = format!("{} does not start a run: {}", self.launcher.agent, why.as_warning());
        let note = if note.ends_with('.') { note } else { note + "." };
        let task = task.number.to_string();
        let op = NoteObstacle { task, delivery: None, obstacle, note, files: Vec::new() };
        // This is refused if the task is no longer open.
        let _ = self.launcher.client.write(&self.launcher.caller(), &op);
    }
}

/// Refuses a runner whose cost could never be known.
pub fn require_cost(agent: &Agent, vendor: Vendor, price: Option<Price>) -> Result<()> {
    if !vendor.never_reports_cost() || price.is_some() {
        return Ok(());
    }
    Err(Error::new(
        Code::LaunchRefused,
        format!("{vendor} reports no cost and {agent} has no price, so no budget can be kept"),
        format!(
            "In batonlog.toml, give the [[agent]] named {agent} a price for a million tokens, such \
                 as price = {{ input = 1.25, cached_input = 0.125, output = 10 }}."
        ),
    ))
}

fn refusal(task: &TaskRecord, reached: &Budget) -> Error {
    let (most, used) = (reached.most, reached.used.cost_in_words());
    let message = match reached.scope {
        Scope::Task => format!("the task has reached its budget of {most}, with {used}"),
        Scope::Day => format!("the project has reached its budget of {most} a day, with {used}"),
    };
    let why = match reached.is_reached_by_unknown_costs() {
        true => ". Three runs of unknown cost reach any budget",
        false => "",
    };
    let hint = match reached.scope {
        Scope::Task => format!("{} can raise it with `task edit {} --budget-usd AMOUNT`.", task.from_agent, task.number),
        Scope::Day => "Wait until some of those runs are a day old, or change day_usd in batonlog.toml and start again.".to_owned(),
    };
    let error =
        Error::new(Code::WrongState, message + why, hint).with("reason", ObstacleKind::OverBudget);
    match reached.scope {
        Scope::Task => error,
        Scope::Day => error.with(DAY_FACT, &task.project),
    }
}
