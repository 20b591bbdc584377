//! Working unattended: claiming what a duty offers, and giving each claim to a job.

use std::{
    collections::HashMap,
    ops::ControlFlow,
    thread,
    time::{Duration, Instant},
};

use super::{
    budgets::Budgets, duty::Duty, launcher::Launcher, passed_over::PassedOver, pauses::Pauses,
};
use crate::{
    client::Waiter,
    domain::{
        EventId, Name,
        error::{Code, Error, Result},
        pause::Deferrals,
        setback::{Obstacle, ObstacleKind},
        usage::{Run, Spent},
    },
    engine::ops::task::{NoteObstacle, TaskRecord},
    fleet::idle::IdleReports,
    process::{
        Job, OwnProgram,
        interrupt::{self, Deferred},
    },
};

const OUTAGE_PAUSE: Duration = Duration::from_secs(1);
/// How often a part of a run tries a task whose job fails at no cost to it, as when set-up does.
const FREE_TRIES_IN_A_RUN: u32 = 5;
const JOB_POLL: Duration = Duration::from_millis(50);
const PAUSE_POLL: Duration = Duration::from_millis(250);
const PASSED_OVER_POLL: Duration = Duration::from_secs(2);
/// A job's exit code when its vendor could not serve it, or its budget ran out.
const DEFERRED: i32 = 2;
/// A job's exit code when its task was withdrawn. This does not count as a failure of the agent.
const WITHDRAWN: i32 = 3;
const KILLED: i32 = -1;

pub struct Pool<'a, D> {
    launcher: &'a Launcher<'a>,
    duty: D,
    /// The running jobs. Each defers signals, so that this process does not exit before the job has
    /// recorded its work in the log.
    jobs: Jobs,
    /// If set, the tasks for other branches are left alone.
    pub only_branch: Option<Name>,
    passed_over: PassedOver,
    /// How often each task's job has failed at no cost to it, since it was last passed over for that.
    free_tries: HashMap<u64, u32>,
    pauses: Pauses<'a>,
    /// Whether the last turn found a pause, so that another turn must follow without an event.
    was_paused: bool,
}

/// What a pool tells a job.
#[derive(Clone)]
pub struct JobOrder {
    pub number: u64,
    pub claim: EventId,
    pub deferrals: Deferrals,
}

struct Claimed {
    order: JobOrder,
    /// The task as it was before the claim.
    task: TaskRecord,
    at: Instant,
}

#[derive(Default)]
struct Jobs(Vec<(Claimed, Job, Deferred)>);

impl JobOrder {
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let (number, claim) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        // After an upgrade, the pool may be of a version that gives no counts.
        let mut count = || words.next().and_then(|word| word.parse().ok()).unwrap_or(0);
        Some(Self { number, claim, deferrals: Deferrals { in_a_row: count(), unstated: count() } })
    }

    fn to_text(&self) -> String {
        let Self { number, claim, deferrals: Deferrals { in_a_row, unstated } } = self;
        format!("{number} {claim} {in_a_row} {unstated}")
    }
}

impl<'a, D: Duty> Pool<'a, D> {
    pub fn new(launcher: &'a Launcher<'a>, duty: D) -> Self {
        let (jobs, passed_over, free_tries) = Default::default();
        Self {
            launcher,
            duty,
            jobs,
            only_branch: None,
            passed_over,
            free_tries,
            pauses: Pauses::new(launcher),
            was_paused: false,
        }
    }

    /// Makes one claim, and calls `job` with it in this process.
    pub fn once<T>(mut self, job: impl FnOnce(JobOrder) -> Result<T>) -> Result<T> {
        let _defer_signals = interrupt::defer();
        let mut claimed = self.claim_next()?;
        if claimed.is_none() {
            // Asking for an offer only reads the log. Starting a waiter records the expired leases,
            // which may open a task.
            self.launcher.client.waiter(None)?;
            claimed = self.claim_next()?;
        }
        match (claimed, self.passed_over.first_reason()) {
            (Some(claimed), _) => job(claimed.order),
            (None, Some(why)) => Err(why),
            (None, None) => Err(self.duty.nothing_to_take()),
        }
    }

