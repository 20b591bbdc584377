//! Landing a delivery: freezing its task while a lander moves the branch, and settling it afterwards.

use super::{
    command::{NewLanding, Verb},
    guards::Case,
};
use crate::domain::{
    diagnosis::land_step,
    effect::Effect,
    error::{Code, Error, Result},
    event::Draft,
    lease::Lease,
    names::CommitId,
    phrase::{option, override_advice, phrase},
    task::State,
};

impl Case<'_> {
    /// Refuses whatever would change a task whose commit may already be on its branch. Once the
    /// landing's lease has run out, `--force` is a way out for somebody who has no lander left.
    pub(super) fn require_not_frozen(&self) -> Result<()> {
        let Some(landing) = self.task.frozen_by() else { return Ok(()) };
        let (command, has_expired) = (self.command, landing.remaining_ms(self.clock) == 0);
        let is_renewal = matches!(&command.verb, Verb::BeginLanding(new)
            if new.checked_commit == landing.checked_commit && command.actor == landing.lander);
        let changes_nothing =
            matches!(command.verb, Verb::Message | Verb::Comment | Verb::RecordRun);
        let is_settling = matches!(command.verb, Verb::EndLanding { .. });
        if is_renewal || changes_nothing || is_settling || (has_expired && command.force) {
            return Ok(());
        }
        let hint = match has_expired {
            false => phrase!["It takes a moment. Try again after that."],
            true => phrase![
                "That lander has stopped. ",
                land_step(self.task, None, &landing.lander),
                " finds out whether the branch has the commit.",
                override_advice(phrase![" ", option("force"), " acts without knowing that."])
            ],
        };
        let message = format!("{} is landing task {}", landing.lander, self.task.number);
        Err(Error::new(Code::WrongState, message, hint).with("state", self.task.state))
    }

    /// The gate is judged here, on the tree that the lander has checked, and not again afterwards.
    pub(super) fn begin_landing(&self, new: &NewLanding) -> Result<Draft> {
        let mut event = self.decide_delivery("land", Effect::Landing, State::Ready)?;
        if new.is_let_through && self.history.work_so_far(self.task)?.waived.is_empty() {
            self.require_right_to_let_through()?;
        }
        let detail = &mut event.detail;
        (detail.commit, detail.tree) = (new.commit.clone(), Some(new.tree.clone()));
        detail.checked_commit = Some(new.checked_commit.clone());
        detail.checked_tree = Some(new.checked_tree.clone());
        detail.lease = Some(Lease::starting(new.lease_ms, self.clock));
        detail.let_through = new.is_let_through;
        self.gate("land", event)
    }

    /// A landing that is on the branch is recorded whenever that is seen, and by any lander. Only its
    /// own lander may release one whose lease is running.
    pub(super) fn end_landing(
        &self,
        checked_commit: &CommitId,
        is_on_branch: bool,
    ) -> Result<Draft> {
        let (task, verb) = (self.task, "settle a landing of");
        let landing = task.landing.as_ref().filter(|it| it.checked_commit == *checked_commit);
        let landing = landing.ok_or_else(|| self.wrong_state(verb))?;
        let (effect, state) = match (is_on_branch, &task.patch) {
            (true, Some(_)) => (Effect::Applied, State::Applied),
            (true, None) => (Effect::Accepted, State::Completed),
            (false, _) => (Effect::LandingReleased, State::Ready),
        };
        let mut event = self.decide_delivery(verb, effect, state)?;
        event.detail.checked_commit = Some(checked_commit.clone());
        if !is_on_branch {
            let is_own = landing.lander == self.command.actor;
            let may_release = is_own || landing.remaining_ms(self.clock) == 0;
            return self
                .require_state(verb, landing.lease.is_some() && may_release)
                .map(|()| event);
        }
        let detail = &mut event.detail;
        (detail.commit, detail.tree) = (landing.commit.clone(), Some(landing.tree.clone()));
        (detail.patch, detail.checked_tree) =
            (task.patch.clone(), Some(landing.checked_tree.clone()));
        Ok(event)
    }
}
