//! `Workspace`, and what every verb reads through it: the task, its patch and the repository.

use std::path::PathBuf;

use super::{
    git::Repo,
    project::Project,
    scripts::{ScriptOptions, ScriptRunner},
};
use crate::{
    client::Client,
    domain::{
        Content, EventId, Patch, TaskStep,
        error::{Code, Error, Result},
        hash,
        phrase::phrase,
    },
    engine::ops::{
        Caller, artifact,
        task::{Get, TaskRecord},
    },
    system::RealPath,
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
        self.patch_bytes(task.number, self.required_patch(task)?)
    }

    pub(super) fn required_patch<'t>(&self, task: &'t TaskRecord) -> Result<&'t Patch> {
        let number = task.number;
        task.patch.as_ref().ok_or_else(|| {
            let message = format!("task {number} is {} and has no patch", task.state);
            Error::new(
                Code::NoPatch,
                message,
                phrase!["See what has been said with ", TaskStep::Get.on(number), "."],
            )
        })
    }

    pub(super) fn patch_bytes(&self, number: u64, patch: &Patch) -> Result<Content> {
        let content =
            self.client.get(&artifact::Get { artifact_id: patch.artifact_id.clone() })?.content;
        if hash::sha256(&content.0) != patch.sha256 {
            return Err(Error::damaged(format!(
                "the patch of task {number} is not the one that was delivered"
            )));
        }
        Ok(content)
    }

    pub fn repo(&self) -> Result<Option<Repo>> {
        match &self.dir {
            // Inside a hub, the local files belong to the hub and not to the caller.
            _ if self.client.location().is_hosted() => Ok(None),
            Some(dir) => Repo::containing(
                &dir.real_path()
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
