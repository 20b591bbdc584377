//! `batonlog setup`.

use std::{env, path::Path};

use serde::Serialize;

use super::{exit::Exit, session::Session};
use crate::{
    checkout::git::Repo,
    client::remote::read_token,
    domain::{
        Agent,
        error::{Code, Error, Result},
        string_enum,
    },
    frontend::{
        setup::{self, FileChange, Harness, Invocation, Program, Scope},
        view::{BOLD, DIM, PLAIN, Text, cell},
    },
    process::{find_program, interrupt},
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog setup claude --agent mac-claude --dry-run
  batonlog setup codex --agent mac-codex
  batonlog setup opencode --remove

Setup adds the MCP server, the hooks and a skill to your existing settings. It grants no permissions.")]
pub struct Args {
    /// claude, codex or opencode
    harness: Harness,
    /// user, for every project; or project, for the checkout that you are in
    #[arg(long, default_value = "user")]
    scope: ScopeOption,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove what setup added
    #[arg(long)]
    remove: bool,
}

string_enum! {
    ScopeOption("a scope") { User = "user", Project = "project" }
}

#[derive(Serialize)]
struct SetupReport {
    harness: Harness,
    agent: Option<Agent>,
    files: Vec<FileReport>,
    changed: bool,
    dry_run: bool,
}

#[derive(Serialize)]
struct FileReport {
    path: String,
    holds: &'static str,
    action: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let agent = (!self.remove).then(|| self.agent(session)).transpose()?;
        let program = Program::find(find_program("batonlog".as_ref()))?;
        let run =
            agent.as_ref().map(|agent| self.invocation(session, agent, &program)).transpose()?;
        let scope = match self.scope {
            ScopeOption::User => Scope::User,
            ScopeOption::Project => Scope::Project(Repo::required()?.top),
        };
        let mut changes = setup::plan(self.harness, &scope, run.as_ref())?;
        if let (Program::Copy { to, .. }, Some(_)) = (&program, &run) {
            session.warn(format!("this program is in a folder that an upgrade or a cleared cache may remove, so the harness will run a copy at {}; run setup again after an upgrade", to.display()));
        }
        if !self.dry_run {
            changes.iter().try_for_each(FileChange::check_writable)?;
            if run.is_some() {
                program.put_in_place()?;
            }
            // A signal must not leave a file that is written in place half done.
            let _deferred_signals = interrupt::defer();
            changes.iter_mut().try_for_each(FileChange::write)?;
        }
        let file = |change: &FileChange| FileReport {
            path: change.path.display().to_string(),
            holds: change.holds,
            action: change.action(),
            diff: self.dry_run.then(|| change.diff()),
        };
        let files: Vec<_> = changes.iter().map(file).collect();
        for kept in files.iter().filter(|file| file.action == "kept") {
            session.warn(format!("{} is your own, so it was left as it is", kept.path));
        }
        if let (ScopeOption::Project, Some(agent)) = (self.scope, &agent) {
            session.warn(format!("these files make whoever has them act as {agent}; unless git ignores them, they go into commits and submitted patches"));
        }
        let changed = files.iter().any(|file| !["kept", "unchanged"].contains(&file.action));
        let report =
            SetupReport { harness: self.harness, agent, files, changed, dry_run: self.dry_run };
        session.show(report, |report: &SetupReport, text| self.view(report, text))
    }

    /// The agent must be named. With the login name as a default, every harness on the machine
    /// would be the same agent.
    fn agent(&self, session: &Session) -> Result<Agent> {
        if session.known_agent()?.is_some() || !session.writers().is_empty() {
            return session.agent();
        }
        let hint =
            format!("Give each harness a name of its own, as in --agent laptop-{}.", self.harness);
        Err(Error::new(Code::Usage, "setup needs the name that the agent will act under", hint))
    }

    fn invocation(
        &self,
        session: &Session,
        agent: &Agent,
        program: &Program,
    ) -> Result<Invocation> {
        let is_shared = self.scope == ScopeOption::Project;
        let program = match program {
            Program::OnPath(_) if is_shared => Path::new("batonlog"),
            program => program.path(),
        };
        let mut options = match agent.starts_with('-') {
            true => vec![format!("--agent={agent}")],
            false => vec!["--agent".to_owned(), agent.to_string()],
        };
        // Codex gives a server almost none of its environment, so even the default is spelled out.
        let location = session.client.location();
        if !(is_shared && location.is_default && env::var_os("XDG_DATA_HOME").is_none()) {
            options.extend([
                "--store".to_owned(),
                location.directory().map_or_else(|| Ok(location.name()), as_text)?,
            ]);
        }
        match &location.token_file {
            Some(file) if location.is_hub() => {
                // Check that the file can be read. If not, the value may be the token itself, given
                // by mistake.
                read_token(file)?;
                options.extend(["--token-file".to_owned(), as_text(file)?]);
            }
            None if location.is_hub() => session.warn("no token is written, so the harness must pass BATONLOG_TOKEN on; --token-file is more reliable"),
            _ if location.hides_password() => session.warn("the password is not written, so the harness must pass PGPASSWORD on"),
            _ => {}
        }
        if let Some(file) = session.client.signing_key()?.and(location.signing_key.as_ref()) {
            options.extend(["--signing-key".to_owned(), as_text(file)?]);
        }
        if location.allows_plain_http {
            options.push("--allow-plain-http".to_owned());
        }
        Ok(Invocation { program: as_text(program)?, options })
    }

    fn view(&self, report: &SetupReport, text: &mut Text) {
        let row = |file: &FileReport| {
            vec![cell(BOLD, file.action), cell(PLAIN, &file.path), cell(DIM, file.holds)]
        };
        text.table(&report.files.iter().map(row).collect::<Vec<_>>(), |place, text| {
            text.quote(report.files[place].diff.as_deref().unwrap_or_default(), "    ");
        });
        text.gap();
        let harness = self.harness;
        match &report.agent {
            _ if self.dry_run => text.line("This was a dry run: nothing was changed."),
            None if report.changed => {
                text.line(format!("batonlog is removed from {harness}. The log is untouched."))
            }
            None => text.line(format!("batonlog was not set up for {harness} in this scope.")),
            Some(agent) => {
                text.line(format!("New sessions of {harness} act as {agent}."));
                if harness == Harness::Codex {
                    text.line("Codex skips a new hook until you trust it: run /hooks in it once.");
                }
                if self.scope == ScopeOption::Project && harness != Harness::Opencode {
                    text.line(format!(
                        "{harness} will ask you to trust the project's settings first."
                    ));
                }
                text.next_command(&format!("{harness} mcp list"));
            }
        }
    }
}

fn as_text(path: &std::path::Path) -> Result<String> {
    let refusal = || {
        Error::invalid(
            format!("a settings file cannot hold the path {}, which is not UTF-8", path.display()),
            "Move it to another path.",
        )
    };
    path.to_str().map(str::to_owned).ok_or_else(refusal)
}
