//! The state that every command shares: the store, the agent, the idempotency key and the output
//! format.

use std::{
    cell::{OnceCell, RefCell},
    ffi::OsString,
    path::PathBuf,
    rc::Rc,
};

use serde::Serialize;

use super::{
    environment::{login_name, parsed_variable, variable},
    exit::Exit,
    input::{self, OrEmpty, Waiting},
    orphan::OrphanCheck,
    output,
    progress::Bar,
};
use crate::{
    checkout::{Workspace, project::Project},
    client::{Client, Location, Notice, Waiter, absolute},
    compat::mempalace::{FOREIGN_LOGS, aliases},
    domain::{
        Agent, Name, NextStep, Timestamp,
        error::{Code, Error, Result},
        phrase::Wording,
    },
    engine::ops::{Answer, Caller, ReadOp, WriteOp},
    frontend::view::{
        Audience, Text,
        command_line::{self, ShellCommands},
    },
    process,
    system::shell_word,
};

pub const KEY_VARIABLE: &str = "BATONLOG_SIGNING_KEY";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Globals {
    /// A directory, a hub's URL or a postgres:// URL [env: BATONLOG_STORE] [default: batonlog in your data directory]
    #[arg(long, global = true, alias = aliases::STORE_OPTION, value_name = "STORE")]
    store: Option<OsString>,
    /// Who is acting [env: BATONLOG_AGENT] [default: your login name; on a hub, the token's]
    #[arg(long, global = true, value_name = "NAME")]
    agent: Option<Agent>,
    /// On a write, the same as --agent; on a list, wait or watch, show only what this agent wrote
    #[arg(long, global = true, value_name = "NAME")]
    from_agent: Vec<OrEmpty<Agent>>,
    /// An idempotency key: repeating a write with the same key and arguments appends nothing
    #[arg(long, global = true)]
    key: Option<Name>,
    /// The file that holds a hub's token [env: BATONLOG_TOKEN_FILE] [default: the token in BATONLOG_TOKEN]
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<OsString>,
    /// The OpenSSH key to sign with; for a public key, ssh-agent signs [env: BATONLOG_SIGNING_KEY]
    #[arg(long, global = true, value_name = "FILE")]
    signing_key: Option<OsString>,
    /// Allow a token to be sent unencrypted to another machine [env: BATONLOG_ALLOW_PLAIN_HTTP=1]
    #[arg(long, global = true)]
    allow_plain_http: bool,
    /// The project file [default: batonlog.toml at the top of the checkout]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<OsString>,
    /// Print JSON, errors included
    #[arg(long, global = true)]
    pub json: bool,
}

pub struct Session {
    pub client: Client,
    pub bar: Rc<Bar>,
    pub json: bool,
    globals: Globals,
    /// The project of the file that `--config` names, once that has been read.
    project: OnceCell<Project>,
    /// Warnings that have been printed on stderr, and must also go into the JSON reply.
    warnings: RefCell<Vec<String>>,
}

impl Session {
    pub fn new(globals: Globals) -> Result<Self> {
        let store = globals.store.clone().or_else(|| variable("BATONLOG_STORE"));
        let mut location = Location::new(store.as_deref())?;
        // A pasted hand-off line has no password. If the environment names the same store, use that
        // URL, which may have one.
        if let (None, Some(Ok(own))) =
            (location.directory(), variable("BATONLOG_STORE").map(|own| Location::new(Some(&own))))
            && own.name() == location.name()
            && !location.hides_password()
        {
            location = own;
        }
        let token_file = globals.token_file.clone().or_else(|| variable("BATONLOG_TOKEN_FILE"));
        location.foreign_logs = FOREIGN_LOGS;
        location.token_file = token_file.as_deref().map(absolute).transpose()?;
        let signing_key = globals.signing_key.clone().or_else(|| variable(KEY_VARIABLE));
        location.signing_key =
            signing_key.filter(|file| !file.is_empty()).as_deref().map(absolute).transpose()?;
        location.allows_plain_http = globals.allow_plain_http
            || variable("BATONLOG_ALLOW_PLAIN_HTTP").is_some_and(|value| value == "1");
        let bar = Rc::new(Bar::default());
        let shown = bar.clone();
        let client =
            Client::new(location, Some(Rc::new(move |done, total| shown.events(done, total))))
                .masking_if_launched(process::is_launched());
        let (project, warnings) = Default::default();
        Ok(Self { client, bar, json: globals.json, globals, project, warnings })
    }

    /// A session like this one, with the token and the key that a project file gives its agent. An option
    /// outranks those, and the environment does not. `None` if the file gives neither.
    pub fn with_defaults(
        &self,
        token_file: Option<PathBuf>,
        signing_key: Option<PathBuf>,
    ) -> Result<Option<Self>> {
        if token_file.is_none() && signing_key.is_none() {
            return Ok(None);
        }
        let token_file = self.globals.token_file.clone().or(token_file.map(Into::into));
        let signing_key = self.globals.signing_key.clone().or(signing_key.map(Into::into));
        Self::new(Globals { token_file, signing_key, ..self.globals.clone() }).map(Some)
    }

