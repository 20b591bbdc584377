//! `batonlog completions`.

use clap_complete::Shell;

use super::{Exit, listed_commands, output, session::Session};
use crate::{error::Result, ops::Answer};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog completions bash > ~/.local/share/bash-completion/completions/batonlog
  batonlog completions zsh > ~/.zfunc/_batonlog      # a directory in $fpath
  batonlog completions fish > ~/.config/fish/completions/batonlog.fish")]
pub struct Args {
    /// The shell that will read it
    shell: Shell,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut listed_commands(), "batonlog", &mut script);
        print_file(session, &String::from_utf8_lossy(&script))
    }
}

/// Prints a file that this program generated: as it is, or under `--json` as `content`.
pub fn print_file(session: &Session, content: &str) -> Result<Exit> {
    if session.json {
        return session.show_json(Answer::from(serde_json::json!({"content": content})));
    }
    output::text_content(content.as_bytes()).map(|()| Exit::Done)
}
