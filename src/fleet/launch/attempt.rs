//! One attempt under one claim: run the agent, and record whatever came of it.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use super::{
    changes::{AgentChanges, PARTIAL_PATCH},
    launcher::Launcher,
    lease_renewer::LeaseRenewer,
    prompt,
    report::{Ended, LaunchReport, RunRecord},
};
use crate::{
    checkout::{
        Checking,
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
        task::{Attachment, Brief, Get, History, Release, Reply, Submit, TaskRecord, Verdict},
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

    /// `prepare` makes the directory ready, and says what its changes are to be taken against.
    pub fn run(
        self,
        dir: &Path,
        prepare: impl FnOnce(&TaskRecord) -> Result<Option<StartTree>>,
    ) -> Result<LaunchReport> {
        let (launcher, task) = (self.launcher, &self.brief.task);
        let started = LeaseRenewer::start(launcher, task, &self.claim).and_then(|renewer| {
            let start = prepare(task)?;
            Ok((self.run_agent(dir, &renewer)?, start, renewer))
        });
        let (run, start, renewer) =
            started.inspect_err(|error| launcher.give_back(task.number, &self.claim, error))?;
        let work = AgentChanges::capture(launcher, dir, start.as_ref());
        let mut record =
            RunRecord::new(&launcher.runner, &run, dir, &work, task.base_commit.is_some());
        let evidence = match self.patiently(|| renewer.look(launcher.client))?.is_owed()
            && record.outcome.is_success()
        {
            true => self.check(dir, &work, &renewer),
            false => None,
        };
        let mut claim_status = self.patiently(|| renewer.finish(launcher.client))?;
        if claim_status.is_owed() && !self.answer(&mut record, &run, &work, evidence)? {
            claim_status = ClaimStatus::Lost(Effect::Expired);
        }
        match claim_status {
            ClaimStatus::Answered(effect) => self.leave(&mut record, &run, &work, effect)?,
            ClaimStatus::Lost(effect) => self.salvage(&mut record, &run, &work, effect)?,
            ClaimStatus::Held | ClaimStatus::Lapsed => {}
        }
        self.report(record, &work)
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

    /// It comes before the delivery, so that the requester does not wake to work without evidence.
    fn check(
        &self,
        dir: &Path,
        work: &AgentChanges,
        renewer: &LeaseRenewer,
    ) -> Option<(Verdict, bool)> {
        let (launcher, task) = (self.launcher, &self.brief.task);
        let limit = launcher.check_limit.filter(|_| has_checks(task))?;
        let is_cancelled = &|| (launcher.is_stopped)() || renewer.is_lost();
        let (work, checking) = (
            work.captured().filter(|_| task.base_commit.is_some()),
            Checking { limit, tell: launcher.tell, is_cancelled },
        );
        let checked = launcher.workspace(dir).check_ahead(task, work, &checking);
        checked
            .inspect_err(|error| launcher.client.warn(format!("the checks did not run: {error}")))
            .ok()
    }

    /// Delivers the work, or gives the task back with what there is of it. False if the rules refuse.
    fn answer(
        &self,
        record: &mut RunRecord,
        run: &AgentRun,
        work: &AgentChanges,
        evidence: Option<(Verdict, bool)>,
    ) -> Result<bool> {
        let (task, claim) = (self.name(), Some(self.claim.clone()));
        let answered = match (record.outcome, work.captured()) {
            (Ended::Delivered, Some(Captured { patch, tree, .. })) => self.write(&Submit {
                task,
                claim,
                note: Some(run.last_message.clone()),
                patch: Content(patch.clone()),
                tree: Some(tree.clone()),
                attachments: attachments(run, None),
            }),
            (Ended::Answered, captured) => self.write(&Reply {
                force: false,
                task,
                claim,
                status: Some(Outcome::Ready),
                note: run.last_message.clone(),
                attachments: attachments(run, captured.map(|captured| ("changes.patch", captured))),
            }),
            _ => {
                let (note, attachments) = unfinished(record, run, work);
                self.write(&Release { task, claim, failed: true, note: Some(note), attachments })
            }
        };
        let answered = match answered {
            Err(refusal) if refusal.is_refusal() => return Ok(false),
            answered => answered?,
        };
        if let Some((verdict, passed)) = evidence {
            record.checks_passed = Some(passed);
            // Its warning, that a holder's findings are only evidence, is what was asked for.
            let verdict = Verdict { delivery: answered.delivery, ..verdict };
            if let Err(error) = self.launcher.client.write(&self.launcher.caller(), &verdict) {
                self.launcher
                    .client
                    .warn(format!("the checks' results were not recorded: {error}"));
            }
        }
        Ok(true)
    }

    /// The agent has answered. Unless it gave up, only its output is added, and to no inbox.
    fn leave(
        &self,
        record: &mut RunRecord,
        run: &AgentRun,
        work: &AgentChanges,
        effect: Effect,
    ) -> Result<()> {
        record.outcome = match effect {
            Effect::Delivered | Effect::Blocked => Ended::SelfAnswered,
            _ => Ended::GaveUp,
        };
        record.reason = format!(
            "{} {}, having answered by itself.",
            record.runner,
            run.ending.describe(run.duration)
        );
        if record.outcome == Ended::GaveUp {
            return self.pass_on(record, run, work);
        } else if !run.output.is_empty() {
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

    /// The task is no longer ours to answer, but what was done for it is kept.
    fn salvage(
        &self,
        record: &mut RunRecord,
        run: &AgentRun,
        work: &AgentChanges,
        effect: Effect,
    ) -> Result<()> {
        let why = match effect {
            Effect::Claimed => "The task was claimed again".to_owned(),
            Effect::Expired => "The claim was lost".to_owned(),
            effect => format!("The task was {effect}"),
        };
        record.outcome = Ended::Withdrawn;
        record.reason = format!("{why}. {} {}.", record.runner, run.ending.describe(run.duration));
        self.pass_on(record, run, work)
    }

    fn pass_on(&self, record: &RunRecord, run: &AgentRun, work: &AgentChanges) -> Result<()> {
        let (note, attachments) = unfinished(record, run, work);
        self.write(&Reply {
            force: false,
            task: self.name(),
            claim: Some(self.claim.clone()),
            status: None,
            note,
            attachments,
        })
        .map(drop)
    }

    /// Says what the log holds now, by reading it back.
    fn report(&self, mut record: RunRecord, work: &AgentChanges) -> Result<LaunchReport> {
        let client = self.launcher.client;
        let task = client.get(&Get::now(self.name()))?.task;
        let since =
            History { task: self.name(), since_event_id: Some(self.claim.clone()), limit: None };
        let digest = work.captured().map(|captured| hash::sha256(&captured.patch));
        for event in client
            .get(&since)?
            .events
            .iter()
            .filter(|event| event.from_agent == self.launcher.agent)
        {
            for artifact in event.parse_detail()?.artifacts {
                let is_the_work = Some(&artifact.sha256) == digest.as_ref();
                record.changes_in_log |=
                    is_the_work && matches!(work, AgentChanges::Changed { is_whole: true, .. });
                match artifact.name.as_deref() {
                    Some(OUTPUT) => record.output = Some(artifact.id),
                    Some(PARTIAL_PATCH) if is_the_work => record.partial_patch = Some(artifact.id),
                    _ => {}
                }
            }
        }
        Ok(LaunchReport { task: Some(task), run: Some(record) })
    }

    fn write<O: WriteOp>(&self, op: &O) -> Result<O::Reply> {
        let client = self.launcher.client;
        let key = client.location().directory().is_none().then(Caller::made_up_key);
        let answer = self.patiently(|| {
            client.write(&Caller::new(self.launcher.agent.clone(), key.clone()), op)
        })?;
        Ok(client.heard(answer))
    }

    /// An agent's finished work is worth waiting out an outage for.
    fn patiently<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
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

/// What the next attempt is told of this one.
fn unfinished(
    record: &RunRecord,
    run: &AgentRun,
    work: &AgentChanges,
) -> (String, Vec<Attachment>) {
    let note = match &*run.tail {
        "" => format!("{} It printed nothing.", record.reason),
        tail => format!("{}\n\nIts output ended:\n{tail}", record.reason),
    };
    (note, attachments(run, work.captured().map(|captured| (PARTIAL_PATCH, captured))))
}

fn attachments(run: &AgentRun, patch: Option<(&str, &Captured)>) -> Vec<Attachment> {
    let patch = patch.map(|(name, captured)| (name, ArtifactKind::Patch, &captured.patch));
    let output = Some((OUTPUT, ArtifactKind::Log, &run.output)).filter(|_| !run.output.is_empty());
    let attachment = |(name, kind, bytes): (&str, _, &Vec<u8>)| Attachment {
        name: Some(Name::trusted(name)),
        kind: Some(kind),
        content: Content(bytes.clone()),
    };
    patch.into_iter().chain(output).map(attachment).collect()
}
