//! The gate: a delivery is applied or accepted only once every criterion has passed.

use serde_json::json;

use super::guards::Case;
use crate::domain::{
    criteria::{self, Gap, SET_UP_ADVICE},
    effect::Effect,
    error::{Code, Error, Result},
    event::Draft,
    next_step::{NextStep, TaskStep},
    parties::one_of,
    phrase::{Phrase, option, override_advice, phrase},
    standing::Judged,
    task::Task,
    task_history::TaskHistory,
};

impl Case<'_> {
    /// Refuses an `apply` or `accept` event unless every criterion is passing, or the command is
    /// forced.
    pub(super) fn gate(&self, verb: &str, mut event: Draft) -> Result<Draft> {
        let landed_tree = event.detail.checked_tree.clone().or_else(|| event.detail.tree.clone());
        let landed = Task { landed_tree, ..self.task.clone() };
        let findings = self.history.findings(&landed)?;
        let (number, gaps) = (landed.number, findings.gaps(&landed));
        if gaps.is_empty() || self.command.force {
            event.detail.forced |= !gaps.is_empty();
            return Ok(event);
        }
        let (mut causes, mut hint, mut facts, mut steps) =
            (Vec::new(), Phrase::default(), Vec::new(), Vec::new());
        for (place, gap) in gaps.into_iter().enumerate() {
            let id = criteria::id(gap.number);
            let (step, advice) = self.advice(gap, findings.criterion(&landed, gap.number));
            causes.push(format!("{id} is {}", gap.standing));
            hint = phrase![hint, format!("{id}: "), advice, ". "];
            facts.push(json!({"id": id, "standing": gap.standing, "command": null}));
            steps.push((format!("/criteria/{place}/command"), step));
        }
        let force = override_advice(phrase![
            " ",
            option("force"),
            " passes the gate, and the log records it."
        ]);
        let hint = phrase![hint, "The holder's own findings cannot pass a criterion.", force];
        let message = format!(
            "cannot {verb} task {number} until each criterion has a PASS for this delivery: {}",
            causes.join(", ")
        );
        let mut refusal = Error::new(Code::CriteriaNotMet, message, hint).with("criteria", facts);
        refusal.facts.steps = steps;
        Err(refusal)
    }

    /// The actor's next step for one gap, and that step in a sentence.
    fn advice(&self, gap: Gap, criterion: Judged) -> (NextStep, Phrase) {
        let (task, number) = (self.task, self.task.number);
        let step = gap.step().on(number);
        if gap.lacks_set_up {
            let advice = format!("a command was not found. {SET_UP_ADVICE}, and then run ");
            return (step.clone(), phrase![advice, step]);
        } else if let Some(failed) = criterion.failed_run() {
            let advice = phrase![
                format!(
                    "it failed when {} ran it, so only another run can pass it. ",
                    failed.judge
                ),
                "Run it with ",
                TaskStep::RunChecks.on(number),
                ", or send the work back with ",
                TaskStep::Retry.on(number)
            ];
            return (step, advice);
        }
        let is_author = task.holder() == Some(&self.command.actor) && !task.reviewers.is_empty();
        let cannot_judge = is_author || !task.takes_opinion_of(&self.command.actor);
        if !gap.check && !gap.has_failed && cannot_judge {
            let (reviewers, step) =
                (one_of(task.reviewers_of(task.holder())), TaskStep::Status.on(number));
            return (step.clone(), phrase![format!("{reviewers} must judge it. See "), step]);
        }
        (step.clone(), phrase![step])
    }
}

/// Warnings for whoever closes a task with `event`, about what that does not do or did not check.
pub fn closing_warnings(
    history: &dyn TaskHistory,
    task: &Task,
    event: &Draft,
) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    if let (Some(Effect::Accepted), Some(patch)) = (event.effect, &task.patch) {
        warnings.push(format!(
            "accepting applies nothing: the patch of task {} is in no checkout, and the tasks that \
             need it start without its changes. It is kept as {}",
            task.number, patch.artifact_id
        ));
    }
    if event.effect == Some(Effect::Applied) && event.detail.tree.is_none() {
        for criterion in history.findings(task)?.criteria(task) {
            warnings.extend(criterion.failed_merge().map(|failed| {
                format!(
                    "{} failed when {} ran it on a merge of this patch, \
                     and was not run on what is applied now",
                    criteria::id(criterion.number),
                    failed.judge
                )
            }));
        }
    }
    Ok(warnings)
}
