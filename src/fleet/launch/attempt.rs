//! One attempt at a claimed task: running the agent, and recording the outcome in the log.

use std::{path::Path, time::SystemTime};

use serde_json::json;

use super::{
    answer::{Finished, OUTPUT},
    budgets::Budgets,
    changes::{AgentChanges, AgentDir, KEPT_PATCH, PARTIAL_PATCH},
    claim_writer::ClaimWriter,
    launcher::{Launcher, RunRequest},
    lease_renewer::LeaseRenewer,
    prompt,
    report::{Ended, LaunchReport, RunRecord, missing_work_notice},
};
use crate::{
    checkout::{Checked, ScriptOptions, git::StartTree, has_checks},
    domain::{
        ArtifactKind, ClaimStatus, Content, Effect, EventId, JsonObject, Usd, error::Result, hash,
        usage::Session,
    },
    engine::ops::{
        artifact,
        task::{Brief, Get, History, TaskRecord},
    },
    fleet::{runner::AgentRun, vetting::Extent},
};

pub struct Attempt<'a> {
    launcher: &'a Launcher<'a>,
    brief: Brief,
    log: ClaimWriter<'a>,
}

impl<'a> Attempt<'a> {
    pub fn new(launcher: &'a Launcher<'a>, brief: Brief, claim: EventId) -> Self {
        let log = ClaimWriter { launcher, task: brief.task.number.to_string(), claim };
        Self { launcher, brief, log }
    }

    /// Runs the attempt. `prepare` sets up the directory, and returns the starting tree that the
    /// agent's changes are compared with.
    pub fn run(
        self,
        place: AgentDir,
        prepare: impl FnOnce(&TaskRecord, &ScriptOptions) -> Result<Option<StartTree>>,
    ) -> Result<LaunchReport> {
        let (launcher, task, log) = (self.launcher, &self.brief.task, &self.log);
        let (dir, started_at) = (place.path, SystemTime::now());
        let started = LeaseRenewer::start(launcher, task, &log.claim).and_then(|renewer| {
            let is_cancelled = || (launcher.is_stopped)() || renewer.is_lost();
            // Other runs may have ended, and the task may have been edited, since the look before the claim.
            let budget_usd = Budgets::new(launcher).allowance(task)?;
            launcher.vetting.require(&launcher.agent, task, Extent::Request)?;
            let start = prepare(task, &launcher.script_options(&is_cancelled))?;
            Ok((self.run_agent(dir, budget_usd, &is_cancelled)?, start, renewer))
        });
        let (run, start, renewer) =
            started.inspect_err(|error| launcher.give_back(task.number, &log.claim, error))?;
        let changes =
            AgentChanges::capture(launcher, Some(task), place, start.as_ref(), started_at);
        let mut record = RunRecord::new(launcher, &run, dir, &changes, task.base_commit.is_some());
        let is_owed = log.retry_in_outage(|| renewer.refresh(launcher.client))?.is_owed();
        let is_delivering = is_owed && record.outcome.is_success();
        let evidence = if is_delivering { self.check(dir, &changes, &renewer) } else { None };
        // This goes first, so that the requester has it when the delivery wakes it.
        if let Some(note) = missing_work_notice(&changes, dir).filter(|_| is_delivering) {
            log.send_message(note, Vec::new())?;
        }
        let mut claim_status = log.retry_in_outage(|| renewer.finish(launcher.client))?;
        if claim_status.is_owed() {
            let finished = Finished { task, run: &run, changes: &changes, record: &record };
            match finished.answer(log) {
                Ok(answered) => self.follow_answer(answered, &mut record, evidence),
                Err(refusal) if refusal.is_refusal() => {
                    claim_status = ClaimStatus::Lost(Effect::Expired)
                }
                Err(error) if error.is_fault() => return Err(error),
                Err(error) => {
                    // The log would not take the work, but the run has been paid for.
                    log.record_run(finished.logged_run());
                    return Err(error);
                }
            }
        }
        if let Some((outcome, reason)) = unanswered(claim_status, &record.runner, &run) {
            (record.outcome, record.reason) = (outcome, reason);
            let finished = Finished { task, run: &run, changes: &changes, record: &record };
            log.record_run(finished.logged_run());
            if outcome == Ended::SelfAnswered {
                self.follow_own_answer(&mut record, &run, &changes)?;
            } else {
                // The task can no longer be answered, but a message can hold the work so far.
                let (note, attachments) = finished.unfinished();
                log.send_message(note, attachments)?;
            }
        }
        self.report(record, &changes)
    }

    fn run_agent(
        &self,
        dir: &Path,
        budget_usd: Option<Usd>,
        is_stopped: &dyn Fn() -> bool,
    ) -> Result<AgentRun> {
        let (launcher, task) = (self.launcher, &self.log.task);
        let mut variables = launcher.client.location().variables();
        variables.extend([
            ("BATONLOG_TASK", task.into()),
            ("BATONLOG_CLAIM", self.log.claim.to_string().into()),
        ]);
        launcher.run_agent(RunRequest {
            dir,
            label: task,
            brief: prompt::of_task(launcher, &self.brief)?,
            schema: None,
            session: self.session(),
            budget_usd,
            variables,
            is_stopped,
        })
    }

    /// The session of the task's last run, if this agent may go on with it.
    fn session(&self) -> Option<Session> {
        let (progress, agent) = (&self.brief.task.progress, &self.launcher.agent);
        let last = progress.last_run.as_ref().filter(|last| last.by == *agent)?;
        let kept = progress.kept.as_ref().map(|kept| &kept.fact.contributors[..]);
        last.run.session_to_resume(agent, &self.launcher.runner.logged_name(), kept).cloned()
    }

