//! One attempt at a claimed task: running the agent, and recording the outcome in the log.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant, SystemTime},
};

use serde_json::json;

use super::{
    changes::{AgentChanges, AgentDir, PARTIAL_PATCH},
    launcher::Launcher,
    lease_renewer::LeaseRenewer,
    prompt,
    report::{Ended, LaunchReport, RunRecord, missing_work_notice},
};
use crate::{
    checkout::{
        Checked, ScriptOptions,
        git::{Captured, StartTree},
        has_checks,
    },
    domain::{
        ArtifactKind, ClaimStatus, Content, Effect, EventId, JsonObject, Name, Outcome,
        error::{Code, Result},
        hash,
    },
    engine::ops::{
        Caller, WriteOp, artifact,
        task::{Attachment, Brief, Get, History, Release, Reply, Submit, TaskRecord},
    },
    fleet::runner::AgentRun,
    process::interrupt,
};

const OUTPUT: &str = "output.log";
const LONGEST_OUTAGE: Duration = Duration::from_secs(3600);

pub struct Attempt<'a> {
    launcher: &'a Launcher<'a>,
    brief: Brief,
    claim: EventId,
}

impl<'a> Attempt<'a> {
    pub fn new(launcher: &'a Launcher<'a>, brief: Brief, claim: EventId) -> Self {
        Self { launcher, brief, claim }
    }

    /// Runs the attempt. `prepare` sets up the directory, and returns the starting tree that the
    /// agent's changes are compared with.
    pub fn run(
        self,
        place: AgentDir,
        prepare: impl FnOnce(&TaskRecord, &ScriptOptions) -> Result<Option<StartTree>>,
    ) -> Result<LaunchReport> {
        let (launcher, task) = (self.launcher, &self.brief.task);
        let (dir, started_at) = (place.path, SystemTime::now());
        let started = LeaseRenewer::start(launcher, task, &self.claim).and_then(|renewer| {
            let is_cancelled = || (launcher.is_stopped)() || renewer.is_lost();
            let start = prepare(task, &launcher.script_options(&is_cancelled))?;
            Ok((self.run_agent(dir, &renewer)?, start, renewer))
        });
        let (run, start, renewer) =
            started.inspect_err(|error| launcher.give_back(task.number, &self.claim, error))?;
        let changes =
            AgentChanges::capture(launcher, Some(task), place, start.as_ref(), started_at);
        let mut record =
            RunRecord::new(&launcher.runner, &run, dir, &changes, task.base_commit.is_some());
        let is_owed = self.retry_in_outage(|| renewer.refresh(launcher.client))?.is_owed();
        let evidence = if is_owed && record.outcome.is_success() {
            self.check(dir, &changes, &renewer)
        } else {
            None
        };
        // This goes first, so that the requester has it when the delivery wakes it.
        if let Some(note) =
            missing_work_notice(&changes, dir).filter(|_| is_owed && record.outcome.is_success())
        {
            self.send_message(note, Vec::new())?;
        }
        let mut claim_status = self.retry_in_outage(|| renewer.finish(launcher.client))?;
        if claim_status.is_owed() && !self.answer(&mut record, &run, &changes, evidence)? {
            claim_status = ClaimStatus::Lost(Effect::Expired);
        }
        match claim_status {
            ClaimStatus::Answered => {
                self.record_self_answer(&mut record, &run, &changes, Ended::SelfAnswered)?
            }
            ClaimStatus::GaveUp => {
                self.record_self_answer(&mut record, &run, &changes, Ended::GaveUp)?
            }
            ClaimStatus::Lost(effect) => {
                self.record_lost_claim(&mut record, &run, &changes, effect)?
            }
            ClaimStatus::Held | ClaimStatus::Lapsed => {}
        }
        self.report(record, &changes)
    }

