//! All that a run can check before it spends anything, and then creating its branch and its tasks.

use std::collections::BTreeSet;

use super::{
    crew::{self, Member},
    scope::Scope,
};
use crate::{
    checkout::{
        PlaceOptions, ScriptOptions, ScriptRunner, Workspace,
        git::Repo,
        plan::PlanFile,
        project::{AgentRole, FILE_NAME, Project},
    },
    client::Client,
    domain::{
        Agent, CommitId, EventId, Name, NextStep,
        error::{Code, Error, Result},
        phrase::phrase,
        plan::PlanOutcome,
    },
    engine::ops::{
        Caller, Mode, agents,
        log::Describe,
        task::{List, Planned, TaskRecord},
    },
    fleet::land::{LandOptions, Lander, TipFailure},
};

pub struct RunOptions<'a> {
    pub caller: Agent,
    pub plan: Option<PlanFile>,
    /// The default is the project file's, or else the repository's name.
    pub project: Option<Name>,
    /// The default is the branch that is checked out.
    pub branch: Option<Name>,
    pub follows: bool,
    pub allows_red: bool,
    pub scripts: &'a ScriptOptions<'a>,
}

pub struct Prepared<'a> {
    pub scope: Scope,
    /// Empty if there is nothing to do.
    pub members: Vec<Member<'a>>,
    pub plan: Option<Name>,
    /// The log's newest event before the tasks were read.
    pub cursor: Option<EventId>,
}

struct Preflight<'a> {
    client: &'a Client,
    repo: &'a Repo,
    project: &'a Project,
    options: RunOptions<'a>,
    lander: Lander<'a>,
}

/// Nothing is created unless every check passes.
pub fn prepare<'a>(
    client: &'a Client,
    repo: &'a Repo,
    project: &'a Project,
    options: RunOptions<'a>,
) -> Result<Prepared<'a>> {
    let mut members = crew::agents(project, client.location())?;
    repo.require_identity()?;
    let landing = LandOptions {
        agent: options.caller.clone(),
        accept_from: Vec::new(),
        project: options.project.clone(),
        branch: options.branch.clone(),
        lease_ms: 0,
        scripts: options.scripts,
        report: &drop,
    };
    let preflight = Preflight {
        lander: Lander::new(client, repo, project, landing)?,
        client,
        repo,
        project,
        options,
    };
    let (tip, is_branch_new) = preflight.tip()?;
    // This also creates a store that is missing, and records the leases that have run out.
    drop(client.waiter(None)?);
    let (scope, plan) = preflight.scope(&tip, Mode::DryRun)?;
    if scope.unfinished().next().is_none() && !preflight.options.follows {
        return Ok(Prepared { scope, members: Vec::new(), plan, cursor: None });
    }
    preflight.check_parties(&scope, &members)?;
    members.push(crew::lander(project, client.location(), &scope.requester, scope.unfinished())?);
    preflight.check_keys(&members)?;
    preflight.check_tip(&tip)?;

    if is_branch_new {
        repo.create_branch(&scope.branch, &tip)?;
    }
    let cursor = client.get(&Describe {})?.tip;
    let newest =
        client.get(&List { archived: true, limit: Some(1), ..List::default() })?.tasks.pop();
    let (mut scope, plan) = preflight.scope(&tip, Mode::Write)?;
    scope.follows_from =
        preflight.options.follows.then(|| newest.map_or(1, |it| it.task.number + 1));
    Ok(Prepared { scope, members, plan, cursor })
}

