//! `batonlog hook`, which a harness runs. Its exit codes follow the harness's conventions, and an
//! error exits 0.

use std::{
    env,
    ffi::OsString,
    fs,
    io::{self, IsTerminal, Read, Write},
    sync::mpsc,
    time::Duration,
};

use serde::Deserialize;
use serde_json::json;

use super::{exit::Exit, output, session::Session};
use crate::{
    checkout::git::Repo,
    client::HookSession,
    domain::{
        Agent, NextStep,
        error::{Error, Result},
        phrase::phrase,
        string_enum,
        text::posix_word,
    },
    engine::ops::task::TaskRecord,
    frontend::view::{self, Text},
    process,
    system::Ancestors,
};

/// How long to wait for stdin. A harness normally writes at once, but may leave the pipe open and
/// empty.
const INPUT_WAIT: Duration = Duration::from_secs(2);
const INPUT_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog hook session-start --agent claude

`batonlog setup` registers these hooks. Each reads the coding agent's JSON on stdin.
  session-start   prints what is in the inbox
  prompt          prints what has arrived since
  stop            asks once for an answer to each task that the agent still holds
  wake            waits for news, prints it on stderr and exits 2, which wakes Claude Code")]
pub struct Args {
    /// session-start, prompt, stop or wake
    event: HookEvent,
}

string_enum! {
    HookEvent("a hook's event") { SessionStart = "session_start", Prompt = "prompt", Stop = "stop", Wake = "wake" }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookInput {
    session_id: Option<String>,
    stop_hook_active: Option<bool>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        // Hooks do nothing in an agent that batonlog launched, because the launcher claims and
        // delivers for it.
        if process::is_launched() {
            return Ok(Exit::Done);
        }
        let (input, agent) = (HookInput::read()?, session.agent()?);
        let hook_session = HookSession::new(
            &session.client,
            agent.clone(),
            input.session_id.as_deref().unwrap_or_default(),
        );
        let summary = |inbox| {
            let mut text = Text::for_model(session, 0);
            view::inbox::news(&mut text, &inbox, &agent);
            text.finish()
        };
        let context = match self.event {
            HookEvent::SessionStart => {
                export_identity(session, &agent);
                hook_session.everything()?.map(summary)
            }
            HookEvent::Prompt => hook_session.news()?.map(summary),
            HookEvent::Stop if input.stop_hook_active == Some(true) => None,
            HookEvent::Stop => {
                let held = hook_session.unanswered(could_be_here)?;
                (!held.is_empty()).then(|| {
                    let mut text = Text::for_model(session, 0);
                    view::inbox::reminder(&mut text, &held);
                    format!(
                        "{}\n",
                        json!({"decision": "block", "reason": text.finish().trim_end()})
                    )
                })
            }
            HookEvent::Wake if is_headless() => None,
            HookEvent::Wake => {
                let Some(inbox) = hook_session.await_news(&mut waiter(session, &agent)?)? else {
                    return Ok(Exit::Done);
                };
                output::written(io::stderr().write_all(summary(inbox).as_bytes()))?;
                return Ok(Exit::WAKE);
            }
        };
        output::styled(&context.unwrap_or_default()).map(|()| Exit::Done)
    }
}

impl HookInput {
    fn read() -> Result<Self> {
        if io::stdin().is_terminal() {
            return Ok(Self::default());
        }
        let (parsed, input) = mpsc::channel();
        std::thread::spawn(move || {
            let stdin = io::stdin().lock().take(INPUT_BYTES);
            let _ = parsed.send(serde_json::Deserializer::from_reader(stdin).into_iter().next());
        });
        let input = input.recv_timeout(INPUT_WAIT).ok().flatten().transpose();
        input.map(Option::unwrap_or_default).map_err(|cause| {
            Error::invalid(
                format!("the hook's input is not the harness's JSON: {cause}"),
                phrase!["Register the hook with ", NextStep::SetUpHarness, "."],
            )
        })
    }
}

/// Whether this session could be working on the task. Sessions share an agent name, and one in
/// another repository cannot be.
fn could_be_here(task: &TaskRecord) -> bool {
    match (&task.base_commit, Repo::here()) {
        (Some(base), Ok(Some(repo))) => !matches!(repo.find_commit(base), Ok(None)),
        _ => true,
    }
}

/// Makes a waiter that stops when the harness exits. The harness sends no notice, so watch for a
/// closed pipe or a new parent process.
fn waiter<'a>(session: &'a Session, agent: &Agent) -> Result<crate::client::Waiter<'a>> {
    let ancestors = Ancestors::now();
    let mut waiter = session.client.waiter(Some(agent))?;
    waiter.still_wanted = Box::new(move || match ancestors.has_parent_exited() {
        true => Err(Error::interrupted()),
        false => output::check_reader(),
    });
    Ok(waiter)
}

/// Whether Claude Code runs under `claude -p` or the SDK. There is then no idle session to wake,
/// and a waiting hook could block the run.
fn is_headless() -> bool {
    env::var("CLAUDE_CODE_ENTRYPOINT").is_ok_and(|entry| entry.starts_with("sdk"))
}

/// Makes the commands that Claude Code runs in a shell act as the same agent, on the same store.
fn export_identity(session: &Session, agent: &Agent) {
    let Some(path) = env::var_os("CLAUDE_ENV_FILE") else { return };
    let location = session.client.location();
    let mut variables = location.variables();
    // Never write a password to a file.
    variables.retain(|(name, _)| !(*name == "BATONLOG_STORE" && location.hides_password()));
    variables.push(("BATONLOG_AGENT", agent.to_string().into()));
    let export = |(name, value): &(&str, OsString)| {
        format!("export {name}={}\n", posix_word(&value.to_string_lossy()))
    };
    let line: String = variables.iter().map(export).collect();
    let _ = fs::File::options()
        .append(true)
        .create(true)
        .open(path)
        .and_then(|mut file| file.write_all(line.as_bytes()));
}
