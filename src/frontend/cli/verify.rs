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

It names the first damaged event, and exits 1 if there is one. Only a checkpoint that was kept
elsewhere, or --git, can show that a log was cut short or rewritten from the start.")]
pub struct Args {
    /// Check this export instead of the store, or stdin if it is -
    file: Option<PathBuf>,
    /// A head that the log had earlier (repeatable)
    #[arg(long, value_name = "SEQ:HASH")]
    checkpoint: Vec<Checkpoint>,
    /// Also check the heads that `task apply --commit` left in this repository's commits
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
                "Keep a copy of it as it is, and compare it with a backup or an earlier export.",
            );
        })?;
        Ok(exit)
    }
}
