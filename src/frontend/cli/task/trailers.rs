//! `task trailers`.

use serde_json::{Value, json};

use crate::{
    domain::error::Result,
    frontend::cli::{exit::Exit, session::Session},
};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog task trailers 12 13 >> message.txt

`task apply --commit` writes these lines by itself. With them, `task get COMMIT` finds the task, and
`verify --git` checks the log against the commit.")]
pub struct Args {
    /// An applied task that the commit holds
    #[arg(value_name = "TASK", required = true)]
    tasks: Vec<String>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (workspace, mut trailers) = (session.workspace(), Vec::new());
        for name in &self.tasks {
            trailers.extend(workspace.trailers(&workspace.task(name)?)?);
        }
        session.show(json!({"trailers": trailers}), |_: &Value, text| {
            trailers.iter().for_each(|line| text.line(line));
        })
    }
}
