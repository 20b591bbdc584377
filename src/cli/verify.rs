//! `batonlog verify`.

use super::{
    Exit,
    session::Session,
    view::{BAD, GOOD, counted},
};
use crate::{domain::audit::Report, error::Result, ops::log::Verify};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog verify

It names the first damaged event, and exits 1 if there is one.")]
pub struct Args {}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let report = session.read(&Verify {})?;
        let exit = Exit::after_check(report.ok);
        session.show(report, |report: &Report, text| {
            let Some(first) = report.problems.first() else {
                text.styled(
                    GOOD,
                    format!("The log is intact: {}.", counted(report.events, "event")),
                );
                text.line(format!("Head: {}:{}", report.head.seq, report.head.hash));
                return text.next("task list");
            };
            text.styled(BAD, format!("The log is damaged, first at event {}.", first.seq));
            for problem in &report.problems {
                text.line(format!("  event {}: {}", problem.seq, problem.problem));
            }
            if report.has_more {
                text.more("These are the earliest.");
            }
            text.line("Keep a copy of the store as it is, and restore it from a backup.");
        })?;
        Ok(exit)
    }
}
