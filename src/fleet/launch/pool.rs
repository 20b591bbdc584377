//! Working unattended: claiming tasks as they open, and giving each to a job.

use std::{
    collections::HashMap,
    ops::ControlFlow,
    thread,
    time::{Duration, Instant},
};

use super::{
    bases::Bases, budgets::Budgets, launcher::Launcher, pauses::Pauses, report::LaunchReport,
    task_spec::TaskSpec, worktree::Worktrees,
};
use crate::{
    client::Waiter,
    domain::{
        EventId, Filter, State,
        error::{Code, Error, Result},
        pause::Deferrals,
        usage::{Run, Spent},
    },
    engine::ops::task::{Get, Offer, Release, TaskRecord},
    process::{
        Job, OwnProgram,
        interrupt::{self, Deferred},
    },
};

const OUTAGE_PAUSE: Duration = Duration::from_secs(1);
const GIVEN_BACK_FOR: Duration = Duration::from_secs(600);
/// How long a task that cannot start here is skipped. It is then tried again, in case its base
/// commit has been fetched or its budget has been raised.
const PASSED_OVER_FOR: Duration = Duration::from_secs(10);
const JOB_POLL: Duration = Duration::from_millis(50);
const TIMER_POLL: Duration = Duration::from_millis(250);
/// A job's exit code when its vendor could not serve it, or its budget ran out.
const DEFERRED: i32 = 2;
/// A job's exit code when its task was withdrawn. This does not count as a failure of the agent.
const WITHDRAWN: i32 = 3;
const KILLED: i32 = -1;

pub struct Pool<'a> {
    launcher: &'a Launcher<'a>,
    worktrees: &'a Worktrees,
    bases: Bases<'a>,
    wanted: Offer,
    /// The running jobs. Each defers signals, so that this process does not exit before the job has
    /// recorded its work in the log.
    jobs: Vec<(Claimed, Job, Deferred)>,
    /// For each task that is being skipped: until when, and why.
    passed_over: HashMap<u64, (Instant, Error)>,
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

#[derive(Clone)]
struct Claimed {
    order: JobOrder,
    attempt: u32,
    at: Instant,
}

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

impl<'a> Pool<'a> {
    pub fn new(launcher: &'a Launcher<'a>, worktrees: &'a Worktrees, wanted: Offer) -> Self {
        let (jobs, passed_over) = Default::default();
        let Launcher { client, agent, project, .. } = launcher;
        Self {
            launcher,
            worktrees,
            bases: Bases::new(client, agent, &worktrees.repo, project, worktrees.fetches),
            wanted,
            jobs,
            passed_over,
            pauses: Pauses::new(launcher),
            was_paused: false,
        }
    }

    /// Claims one task, and runs it in this process.
    pub fn once(mut self) -> Result<LaunchReport> {
        let _defer_signals = interrupt::defer();
        let mut claimed = self.claim_next()?;
        if claimed.is_none() {
            // Asking for an offer only reads the log. Starting a waiter records the expired leases,
            // which may open a task.
            self.launcher.client.waiter(None)?;
            claimed = self.claim_next()?;
        }
        match claimed {
            Some(Claimed { order: JobOrder { number, claim, .. }, .. }) => {
                self.worktrees.attempt(self.launcher, number, claim)
            }
            None => Err(self.passed_over.drain().min_by_key(|(number, _)| *number).map_or_else(
                || {
                    let (agent, from) =
                        (&self.wanted.agent, self.wanted.from_agent.iter().map(|agent| &**agent));
                    let message = format!(
                        "there is no open task for {agent} from {}",
                        from.collect::<Vec<_>>().join(" or ")
                    );
                    Error::new(Code::NothingToClaim, message, "Leave out --once to wait for one.")
                },
                |(_, (_, why))| why,
            )),
        }
    }

