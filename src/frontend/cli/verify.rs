//! `batonlog verify`.

use std::path::PathBuf;

use serde::Serialize;

use super::{
    exit::Exit,
    session::Session,
    transfer::{about_export, open_export},
};
use crate::{
    checkout::{
        commit_audit::{CommitAudit, CommitProblem},
        git::{
            Repo,
            trailers::{self, Mark, Trailed},
        },
    },
    client::read_signers,
    domain::{
        audit::{Anchor, AuditReport, Checkpoint},
        error::Result,
        signing::log_audit::SignatureCounts,
    },
    engine::ops::{log::Describe, transfer::ExportReader, verify::Verify},
    frontend::view::{BAD, GOOD, Text, counted},
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog verify
  batonlog verify --git --signers allowed_signers
  batonlog verify --git --strict --range origin/main..HEAD
  batonlog verify history.jsonl --checkpoint 1204:9f2c…

If an event is damaged, the command names the first one and exits 1. To detect a log that was cut
short or rewritten from the start, give --git or a checkpoint that you kept elsewhere.")]
pub struct Args {
    /// Check this export instead of the store, or stdin if it is -
    file: Option<PathBuf>,
    /// An earlier head of the log, which it must still contain (repeatable)
    #[arg(long, value_name = "SEQ:HASH")]
    checkpoint: Vec<Checkpoint>,
    /// Also check this repository's commits: the checkpoints in their trailers, and that each makes the
    /// change that was applied
    #[arg(long)]
    git: bool,
    /// Fail on such a commit, and do not only warn
    #[arg(long, requires = "git", conflicts_with = "file")]
    strict: bool,
    /// Check only these commits, and require each to come from a task of this log
    #[arg(long, value_name = "A..B", requires = "git")]
    range: Option<String>,
    /// Also check every signature, against the keys in this allowed_signers file
    #[arg(long, value_name = "FILE")]
    signers: Option<PathBuf>,
}

#[derive(Serialize)]
struct Reply {
    #[serde(flatten)]
    log: AuditReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    commits: Option<CommitAudit>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let signers = self.signers.as_deref().map(read_signers).transpose()?;
        let (repo, workspace) = (self.git.then(Repo::required).transpose()?, session.workspace());
        let commits = repo.as_ref().map(|repo| match &self.range {
            Some(range) => trailers::in_range(repo, range).map_err(|error| error.about("--range")),
            None => trailers::trailed(repo, None, None),
        });
        let commits = commits.transpose()?.unwrap_or_default();
        let open = |path: &PathBuf| {
            ExportReader::open(open_export(session, path)?, &[]).map_err(about_export(path))
        };
        let export = self.file.as_ref().map(open).transpose()?;
        // A damaged store may not say which log it is. The audit then says what is wrong with it.
        let of_store =
            || self.git.then(|| session.read(&Describe {}).ok()).flatten().map(|log| log.log_id);
        let log_id = export.as_ref().map(|export| export.log_id.clone()).or_else(of_store);
        let is_own = |commit: &Trailed, mark: &Mark| match (&log_id, &export) {
            (Some(id), None) => workspace.is_own_mark(id, commit, mark),
            (id, _) => id.is_none() || mark.log_id.is_none() || mark.log_id == *id,
        };
        let own_marks_only = |mut commit: Trailed| {
            let (own, others): (_, Vec<_>) = std::mem::take(&mut commit.marks)
                .into_iter()
                .partition(|mark| is_own(&commit, mark));
            (Trailed { marks: own, ..commit }, !others.is_empty())
        };
        let commits: Vec<_> = commits.into_iter().map(own_marks_only).collect();

        let mut anchors: Vec<_> = commits
            .iter()
            .flat_map(|(commit, _)| &commit.marks)
            .map(|mark| mark.anchor.clone())
            .collect();
        if self.git && anchors.is_empty() {
            session.warn(
                "no commit here has a trailer of this log, so --git checked nothing against it",
            );
        }
        let given = |checkpoint: &Checkpoint| Anchor {
            checkpoint: checkpoint.clone(),
            source: "the checkpoint".to_owned(),
            task: None,
        };
        anchors.extend(self.checkpoint.iter().map(given));
        let anchored = anchors.len();
        let mut log = match export {
            Some(export) => export.verify_with(&anchors, signers.as_ref())?,
            None => session.read(&Verify { anchors, signers })?,
        };

        let repo = repo.filter(|_| self.file.is_none() && log.ok);
        let commits = repo
            .map(|repo| workspace.audit_commits(&repo, &commits, self.range.is_some()))
            .transpose()?;
        for CommitProblem { commit, problem, .. } in commits.iter().flat_map(|it| &it.problems) {
            match self.strict {
                true => log.ok = false,
                false => session.warn(format!("commit {commit:.12} {problem}")),
            }
        }
        let exit = Exit::after_check(log.ok);
        session
            .show(Reply { log, commits }, |reply, text| self.view(reply, anchored, text))
            .map(|_| exit)
    }

    fn view(&self, Reply { log, commits }: &Reply, anchored: usize, text: &mut Text) {
        if let Some(first) = log.problems.first() {
            text.styled(BAD, format!("The log does not verify, first at event {}.", first.seq));
            for problem in &log.problems {
                text.line(format!("  event {}: {}", problem.seq, problem.problem));
            }
            if log.has_more {
                text.more("These are the earliest.");
            }
            if self.signers.is_some() {
                text.line("If a key is at fault, check that the list of signers is the right one, and up to date.");
            }
            return text.line("Keep an unchanged copy of the log, and compare it with a backup or an earlier export.");
        }
        text.styled(GOOD, format!("The log is intact: {}.", counted(log.events, "event")));
        if anchored > 0 {
            text.line(format!("It agrees with {}.", counted(anchored, "checkpoint")));
        }
        if let Some(SignatureCounts { signed, unsigned }) = log.signatures {
            text.line(format!("Good signatures: {signed}. Statements with none: {unsigned}."));
        }
        if let Some(CommitAudit { matching, of_other_logs, .. }) =
            commits.as_ref().filter(|it| it.matching + it.of_other_logs > 0)
        {
            let others = if *of_other_logs > 0 {
                format!(" Commits of other logs: {of_other_logs}.")
            } else {
                String::new()
            };
            text.line(format!("Commits that hold exactly what was applied: {matching}.{others}"));
        }
        text.line(format!("Head: {}", log.head));
        if !log.ok {
            text.styled(BAD, "These commits do not verify:");
            for CommitProblem { commit, problem, .. } in commits.iter().flat_map(|it| &it.problems)
            {
                text.line(format!("  commit {commit:.12} {problem}"));
            }
        } else if self.file.is_none() {
            text.next_in_shell("replay");
        }
    }
}
