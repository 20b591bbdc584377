//! Watching a run's parts and its tasks, until nothing more can move.

use std::{
    ops::ControlFlow,
    sync::mpsc::{self, Receiver, SyncSender, TrySendError},
    thread,
    time::{Duration, Instant},
};

use super::{
    crew::Post,
    parts::{Notice, Parts},
    preflight::Prepared,
    report::RunEnding,
    step::Step,
};
use crate::{
    client::{self, Client, Location},
    domain::{Filter, error::Result, limits, request},
    engine::ops::{
        event_read::{Position, Tail},
        outlook::{Awaited, FindAwaited},
    },
    process::{PartCommand, interrupt},
};

/// How soon a signal is noticed, and a part that is due is started.
const TICK: Duration = Duration::from_millis(200);
/// How often the log is read although nothing has woken the run. No event tells that a listener has left.
const LOOK_AGAIN: Duration = Duration::from_secs(2);
/// How long the parts have to save their work. One that takes longer is left to finish by itself.
const STOP_WAIT: Duration = Duration::from_secs(60);

/// Whoever shows the run's progress.
pub trait Observer {
    fn step(&mut self, step: Step);
    /// Some event has happened on this task.
    fn task_changed(&mut self, number: u64);
    fn notice(&mut self, notice: Notice);
    /// The run's own parts are idle, and it waits for somebody else.
    fn awaits(&mut self, awaited: &Awaited);
    /// Called after each batch of the others, and several times a second.
    fn redraw(&mut self);
}

pub struct Supervisor<'a, 'p> {
    client: &'a Client,
    run: &'a mut Prepared<'p>,
    observer: &'a mut dyn Observer,
    parts: Parts,
    woken: Receiver<()>,
    tail: Tail,
    /// The newest event of any of the run's tasks.
    last_seq: u64,
    awaited: Option<Awaited>,
}

impl<'a, 'p> Supervisor<'a, 'p> {
    /// `commands` has one entry for each of the run's members.
    pub fn new(
        client: &'a Client,
        run: &'a mut Prepared<'p>,
        commands: Vec<PartCommand>,
        observer: &'a mut dyn Observer,
    ) -> Result<Self> {
        let (wake, woken) = mpsc::sync_channel(1);
        let parts = Parts::new(
            run.members.iter().map(ToString::to_string).zip(commands).collect(),
            wake.clone(),
        )?;
        wake_on_changes(client.location().clone(), wake);
        let tail = Tail {
            filter: Filter {
                stream: vec![request::stream_of(&run.scope.project)],
                ..Filter::default()
            },
            position: Position { cursor: run.cursor.clone(), settled_until: None },
            limit: Some(limits::PAGE_MAX),
        };
        Ok(Self { client, run, observer, parts, woken, tail, last_seq: 0, awaited: None })
    }

    /// Runs the parts, and stops them all again. The caller must have deferred signals.
    pub fn run(mut self, timeout: Option<Duration>) -> Result<RunEnding> {
        let ending = self.watch(timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
        self.parts.ask_to_stop();
        let deadline = Instant::now() + STOP_WAIT;
        while !self.parts.are_all_over() && Instant::now() < deadline {
            let _ = self.woken.recv_timeout(TICK);
            self.tend_parts();
        }
        ending.and_then(|ending| self.catch_up().map(|()| ending))
    }

    fn watch(&mut self, deadline: Option<Instant>) -> Result<RunEnding> {
        let mut looked_at = None::<Instant>;
        loop {
            if interrupt::pending().is_some() {
                return Ok(RunEnding::Interrupted);
            } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(RunEnding::TimedOut);
            }
            self.tend_parts();
            if looked_at.is_none_or(|at| at.elapsed() >= LOOK_AGAIN) {
                looked_at = Some(Instant::now());
                match self.is_over() {
                    Ok(true) => return Ok(RunEnding::Stuck),
                    Err(outage) if outage.is_outage() => {
                        self.observer.notice(Notice::Warning(outage.to_string()))
                    }
                    other => other.map(drop)?,
                }
            }
            self.observer.redraw();
            if self.woken.recv_timeout(TICK).is_ok() {
                looked_at = None;
            }
        }
    }

    fn tend_parts(&mut self) {
        let own = self.client.take_notices().into_iter().filter_map(|notice| match notice {
            client::Notice::Warning(warning) => Some(Notice::Warning(warning.to_string())),
            client::Notice::Created(_) => None,
        });
        self.parts.tend().into_iter().chain(own).for_each(|notice| self.observer.notice(notice));
    }

    fn is_over(&mut self) -> Result<bool> {
        self.catch_up()?;
        let Prepared { scope, members, .. } = &*self.run;
        // With no lander, any further work would be paid for and could not land.
        let lander = members.iter().position(|member| matches!(member.post, Post::Lander));
        if lander.is_none_or(|place| self.parts.is_over(place)) {
            return Ok(true);
        } else if scope.follows_from.is_some() || !self.parts.are_idle_since(self.last_seq) {
            return Ok(false);
        }
        let idle =
            members.iter().map(|member| &member.agent).chain([&scope.requester]).cloned().collect();
        let op = FindAwaited { project: scope.project.clone(), among: scope.numbers()?, idle };
        let (awaited, seq) = (self.client.get(&op)?.awaited, self.last_seq);
        // A part may have taken something just before that look.
        self.catch_up()?;
        if self.last_seq != seq {
            return Ok(false);
        }
        awaited.iter().filter(|_| awaited != self.awaited).for_each(|it| self.observer.awaits(it));
        self.awaited = awaited;
        Ok(self.awaited.is_none())
    }

    fn catch_up(&mut self) -> Result<()> {
        loop {
            let batch = self.client.get(&self.tail)?;
            for event in batch.events.events {
                let detail = event.parse_detail().unwrap_or_default();
                if let Some(number) = detail.task
                    && self.run.scope.admit(self.client, number)?
                {
                    self.last_seq = event.seq;
                    self.observer.task_changed(number);
                    if let Some(step) = Step::of(&event, detail) {
                        if step.is_progress() {
                            self.parts.note_progress();
                        }
                        self.observer.step(step);
                    }
                }
                self.tail.position.cursor = Some(event.id);
            }
            self.tail.position = batch.position;
            if !batch.events.has_more {
                return Ok(());
            }
        }
    }
}

/// If this thread cannot reach the log, the run still looks at it every `LOOK_AGAIN`.
fn wake_on_changes(location: Location, wake: SyncSender<()>) {
    thread::spawn(move || {
        let client = Client::new(location, None);
        let tell = || match wake.try_send(()) {
            Err(TrySendError::Disconnected(())) => Ok(ControlFlow::Break(())),
            _ => Ok(ControlFlow::Continue(())),
        };
        while client.waiter(None).and_then(|mut waiter| waiter.until(None, tell)).is_err() {
            thread::sleep(LOOK_AGAIN);
        }
    });
}