    /// Runs the task's checks, if that was asked for. They run before the delivery, so that the
    /// requester is not woken by a delivery that has no evidence yet.
    fn check(&self, dir: &Path, changes: &AgentChanges, renewer: &LeaseRenewer) -> Option<Checked> {
        let (launcher, task) = (self.launcher, &self.brief.task);
        if !launcher.runs_checks || !has_checks(task) {
            return None;
        }
        let is_cancelled = &|| (launcher.is_stopped)() || renewer.is_lost();
        let changes = if task.base_commit.is_some() { changes.captured() } else { None };
        let options = launcher.script_options(is_cancelled);
        let checked = launcher.workspace(dir).check_work(task, changes, &options);
        checked
            .inspect_err(|error| launcher.client.warn(format!("the checks did not run: {error}")))
            .ok()
    }

    /// Records what belongs after the launcher's answer: the checks' results, or a budget's end.
    fn follow_answer(
        &self,
        answered: TaskRecord,
        record: &mut RunRecord,
        evidence: Option<Checked>,
    ) {
        let launcher = self.launcher;
        if record.is_stopped_at_budget() {
            // The refusal is noted on the task, which is all that is wanted of it here.
            let _ = Budgets::new(launcher).allowance(&answered);
        }
        let Some(checked) = evidence else { return };
        record.checks_passed = Some(checked.has_passed());
        // This write warns that a holder's findings are only evidence. That is intended here, so
        // the warning is dropped.
        let verdicts = checked.into_verdicts(&self.brief.task, answered.delivery, false);
        let workspace = launcher.workspace(record.workspace.as_ref());
        if let Err(error) = workspace.record_verdicts(&launcher.caller(), verdicts) {
            launcher.client.warn(format!("the checks' results were not recorded: {error}"));
        }
    }

    /// Stores the output of an agent that answered by itself. It is only an artifact, so nobody is
    /// notified.
    fn follow_own_answer(
        &self,
        record: &mut RunRecord,
        run: &AgentRun,
        changes: &AgentChanges,
    ) -> Result<()> {
        // If the agent chose other files for its patch, what ours leaves out says nothing about it.
        let delivered = self.launcher.client.get(&Get::now(self.log.task.clone()))?.task.patch;
        let is_our_patch = delivered.map(|patch| patch.sha256)
            == changes.captured().map(|captured| hash::sha256(&captured.patch));
        let notice = missing_work_notice(changes, Path::new(&record.workspace));
        if let Some(notice) = notice.filter(|_| is_our_patch) {
            self.log.send_message(notice, Vec::new())?;
        }
        if !run.output.is_empty() {
            let metadata = json!({"task": self.brief.task.id, "claim": self.log.claim});
            let put = artifact::Put {
                kind: ArtifactKind::Log,
                content: Content(run.output.clone()),
                metadata: Some(JsonObject::of(&metadata)),
            };
            record.output = Some(self.log.write(&put)?.attached.id);
        }
        Ok(())
    }

    /// Completes the report by reading back from the log what was really recorded.
    fn report(&self, mut record: RunRecord, changes: &AgentChanges) -> Result<LaunchReport> {
        let (client, ClaimWriter { task, claim, .. }) = (self.launcher.client, &self.log);
        let since =
            History { task: task.clone(), since_event_id: Some(claim.clone()), limit: None };
        let task = client.get(&Get::now(task.clone()))?.task;
        let digest = changes.captured().map(|captured| hash::sha256(&captured.patch));
        for event in client
            .get(&since)?
            .events
            .iter()
            .filter(|event| event.from_agent == self.launcher.agent)
        {
            for artifact in event.parse_detail()?.artifacts {
                let is_our_patch = Some(&artifact.sha256) == digest.as_ref();
                if let Some(captured) = changes.captured().filter(|_| is_our_patch) {
                    record.changes_in_log = changes.missing_work.is_empty();
                    client.warn_all(Vec::from_iter(captured.secrets_warning(Some(&artifact.id))));
                }
                match artifact.name.as_deref() {
                    Some(OUTPUT) => record.output = Some(artifact.id),
                    Some(PARTIAL_PATCH | KEPT_PATCH) if is_our_patch => {
                        record.partial_patch = Some(artifact.id)
                    }
                    _ => {}
                }
            }
        }
        Ok(LaunchReport { task: Some(task), run: Some(record) })
    }
}

/// The outcome and its reason, if the launcher could not answer for the run.
fn unanswered(status: ClaimStatus, runner: &str, run: &AgentRun) -> Option<(Ended, String)> {
    let ending = format!("{runner} {}", run.describe_ending());
    let by_itself = |outcome| Some((outcome, format!("{ending}, having answered by itself.")));
    let why = match status {
        ClaimStatus::Held | ClaimStatus::Lapsed => return None,
        ClaimStatus::Answered => return by_itself(Ended::SelfAnswered),
        ClaimStatus::GaveUp => return by_itself(Ended::GaveUp),
        ClaimStatus::Lost(Effect::Claimed) => "The task was claimed again".to_owned(),
        ClaimStatus::Lost(Effect::Expired) => "The claim was lost".to_owned(),
        ClaimStatus::Lost(effect) => format!("The task was {effect}"),
    };
    Some((Ended::Withdrawn, format!("{why}. {ending}.")))
}