impl Preflight<'_> {
    /// The commit that new tasks start from, and whether the branch has yet to be made there.
    fn tip(&self) -> Result<(CommitId, bool)> {
        let (repo, branch) = (self.repo, &self.lander.wanted.branch);
        let Some(tip) = self.lander.find_tip()? else {
            let start = repo.tip_of(branch)?.or(repo.head()?);
            let unborn = || {
                Error::invalid(
                    "this checkout has no commit yet",
                    "Commit the project's files first.",
                )
            };
            return Ok((start.ok_or_else(unborn)?, true));
        };
        if let (Some(remote), Some(local)) =
            (&self.project.settings.land.remote, repo.local_tip(branch)?)
            && !repo.contains(&tip, &local)?
        {
            self.client.warn(format!(
                "{branch} has commits that {remote} lacks. The agents will not see them until you push them"
            ));
        }
        Ok((tip, false))
    }

    /// The run's tasks, and its plan's name.
    fn scope(&self, tip: &CommitId, mode: Mode) -> Result<(Scope, Option<Name>)> {
        let (client, wanted, caller) = (self.client, &self.lander.wanted, &self.options.caller);
        let mut scope = Scope::new(caller.clone(), wanted.project.clone(), wanted.branch.clone());
        let Some(file) = self.options.plan.clone() else {
            return scope.add_unfinished(client).map(|()| (scope, None));
        };
        let place = PlaceOptions {
            project: Some(wanted.project.clone()),
            branch: Some(wanted.branch.clone()),
            base_commit: Some(tip.clone()),
            no_repo: false,
            plan_file: None,
        };
        let workspace =
            Workspace { client, dir: Some(self.repo.top.clone()), project: Some(self.project) };
        let answer = workspace.run_plan_file(
            Caller::new(caller.clone(), None).in_mode(mode),
            file,
            place,
        )?;
        let Planned { plan, tasks, dropped } = client.keep_warnings(answer);
        for entry in
            tasks.iter().filter(|it| it.outcome == PlanOutcome::Left && !it.task.state.is_final())
        {
            let fields: Vec<_> = entry.differences.iter().map(|field| field.in_words()).collect();
            let (number, fields) = (entry.task.number, fields.join(", "));
            client.warn(format!("work on task {number} has begun, so the plan does not change its {fields}. `task edit {number}` can"));
        }
        for task in dropped {
            client.warn(format!(
                "task {} is no longer in the plan, so it is left as it is",
                task.number
            ));
        }
        scope.add_with_needs(client, tasks.into_iter().map(|entry| entry.task).collect())?;
        for task in scope.tasks.values() {
            // What has landed elsewhere counts once that branch has been merged.
            let is_here = || {
                task.progress
                    .applied_commit
                    .as_ref()
                    .map_or(Ok(true), |commit| self.repo.contains(tip, commit))
            };
            let is_elsewhere = task.branch.as_ref().is_some_and(|branch| *branch != scope.branch);
            if !task.state.is_final() || (is_elsewhere && !is_here()?) {
                check_belongs(task, &scope)?;
            }
        }
        Ok((scope, Some(plan)))
    }

    /// Warns of the tasks that nobody would work on or review, and refuses a run that has nobody at all.
    fn check_parties(&self, scope: &Scope, members: &[Member]) -> Result<()> {
        let seen = self.client.get(&agents::List {})?.agents.into_iter();
        let listening: Vec<_> = seen
            .filter(|it| it.listening && it.name != scope.requester)
            .map(|it| it.name)
            .collect();
        let is_there = |agent: &Agent, role| {
            listening.contains(agent)
                || members.iter().any(|it| it.agent == *agent && it.has_role(role))
        };
        let has_started = scope.unfinished().any(|task| task.claims > 0);
        if members.is_empty() && listening.is_empty() && !has_started && !self.options.follows {
            let (message, hint) = match self.project.file {
                Some(_) => (
                    format!("{FILE_NAME} has no [[agent]], so there is nobody to start"),
                    phrase!["Add one, as `batonlog run --help` shows."],
                ),
                None => (
                    format!("this checkout has no {FILE_NAME}, so there is nobody to start"),
                    phrase!["Write one with ", NextStep::Init, "."],
                ),
            };
            return Err(Error::new(Code::LaunchRefused, message, hint));
        }
        let mut missing = BTreeSet::new();
        for task in scope.unfinished() {
            for (role, named) in
                [(AgentRole::Work, task.named_addressees()), (AgentRole::Review, &task.reviewers)]
            {
                if !named.iter().any(|agent| is_there(agent, role)) {
                    missing.extend(named.first().map(|agent| (agent, role.as_str())));
                }
            }
        }
        let has_checks = !self.project.settings.checks.is_empty();
        let is_unchecked = |task: &&TaskRecord| task.criteria.is_empty() && !has_checks;
        let is_unjudged = |task: &&TaskRecord| {
            task.reviewers.is_empty() && task.criteria.iter().any(|it| it.check.is_none())
        };
        for (task, lack) in [
            (scope.unfinished().find(is_unchecked), "neither a check nor a reviewer"),
            (scope.unfinished().find(is_unjudged), "a criterion and no reviewer"),
        ] {
            let warning = |task: &TaskRecord| {
                format!(
                    "task {} has {lack}, so it will wait for you, and so will what needs it",
                    task.number
                )
            };
            self.client.warn_all(Vec::from_iter(task.map(warning)));
        }
        for (agent, role) in missing {
            self.client.warn(format!(
                "a task waits for {agent} to {role}, but {agent} is not listening, and no [[agent]] of that name has that role"
            ));
        }
        Ok(())
    }

    /// Work that could not be signed, or whose signature would not count, would be paid for in vain.
    fn check_keys(&self, members: &[Member]) -> Result<()> {
        let caller =
            self.options.plan.as_ref().map(|_| (&self.options.caller, self.client.location()));
        for (agent, location) in
            caller.into_iter().chain(members.iter().map(|it| (&it.agent, &it.location)))
        {
            if let Some(doubt) = self
                .lander
                .vetting
                .doubt_about_writer(&Client::new(location.clone(), None), agent)?
            {
                let hint = phrase![
                    "Make each agent a key with ",
                    NextStep::MakeKey,
                    ", add its line to the signers, and name it as its signing_key."
                ];
                return Err(Error::new(Code::SigningKey, doubt, hint));
            }
        }
        Ok(())
    }

    fn check_tip(&self, tip: &CommitId) -> Result<()> {
        let (settings, branch) = (&self.project.settings, &self.lander.wanted.branch);
        ScriptRunner::new(self.client, self.project.clone(), self.options.scripts)
            .require_sandbox()?;
        if self.options.allows_red
            || (settings.checks.is_empty() && settings.worktree.setup.is_none())
        {
            return Ok(());
        }
        let Some(TipFailure { what, output }) = self.lander.try_bare(tip.clone())? else {
            return Ok(());
        };
        let message = format!(
            "{branch} fails by itself, at {tip:.12}, so no agent was started: {what}\n\n{output}"
        );
        let hint = "Mend the branch or batonlog.toml. If a task of this run is to mend it, add --allow-red.";
        Err(Error::new(Code::CriteriaNotMet, message, hint)
            .with("reason", "branch_failing")
            .with("commit", tip))
    }
}

/// A plan's earlier tasks stay as they were created. This run could not bring them to its branch.
fn check_belongs(task: &TaskRecord, scope: &Scope) -> Result<()> {
    let (fact, option) = match &task.branch {
        _ if task.from_agent != scope.requester => (format!("is {}'s", task.from_agent), "--agent"),
        Some(branch) if *branch != scope.branch => {
            (format!("is for the branch {branch}"), "--branch")
        }
        _ => return Ok(()),
    };
    let hint = format!(
        "To go on with that plan, name the same with {option}. To start afresh, give it another --name."
    );
    Err(Error::invalid(format!("the plan's task {} {fact}", task.number), hint))
}
