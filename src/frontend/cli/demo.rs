//! `batonlog demo`: a real hand-off between real processes, in a scratch repository and store.

use std::{
    cell::RefCell,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use anstyle::Style;
use serde_json::json;

use super::{exit::Exit, output, session::Session};
use crate::{
    checkout::git,
    domain::{
        error::{Error, Result},
        shell_word,
    },
    frontend::view::{self, BOLD, BUSY, DIM, WARN},
    process::Program,
};

const BROKEN: &str = "def total(prices):\n    return sum(prices[1:])\n";
const FIXED: &str = "def total(prices):\n    return sum(prices)\n";
const NEW_TEST: &str = "from cart import total\n\nassert total([2, 3]) == 5\n";

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog demo

The demo does not touch your stores or repositories. It keeps its scratch files for you to look at.")]
pub struct Args {}

struct Demo<'a> {
    session: &'a Session,
    program: PathBuf,
    dir: PathBuf,
    commands: RefCell<Vec<String>>,
}

/// One of the two agents, each in a checkout of its own.
struct Actor {
    name: &'static str,
    checkout: &'static str,
    style: Style,
}

const REQUESTER: Actor = Actor { name: "claude", checkout: "shop", style: BUSY };
const WORKER: Actor = Actor { name: "codex", checkout: "shop-clone", style: WARN };

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        git::version()?;
        let program =
            std::env::current_exe().map_err(|cause| Error::io("find this program", &cause))?;
        let dir = tempfile::Builder::new().prefix("batonlog-demo-").tempdir();
        let dir = dir.map_err(|cause| Error::io("make a temporary directory", &cause))?.keep();
        let demo = Demo { session, program, dir, commands: RefCell::default() };
        demo.set_up()?;
        demo.hand_off()?;
        let store = demo.store().display().to_string();
        let summary = json!({"dir": demo.dir.display().to_string(), "store": store, "commands": demo.commands});
        session.show(summary, |_: &serde_json::Value, text| {
            text.line("");
            text.line(format!("The store and both checkouts are left in {}", demo.dir.display()));
            text.next_command(&format!("batonlog event list --store {}", shell_word(&store)));
        })
    }
}

impl Demo<'_> {
    fn set_up(&self) -> Result<()> {
        let git = |args: &[&str]| self.start(&REQUESTER, Path::new("git"), args)?.finish();
        self.write(&REQUESTER, "cart.py", BROKEN)?;
        git(&["init", "--quiet", "--initial-branch=main"])?;
        git(&["add", "cart.py"])?;
        git(&["commit", "--quiet", "--message=Add the cart"])?;
        git(&["clone", "--quiet", ".", &format!("../{}", WORKER.checkout)]).map(drop)
    }

    fn hand_off(&self) -> Result<()> {
        self.narrate("codex has nothing to do, so it waits.")?;
        let worker_waits = self.begin(&WORKER, &["watch", "--timeout", "1m"])?;
        self.await_listener(&WORKER)?;

        self.narrate("claude, in another checkout, hands it a task.")?;
        let (goal, done) =
            ("Fix total(), which skips the first price", "A test shows that it adds every price");
        self.batonlog(
            &REQUESTER,
            &["task", "create", "--to-agent", WORKER.name, "--goal", goal, "--done", done],
        )?;

        self.narrate("codex's watch wakes.")?;
        self.end(worker_waits)?;
        self.batonlog(&WORKER, &["task", "claim", "1"])?;

        self.narrate("claude waits for the patch.")?;
        let requester_waits =
            self.begin(&REQUESTER, &["watch", "--type", "patch.ready", "--timeout", "1m"])?;
        self.await_listener(&REQUESTER)?;

        self.narrate("codex edits cart.py, adds test_cart.py, and submits.")?;
        self.write(&WORKER, "cart.py", FIXED)?;
        self.write(&WORKER, "test_cart.py", NEW_TEST)?;
        self.batonlog(
            &WORKER,
            &["task", "submit", "1", "--note", "The slice dropped the first price"],
        )?;

        self.narrate("claude's watch wakes. It reads the patch and applies it.")?;
        self.end(requester_waits)?;
        self.batonlog(&REQUESTER, &["task", "diff", "1"])?;
        self.batonlog(&REQUESTER, &["task", "apply", "1", "--commit"])?;

        self.narrate("Every step is an event in one hash-chained log.")?;
        self.batonlog(&REQUESTER, &["task", "history", "1"])?;
        self.batonlog(&REQUESTER, &["verify"])
    }

    fn batonlog(&self, actor: &Actor, args: &[&str]) -> Result<()> {
        self.end(self.begin(actor, args)?)
    }

    fn begin(&self, actor: &Actor, args: &[&str]) -> Result<Program> {
        let command = format!(
            "batonlog {}",
            args.iter().map(|arg| shell_word(arg)).collect::<Vec<_>>().join(" ")
        );
        let Actor { name, style, .. } = actor;
        self.print(&format!("{style}{name}${style:#} {BOLD}{command}{BOLD:#}\n"))?;
        self.commands.borrow_mut().push(command);
        self.start(actor, &self.program, args)
    }

    fn end(&self, program: Program) -> Result<()> {
        self.print(&view::indented(&program.finish()?, "    "))
    }

    /// Waits until the agent is listening, so that the demo shows a waiting process being woken.
    fn await_listener(&self, actor: &Actor) -> Result<()> {
        let listening = format!(r#""name":"{}","listening":true"#, actor.name);
        for _ in 0..100 {
            let agents = self.start(actor, &self.program, &["agents", "--json"])?.finish();
            if agents.is_ok_and(|agents| agents.contains(&listening)) {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        Ok(())
    }

    fn start(&self, actor: &Actor, program: &Path, args: &[&str]) -> Result<Program> {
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
            ("NO_COLOR", "1".as_ref()),
        ];
        Program::start(program, args, &self.dir.join(actor.checkout), &variables)
    }

    fn write(&self, actor: &Actor, name: &str, content: &str) -> Result<()> {
        let checkout = self.dir.join(actor.checkout);
        let written =
            fs::create_dir_all(&checkout).and_then(|()| fs::write(checkout.join(name), content));
        written.map_err(|cause| Error::io(format!("write {name}"), &cause))
    }

    fn narrate(&self, sentence: &str) -> Result<()> {
        let gap = if self.commands.borrow().is_empty() { "" } else { "\n" };
        self.print(&format!("{gap}{DIM}# {sentence}{DIM:#}\n"))
    }

    fn print(&self, text: &str) -> Result<()> {
        if self.session.json { Ok(()) } else { output::unless_unread(output::styled(text)) }
    }

    fn store(&self) -> PathBuf {
        self.dir.join("store")
    }
}
