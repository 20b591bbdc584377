//! When a pool claims nothing: for a while after a failure, and while its vendor cannot serve it.

use std::time::{Duration, Instant};

use super::launcher::Launcher;
use crate::domain::{
    Detail, EventId, Timestamp,
    error::{Code, Error, Result},
    pause::{Deferrals, MOST_UNSTATED},
    short_duration,
};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

pub struct Pauses<'a> {
    launcher: &'a Launcher<'a>,
    /// The length of the pause after the last failure.
    after_failure: Duration,
    failure_ends_at: Instant,
    pub deferrals: Deferrals,
    /// By the wall clock, which goes on while a laptop sleeps.
    vendor_returns_at: Timestamp,
    has_given_up: bool,
}

impl<'a> Pauses<'a> {
    pub fn new(launcher: &'a Launcher<'a>) -> Self {
        Self {
            launcher,
            after_failure: Duration::ZERO,
            failure_ends_at: Instant::now(),
            deferrals: Deferrals::default(),
            vendor_returns_at: Timestamp::default(),
            has_given_up: false,
        }
    }

    pub fn is_paused(&self) -> bool {
        self.has_given_up
            || Instant::now() < self.failure_ends_at
            || self.launcher.client.now() < self.vendor_returns_at
    }

    pub fn note_success(&mut self) {
        (self.after_failure, self.deferrals) = Default::default();
    }

    /// A failure is often caused by the machine, so after one, no task is claimed for a while.
    pub fn note_failure(&mut self) {
        self.deferrals = Deferrals::default();
        self.after_failure = (self.after_failure * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        self.failure_ends_at = Instant::now() + self.after_failure;
        let pause = short_duration(self.after_failure.as_secs().cast_signed() * 1000);
        (self.launcher.tell)(&format!("After that failure, nothing is claimed for {pause}."));
    }

    /// Pauses for as long as a job told the log. `earlier` are the deferrals that the job knew of, so
    /// that jobs which meet the same trouble side by side count once.
    pub fn note_deferral(&mut self, number: u64, claim: &EventId, earlier: Deferrals) {
        let Launcher { client, back_off_ms, tell, .. } = self.launcher;
        let (now, release) = (client.now(), self.release_of(number, claim).unwrap_or_default());
        let run = release.run.as_ref();
        if run.is_some_and(|run| run.stopped_at_budget) {
            return;
        }
        let resets_at = run.and_then(|run| run.resets_at);
        if earlier == self.deferrals {
            self.deferrals = earlier.and_one_more(resets_at);
        }
        // An older hub does not record the time.
        let by_itself = || earlier.pause_until(now, None, *back_off_ms);
        match release.obstacle.map_or_else(by_itself, |obstacle| obstacle.until) {
            Some(until) if until > self.vendor_returns_at => {
                self.vendor_returns_at = until;
                tell(&format!("Nothing is claimed until {until}. To try sooner, start again."));
            }
            Some(_) => {}
            None => self.has_given_up = true,
        }
    }

    /// Fails once the vendor has been tried often enough.
    pub fn check_not_given_up(&self) -> Result<()> {
        if !self.has_given_up {
            return Ok(());
        }
        let name = self.launcher.runner.name();
        Err(Error::new(
            Code::LaunchRefused,
            format!(
                "{name} could not work {MOST_UNSTATED} times in a row, and did not say when it can"
            ),
            format!("Check that {name} runs by hand and is signed in, and start again."),
        ))
    }

    fn release_of(&self, number: u64, claim: &EventId) -> Option<Detail> {
        let mut release = None;
        let keep_ours = |detail: Detail| {
            let of_review = detail.review.as_ref().and_then(|review| review.claim.as_ref());
            if detail.run.is_some() && detail.claim.as_ref().or(of_review) == Some(claim) {
                release = Some(detail);
            }
        };
        self.launcher.read_history(number, Some(claim), keep_ours).ok().and(release)
    }
}
