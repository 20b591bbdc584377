//! `batonlog init`.

use super::{exit::Exit, session::Session};
use crate::{
    checkout::project::{Starter, write_starter},
    domain::{error::Result, shell_word},
};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog init

It knows Cargo, npm, pnpm, yarn, uv, pip, Go and make. It never replaces a file that is there.")]
pub struct Args {}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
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
            let path = shell_word(path);
            text.line(format!("  git add {path} && git commit -m 'Add batonlog.toml' {path}"));
            text.next_in_shell(if agents.is_empty() { "doctor" } else { "run --help" });
        })
    }
}
