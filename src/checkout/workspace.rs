//! `Workspace`, and what every verb reads through it: the task, its patch and the repository.

use std::path::PathBuf;

use super::{
    git::{Applied, Repo, StartTree},
    project::Project,
    scripts::{ScriptOptions, ScriptRunner},
};
use crate::{
    client::Client,
    domain::{
        CommitId, Content, EventId, Fence, Patch, TaskStep,
        error::{Code, Error, Result},
        hash,
        phrase::phrase,
        start_tree::{self, AppliedPatch},
    },
    engine::ops::{
        Caller, artifact,
        task::{Get, Sources, TaskRecord},
    },
};

/// A log, and the directory whose checkout the verbs work on. Warnings are collected by the client.
pub struct Workspace<'a> {
    pub client: &'a Client,
    /// `None` means the current directory.
    pub dir: Option<PathBuf>,
    /// The project, if the user named its file or it has been read already.
    pub project: Option<&'a Project>,
}

impl Workspace<'_> {
    /// Decides which delivery a judgement is about: the given one, or else the task's current one.
    /// Call this first, because the later steps can be slow and a new delivery may arrive
    /// meanwhile.
    pub fn pin_delivery(
        &self,
        task: &str,
        given: Option<EventId>,
        caller: &mut Caller,
    ) -> Result<Option<EventId>> {
        if given.is_some() {
            return Ok(given);
        }
        caller.exclude_from_key(["delivery"]);
        Ok(self.task(task)?.delivery)
    }

    pub fn task(&self, name: &str) -> Result<TaskRecord> {
        Ok(self.client.get(&Get::now(name.to_owned()))?.task)
    }

    /// The bytes of the task's patch, checked against the digest that was delivered.
    pub fn delivered_patch(&self, task: &TaskRecord) -> Result<Content> {
        let number = task.number;
        let patch = task.patch.as_ref().ok_or_else(|| {
            let message = format!("task {number} is {} and has no patch", task.state);
            Error::new(
                Code::NoPatch,
                message,
                phrase!["See what has been said with ", TaskStep::Get.on(number), "."],
            )
        })?;
        self.patch_bytes(number, patch)
    }

    fn patch_bytes(&self, number: u64, patch: &Patch) -> Result<Content> {
        let content =
            self.client.get(&artifact::Get { artifact_id: patch.artifact_id.clone() })?.content;
        if hash::sha256(&content.0) != patch.sha256 {
            return Err(Error::damaged(format!(
                "the patch of task {number} is not the one that was delivered"
            )));
        }
        Ok(content)
    }

    /// The base commit and patches that make up the task's starting tree. `None` for a task with no
    /// repository.
    pub fn start_of(&self, task: &TaskRecord) -> Result<Option<StartTree>> {
        let Some(base) = &task.base_commit else { return Ok(None) };
        let sources = match task.needs.is_empty() {
            true => Vec::new(),
            false => self.client.get(&Sources { task: task.number.to_string() })?.sources,
        };
        let base = start_tree::base_with_needs(base, &sources);
        let mut start = StartTree { base, project: task.project.clone(), applied: Vec::new() };
        for AppliedPatch { number, project, base_commit, commit, patch, builds_on } in sources {
            let base = patch.base_commit.clone().or(base_commit);
            let patch = self.patch_bytes(number, &patch)?.0;
            start.applied.push(Applied { number, project, base, commit, patch, builds_on });
        }
        Ok(Some(start))
    }

    /// What a patch for `task` applies to: the starting tree, on the `base` that the patch names.
    pub(super) fn start_of_patch(
        &self,
        task: &TaskRecord,
        base: Option<&CommitId>,
    ) -> Result<Option<StartTree>> {
        let moved =
            |start: StartTree| StartTree { base: base.cloned().unwrap_or(start.base), ..start };
        Ok(self.start_of(task)?.map(moved))
    }

    pub(super) fn required_start(&self, task: &TaskRecord) -> Result<StartTree> {
        self.start_of(task)?.ok_or_else(|| {
            Error::new(
                Code::NoRepository,
                format!("task {} has no repository", task.number),
                phrase!["Answer it with ", TaskStep::ReplyReady(Fence::None).on(task.number), "."],
            )
        })
    }

    pub fn repo(&self) -> Result<Option<Repo>> {
        match &self.dir {
            // Inside a hub, the local files belong to the hub and not to the caller.
            _ if self.client.location().is_hosted() => Ok(None),
            Some(dir) => Repo::containing(
                &dir.canonicalize()
                    .map_err(|cause| Error::io(format!("use {}", dir.display()), &cause))?,
            ),
            None => Repo::here(),
        }
    }

    /// The project of `repo`, which is this workspace's checkout.
    pub fn project_of(&self, repo: Option<&Repo>) -> Result<Project> {
        self.project.cloned().map_or_else(|| Project::of(repo), Ok)
    }

    pub fn script_runner<'s>(
        &'s self,
        repo: Option<&Repo>,
        options: &'s ScriptOptions,
    ) -> Result<ScriptRunner<'s>> {
        Ok(ScriptRunner::new(self.client, self.project_of(repo)?, options))
    }

    pub(super) fn worktrees_dir(&self, options: &ScriptOptions) -> PathBuf {
        options.worktrees.map_or_else(|| self.client.location().worktrees_dir(), Into::into)
    }

    pub fn required_repo(&self) -> Result<Repo> {
        let place = self.dir.as_ref().map_or("this directory".into(), |dir| dir.to_string_lossy());
        self.repo()?.ok_or_else(|| Repo::missing(&place))
    }
}

/// Adds the task's number to the hint of an error from the `git` module, which does not know it.
pub(super) fn with_task_number(number: u64) -> impl Fn(Error) -> Error {
    move |mut error| {
        error.hint.name_task(number);
        error
    }
}
