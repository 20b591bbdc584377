//! Whom a run starts: each `[[agent]]` in each of its roles, and a lander.

use std::{collections::HashSet, ffi::OsString, fmt, path::Path};

use crate::{
    checkout::project::{AgentRole, AgentSettings, FILE_NAME, Project},
    client::{Client, Location},
    domain::{
        Agent, Role,
        error::{Code, Error, Result},
    },
    engine::ops::task::TaskRecord,
    fleet::{
        launch::{check_runner_fits, require_cost},
        runner::{Access, Runner, Vendor},
    },
};

/// One process of a run.
pub struct Member<'a> {
    pub agent: Agent,
    pub post: Post<'a>,
    /// The store, with this member's token and signing key.
    pub location: Location,
}

pub enum Post<'a> {
    Agent {
        role: AgentRole,
        settings: &'a AgentSettings,
        /// The runner's arguments, with a program's path made absolute.
        args: Vec<OsString>,
    },
    Lander,
}

/// The `[[agent]]`s, once each is known to be able to start.
pub fn agents<'a>(project: &'a Project, store: &Location) -> Result<Vec<Member<'a>>> {
    let (mut members, mut names) = (Vec::new(), HashSet::new());
    for settings in &project.settings.agents {
        let in_file =
            |error: Error| error.about(format!("the [[agent]] {} in {FILE_NAME}", settings.name));
        if !names.insert(&settings.name) {
            let hint =
                "Give each its own name. One agent may have several roles, and several jobs.";
            return Err(in_file(Error::invalid("another has the same name", hint)));
        }
        let args = checked_args(project, settings).map_err(in_file)?;
        let location =
            signed_in(project, store, &settings.name, settings.token_file.as_deref(), false)
                .map_err(in_file)?;
        for &role in AgentRole::ALL.iter().filter(|role| settings.has_role(**role)) {
            let post = Post::Agent { role, settings, args: args.clone() };
            members.push(Member { agent: settings.name.clone(), post, location: location.clone() });
        }
    }
    Ok(members)
}

/// The project's lander, unless some task does not name it. The caller may land all of its own.
pub fn lander<'a, 't>(
    project: &Project,
    store: &Location,
    caller: &Agent,
    mut unfinished: impl Iterator<Item = &'t TaskRecord>,
) -> Result<Member<'a>> {
    let land = &project.settings.land;
    let named = land
        .agent
        .as_ref()
        .filter(|agent| unfinished.all(|task| task.lander.as_ref() == Some(agent)));
    let agent = named.unwrap_or(caller).clone();
    if project.settings.agents.iter().any(|it| it.name == agent && it.has_role(AgentRole::Work)) {
        return Err(Error::new(
            Code::LaunchRefused,
            format!(
                "{agent} would both work and land, and nobody's checks of their own work count"
            ),
            format!(
                "In {FILE_NAME}, give [land] an agent of another name, or run this under one with --agent."
            ),
        ));
    }
    let token_file = named.and(land.token_file.as_deref());
    let location = signed_in(project, store, &agent, token_file, agent == *caller);
    let location = location.map_err(|error| error.about(format!("the lander {agent}")))?;
    Ok(Member { agent, post: Post::Lander, location })
}

fn checked_args(project: &Project, settings: &AgentSettings) -> Result<Vec<OsString>> {
    let AgentSettings { name, runner, args, allow_commands, price, .. } = settings;
    name.check_can_act()?;
    let vendor: Vendor = runner.parse()?;
    check_runner_fits(name, vendor)?;
    let mut args: Vec<_> = args.iter().map(OsString::from).collect();
    match args.first_mut().filter(|_| vendor.runs_any_program()) {
        Some(program) if Path::new(program).components().count() > 1 => {
            *program = project.resolve(Path::new(program)).into();
        }
        None if vendor.runs_any_program() => {
            return Err(Error::invalid(
                format!("the runner {vendor} needs a program"),
                "Name it first in args.",
            ));
        }
        _ => {}
    }
    if *allow_commands && vendor != Vendor::Acp {
        let hint = "Leave it out. Other runners take their own options for that, in args.";
        return Err(Error::invalid("allow_commands is only for the runner acp", hint));
    }
    let hint = "Install it and put it on PATH, or take that agent out of the file.";
    let runner = Runner::new(vendor, args.clone(), Access::Default)?;
    runner.check_installed().map_err(|error| Error { hint: hint.into(), ..error })?;
    let budget = &project.settings.budget;
    if budget.task_usd.or(budget.day_usd).is_some() {
        require_cost(name, vendor, *price)?;
    }
    Ok(args)
}

/// The store as `agent` reaches it. Only the caller signs with the caller's key. A hub is asked whether it takes the token.
fn signed_in(
    project: &Project,
    store: &Location,
    agent: &Agent,
    token_file: Option<&Path>,
    is_caller: bool,
) -> Result<Location> {
    let mut location = store.clone();
    location.signing_key =
        project.signing_key_of(agent).or(location.signing_key.filter(|_| is_caller));
    if !store.is_hub() {
        return Ok(location);
    }
    location.token_file = token_file.map(|file| project.resolve(file)).or(location.token_file);
    if let Some(grant) = Client::new(location.clone(), None).grant()? {
        grant.require(Role::Agent, "run")?;
        let hint = format!(
            "On a hub, each agent needs a token of its own. Name its file with token_file in {FILE_NAME}."
        );
        grant.require_name(agent).map_err(|error| Error { hint: hint.into(), ..error })?;
    }
    Ok(location)
}

impl Member<'_> {
    pub fn has_role(&self, wanted: AgentRole) -> bool {
        matches!(self.post, Post::Agent { role, .. } if role == wanted)
    }
}

impl fmt::Display for Member<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let post = match self.post {
            Post::Agent { role: AgentRole::Work, .. } => "worker",
            Post::Agent { role: AgentRole::Review, .. } => "reviewer",
            Post::Lander => "lander",
        };
        write!(out, "the {post} {}", self.agent)
    }
}
