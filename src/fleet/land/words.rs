//! Closing a task that has no repository, and so was answered in words.

use super::{
    lander::Lander,
    memory::Memory,
    outcome::{Fate, Outcome},
    send_back::Fault,
};
use crate::{
    checkout::has_checks,
    domain::{
        criteria::Grade,
        error::Result,
        merge_queue::Stage,
        setback::{Cause, ObstacleKind},
    },
    engine::ops::{
        land::Queued,
        task::{Accept, Decision, Judgement},
    },
};

impl Lander<'_> {
    /// Its checks run in an empty directory, as they do for `task verify`.
    pub(super) fn close_answer(
        &self,
        memory: &mut Memory,
        Queued { task, stage, .. }: &Queued,
    ) -> Result<()> {
        if self.set_aside_if_unsigned(memory, task)? {
            return Ok(());
        }
        let mut wait =
            |reason, why: &str| self.set_aside(memory, task, reason, None, why, Vec::new());
        if *stage == Stage::FailedReview {
            return self.send_back(task, Fault::of_review(task), None);
        } else if let Some(why) = self.why_not_checkable(task) {
            return wait(ObstacleKind::CheckNotRun, &why);
        } else if let Some(why) =
            self.why_unchecked(task).filter(|_| !self.is_let_through(task, ObstacleKind::Unchecked))
        {
            return wait(ObstacleKind::Unchecked, &why);
        }
        if has_checks(task) {
            let checked = self.workspace.check_work(task, None, self.runner.options)?;
            let failed =
                checked.findings.iter().find(|finding| finding.status != Grade::Pass).cloned();
            let failure = failed.map(|it| {
                (it.status, format!("{}: {}.", it.criterion, it.reason.unwrap_or_default()))
            });
            self.workspace.record_verdicts(
                &self.caller(),
                checked.into_verdicts(task, task.delivery.clone(), false),
            )?;
            match failure {
                Some((Grade::Fail, why)) => {
                    return self.send_back(
                        task,
                        Fault::new(Cause::CheckFailed, format!("It failed {why}")),
                        None,
                    );
                }
                Some((_, why)) => return wait(ObstacleKind::CheckNotRun, &why),
                None if *stage == Stage::FailingCheckUnreviewed => return self.announce_pass(task),
                None => {}
            }
        }
        let decision = Decision { task: task.number.to_string(), note: None, force: false };
        let task = self.write(&Accept(Judgement { decision, delivery: task.delivery.clone() }))?;
        self.announce(
            Outcome::new(Fate::Landed, None, "Its answer was accepted.".to_owned(), task),
            true,
        );
        Ok(())
    }
}
