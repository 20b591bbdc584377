//! A demo's scratch directory, and running and showing commands in it.

use std::{
    cell::{Cell, RefCell},
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use anstyle::Style;

use super::super::{output, session::Session};
use crate::{
    checkout::git,
    domain::error::{Error, Result},
    frontend::view::{self, BOLD, DIM},
    process::{Program, Shown},
    system::{self, shell_word},
};

pub struct Stage<'a> {
    session: &'a Session,
    pub program: PathBuf,
    pub dir: PathBuf,
    pub commands: RefCell<Vec<String>>,
    has_begun: Cell<bool>,
}

/// Somebody who runs commands, in a checkout of their own.
pub struct Actor {
    pub name: &'static str,
    pub checkout: &'static str,
    pub style: Style,
}

impl<'a> Stage<'a> {
    pub fn new(session: &'a Session) -> Result<Self> {
        git::version()?;
        let program =
            std::env::current_exe().map_err(|cause| Error::io("find this program", &cause))?;
        let dir = tempfile::Builder::new().prefix("batonlog-demo-").tempdir();
        let dir = dir.map_err(|cause| Error::io("make a temporary directory", &cause))?.keep();
        Ok(Self {
            session,
            program,
            dir,
            commands: RefCell::default(),
            has_begun: Cell::new(false),
        })
    }

    /// Makes a repository of the files that have been written for `actor`.
    pub fn commit_all(&self, actor: &Actor, message: &str) -> Result<()> {
        self.git(actor, &["init", "--quiet", "--initial-branch=main"])?;
        self.git(actor, &["add", "."])?;
        self.git(actor, &["commit", "--quiet", "--message", message]).map(drop)
    }

    pub fn git(&self, actor: &Actor, args: &[&str]) -> Result<String> {
        self.start(actor, Path::new("git"), args, Shown::Later)?.finish()
    }

    pub fn batonlog(&self, actor: &Actor, args: &[&str]) -> Result<()> {
        self.end(self.begin(actor, args)?)
    }

    /// Like `batonlog`, for a slow command, whose output is shown as it comes.
    pub fn watch(&self, actor: &Actor, args: &[&str]) -> Result<()> {
        self.announce(actor, args)?;
        let shown = if self.session.json { Shown::Later } else { Shown::AtOnce };
        self.start(actor, &self.program, args, shown)?.finish().map(drop)
    }

    pub fn begin(&self, actor: &Actor, args: &[&str]) -> Result<Program> {
        self.announce(actor, args)?;
        self.start(actor, &self.program, args, Shown::Later)
    }

    fn announce(&self, actor: &Actor, args: &[&str]) -> Result<()> {
        let command = format!(
            "batonlog {}",
            args.iter().map(|arg| shell_word(arg)).collect::<Vec<_>>().join(" ")
        );
        let Actor { name, style, .. } = actor;
        self.print(&format!("{style}{name}${style:#} {BOLD}{command}{BOLD:#}\n"))?;
        self.commands.borrow_mut().push(command);
        Ok(())
    }

    pub fn end(&self, program: Program) -> Result<()> {
        self.quote(&anstream::adapter::strip_str(&program.finish()?).to_string())
    }

    pub fn quote(&self, text: &str) -> Result<()> {
        self.print(&view::indented(text, "    "))
    }

    pub fn start(
        &self,
        actor: &Actor,
        program: &Path,
        args: &[&str],
        shown: Shown,
    ) -> Result<Program> {
        let (store, no_config, email) =
            (self.store(), self.dir.join("gitconfig"), OsStr::new("demo@example.com"));
        let variables = [
            ("BATONLOG_STORE", store.as_os_str()),
            ("BATONLOG_AGENT", actor.name.as_ref()),
            ("GIT_CONFIG_GLOBAL", no_config.as_os_str()),
            ("GIT_CONFIG_NOSYSTEM", "1".as_ref()),
            ("GIT_AUTHOR_NAME", actor.name.as_ref()),
            ("GIT_COMMITTER_NAME", actor.name.as_ref()),
            ("GIT_AUTHOR_EMAIL", email),
            ("GIT_COMMITTER_EMAIL", email),
            // Worktrees are kept there.
            (system::DATA_DIR_VARIABLE, self.dir.as_os_str()),
        ];
        Program::start(program, args, &self.dir.join(actor.checkout), &variables, shown)
    }

    pub fn write(&self, actor: &Actor, name: &str, content: &str) -> Result<()> {
        let checkout = self.dir.join(actor.checkout);
        let written =
            fs::create_dir_all(&checkout).and_then(|()| fs::write(checkout.join(name), content));
        written.map_err(|cause| Error::io(format!("write {name}"), &cause))
    }

    pub fn narrate(&self, sentence: &str) -> Result<()> {
        let gap = if self.has_begun.replace(true) { "\n" } else { "" };
        self.print(&format!("{gap}{DIM}# {sentence}{DIM:#}\n"))
    }

    fn print(&self, text: &str) -> Result<()> {
        if self.session.json { Ok(()) } else { output::unless_unread(output::styled(text)) }
    }

    pub fn store(&self) -> PathBuf {
        self.dir.join("store")
    }
}
