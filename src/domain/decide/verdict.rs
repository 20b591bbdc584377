//! Recording a judge's findings for a delivery.

use serde_json::json;

use super::{
    command::{CriterionResult, Findings},
    guards::Case,
};
use crate::domain::{
    artifact::Attached,
    criteria::{self, Finding, Grade, Sandbox},
    effect::Effect,
    error::{Code, Error, Result},
    event::Draft,
    findings::KeptFindings,
    next_step::TaskStep,
    parties::one_of,
    phrase::{option, phrase},
    span::Span,
    task::{State, Task},
};

impl Case<'_> {
    /// Anyone may judge a delivery. The holder's own findings are recorded as evidence, not as a
    /// verdict, and `standing.rs` says which of the others count.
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
        let mut findings = self.history.findings(task)?;
        self.refuse_opinion_against_run(&findings, &event)?;
        if !task.reviewers.is_empty() {
            findings.add(task, &self.command.actor, task.last_seq + 1, &event.detail);
            event.detail.review_settled = criteria::left_to_review(&findings.gaps(task)).is_none();
            // The delivery is back in the reviewers' inboxes, as when a check passes at its second run.
            if task.is_review_settled && !event.detail.review_settled {
                let (first, reviewers) = (event.to_agent.clone(), task.reviewers_of(task.holder()));
                event
                    .send_to(first.iter().chain(reviewers.filter(|it| **it != self.command.actor)));
            }
        }
        Ok(event)
    }

    /// Such a `PASS` would not count. It is refused, so that its judge does not take it for one.
    fn refuse_opinion_against_run(&self, findings: &KeptFindings, verdict: &Draft) -> Result<()> {
        let (task, number) = (self.task, self.task.number);
        let is_passed_on_word = |finding: &&Finding| {
            finding.status == Grade::Pass && !finding.is_from_run() && !verdict.detail.evidence
        };
        for finding in verdict.detail.findings.iter().filter(is_passed_on_word) {
            let criterion = findings.criterion(task, finding.criterion);
            // Breaking set-up must not give a delivery a weaker gate than breaking a test does.
            let not_run =
                criterion.attempt_not_run().filter(|_| self.command.actor != task.requester);
            let why = match (criterion.failed_run(), criterion.failed_run_on_same_tree(), not_run) {
                (Some(run), ..) => format!(
                    "failed when {} ran it on this delivery, so only another run",
                    run.judge
                ),
                (_, Some(run), _) => format!(
                    "failed when {} ran it on this same tree, so only another run",
                    run.judge
                ),
                (.., Some(attempt)) => {
                    format!("{} could not run, so only a run or {}", attempt.judge, task.requester)
                }
                (None, None, None) => continue,
            };
            let (id, step) = (criteria::id(finding.criterion), TaskStep::RunChecks.on(number));
            let message = format!(
                "{id} of task {number} is a check that {why} can pass it; nothing was recorded"
            );
            let hint = phrase![
                "Run it again with ",
                step.clone(),
                format!(". To judge the other criteria, leave {id} out.")
            ];
            let facts = [json!({"id": id, "standing": criterion.standing(), "command": null})];
            let mut refusal =
                Error::new(Code::CriteriaNotMet, message, hint).with("criteria", facts);
            refusal.facts.steps = vec![("/criteria/0/command".to_owned(), step)];
            return Err(refusal);
        }
        Ok(())
    }
}

/// Warnings for the judge: a check that was passed without running, or findings that do not count.
pub fn verdict_warnings(task: &Task, verdict: &Draft) -> Vec<String> {
    let mut findings = KeptFindings::default();
    findings.add(task, &verdict.from_agent, task.last_seq + 1, &verdict.detail);
    let (mut warnings, mut uncounted) = (Vec::new(), Vec::new());
    for criterion in findings.criteria(task) {
        let id = criteria::id(criterion.number);
        let Some(finding) = criterion.current().next() else { continue };
        if !finding.is_evidence && !criterion.counts(finding) {
            uncounted.push(id);
        } else if criterion.is_check && finding.grade == Grade::Pass && !finding.is_run {
            warnings
                .push(format!("{id} is a check, and is passed on your word without having run"));
        }
    }
    if !uncounted.is_empty() {
        warnings.push(format!(
            "your opinion of {} is recorded, but does not count: only that of {} does",
            uncounted.join(", "),
            one_of(task.reviewers_of(task.holder()).chain([&task.requester]))
        ));
    }
    let own = "you hold this task, so this is recorded as evidence and does not open the gate";
    warnings.extend(verdict.detail.evidence.then(|| own.to_owned()));
    warnings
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
    if let (Grade::Pass, Some(code)) = (status, exit_code.filter(|code| *code != 0)) {
        return Err(Error::invalid(
            format!("{id} cannot be a PASS, because its check exited {code}"),
            "Record it as FAIL, or as UNKNOWN if the check could not be run.",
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
    let is_run = exit_code.is_some() || duration_ms.is_some();
    event.detail.findings.push(Finding {
        criterion: number,
        status: *status,
        reason,
        exit_code: *exit_code,
        duration_ms: *duration_ms,
        output: output.as_ref().map(|log| log.id.clone()),
        sandbox: result.sandbox.or(is_run.then_some(Sandbox::Absent)),
    });
    event.detail.artifacts.extend(output);
    Ok(())
}
