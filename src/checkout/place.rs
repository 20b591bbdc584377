//! Choosing a new task's project, branch and base commit. What the requester leaves out is taken
//! from the checkout.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{git::Repo, workspace::Workspace};
use crate::{
    domain::{
        Agent, CommitId, Name, Usd,
        criteria::{self, NewCriterion},
        error::{Code, Error, Result},
        phrase::{option, phrase},
        request::NO_PROJECT,
    },
    engine::ops::Caller,
};

#[derive(Deserialize, JsonSchema)]
pub struct PlaceOptions {
    pub project: Option<Name>,
    pub branch: Option<Name>,
    pub base_commit: Option<CommitId>,
    /// To be answered in words.
    #[serde(default)]
    pub no_repo: bool,
    /// The plan's own file, which no worker needs to see.
    #[serde(skip)]
    pub plan_file: Option<PathBuf>,
}

/// A task's project, branch and base commit.
pub struct Place {
    pub project: Name,
    pub branch: Option<Name>,
    pub base_commit: Option<CommitId>,
    /// The commands of the project file's checks.
    pub checks: Vec<String>,
    /// The project file's defaults for a new task.
    pub lander: Option<Agent>,
    pub budget_usd: Option<Usd>,
}

impl Workspace<'_> {
    /// Fills in what `wanted` leaves out. The inferred fields are excluded from `caller`'s
    /// idempotency key.
    pub fn place(
        &self,
        wanted: PlaceOptions,
        caller: &mut Caller,
        warnings: &mut Vec<String>,
    ) -> Result<Place> {
        let PlaceOptions { project, branch, base_commit, no_repo, plan_file } = wanted;
        if no_repo && (branch.is_some() || base_commit.is_some()) {
            return Err(Error::invalid(
                "a task with no repository has no branch or base",
                phrase!["Leave them out, or ", option("no-repo"), "."],
            ));
        }
        let given = [
            ("project", project.is_some()),
            ("branch", branch.is_some()),
            ("base_commit", base_commit.is_some()),
        ];
        caller.exclude_from_key(
            given.into_iter().filter_map(|(field, given)| (!given).then_some(field)),
        );
        caller.note_option("no_repo", no_repo);
        let repo = match self.repo() {
            // Git is optional if the task has no repository, or if its base commit was given.
            Err(error) if error.code == Code::GitMissing && (no_repo || base_commit.is_some()) => {
                None
            }
            repo => repo?,
        };
        let settings = self.project_of(repo.as_ref())?.settings;
        let project = project.or(settings.project).or_else(|| repo.as_ref()?.name().parse().ok());
        let remote = settings.land.remote;
        let mut place = Place {
            project: project.unwrap_or_else(|| Name::trusted(NO_PROJECT)),
            branch,
            base_commit,
            checks: settings.checks.into_iter().map(|check| check.run.0).collect(),
            lander: settings.land.agent,
            budget_usd: settings.budget.task_usd,
        };
        if no_repo {
            return Ok(place);
        }
        if let Some(repo) = &repo {
            place.fill_from(repo, plan_file.as_deref(), warnings)?;
            // Through a hub, the worker is likely to be on another machine.
            let remote = match &remote {
                Some(name) => repo.remote(name).ok(),
                None => repo
                    .remote_of(place.branch.as_deref())
                    .filter(|_| self.client.location().is_hub()),
            };
            if let (Some(remote), Some(base)) = (remote, &place.base_commit)
                && !remote.is_known_to_have(base).unwrap_or(true)
            {
                warnings.push(format!(
                    "the base commit {base:.12} has not been pushed to {}, so a worker in another \
                     clone cannot start the task until you push it",
                    remote.name
                ));
            }
        }
        if place.base_commit.is_none() {
            let why = if repo.is_some() {
                "this checkout has no commit yet"
            } else {
                "this is not a git checkout"
            };
            warnings.push(format!("{why}, so the task has no repository and is answered in words"));
        }
        Ok(place)
    }
}

impl Place {
    /// The criteria of a task that is created here, given its own.
    pub fn with_checks(&self, own: Vec<NewCriterion>) -> Vec<NewCriterion> {
        criteria::with_project_checks(own, &self.checks, self.base_commit.is_some())
    }

    fn fill_from(
        &mut self,
        repo: &Repo,
        plan_file: Option<&Path>,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let head = repo.head()?;
        let base = match (&self.base_commit, &self.branch) {
            (Some(given), _) => repo.find_commit(given)?,
            (None, Some(branch)) => repo.tip_of(branch)?.or_else(|| {
                warnings.push(format!(
                    "there is no branch '{branch}' here, so the task starts from HEAD"
                ));
                head.clone()
            }),
            (None, None) => head.clone(),
        };
        // A base commit that this checkout lacks may belong to another repository, so it is stored
        // as given.
        let Some(base) = base else {
            if let Some(given) = &self.base_commit {
                warnings.push(format!("this repository has no commit {given}"));
            }
            return Ok(());
        };
        if self.branch.is_none() {
            self.branch = repo.branch()?.map(|branch| branch.parse()).transpose()?;
        }
        if head.as_ref() == Some(&base) && repo.has_uncommitted_changes_besides(plan_file)? {
            warnings.push(
                "this checkout has uncommitted changes, which the worker will not see".to_owned(),
            );
        }
        self.base_commit = Some(base);
        Ok(())
    }
}
