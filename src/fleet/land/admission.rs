//! Which deliveries wait before any check is run, and setting them aside.

use super::{
    lander::Lander,
    memory::Memory,
    outcome::{Fate, Outcome},
};
use crate::{
    checkout::has_checks,
    domain::{
        CommitId,
        error::Result,
        merge_queue::why_unchecked,
        setback::{Obstacle, ObstacleKind},
    },
    engine::ops::task::TaskRecord,
    fleet::vetting::Extent,
};

impl Lander<'_> {
    /// Whether the requester has named the delivery to this lander, or has let it past `obstacle` in the
    /// log. The latter is not signed, so it does not count where signatures are required.
    pub(super) fn is_let_through(&self, task: &TaskRecord, obstacle: ObstacleKind) -> bool {
        task.delivery.as_ref().is_some_and(|delivery| self.let_through.contains(delivery))
            || (self.vetting.signers.is_none() && task.progress.let_through.contains(&obstacle))
    }

    /// Why nothing would show that the task is done, if nothing would.
    pub(super) fn why_unchecked(&self, task: &TaskRecord) -> Option<String> {
        let own = task.criteria.iter().filter(|criterion| criterion.check.is_some()).count();
        let has_repository = task.base_commit.is_some();
        let checks = own + if has_repository { self.project().settings.checks.len() } else { 0 };
        let lacks_patch = has_repository && task.patch.is_none();
        let drops_kept_changes = lacks_patch && task.progress.kept.is_some();
        let why =
            why_unchecked(checks, task.criteria.len() - own, lacks_patch, drops_kept_changes)?;
        Some(format!("{why} {} can let it through.", task.from_agent))
    }

    /// The commit that the delivery was made on, if this repository has it and `tip` does not contain it.
    pub(super) fn base_missing_from(
        &self,
        tip: &CommitId,
        task: &TaskRecord,
    ) -> Result<Option<CommitId>> {
        let later_base = task.patch.as_ref().and_then(|patch| patch.base_commit.as_ref());
        match later_base.or(task.base_commit.as_ref()) {
            Some(base) if !self.repo.contains(tip, base)? => self.repo.find_commit(base),
            _ => Ok(None),
        }
    }

    /// Why this lander's runs of the task's checks would be no use, if they would not be.
    pub(super) fn why_not_checkable(&self, task: &TaskRecord) -> Option<String> {
        let agent = &self.wanted.agent;
        if task.holder.as_ref() == Some(agent) && has_checks(task) {
            Some(format!(
                "{agent} delivered it, so {agent}'s runs of its checks do not count. Another agent must land it."
            ))
        } else {
            (task.redacted && has_checks(task)).then(|| {
"Its request was redacted, and its checks with it. Cancel it and ask again, or read the delivery and take it with --force.".to_owned()})
        }
    }

    /// Sets the delivery aside if it rests on something that is not signed. Returns whether it has.
    pub(super) fn set_aside_if_unsigned(
        &self,
        memory: &mut Memory,
        task: &TaskRecord,
    ) -> Result<bool> {
        let Some(why) = self.vetting.fault_in(task, Extent::Verdicts)? else { return Ok(false) };
        self.set_aside(memory, task, ObstacleKind::Unsigned, None, &why, Vec::new()).map(|()| true)
    }

    /// Whether any of these deliveries, as they are now, rests on something that is not signed.
    pub(super) fn is_any_unsigned(&self, tasks: &[u64]) -> Result<bool> {
        for number in tasks.iter().filter(|_| self.vetting.signers.is_some()) {
            if self
                .vetting
                .fault_in(&self.workspace.task(&format!("#{number}"))?, Extent::Verdicts)?
                .is_some()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Records why a delivery waits, and passes it over from now on.
    pub(super) fn set_aside(
        &self,
        memory: &mut Memory,
        task: &TaskRecord,
        reason: ObstacleKind,
        tip: Option<&CommitId>,
        note: &str,
        files: Vec<String>,
    ) -> Result<()> {
        memory.set_aside(task, reason, tip);
        let note = match task.progress.let_through.contains(&reason) {
            true => {
                &format!("{note} It was let through with no signature, and this project needs one.")
            }
            false => note,
        };
        self.hold(task, Obstacle::new(reason, tip.cloned()), note, files)
    }

    /// A step is refused if somebody else has moved its task meanwhile, and the next look at the queue
    /// then shows what is left to do. Returns whether the step was taken.
    pub(super) fn unless_overtaken(
        &self,
        memory: &mut Memory,
        tasks: &[&TaskRecord],
        step: Result<()>,
    ) -> Result<bool> {
        let refusal = match step {
            Err(refusal) if refusal.is_refusal() => refusal,
            step => return step.map(|()| true),
        };
        let culprit = refusal.facts.values.get("task").and_then(|number| number.as_u64());
        for task in tasks.iter().filter(|task| culprit.is_none_or(|number| number == task.number)) {
            if !memory.may_restart(task) {
                memory.set_aside(task, ObstacleKind::CheckNotRun, None);
                let (text, task) =
                    (refusal.as_warning(), self.workspace.task(&task.number.to_string())?);
                self.announce(Outcome::new(Fate::Waiting, None, text, task), true);
            }
        }
        Ok(false)
    }
}
