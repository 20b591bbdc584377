//! `batonlog completions`.

use clap_complete::Shell;

use super::{exit::Exit, session::Session};
use crate::domain::error::Result;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog completions bash > ~/.local/share/bash-completion/completions/batonlog
  batonlog completions zsh > ~/.zfunc/_batonlog      # a directory in $fpath
  batonlog completions fish > ~/.config/fish/completions/batonlog.fish")]
pub struct Args {
    /// The shell to print the script for
    shell: Shell,
}

impl Args {
    pub fn run(self, session: &Session, mut root: clap::Command) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut root, "batonlog", &mut script);
        session.show_file(&String::from_utf8_lossy(&script))
    }
}
