//! Putting the changes of an earlier attempt into a checkout.

use super::{
    change::Change,
    files,
    paths::{fields, list_paths, lossy_text, nul_terminated},
    repo::Repo,
    scratch::Scratch,
};
use crate::domain::error::{Code, Error, Result};

impl Repo {
    /// The files that a patch changes. A renamed one is listed under its new name.
    pub fn paths_of_patch(&self, patch: &[u8]) -> Result<Vec<Vec<u8>>> {
        let listed = self.git("apply --numstat -z").input(patch).bytes()?;
        let path = |line: &[u8]| line.splitn(3, |byte| *byte == b'\t').nth(2).map(<[u8]>::to_vec);
        Ok(fields(&listed).filter_map(path).collect())
    }

    /// Writes and stages `patch`, which is against `HEAD`, and returns the submodules whose commit it
    /// changes. Staging keeps a file that is ignored but was delivered.
    ///
    /// Unless `may_overwrite` is set, an untracked file in the way is an error.
    pub fn put_changes(&self, patch: &[u8], may_overwrite: bool) -> Result<Vec<String>> {
        let scratch = Scratch::new(self)?;
        let refusal = |problem: String, hint: &str| Error::new(Code::Conflict, problem, hint);
        let head = scratch.tree_of("HEAD")?;
        let tree = scratch.patched(&head, patch)?.map_err(|why| {
            let problem =
                format!("the task's kept changes do not apply to its starting tree ({why})");
            refusal(problem, "Its requester can retry it without them.")
        })?;
        let changes = scratch.changes(&head, &tree)?;
        let on_disk: Vec<_> = changes.iter().filter_map(Change::on_disk).collect();
        let obstacles =
            if may_overwrite { Vec::new() } else { files::obstacles(&self.top, &on_disk) };
        if !obstacles.is_empty() {
            let problem =
                format!("the task's kept changes would overwrite {}", list_paths(&obstacles));
            return Err(refusal(problem, "Move those files away."));
        }
        let commit = scratch.plain_commit(&tree, Some("HEAD"))?;
        scratch.publish(&[&commit], "HEAD")?;
        let restore = "--literal-pathspecs restore --staged --worktree --ignore-skip-worktree-bits \
                       --pathspec-file-nul --pathspec-from-file=- --source";
        let paths = nul_terminated(changes.iter().map(|change| &*change.path));
        self.git(restore).arg(commit).input(&paths).run()?;
        Ok(changes
            .iter()
            .filter(|it| it.touches_submodule())
            .map(|it| lossy_text(&it.path))
            .collect())
    }
}
