//! `batonlog init`.

use super::{exit::Exit, output, session::Session};
use crate::{
    checkout::project::{Starter, write_starter},
    client::{SigningKey, absolute},
    domain::{
        error::{Error, Result},
        signing::signers::line_for,
    },
    system::shell_word,
};

/// The characters of a name that are escaped in a file's name.
const IN_FILE_NAME: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_');

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog init
  batonlog init --make-key --agent codex >> allowed_signers

It knows Cargo, npm, pnpm, yarn, uv, pip, Go and make. It never replaces a file that is there.")]
pub struct Args {
    /// Instead, make a signing key for the acting agent, and print its line for allowed_signers. The key
    /// goes to --signing-key, or else to ~/.ssh/batonlog-NAME. One that is there already is kept
    #[arg(long)]
    make_key: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        if self.make_key {
            return make_key(session);
        }
        let starter = write_starter(&session.workspace().required_repo()?, session.config_path())?;
        for tool in starter.missing_tools() {
            session.warn(format!("the file uses {tool}, which is not on PATH"));
        }
        session.show(starter, |Starter { path, tools, agents, content }: &Starter, text| {
            text.line(match &tools[..] {
                [] => format!("Wrote {path}. No build tool was recognised, so add your own check."),
                tools => format!("Wrote {path}, for {}:", tools.join(" and ")),
            });
            text.gap();
            text.quote(content, "    ");
            text.gap();
            text.line("Read it, since its commands will be run. Then commit it:");
            let (path, message) = (shell_word(path), shell_word("Add batonlog.toml"));
            text.line(format!("  git add {path}"));
            text.line(format!("  git commit -m {message} {path}"));
            text.next_in_shell(if agents.is_empty() { "doctor" } else { "run --help" });
        })
    }
}

/// Only the line goes to stdout, so that it can be appended to a file.
fn make_key(session: &Session) -> Result<Exit> {
    let agent = session.agent()?;
    if agent.contains(['*', '?', ',', '!', '"']) {
        let message = format!("allowed_signers would read the name {agent} as a pattern");
        return Err(Error::invalid(message, "Give the agent a name without * ? , ! and \"."));
    }
    // The key in the environment is probably the user's own, and must not become another agent's too.
    let file = match session
        .client
        .location()
        .signing_key
        .clone()
        .filter(|_| session.is_signing_key_given())
    {
        Some(file) => file,
        None => absolute(
            format!(
                "~/.ssh/batonlog-{}",
                percent_encoding::utf8_percent_encode(&agent, IN_FILE_NAME)
            )
            .as_ref(),
        )?,
    };
    let created = !file.exists();
    let key = if created { SigningKey::create(&file, &agent) } else { SigningKey::read(&file) }?;
    let (path, line) = (file.to_string_lossy(), line_for(&agent, &key.public_text()));
    let made = if created { "Made" } else { "Kept" };
    output::note(&format!(
        "{made} the key {path}. To sign with it: export BATONLOG_SIGNING_KEY={}",
        shell_word(&path)
    ));
    let reply = serde_json::json!({"agent": agent, "path": path, "created": created, "key": key.fingerprint(), "line": line});
    session.show(reply, |_: &serde_json::Value, text| text.line(&line))
}