    /// Claims and runs until a signal or an error. `flush` prints the client's warnings.
    pub fn run(
        mut self,
        waiter: &mut Waiter,
        most_jobs: usize,
        idle: &IdleReports,
        flush: &dyn Fn(),
    ) -> Result<()> {
        idle.narrow(waiter, &self.duty.news());
        let program = OwnProgram::find()?;
        loop {
            let longest = self.longest_sleep();
            // A turn breaks out of the wait if it has changed how long the next sleep should be.
            let turn = || {
                let before = self.longest_sleep();
                self.collect_jobs();
                // The warnings go first, because a report of being idle may end this process.
                idle.look(|must_know| {
                    self.take_turn(&program, most_jobs, must_know).inspect(|_| flush())
                })?;
                interrupt::check()?;
                Ok(if self.longest_sleep() == before {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                })
            };
            match waiter.until(longest, turn) {
                // The agents keep running during an outage. If a claim was recorded but its reply
                // was lost, the claim ends when its lease expires.
                Err(outage) if outage.code == Code::Unreachable => {
                    interrupt::check().map(|()| thread::sleep(OUTAGE_PAUSE))?
                }
                outcome => outcome.map(drop)?,
            }
        }
    }

    /// Starts as many jobs as it may. If `must_know` is set, it returns whether it is idle: no job runs,
    /// and it would start none if it were not paused.
    fn take_turn(
        &mut self,
        program: &OwnProgram,
        most_jobs: usize,
        must_know: bool,
    ) -> Result<bool> {
        if self.jobs.0.is_empty() {
            self.pauses.check_not_given_up()?;
        }
        self.was_paused = self.pauses.is_paused();
        while self.jobs.0.len() < most_jobs && !self.was_paused {
            let defer_signals = interrupt::defer();
            let Some(claimed) = self.claim_next()? else { break };
            let JobOrder { number, claim, .. } = &claimed.order;
            let settings = self.launcher.project.file.as_ref().map(|file| &*file.text);
            let job = Job::start(&program.path(), &claimed.order.to_text(), settings);
            let job = job.inspect_err(|why| {
                let note = format!("The agent could not be started: {why}.");
                // If the release fails too, the claim ends when its lease expires.
                let _ = self.duty.release(*number, claim, &note, None);
            })?;
            self.jobs.0.push((claimed, job, defer_signals));
        }
        if !must_know || !self.jobs.0.is_empty() {
            return Ok(false);
        }
        // What kept a task from starting may be over, as when its budget has been raised.
        self.passed_over.end_brief_waits();
        Ok(self.next_startable(&mut Vec::new())?.is_none() && self.duty.due_in().is_none())
    }

    fn claim_next(&mut self) -> Result<Option<Claimed>> {
        // A running job may already have released its task. That task is skipped, so that it cannot
        // be claimed again before the pause that follows a failure.
        let mut except = self.jobs.0.iter().map(|(claimed, ..)| claimed.order.number).collect();
        while let Some(task) = self.next_startable(&mut except)? {
            match self.duty.claim(&task) {
                Ok(Some(claim)) => {
                    let order =
                        JobOrder { number: task.number, claim, deferrals: self.pauses.deferrals };
                    return Ok(Some(Claimed { order, task, at: Instant::now() }));
                }
                Err(fault) if !fault.is_refusal() => return Err(fault),
                _ => {}
            }
        }
        Ok(None)
    }

    /// Adds each task that it looks at to `except`.
    fn next_startable(&mut self, except: &mut Vec<u64>) -> Result<Option<TaskRecord>> {
        let launcher = self.launcher;
        self.passed_over.forget_old();
        let mut budgets = Budgets::new(launcher);
        loop {
            interrupt::check()?;
            let Some(task) =
                self.duty.next([except.clone(), self.passed_over.numbers()].concat())?
            else {
                return Ok(None);
            };
            except.push(task.number);
            if self
                .only_branch
                .as_ref()
                .zip(task.branch.as_ref())
                .is_some_and(|(only, its)| only != its)
            {
                self.passed_over.add_for_good(task.number);
                continue;
            }
            let startable = launcher.runner.check_installed();
            let Err(why) = startable.and_then(|()| self.duty.check_startable(&task, &mut budgets))
            else {
                return Ok(Some(task));
            };
            interrupt::check()?;
            let why = why.about(format!("task {} is passed over", task.number));
            if self.passed_over.add_briefly(task.number, why.clone()) {
                launcher.client.warn(why.to_string());
            }
        }
    }