    /// Claims and runs tasks until a signal or an error. `flush` prints the client's warnings.
    pub fn run(mut self, waiter: &mut Waiter, most_jobs: usize, flush: &dyn Fn()) -> Result<()> {
        waiter.narrow(&Filter::offers());
        let program = OwnProgram::find()?;
        loop {
            let longest = self.longest_sleep();
            // A turn breaks out of the wait if it has changed how long the next sleep should be.
            let turn = || {
                let before = self.longest_sleep();
                self.collect_jobs();
                if self.jobs.is_empty() {
                    self.pauses.check_not_given_up()?;
                }
                self.was_paused = self.pauses.is_paused();
                while self.jobs.len() < most_jobs && !self.was_paused {
                    let defer_signals = interrupt::defer();
                    let Some(claimed) = self.claim_next()? else { break };
                    let JobOrder { number, claim, .. } = &claimed.order;
                    let settings = self.launcher.project.file.as_ref().map(|file| &*file.text);
                    let job = Job::start(&program.path(), &claimed.order.to_text(), settings);
                    let job =
                        job.inspect_err(|why| self.launcher.give_back(*number, claim, why))?;
                    self.jobs.push((claimed, job, defer_signals));
                }
                flush();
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

    fn claim_next(&mut self) -> Result<Option<Claimed>> {
        let (launcher, now) = (self.launcher, Instant::now());
        // A running job may already have released its task. That task is skipped, so that it cannot
        // be claimed again before the pause that follows a failure.
        let mut except: Vec<_> =
            self.jobs.iter().map(|(claimed, ..)| claimed.order.number).collect();
        except.extend(&self.wanted.except);
        self.passed_over.retain(|_, (until, _)| now < *until + PASSED_OVER_FOR);
        except.extend(
            self.passed_over
                .iter()
                .filter(|(_, (until, _))| now < *until)
                .map(|(number, _)| number),
        );
        let mut budgets = Budgets::new(launcher);
        loop {
            interrupt::check()?;
            let offer = Offer { except: except.clone(), ..self.wanted.clone() };
            let Some(task) = launcher.client.get(&offer)?.task else { return Ok(None) };
            except.push(task.number);
            if let Err(why) = TaskSpec::from(&task).check_not_redacted() {
                launcher.client.warn(format!("task {} is passed over: {why}", task.number));
                // A redaction cannot be undone, so the task is never asked for again.
                self.wanted.except.push(task.number);
                continue;
            }
            let startable = launcher.runner.check_installed().and_then(|()| {
                self.bases.require(&task, || self.worktrees.start_of(launcher, &task))?;
                budgets.allowance(&task)
            });
            if let Err(why) = startable {
                interrupt::check()?;
                let why = why.about(format!("task {} is passed over", task.number));
                if self
                    .passed_over
                    .insert(task.number, (now + PASSED_OVER_FOR, why.clone()))
                    .is_none()
                {
                    launcher.client.warn(why.to_string());
                }
                continue;
            }
            match launcher.client.write(&launcher.caller(), &launcher.claim_of(&task)) {
                Err(refusal) if refusal.is_refusal() => {}
                claimed => {
                    let TaskRecord { number, claim, attempt, .. } = claimed?.reply.task;
                    let deferrals = self.pauses.deferrals;
                    let order = claim.map(|claim| JobOrder { number, claim, deferrals });
                    return Ok(order.map(|order| Claimed { order, attempt, at: Instant::now() }));
                }
            }
        }
    }

    /// Removes the jobs that have ended, and pauses if their ends call for that.
    fn collect_jobs(&mut self) {
        let mut ended = Vec::new();
        self.jobs.retain_mut(|(claimed, job, _)| {
            let Some(code) = job.ended() else { return true };
            ended.push((claimed.clone(), code));
            false
        });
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

    /// Releases the claim of a failed job, if the job did not. A task whose attempt was given back
    /// would fail in the same way for ever, so it is skipped for a while to let others run.
    fn clean_up_after(
        &mut self,
        Claimed { order: JobOrder { number, claim, .. }, attempt, at }: &Claimed,
        code: i32,
    ) -> Result<()> {
        let launcher = self.launcher;
        let mut task = launcher.client.get(&Get::now(number.to_string()))?.task;
        if task.state == State::Claimed && task.claim.as_ref() == Some(claim) {
            let (failed, note) = match code {
                KILLED => (true, "The process that supervised the agent was killed."),
                _ => (false, "The process that was to supervise the agent failed."),
            };
            let (name, claim, note) =
                (number.to_string(), Some(claim.clone()), Some(note.to_owned()));
            // What its agent had spent is not known.
            let run = failed.then(|| Run {
                runner: launcher.runner.logged_name(),
                model: None,
                duration_ms: u64::try_from(at.elapsed().as_millis()).unwrap_or(u64::MAX),
                spent: Spent::default(),
                session: None,
                resets_at: None,
                stopped_at_budget: false,
            });
            let release = Release { task: name, claim, failed, note, attachments: Vec::new(), run };
            let write = |op: &Release| launcher.client.write(&launcher.caller(), op);
            // An older hub refuses the run.
            task = write(&release).or_else(|_| write(&Release { run: None, ..release }))?.reply;
        }
        if task.state == State::Open && task.attempt < *attempt && code != WITHDRAWN {
            let message =
                format!("task {number} was given back, so it is passed over for ten minutes");
            let why = Error::new(Code::LaunchRefused, &message, "See why in its history.");
            self.passed_over.insert(*number, (Instant::now() + GIVEN_BACK_FOR, why));
            launcher.client.warn(message);
        }
        Ok(())
    }

    fn longest_sleep(&self) -> Option<Duration> {
        let has_timers = self.was_paused || !self.passed_over.is_empty();
        if self.jobs.is_empty() { has_timers.then_some(TIMER_POLL) } else { Some(JOB_POLL) }
    }
}

impl Drop for Pool<'_> {
    /// Asks all the jobs to stop before waiting for any, so that they stop in parallel.
    fn drop(&mut self) {
        self.jobs.iter_mut().for_each(|(_, job, _)| job.ask_to_stop());
    }
}
