//! Recording a judge's findings for a delivery.

use super::{
    command::{CriterionResult, Findings},
    guards::Case,
};
use crate::domain::{
    artifact::Attached,
    criteria::{self, Finding, Grade},
    effect::Effect,
    error::{Error, Result},
    event::Draft,
    phrase::{option, phrase},
    span::Span,
    task::{State, Task},
};

impl Case<'_> {
    /// Anyone may judge a delivery. The holder's own findings are recorded as evidence, not as a
    /// verdict.
    pub(super) fn give_verdict(&self, found: &Findings) -> Result<Draft> {
        let task = self.task;
        self.require_state("judge a delivery to", task.state == State::Ready)?;
        self.require_latest_delivery()?;
        if found.results.is_empty() && found.attachments.is_empty() {
            let hint = phrase![
                "Give ",
                option("pass"),
                ", ",
                option("fail"),
                " or ",
                option("unknown"),
                " with an id such as AC1."
            ];
            return Err(Error::invalid("the verdict names no criterion", hint));
        }
        let mut event = self.event(Effect::Judged, State::Ready);
        let delivered_tree = || task.patch.as_ref()?.tree.clone();
        event.detail.delivery = task.delivery.clone();
        event.detail.tree = found.tree.clone().or_else(delivered_tree);
        event.detail.merged = found.is_merged && found.tree.is_some();
        event.detail.evidence = task.holder() == Some(&self.command.actor);
        event.detail.artifacts = found.attachments.clone();
        let note = Span::push(&mut event.body, &found.note);
        for result in &found.results {
            add_finding(&mut event, task.criterion_number(&result.criterion)?, result, note)?;
        }
        Ok(event)
    }
}

/// Warnings for the judge: a check that was passed without running, or findings that are only
/// evidence.
pub fn verdict_warnings(task: &Task, verdict: &Draft) -> Vec<String> {
    let is_unrun_check = |finding: &&Finding| {
        task.criteria[finding.criterion - 1].requirement.check
            && finding.status == Grade::Pass
            && finding.exit_code.is_none()
    };
    let unrun = verdict.detail.findings.iter().filter(is_unrun_check).map(|finding| {
        let id = criteria::id(finding.criterion);
        format!("{id} is a check, and is passed on your word without having run")
    });
    let own = "you hold this task, so this is recorded as evidence and does not open the gate";
    unrun.chain(verdict.detail.evidence.then(|| own.to_owned())).collect()
}

/// Adds a line to the event's body, and the finding to its detail. `note` is the default reason.
fn add_finding(
    event: &mut Draft,
    number: usize,
    result: &CriterionResult,
    note: Span,
) -> Result<()> {
    let (id, CriterionResult { status, exit_code, duration_ms, .. }) =
        (criteria::id(number), result);
    if event.detail.findings.iter().any(|earlier| earlier.criterion == number) {
        return Err(Error::invalid(
            format!("{id} is judged twice"),
            "Give each criterion one status.",
        ));
    }
    let gap = if event.body.is_empty() { "" } else { "\n" };
    event.body.push_str(&format!("{gap}{id} {status}"));
    let reason = result.reason.as_ref().map_or(note, |reason| {
        event.body.push_str(": ");
        Span::push(&mut event.body, reason)
    });
    let output =
        result.output.clone().map(|log| Attached { name: format!("{id}.log").parse().ok(), ..log });
    event.detail.findings.push(Finding {
        criterion: number,
        status: *status,
        reason,
        exit_code: *exit_code,
        duration_ms: *duration_ms,
        output: output.as_ref().map(|log| log.id.clone()),
        sandbox: result.sandbox,
    });
    event.detail.artifacts.extend(output);
    Ok(())
}
