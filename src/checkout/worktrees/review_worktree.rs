//! A worktree of a delivery, for a reviewer to read. Nothing is set up there, and nothing is kept.

use std::path::{Path, PathBuf};

use super::slot::{Slot, Use};
use crate::{
    checkout::{
        git::{Change, Filling, Repo, StartTree, paths::path_of},
        patterns::Patterns,
        project::Protected,
        workspace::Workspace,
    },
    domain::error::Result,
    engine::ops::task::TaskRecord,
};

/// The files and directories from which agent programs take instructions, hooks and servers, in lower
/// case. Each counts at any depth.
const HARNESS_NAMES: &str = "claude.md claude.local.md agents.md agents.override.md agent.md gemini.md \
    qwen.md context.md copilot-instructions.md .mcp.json opencode.json opencode.jsonc .cursorrules \
    .windsurfrules .clinerules .goosehints .rules .claude .codex .agents .opencode .gemini .qwen .cursor \
    .windsurf .kiro .env";
/// The same, inside `.github`.
const GITHUB_NAMES: &str = "instructions agents hooks skills prompts";

pub struct ReviewWorktree<'a> {
    repo: &'a Repo,
    pub path: PathBuf,
    /// The delivered changes that it lacks, because they could steer the reviewer.
    pub held_back: Vec<String>,
    slot: Slot,
}

impl<'a> ReviewWorktree<'a> {
    /// Makes one in `root`. `start` is what the delivery is against, and `patch` may be empty.
    pub fn make(
        workspace: &Workspace,
        repo: &'a Repo,
        root: &Path,
        start: StartTree,
        patch: &[u8],
    ) -> Result<Self> {
        let project = workspace.project_of(Some(repo))?;
        let protected = Protected::of(&project, repo);
        let (start, held_back) = if patch.is_empty() {
            (start, Vec::new())
        } else {
            let is_held_back =
                |it: &Change| steers_harness(it) || protected.is_always_protected(it);
            let (commit, held_back) = repo.commit_for_review(&start, patch, is_held_back)?;
            (StartTree::at(commit), held_back)
        };
        let (slot, nothing) = (Slot::take(root, repo, Use::Review)?.0, Patterns::default());
        let path = slot.tree();
        let mut filling = Filling::new(&path, &slot.dir, &nothing);
        repo.add_worktree_again(&start, &repo.origin(), &mut filling)?;
        workspace.client.warn_all(filling.warnings);
        Ok(Self { repo, path, held_back, slot })
    }

    /// Frees the worktree. Its next use undoes whatever was changed there.
    pub fn release(self) -> Result<()> {
        self.repo.forget_worktree(&self.path)?;
        self.slot.release(None)
    }
}

impl Workspace<'_> {
    /// The tree that the task's delivery is against. `None` for a task with no repository.
    pub fn start_of_delivery(&self, task: &TaskRecord) -> Result<Option<StartTree>> {
        self.start_of_patch(task, task.patch.as_ref().and_then(|patch| patch.base_commit.as_ref()))
    }
}

fn steers_harness(change: &Change) -> bool {
    let path = path_of(&change.path).to_string_lossy().to_lowercase();
    let names: Vec<_> = path.split(['/', '\\']).collect();
    let is_among = |list: &str, name: &str| list.split_whitespace().any(|known| known == name);
    names.iter().any(|name| is_among(HARNESS_NAMES, name))
        || names.windows(2).any(|pair| pair[0] == ".github" && is_among(GITHUB_NAMES, pair[1]))
        || names.last() == Some(&".github")
}
