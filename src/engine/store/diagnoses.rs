//! Gathering what the diagnosis of a task rests on.

use super::reader::Reader;
use crate::domain::{
    Agent, Circumstances, Diagnosis, Effect, State, Task, TaskHistory, Timestamp, diagnose,
    error::Result, findings::KeptFindings, needs, setback::summary_of, urgency,
};

impl Reader<'_> {
    /// `listeners` is `None` for a moment in the past.
    pub fn diagnose(
        &self,
        task: &Task,
        findings: &KeptFindings,
        listeners: Option<&[Agent]>,
    ) -> Result<Diagnosis> {
        // Only the diagnosis of a waiting task mentions its needs.
        let needs = if task.state == State::Waiting { needs::of(self, task)? } else { Vec::new() };
        let so_far =
            if task.state.is_final() { Default::default() } else { self.work_so_far(task)? };
        let why_held = so_far.obstacle.as_ref().map(|it| self.summary_at(it.seq)).transpose()?;
        let sent_back =
            so_far.sent_back.filter(|_| task.delivery.is_none() || task.is_out_of_rounds);
        let why_sent_back = sent_back.map(|it| self.summary_at(it.seq)).transpose()?;
        let answer = task.answer_seq.filter(|_| task.state == State::Blocked);
        let answer = answer.map(|seq| self.event_at(seq)).transpose()?;
        // Only an obstacle's next step depends on this.
        let is_redacted = why_held.is_some() && self.task_text(task).is_request_redacted(task)?;
        let circumstances = Circumstances {
            needs: &needs,
            gaps: &findings.gaps(task),
            obstacle: so_far.obstacle.as_ref().map(|it| &it.fact).zip(why_held.as_deref()),
            sent_back: why_sent_back.as_deref(),
            answered_by: answer.as_ref().map(|event| &event.from_agent),
            is_let_through: !so_far.waived.is_empty(),
            is_redacted,
            usage: so_far.usage,
        };
        Ok(diagnose(task, &circumstances, self.timing_of(task)?, listeners))
    }

    /// The task's place among the stuck ones, as `domain::urgency` gives it.
    pub fn urgency(
        &self,
        task: &Task,
        listeners: Option<&[Agent]>,
    ) -> Result<Option<(usize, Timestamp)>> {
        // An obstacle is noted in a message, or by a release.
        let may_have_obstacle = task.last_seq > task.turn_seq || task.moved_by == Effect::Released;
        let obstacle = if may_have_obstacle { self.work_so_far(task)?.obstacle } else { None };
        Ok(urgency(task, obstacle.as_ref().map(|it| &it.fact), self.timing_of(task)?, listeners))
    }

    /// The first paragraph of an event's body.
    pub fn summary_at(&self, seq: u64) -> Result<String> {
        self.body_at(seq).map(|body| summary_of(&body))
    }
}