    /// The file that `--config` names.
    pub fn config_path(&self) -> Option<PathBuf> {
        self.globals.config.as_deref().map(|path| absolute(path).unwrap_or_else(|_| path.into()))
    }

    /// Makes `workspace` use that file.
    pub fn read_config(&self) -> Result<()> {
        if let (Some(path), None) = (self.config_path(), self.project.get()) {
            let _ = self.project.set(Project::read(&path)?);
        }
        Ok(())
    }

    /// The agent that `--agent` names.
    pub fn agent_option(&self) -> Option<&Agent> {
        self.globals.agent.as_ref()
    }

    /// Whether an option, and not just the environment, says who is acting.
    pub fn is_agent_given(&self) -> bool {
        self.globals.agent.is_some() || !self.writers().is_empty()
    }

    /// The option as it was given, with a space before it. A value that names no file may be the key
    /// itself, so it is not repeated.
    fn signing_key_option(&self) -> String {
        let file = self.client.location().signing_key.as_ref();
        let file = file.filter(|file| self.is_signing_key_given() && file.exists());
        file.map(|file| format!(" --signing-key {}", shell_word(&file.to_string_lossy())))
            .unwrap_or_default()
    }

    pub fn is_signing_key_given(&self) -> bool {
        self.globals.signing_key.is_some()
    }

    pub fn is_store_named(&self) -> bool {
        self.globals.store.is_some() || variable("BATONLOG_STORE").is_some()
    }

    pub fn key(&self) -> Option<Name> {
        self.globals.key.clone()
    }

    /// For a command that makes many writes, which one idempotency key cannot cover.
    pub fn refuse_key(&self, command: &str) -> Result<()> {
        let message = format!("{command} makes many writes, so it takes no --key");
        self.key().map_or(Ok(()), |_| Err(Error::new(Code::Usage, message, "Leave it out.")))
    }

    /// The values of `--from-agent`, for commands that use it as a filter.
    pub fn writers(&self) -> Vec<Agent> {
        input::all(&self.globals.from_agent)
    }

    /// The agent that `--agent` or the environment names.
    pub fn named_agent(&self) -> Result<Option<Agent>> {
        let agent = match &self.globals.agent {
            Some(agent) => Some(agent.clone()),
            None => parsed_variable("BATONLOG_AGENT")?,
        };
        if let Some(agent) = &agent {
            agent.check_can_act()?;
        }
        Ok(agent)
    }

    /// Like `named_agent`, but falls back to the agent of a hub's token.
    pub fn known_agent(&self) -> Result<Option<Agent>> {
        match self.named_agent()? {
            None => Ok(self.client.grant()?.map(|grant| grant.agent.clone())),
            named => Ok(named),
        }
    }

    /// Who is acting.
    pub fn agent(&self) -> Result<Agent> {
        self.agent_or(None)
    }

    /// The acting agent, for a command with its own synonym of `--agent`, whose value is
    /// `own_option`.
    fn agent_or(&self, own_option: Option<&Agent>) -> Result<Agent> {
        let synonyms = self.writers();
        if synonyms.len() < self.globals.from_agent.len() {
            return Err(Error::invalid(
                "--from-agent: the name is empty",
                "Name the agent that is acting.",
            ));
        }
        let mut given = own_option.into_iter().chain(&synonyms).chain(&self.globals.agent);
        let agent = match given.next() {
            Some(agent) => agent.clone(),
            None => self.named_agent()?.map_or_else(|| self.default_agent(), Ok)?,
        };
        if let Some(other) = given.find(|other| **other != agent) {
            let message = format!("the options name two agents, {agent} and {other}");
            return Err(Error::new(Code::Usage, message, "Name the one that is acting, once."));
        }
        agent.check_can_act().map(|()| agent)
    }

    pub fn caller(&self) -> Result<Caller> {
        self.caller_or(None)
    }

    pub fn caller_or(&self, own_option: Option<&Agent>) -> Result<Caller> {
        Ok(Caller::new(self.agent_or(own_option)?, self.key()))
    }

    /// Runs a read, and keeps the reply's warnings for the output.
    pub fn read<O: ReadOp>(&self, op: &O) -> Result<O::Reply> {
        self.client.get(op)
    }

    pub fn write<O: WriteOp>(&self, op: &O) -> Result<Answer<O::Reply>> {
        self.client.write(&self.caller()?, op)
    }

    /// Sends a write that claims work. If `waiting` asks for it, waits until there is work to
    /// claim.
    pub fn claim<O: WriteOp>(
        &self,
        op: &O,
        waiting: &Waiting,
        listens: bool,
    ) -> Result<Answer<O::Reply>> {
        if !waiting.is_wanted() {
            return self.write(op);
        }
        let _limit = self.client.time_limit(waiting.timeout.after);
        let (orphan, caller) = (OrphanCheck::start(), self.caller()?);
        let mut waiter = self.waiter(listens.then_some(&caller.agent))?;
        waiter.still_wanted =
            Box::new(|| output::check_reader().and_then(|()| orphan.check_can_take_work()));
        waiter.for_claim(&caller, op, waiting.timeout.after)
    }

