//! Delivering a working tree, or a ready-made patch.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;

use super::{
    git::{self, CaptureOptions, Captured, Change, Choices, LeftOut, Remarks},
    workspace::{Workspace, with_task_number},
};
use crate::{
    domain::{
        CommitId, Content, Effect,
        error::{Code, Error, Result},
        phrase::{option, phrase},
    },
    engine::ops::{
        Answer, Caller, Mode,
        task::{History, Submit, TaskRecord},
    },
    process::{self, interrupt},
};

/// The options of `task submit`.
pub struct SubmitOptions {
    /// A ready-made patch, to send in place of the working tree's changes.
    pub patch: Option<Content>,
    pub choices: Choices,
    pub dry_run: bool,
}

#[derive(Serialize)]
pub struct Submitted {
    #[serde(flatten)]
    pub task: TaskRecord,
    pub files: Vec<Change>,
    pub left_out: Vec<LeftOut>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

impl Workspace<'_> {
    pub fn submit(
        &self,
        mut caller: Caller,
        mut op: Submit,
        how: SubmitOptions,
    ) -> Result<Answer<Submitted>> {
        let SubmitOptions { patch, mut choices, dry_run } = how;
        if patch.is_some() && !choices.exclude.is_empty() {
            let message = phrase![option("exclude"), " cannot change a ready-made patch"];
            return Err(Error::invalid(message, "Leave those files out of the diff."));
        }
        caller.exclude_from_key(["tree"]);
        if patch.is_none() {
            caller.exclude_from_key(["patch", "base_commit"]);
        }
        caller.note_option("exclude", !choices.exclude.is_empty());
        caller.note_option("include", !choices.include.is_empty());
        choices.dir = self.dir.clone().unwrap_or_else(|| ".".into());

        let (task, mut remarks) = (self.task(&op.task)?, Remarks::default());
        let captured = match patch {
            Some(patch) => self.check_given(&task, patch, &choices, &mut remarks),
            None if self.is_repeat(&caller, &op) => Ok(Captured::default()),
            None => self.capture(&task, &choices, &mut remarks),
        };
        self.client.warn_all(remarks.warnings());
        let mut captured = captured.map_err(with_task_number(task.number))?;
        if task.progress.kept.is_some() {
            self.warn_if_kept_is_left_out(&task, &captured.changes)?;
        }
        interrupt::check()?;
        let answer = if dry_run {
            self.client.warn_all(Vec::from_iter(captured.secrets_warning(None)));
            // Only the rules are asked. The patch itself must not leave this machine.
            op.patch = Content(b"a dry run".to_vec());
            self.client.write(&Caller::new(caller.agent, None).in_mode(Mode::DryRun), &op)?;
            task.into()
        } else {
            (op.base_commit, op.tree) = (captured.later_base(&task), captured.tree.take());
            op.patch = Content(std::mem::take(&mut captured.patch));
            self.deliver(&caller, &op, &captured)?
        };
        let (files, left_out) = (captured.changes, remarks.left_out());
        Ok(answer.map(|task| Submitted { task, files, left_out, dry_run }))
    }

    /// The options for capturing the work on `task`. With no task, the log is never asked.
    pub fn with_capture_options<T>(
        &self,
        task: Option<&TaskRecord>,
        choices: &Choices,
        use_them: impl FnOnce(CaptureOptions) -> T,
    ) -> T {
        let claim = task.and_then(|task| task.claim.as_ref()?.rsplit('_').next());
        let requested_ms = task.map_or(0, |task| task.created_at.ms().unsigned_abs());
        use_them(CaptureOptions {
            kept_tree: task
                .and_then(|task| task.progress.kept.as_ref()?.fact.patch.tree.as_deref()),
            choices,
            branch: task.and_then(|task| task.branch.as_deref()),
            requested_at: UNIX_EPOCH + Duration::from_millis(requested_ms),
            claimed_at: claim.and_then(time_of_id),
            credentials: self.client.location().credentials(),
            is_applied: &|id, commit| Ok(task.is_some() && self.is_applied_as(id, commit)?),
            is_launched: process::is_launched(),
            is_disposable: false,
        })
    }

    /// Sends the delivery. The log keeps even a refused patch, so that too may need redacting.
    fn deliver(
        &self,
        caller: &Caller,
        op: &Submit,
        captured: &Captured,
    ) -> Result<Answer<TaskRecord>> {
        let written = self.client.write(caller, op);
        let stored_as = match &written {
            Ok(answer) => answer.reply.patch.as_ref().map(|patch| &*patch.artifact_id),
            Err(refusal) => refusal.facts.values.get("artifact_id").and_then(|id| id.as_str()),
        };
        self.client.warn_all(Vec::from_iter(captured.secrets_warning(stored_as)));
        written
    }

    /// Whether a command with this key has already delivered. If so, the working tree no longer
    /// matters.
    fn is_repeat(&self, caller: &Caller, op: &Submit) -> bool {
        let dry_run = caller.in_mode(Mode::DryRun);
        caller.key.is_some() && self.client.write(&dry_run, op).is_ok_and(|answer| answer.replayed)
    }

    pub(super) fn capture(
        &self,
        task: &TaskRecord,
        choices: &Choices,
        remarks: &mut Remarks,
    ) -> Result<Captured> {
        let (start, repo) = (self.required_start(task)?, self.required_repo()?);
        self.with_capture_options(Some(task), choices, |it| {
            git::capture(&repo, &start, &it, remarks)
        })
    }

    fn check_given(
        &self,
        task: &TaskRecord,
        patch: Content,
        choices: &Choices,
        remarks: &mut Remarks,
    ) -> Result<Captured> {
        let repo = match self.repo() {
            Err(error) if error.code == Code::GitMissing => None,
            repo => repo?,
        };
        let start = self.start_of(task)?;
        self.with_capture_options(Some(task), choices, |options| {
            git::check_patch(repo.as_ref(), start.as_ref(), patch.0, &options, remarks)
        })
    }

    /// Whether the log records that applying `task` made `commit`. A commit's trailer may name a task
    /// of another log, or be no id at all.
    fn is_applied_as(&self, task: &str, commit: &CommitId) -> Result<bool> {
        let history = History { task: task.to_owned(), since_event_id: None, limit: None };
        let events = match self.client.get(&history) {
            Err(error) if error.is_fault() || error.code == Code::Unreachable => return Err(error),
            history => history.map(|history| history.events).unwrap_or_default(),
        };
        let mut applies = events.iter().filter(|it| it.known_effect() == Some(Effect::Applied));
        Ok(applies
            .any(|it| it.parse_detail().is_ok_and(|detail| detail.commit.as_ref() == Some(commit))))
    }
}

impl Captured {
    /// The base commit for the delivery to name, if that is not the task's own.
    pub fn later_base(&self, task: &TaskRecord) -> Option<CommitId> {
        self.base
            .clone()
            .filter(|base| task.base_commit.as_ref().is_some_and(|own| !base.starts_with(&**own)))
    }
}

/// When the ULID in an event's id was made.
fn time_of_id(ulid: &str) -> Option<SystemTime> {
    ulid::Ulid::from_string(ulid).ok().map(|ulid| ulid.datetime())
}
