//! Working through the merge queue, once or for as long as the process runs.

use std::{ops::ControlFlow, thread, time::Duration};

use super::{
    check_cache::CheckCache, lander::Lander, landing::unanswered, memory::Memory, tip::OnTip,
};
use crate::{
    client::Waiter,
    domain::{
        EventType, Filter,
        error::{Code, Result},
        merge_queue::Stage,
        setback::ObstacleKind,
    },
    engine::ops::land::{MergeQueue, ReadQueue},
    fleet::idle::IdleReports,
    process::interrupt,
};

const OUTAGE_PAUSE: Duration = Duration::from_secs(2);
/// How often the branch is looked at while deliveries wait for it to change.
const LOCAL_POLL: Duration = Duration::from_secs(1);
const REMOTE_POLL: Duration = Duration::from_secs(15);

pub struct Queue<'a> {
    lander: &'a Lander<'a>,
    memory: Memory,
    cache: CheckCache,
    has_identity: bool,
}

impl<'a> Queue<'a> {
    pub fn new(lander: &'a Lander<'a>) -> Self {
        Self {
            lander,
            memory: Memory::default(),
            cache: CheckCache::default(),
            has_identity: false,
        }
    }

    /// Deals with every delivery that can be dealt with now. Returns the last look at the queue, which
    /// says what was left out.
    pub fn drain(&mut self) -> Result<MergeQueue> {
        loop {
            interrupt::check()?;
            let queue = self.read()?;
            if queue.entries.is_empty() {
                self.memory.forget_batches();
                return Ok(queue);
            }
            self.take_turn(queue)?;
        }
    }

    /// Lands deliveries as they arrive, until a signal, an error, or the end of the named tasks. `flush`
    /// prints the client's warnings.
    pub fn follow(
        &mut self,
        waiter: &mut Waiter,
        idle: &IdleReports,
        flush: &dyn Fn(),
    ) -> Result<()> {
        let types = [
            EventType::PATCH,
            EventType::REPLY,
            EventType::ACK,
            EventType::VERDICT,
            EventType::LANDING,
            EventType::LET_THROUGH,
        ];
        idle.narrow(
            waiter,
            &Filter { kind: types.map(EventType::trusted).into(), ..Filter::default() },
        );
        self.require_identity()?;
        loop {
            let is_over = self.drain().and_then(|_| {
                flush();
                self.wait(waiter, idle)
            });
            match is_over {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                // A write that may have been made shows in the queue, so nothing is done twice.
                Err(outage) if outage.code == Code::Unreachable => {
                    self.lander.client().warn(self.lander.masked(&outage.to_string()));
                    flush();
                    thread::sleep(OUTAGE_PAUSE);
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Waits until there may be something to do. Returns whether there never will be.
    fn wait(&mut self, waiter: &mut Waiter, idle: &IdleReports) -> Result<bool> {
        let poll = if self.lander.remote.is_some() { REMOTE_POLL } else { LOCAL_POLL };
        let poll = self.memory.waits_for_branch().then_some(poll);
        let woken = waiter.until(self.memory.next_due().into_iter().chain(poll).min(), || {
            let is_over = self.lander.are_named_finished()?;
            let mut has_news = is_over;
            idle.look(|_| {
                has_news = has_news || !self.read()?.entries.is_empty();
                Ok(!has_news && !self.memory.will_retry_soon())
            })?;
            Ok(if has_news { ControlFlow::Break(is_over) } else { ControlFlow::Continue(()) })
        })?;
        self.memory.take_up_due();
        if self.memory.waits_for_branch()
            && let Ok(tip) = self.lander.tip()
        {
            self.memory.branch_is_at(&tip);
        }
        Ok(woken == ControlFlow::Break(true))
    }

    fn read(&self) -> Result<MergeQueue> {
        let except = self
            .memory
            .passed_over(|number| self.lander.workspace.task(&format!("#{number}")).ok());
        self.lander.client().get(&ReadQueue { except, ..self.lander.wanted.clone() })
    }

    /// Does what can be done before the branch moves, or up to its next move.
    fn take_turn(&mut self, MergeQueue { entries, .. }: MergeQueue) -> Result<()> {
        let lander = self.lander;
        let (in_words, entries): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|it| it.task.base_commit.is_none());
        for entry in &in_words {
            let dealt_with = lander.close_answer(&mut self.memory, entry);
            lander.unless_overtaken(&mut self.memory, &[&entry.task], dealt_with)?;
        }
        if entries.is_empty() {
            return Ok(());
        }
        let tip = match lander.tip() {
            Err(error) if error.code == Code::GitFailed && lander.remote.is_some() => {
                self.memory.note_refusal();
                let (frozen, others): (Vec<_>, Vec<_>) =
                    entries.iter().partition(|it| it.stage == Stage::Landing);
                let note = format!("The branch could not be fetched: {error}");
                for entry in others {
                    let held = lander.set_aside(
                        &mut self.memory,
                        &entry.task,
                        ObstacleKind::BranchBlocked,
                        None,
                        &note,
                        Vec::new(),
                    );
                    lander.unless_overtaken(&mut self.memory, &[&entry.task], held)?;
                }
                // A landing cannot be settled until the remote says what it has.
                return if frozen.is_empty() { Ok(()) } else { Err(unanswered(error)) };
            }
            tip => tip?,
        };
        if let Some(lease_left) = lander.settle_landings(&entries, &tip)? {
            return self.await_landing(lease_left);
        }
        self.require_identity()?;
        self.cache.forget_old_failures();
        let worked = OnTip::new(lander, &mut self.memory, &mut self.cache, tip)?.work_on(entries);
        lander.note_checking(&[]);
        worked
    }

    /// Another lander may be about to move the branch, so checking anything now would be wasted.
    fn await_landing(&self, lease_left: Duration) -> Result<()> {
        if lease_left.is_zero() {
            return Ok(());
        }
        self.lander.tell("Waiting for a landing that another process has begun.");
        let mut waiter = self.lander.client().waiter(None)?;
        let is_settled = || {
            let is_frozen = self.read()?.entries.iter().any(|entry| entry.stage == Stage::Landing);
            Ok(if is_frozen { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        };
        waiter.until(Some(lease_left), is_settled).map(drop)
    }

    /// This is asked before any check runs, so that their time is not wasted.
    fn require_identity(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.has_identity, true) {
            self.lander.repo.require_identity()?;
        }
        Ok(())
    }
}
