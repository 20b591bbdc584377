//! `batonlog verify`.

use std::path::PathBuf;

use super::{
    exit::Exit,
    session::Session,
    transfer::{about_export, open_export},
};
use crate::{
    checkout::git::{Repo, trailers},
    domain::{
        audit::{Anchor, AuditReport, Checkpoint},
        error::Result,
    },
    engine::ops::{transfer::ExportReader, verify::Verify},
    frontend::view::{BAD, GOOD, counted},
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog verify
  batonlog verify --git
  batonlog verify history.jsonl --checkpoint 1204:9f2c…

If an event is damaged, the command names the first one and exits 1. To detect a log that was cut
short or rewritten from the start, give --git or a checkpoint that you kept elsewhere.")]
pub struct Args {
    /// Check this export instead of the store, or stdin if it is -
    file: Option<PathBuf>,
    /// An earlier head of the log, which it must still contain (repeatable)
    #[arg(long, value_name = "SEQ:HASH")]
    checkpoint: Vec<Checkpoint>,
    /// Also check the checkpoints that `task apply --commit` wrote into this repository's commit messages
    #[arg(long)]
    git: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let mut anchors =
            if self.git { trailers::anchors(&Repo::required()?)? } else { Vec::new() };
        if self.git && anchors.is_empty() {
            session.warn(
                "no commit in this repository has a batonlog trailer, so --git checked nothing",
            );
        }
        anchors.extend(self.checkpoint.into_iter().map(|checkpoint| Anchor {
            checkpoint,
            source: "the checkpoint".to_owned(),
            task: None,
        }));
        let anchored = anchors.len();
        let report = match &self.file {
            Some(path) => ExportReader::open(open_export(session, path)?, &anchors)
                .map_err(about_export(path))?
                .verify()?,
            None => session.read(&Verify { anchors })?,
        };
        let exit = Exit::after_check(report.ok);
        session.show(report, |report: &AuditReport, text| {
            let Some(first) = report.problems.first() else {
                text.styled(
                    GOOD,
                    format!("The log is intact: {}.", counted(report.events, "event")),
                );
                if anchored > 0 {
                    text.line(format!("It agrees with {}.", counted(anchored, "checkpoint")));
                }
                text.line(format!("Head: {}", report.head));
                if self.file.is_none() {
                    text.next_in_shell("replay");
                }
                return;
            };
            text.styled(BAD, format!("The log does not verify, first at event {}.", first.seq));
            for problem in &report.problems {
                text.line(format!("  event {}: {}", problem.seq, problem.problem));
            }
            if report.has_more {
                text.more("These are the earliest.");
            }
            text.line(
                "Keep an unchanged copy of the log, and compare it with a backup or an earlier export.",
            );
        })?;
        Ok(exit)
    }
}
