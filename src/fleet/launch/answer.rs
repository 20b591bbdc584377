//! The one event that answers for a run: a delivery, a reply, a question, a deferral or a release.

use super::{
    changes::{AgentChanges, PARTIAL_PATCH},
    claim_writer::ClaimWriter,
    report::{Ended, RunRecord, denial_notice},
};
use crate::{
    checkout::git::Captured,
    domain::{
        ArtifactKind, Content, Name, Outcome,
        error::Result,
        question::question_in,
        usage::{Run, Session},
    },
    engine::ops::task::{Ask, Attachment, Changes, Defer, Release, Reply, Submit, TaskRecord},
    fleet::runner::AgentRun,
};

/// The name of the attachment that holds what the agent printed.
pub const OUTPUT: &str = "output.log";

/// All that is known of a run once the agent has ended.
#[derive(Clone, Copy)]
pub struct Finished<'a> {
    pub task: &'a TaskRecord,
    pub run: &'a AgentRun,
    pub changes: &'a AgentChanges,
    pub record: &'a RunRecord,
}

impl Finished<'_> {
    pub fn answer(self, log: &ClaimWriter) -> Result<TaskRecord> {
        let (task, claim) = (log.task.clone(), Some(log.claim.clone()));
        let Self { run, changes, record, .. } = self;
        match (record.outcome, changes.captured()) {
            (Ended::Delivered, Some(captured)) => {
                let submit = Submit {
                    task,
                    claim,
                    note: Some(self.delivery_note()),
                    patch: Content(captured.patch.clone()),
                    tree: captured.tree.clone(),
                    base_commit: captured.later_base(self.task),
                    attachments: self.attachments(None),
                    run: Some(self.resumable_run()),
                };
                log.write_or(submit, |submit| log.write(&Submit { run: None, ..submit }))
            }
            (Ended::Answered, _) => {
                let reply = self.reply(log, Outcome::Ready, &run.last_message, "changes.patch");
                let reply = Reply { run: Some(self.resumable_run()), ..reply };
                log.write_or(reply, |reply| log.write(&Reply { run: None, ..reply }))
            }
            (Ended::Asked, _) => {
                let note = question_in(&run.last_message).unwrap_or_default().to_owned();
                let ((changes, attachments), run) = (self.to_keep(), Some(self.resumable_run()));
                log.write_or(Ask { task, claim, note, changes, run, attachments }, |ask| {
                    log.write(&self.reply(log, Outcome::Blocked, &ask.note, PARTIAL_PATCH))
                })
            }
            (Ended::Deferred, _) => self.defer(log, self.resumable_run()),
            (Ended::Interrupted, _) if log.launcher.is_part_of_run => {
                self.defer(log, self.logged_run())
            }
            _ => {
                let release = Release { run: Some(self.logged_run()), ..self.release(log, true) };
                log.write_or(release, |release| log.write(&Release { run: None, ..release }))
            }
        }
    }

    /// The run as the log records it, with no session. A session is resumed only after a run that
    /// ended in good order.
    pub fn logged_run(self) -> Run {
        self.record.logged(self.run)
    }

    /// The note and the attachments that tell the next attempt about this one.
    pub fn unfinished(self) -> (String, Vec<Attachment>) {
        (self.with_tail(&self.record.reason), self.attachments(Some(PARTIAL_PATCH)))
    }

    fn defer(self, log: &ClaimWriter, run: Run) -> Result<TaskRecord> {
        let (changes, attachments) = self.to_keep();
        let defer = Defer {
            task: log.task.clone(),
            claim: Some(log.claim.clone()),
            trouble: self.record.trouble,
            until: self.record.paused_until,
            note: self.with_tail(&self.record.reason),
            changes,
            run: Some(run),
            attachments,
        };
        log.write_or(defer, |_| log.write(&self.release(log, false)))
    }

    fn release(self, log: &ClaimWriter, failed: bool) -> Release {
        let ((note, attachments), claim) = (self.unfinished(), Some(log.claim.clone()));
        Release { task: log.task.clone(), claim, failed, note: Some(note), attachments, run: None }
    }

    fn reply(self, log: &ClaimWriter, status: Outcome, note: &str, patch_name: &str) -> Reply {
        Reply {
            task: log.task.clone(),
            claim: Some(log.claim.clone()),
            status: Some(status),
            note: note.to_owned(),
            attachments: self.attachments(Some(patch_name)),
            force: false,
            run: None,
        }
    }

    fn resumable_run(self) -> Run {
        let has_changes = self.changes.captured().is_some();
        let session = self.run.session.clone().map(|session| Session { has_changes, ..session });
        Run { session, ..self.logged_run() }
    }

    /// The changes that the next attempt starts with, and the attachments. A task with no repository
    /// has no starting tree to put changes on, so they are only attached.
    fn to_keep(self) -> (Option<Changes>, Vec<Attachment>) {
        let to_keep = |captured: &Captured| Changes {
            patch: Content(captured.patch.clone()),
            tree: captured.tree.clone(),
            base_commit: captured.later_base(self.task),
        };
        match self.task.base_commit.is_some() && !self.record.has_forbidden_changes {
            true => (self.changes.captured().map(to_keep), self.attachments(None)),
            false => (None, self.attachments(Some(PARTIAL_PATCH))),
        }
    }

    /// The agent's last message. The requester also learns of any tool that was refused, since the
    /// agent may then have been unable to check its work.
    fn delivery_note(self) -> String {
        match denial_notice(self.run) {
            Some(notice) => format!("{}\n\n[From batonlog: {notice}]", self.run.last_message),
            None => self.run.last_message.clone(),
        }
    }

    fn with_tail(self, reason: &str) -> String {
        match &*self.run.tail {
            "" => format!("{reason} It printed nothing."),
            tail => format!("{reason}\n\nIts output ended:\n{tail}"),
        }
    }

    /// The output, and with a name for it, the patch.
    fn attachments(self, patch_name: Option<&str>) -> Vec<Attachment> {
        let attachment = |name, kind, bytes: &[u8]| Attachment {
            name: Some(Name::trusted(name)),
            kind: Some(kind),
            content: Content(bytes.to_vec()),
        };
        let mut attachments = Vec::new();
        if let Some((name, captured)) = patch_name.zip(self.changes.captured()) {
            attachments.push(attachment(name, ArtifactKind::Patch, &captured.patch));
        }
        if !self.run.output.is_empty() {
            attachments.push(attachment(OUTPUT, ArtifactKind::Log, &self.run.output));
        }
        attachments
    }
}