    fn collect_jobs(&mut self) {
        let ended = self.jobs.0.extract_if(.., |(_, job, _)| job.ended().is_some());
        let ended: Vec<_> =
            ended.filter_map(|(claimed, mut job, _)| Some((claimed, job.ended()?))).collect();
        if ended.iter().any(|(_, code)| *code == 0) {
            self.pauses.note_success();
        }
        let mut has_failure = false;
        for (claimed, code) in ended.into_iter().filter(|(_, code)| *code != 0) {
            let JobOrder { number, claim, deferrals } = &claimed.order;
            if code == DEFERRED {
                self.pauses.note_deferral(*number, claim, *deferrals);
            } else {
                // If the claim cannot be released now, it ends when its lease expires.
                let _ = self.clean_up_after(&claimed, code);
                has_failure |= code != WITHDRAWN;
            }
        }
        if has_failure && interrupt::pending().is_none() {
            self.pauses.note_failure();
        }
    }

    /// Releases the claim of a failed job, if the job did not. A task that this has cost nothing
    /// would fail in the same way for ever, so it is skipped for a while to let others run.
    fn clean_up_after(&mut self, claimed: &Claimed, code: i32) -> Result<()> {
        let (launcher, JobOrder { number, claim, .. }) = (self.launcher, &claimed.order);
        let note = match code {
            KILLED => "The process that supervised the agent was killed.",
            _ => "The process that was to supervise the agent failed.",
        };
        // What its agent had spent is not known.
        let run = (code == KILLED).then(|| Run {
            runner: launcher.runner.logged_name(),
            model: None,
            duration_ms: u64::try_from(claimed.at.elapsed().as_millis()).unwrap_or(u64::MAX),
            spent: Spent::default(),
            session: None,
            resets_at: None,
            stopped_at_budget: false,
            day_budget_usd: launcher.project.settings.budget.day_usd,
        });
        let task = self.duty.release(*number, claim, note, run)?;
        if code != WITHDRAWN && self.duty.was_free(&claimed.task, &task) {
            self.note_free_failure(&task);
        }
        Ok(())
    }

    /// A run would end while the task is passed over, so its parts try a few more times first, and then
    /// leave the cause where a person will look for it.
    fn note_free_failure(&mut self, task: &TaskRecord) {
        let (launcher, number) = (self.launcher, task.number);
        let tries = self.free_tries.remove(&number).unwrap_or(0) + 1;
        if launcher.is_part_of_run && tries < FREE_TRIES_IN_A_RUN {
            self.free_tries.insert(number, tries);
            return;
        } else if launcher.is_part_of_run {
            let note = format!(
                "{} could not get its agent started in {tries} tries. Set-up may be failing.",
                launcher.agent
            );
            let obstacle = Obstacle::new(ObstacleKind::CheckNotRun, None);
            let op = NoteObstacle {
                task: number.to_string(),
                delivery: None,
                obstacle,
                note,
                files: Vec::new(),
            };
            // This is refused if the task has moved on.
            let _ = launcher.client.write(&launcher.caller(), &op);
        }
        let message = format!("task {number} was given back, so it is passed over for ten minutes");
        self.passed_over.add_given_back(
            number,
            Error::new(Code::LaunchRefused, &message, "See why in its history."),
        );
        launcher.client.warn(message);
    }

    fn longest_sleep(&self) -> Option<Duration> {
        let timers = [
            (!self.jobs.0.is_empty()).then_some(JOB_POLL),
            self.was_paused.then_some(PAUSE_POLL),
            self.passed_over.has_timers().then_some(PASSED_OVER_POLL),
            self.duty.due_in(),
        ];
        timers.into_iter().flatten().min()
    }
}

impl Drop for Jobs {
    /// Asks all the jobs to stop before waiting for any, so that they stop in parallel.
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|(_, job, _)| job.ask_to_stop());
    }
}
