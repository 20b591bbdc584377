//! `task comment`.

use super::verdict::DeliveryOption;
use crate::{
    domain::{comment::LineComment, error::Result},
    engine::ops::task::Comment,
    frontend::{
        cli::{
            exit::Exit,
            input::{TaskName, text_option},
            session::Session,
        },
        view,
    },
};

text_option!(Note, "note", "What to say about that line", required = true);

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog task comment 12 src/cart.js:40 --note 'This drops the last item'

The comment moves nothing. Send the work back with `task retry`, and the next brief has it.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    /// A file, from the top of the repository, and a line of it as delivered; or a file alone
    #[arg(value_name = "PATH:LINE")]
    place: String,
    #[command(flatten)]
    note: Note,
    #[command(flatten)]
    delivery: DeliveryOption,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let comment = LineComment::at(&self.place, self.note.read()?.unwrap_or_default())?;
        let mut caller = session.caller()?;
        let delivery = self.delivery.resolve(session, &self.task.name, &mut caller)?;
        let op = Comment { task: self.task.name, delivery, comments: vec![comment] };
        session.show(session.workspace().comment(&caller, &op)?, view::outcome::commented)
    }
}