    /// Makes a waiter that gives up once nobody reads stdout.
    pub fn waiter(&self, listener: Option<&Agent>) -> Result<Waiter<'_>> {
        let mut waiter = self.client.waiter(listener)?;
        waiter.still_wanted = Box::new(output::check_reader);
        self.tell_notices();
        Ok(waiter)
    }

    pub fn warn(&self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.has_warned(&warning) {
            self.bar.clear();
            output::warning(&warning);
            self.warnings.borrow_mut().push(warning);
        }
    }

    pub fn has_warned(&self, warning: &String) -> bool {
        self.warnings.borrow().contains(warning)
    }

    /// Prints a reply as JSON, or as the text that `view` builds. A closed pipe is not an error.
    pub fn show<T: Serialize>(
        &self,
        answer: impl Into<Answer<T>>,
        view: impl FnOnce(&T, &mut Text),
    ) -> Result<Exit> {
        output::unless_unread(self.deliver(answer.into(), output::json, view)).map(|()| Exit::Done)
    }

    /// Prints a reply that has no text form.
    pub fn show_json<T: Serialize>(&self, answer: Answer<T>) -> Result<Exit> {
        output::unless_unread(output::json(&self.with_all_warnings(answer))).map(|()| Exit::Done)
    }

    /// Prints a file that this program generated: as it is, or under `--json` as `content`.
    pub fn show_file(&self, content: &str) -> Result<Exit> {
        if self.json {
            return self.show_json(serde_json::json!({"content": content}).into());
        }
        output::text_content(content.as_bytes()).map(|()| Exit::Done)
    }

    /// Like `show`, but a closed pipe is an error. Use it when the next action depends on the reply
    /// having been printed.
    pub fn deliver<T: Serialize>(
        &self,
        answer: Answer<T>,
        as_json: fn(&Answer<T>) -> Result<()>,
        view: impl FnOnce(&T, &mut Text),
    ) -> Result<()> {
        let answer = self.with_all_warnings(answer);
        if self.json {
            return as_json(&answer);
        }
        if answer.replayed {
            output::note("This key was used for the same request before, so nothing was appended.");
        }
        let mut text = Text::new(self);
        view(&answer.reply, &mut text);
        output::styled(&text.finish())
    }

    /// Prints an error, with this session's agent and store in its commands, and returns the exit
    /// code.
    pub fn fail(&self, error: Error, format: output::ErrorFormat) -> u8 {
        self.tell_notices();
        output::error(&error, self, &self.warnings.borrow(), format)
    }

    pub fn workspace(&self) -> Workspace<'_> {
        Workspace { client: &self.client, dir: None, project: self.project.get() }
    }

    pub fn tell_notices(&self) {
        self.bar.clear();
        for notice in self.client.take_notices() {
            match notice {
                Notice::Created(place) => output::note(&format!("Created the store {place}")),
                Notice::Warning(warning) => self.warn(warning.worded(self)),
            }
        }
    }

    fn default_agent(&self) -> Result<Agent> {
        self.client.grant()?.map_or_else(login_name, |grant| Ok(grant.agent.clone()))
    }

    fn with_all_warnings<T>(&self, mut answer: Answer<T>) -> Answer<T> {
        self.tell_notices();
        answer.warnings.drain(..).for_each(|warning| self.warn(warning));
        Answer { warnings: self.warnings.take(), ..answer }
    }
}

impl Wording for Session {
    fn step(&self, step: &NextStep) -> String {
        self.own_command(&command_line::words(step))
    }
}

impl Audience for Session {
    fn me(&self) -> Option<Agent> {
        self.agent().ok()
    }

    fn now(&self) -> Timestamp {
        self.client.now()
    }

    /// The command repeats the options that chose this session's agent and store.
    fn own_command(&self, words: &str) -> String {
        let agent = self.globals.agent.clone().or_else(|| self.writers().pop());
        let location = self.client.location();
        let mut command = command_line::command(words, agent.as_ref());
        if self.globals.store.is_some() {
            command.push_str(&command_line::store_options(location));
        }
        if let Some(file) = self.config_path() {
            command.extend([" --config ", &shell_word(&file.to_string_lossy())]);
        }
        // `init --make-key` keeps a key that exists, so naming the faulty key would make no new one.
        if words != command_line::words(&NextStep::MakeKey) {
            command.push_str(&self.signing_key_option());
        }
        // A value that names no file may be the token itself, given by mistake, so it is not
        // printed.
        if let Some(file) = location
            .token_file
            .as_ref()
            .filter(|file| self.globals.token_file.is_some() && file.exists())
        {
            command.extend([" --token-file ", &shell_word(&file.to_string_lossy())]);
        }
        command
    }

    /// The reader's own commands repeat `--signing-key`. Otherwise they would be signed with whichever key
    /// the environment names.
    fn shell_command(&self, agent: Option<&Agent>, step: &NextStep) -> String {
        let command = ShellCommands { location: self.location(), agent }.step(step);
        match agent.is_some() && agent == self.me().as_ref() {
            true => command + &self.signing_key_option(),
            false => command,
        }
    }

    fn location(&self) -> &Location {
        self.client.location()
    }
}
