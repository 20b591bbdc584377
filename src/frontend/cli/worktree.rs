//! `batonlog worktree`.

use std::path::PathBuf;

use serde::Serialize;

use super::{exit::Exit, session::Session};
use crate::{
    checkout::worktrees::{self, Listed, WorktreeState},
    domain::error::Result,
    frontend::view::{PLAIN, Text, WARN, cell, header},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the worktrees that are kept for agents and checks
    #[command(after_help = "Example:\n  batonlog worktree list")]
    List(Root),
    /// Remove the idle worktrees, or the ones that you name
    #[command(after_help = "\
Examples:
  batonlog worktree remove
  batonlog worktree remove --force ~/.local/share/batonlog-worktrees/shop-task-12-x4k2pq

A worktree that is in use is never removed.")]
    Remove(Remove),
}

#[derive(clap::Args)]
pub struct Root {
    /// Where the worktrees are [default: batonlog-worktrees in your data directory; on macOS, ~/.batonlog-worktrees]
    #[arg(long, value_name = "DIR")]
    worktrees: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Remove {
    /// A path that `worktree list` shows
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also remove those that may hold changes that the log does not
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    root: Root,
}

#[derive(Serialize)]
struct Reply {
    worktrees: Vec<Listed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    removed: Option<Vec<Listed>>,
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (Self::List(root) | Self::Remove(Remove { root, .. })) = &self;
        let root =
            root.worktrees.clone().unwrap_or_else(|| session.client.location().worktrees_dir());
        let removed = match &self {
            Self::List(_) => None,
            Self::Remove(Remove { paths, force, .. }) => {
                Some(worktrees::remove(&root, paths, *force)?)
            }
        };
        session.show(Reply { worktrees: worktrees::list(&root), removed }, describe)
    }
}

fn describe(Reply { worktrees, removed }: &Reply, text: &mut Text) {
    removed.iter().flatten().for_each(|worktree| text.line(format!("Removed {}", worktree.path)));
    if worktrees.is_empty() {
        return text.line("There are no worktrees.");
    }
    let row = |Listed { path, checkout, purpose, state }: &Listed| {
        let style = if *state == WorktreeState::HoldsWork { WARN } else { PLAIN };
        let state = state.to_string().replace('_', " ");
        vec![cell(style, state), cell(PLAIN, purpose), cell(PLAIN, path), cell(PLAIN, checkout)]
    };
    let rows = [header(&["STATE", "USE", "PATH", "CHECKOUT"])].into_iter();
    text.table(&rows.chain(worktrees.iter().map(row)).collect::<Vec<_>>(), |_, _| {});
}
