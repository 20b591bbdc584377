//! The options that say where a task's work is to be done.

use crate::{
    checkout::PlaceOptions,
    domain::{CommitId, Name},
};

#[derive(clap::Args)]
pub struct Options {
    /// The project [default: the repository's name]
    #[arg(long, value_name = "NAME")]
    project: Option<Name>,
    /// The branch [default: the current one]
    #[arg(long)]
    branch: Option<Name>,
    /// The commit to start from, never a branch or tag [default: the branch's newest]
    #[arg(long, value_name = "COMMIT")]
    base_commit: Option<CommitId>,
    /// Make a task with no repository, to be answered with text and not a patch
    #[arg(long, conflicts_with_all = ["branch", "base_commit"])]
    no_repo: bool,
}

impl From<Options> for PlaceOptions {
    fn from(Options { project, branch, base_commit, no_repo }: Options) -> Self {
        Self { project, branch, base_commit, no_repo, plan_file: None }
    }
}