    fn run_agent(&self, dir: &Path, renewer: &LeaseRenewer) -> Result<AgentRun> {
        let launcher = self.launcher;
        let brief = prompt::of_task(launcher.client, &self.brief, &launcher.agent)?;
        let mut variables = launcher.client.location().variables();
        variables.extend([
            ("BATONLOG_TASK", self.name().into()),
            ("BATONLOG_CLAIM", self.claim.to_string().into()),
        ]);
        launcher.run_agent(dir, &self.name(), brief, variables, &|| {
            (launcher.is_stopped)() || renewer.is_lost()
        })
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

    /// Delivers the work, or releases the task with the partial work attached. Returns false if the
    /// task's rules refuse that.
    fn answer(
        &self,
        record: &mut RunRecord,
        run: &AgentRun,
        changes: &AgentChanges,
        evidence: Option<Checked>,
    ) -> Result<bool> {
        let (task, claim) = (self.name(), Some(self.claim.clone()));
        let answered = match (record.outcome, changes.captured()) {
            (Ended::Delivered, Some(captured)) => self.write(&Submit {
                run: None,
                task,
                claim,
                note: Some(run.last_message.clone()),
                patch: Content(captured.patch.clone()),
                tree: captured.tree.clone(),
                base_commit: captured.later_base(&self.brief.task),
                attachments: attachments(run, None),
            }),
            (Ended::Answered, captured) => self.write(&Reply {
                run: None,
                force: false,
                task,
                claim,
                status: Some(Outcome::Ready),
                note: run.last_message.clone(),
                attachments: attachments(run, captured.map(|captured| ("changes.patch", captured))),
            }),
            _ => {
                let (note, attachments) = unfinished(record, run, changes);
                self.write(&Release {
                    task,
                    claim,
                    failed: true,
                    note: Some(note),
                    attachments,
                    run: None,
                })
            }
        };
        let answered = match answered {
            Err(refusal) if refusal.is_refusal() => return Ok(false),
            answered => answered?,
        };
        if let Some(checked) = evidence {
            record.checks_passed = Some(checked.has_passed());
            // This write warns that a holder's findings are only evidence. That is intended here,
            // so the warning is dropped.
            let verdicts = checked.into_verdicts(&self.brief.task, answered.delivery, false);
            let workspace = self.launcher.workspace(record.workspace.as_ref());
            if let Err(error) = workspace.record_verdicts(&self.launcher.caller(), verdicts) {
                self.launcher
                    .client
                    .warn(format!("the checks' results were not recorded: {error}"));
            }
        }
        Ok(true)
    }

    /// Handles an agent that answered the task by itself. If it gave up, its work is attached to a
    /// message. Otherwise only its output is stored, as an artifact, so nobody is notified.
    fn record_self_answer(
        &self,
        record: &mut RunRecord,
        run: &AgentRun,
        changes: &AgentChanges,
        outcome: Ended,
    ) -> Result<()> {
        record.outcome = outcome;
        record.reason = format!(
            "{} {}, having answered by itself.",
            record.runner,
            run.ending.describe(run.duration)
        );
        if record.outcome == Ended::GaveUp {
            return self.attach_unfinished(record, run, changes);
        }
        // If the agent chose other files for its patch, what ours leaves out says nothing about it.
        let delivered = self.launcher.client.get(&Get::now(self.name()))?.task.patch;
        let is_our_patch = delivered.map(|patch| patch.sha256)
            == changes.captured().map(|captured| hash::sha256(&captured.patch));
        let notice = missing_work_notice(changes, Path::new(&record.workspace));
        if let Some(notice) = notice.filter(|_| is_our_patch) {
            self.send_message(notice, Vec::new())?;
        }
        if !run.output.is_empty() {
            let metadata =
                Some(JsonObject::of(&json!({"task": self.brief.task.id, "claim": self.claim})));
            let put = artifact::Put {
                kind: ArtifactKind::Log,
                content: Content(run.output.clone()),
                metadata,
            };
            record.output = Some(self.write(&put)?.attached.id);
        }
        Ok(())
    }

    /// Handles a lost claim. The task can no longer be answered, but the work so far is attached to
    /// a message.
    fn record_lost_claim(
        &self,
        record: &mut RunRecord,
        run: &AgentRun,
        changes: &AgentChanges,
        effect: Effect,
    ) -> Result<()> {
        let why = match effect {
            Effect::Claimed => "The task was claimed again".to_owned(),
            Effect::Expired => "The claim was lost".to_owned(),
            effect => format!("The task was {effect}"),
        };
        record.outcome = Ended::Withdrawn;
        record.reason = format!("{why}. {} {}.", record.runner, run.ending.describe(run.duration));
        self.attach_unfinished(record, run, changes)
    }

    fn attach_unfinished(
        &self,
        record: &RunRecord,
        run: &AgentRun,
        changes: &AgentChanges,
    ) -> Result<()> {
        let (note, attachments) = unfinished(record, run, changes);
        self.send_message(note, attachments)
    }

    fn send_message(&self, note: String, attachments: Vec<Attachment>) -> Result<()> {
        self.write(&Reply {
            run: None,
            force: false,
            task: self.name(),
            claim: Some(self.claim.clone()),
            status: None,
            note,
            attachments,
        })
        .map(drop)
    }

    /// Completes the report by reading back from the log what was really recorded.
    fn report(&self, mut record: RunRecord, changes: &AgentChanges) -> Result<LaunchReport> {
        let client = self.launcher.client;
        let task = client.get(&Get::now(self.name()))?.task;
        let since =
            History { task: self.name(), since_event_id: Some(self.claim.clone()), limit: None };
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
                    Some(PARTIAL_PATCH) if is_our_patch => record.partial_patch = Some(artifact.id),
                    _ => {}
                }
            }
        }
        Ok(LaunchReport { task: Some(task), run: Some(record) })
    }

    fn write<O: WriteOp>(&self, op: &O) -> Result<O::Reply> {
        let client = self.launcher.client;
        let key = client.location().directory().is_none().then(Caller::made_up_key);
        let answer = self.retry_in_outage(|| {
            client.write(&Caller::new(self.launcher.agent.clone(), key.clone()), op)
        })?;
        Ok(client.keep_warnings(answer))
    }

    /// Retries while the log is unreachable, for up to `LONGEST_OUTAGE`, so that an outage does not
    /// lose the agent's finished work.
    fn retry_in_outage<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        let (started, is_wanted) =
            (Instant::now(), || interrupt::pending().is_none() && !(self.launcher.is_stopped)());
        loop {
            match attempt() {
                Err(error)
                    if error.code == Code::Unreachable
                        && started.elapsed() < LONGEST_OUTAGE
                        && is_wanted() =>
                {
                    thread::sleep(Duration::from_secs(1))
                }
                outcome => return outcome,
            }
        }
    }

    fn name(&self) -> String {
        self.brief.task.number.to_string()
    }
}

/// The note and the attachments that tell the next attempt about this one.
fn unfinished(
    record: &RunRecord,
    run: &AgentRun,
    changes: &AgentChanges,
) -> (String, Vec<Attachment>) {
    let note = match &*run.tail {
        "" => format!("{} It printed nothing.", record.reason),
        tail => format!("{}\n\nIts output ended:\n{tail}", record.reason),
    };
    (note, attachments(run, changes.captured().map(|captured| (PARTIAL_PATCH, captured))))
}

fn attachments(run: &AgentRun, patch: Option<(&str, &Captured)>) -> Vec<Attachment> {
    let attachment = |name, kind, bytes: &[u8]| Attachment {
        name: Some(Name::trusted(name)),
        kind: Some(kind),
        content: Content(bytes.to_vec()),
    };
    let mut attachments = Vec::new();
    if let Some((name, captured)) = patch {
        attachments.push(attachment(name, ArtifactKind::Patch, &captured.patch));
    }
    if !run.output.is_empty() {
        attachments.push(attachment(OUTPUT, ArtifactKind::Log, &run.output));
    }
    attachments
}
