//! A scratch environment for git: its own indexes and object directory, with the repository's
//! objects as alternates. Nothing done in it changes a ref or an index of the user's, or adds an
//! object that a partial clone did not fetch.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    change::Change,
    command::{Git, Setting},
    index::{Index, SCRATCH_SETTINGS},
    paths::{fields, lossy_text, path_of},
    repo::Repo,
    temp_dir::TempDir,
};
use crate::{
    domain::{
        CommitId,
        error::{Error, Result},
    },
    process::interrupt::{self, Deferred},
};

/// The author and committer of the commit that holds a task's starting tree.
pub const PLAIN_EMAIL: &str = "batonlog@invalid";

pub struct Scratch<'a> {
    pub repo: &'a Repo,
    dir: TempDir,
    indexes: Cell<u32>,
    /// What `plain_commit` has made, by tree and parent.
    plain_commits: RefCell<HashMap<(String, Option<String>), String>>,
    /// The trees of the base commits that have been looked up.
    base_trees: RefCell<HashMap<CommitId, String>>,
    /// Dropped after `dir`, so that an interrupt leaves nothing behind.
    _defer_signals: Deferred,
}

impl<'a> Scratch<'a> {
    pub fn new(repo: &'a Repo) -> Result<Self> {
        let defer_signals = interrupt::defer();
        let dir = TempDir::new("git")?;
        let fill = || {
            fs::create_dir_all(dir.path().join("objects/info"))?;
            // If the temporary directory is inside the working tree, this keeps it out of the
            // patch.
            fs::write(dir.path().join(".gitignore"), "*\n")?;
            let objects = repo.common_dir.join("objects");
            fs::write(
                dir.path().join("objects/info/alternates"),
                objects.as_os_str().as_encoded_bytes(),
            )
        };
        fill().map_err(|cause| Error::io("make a temporary directory", &cause))?;
        let (indexes, plain_commits, base_trees) = Default::default();
        Ok(Self { repo, dir, indexes, plain_commits, base_trees, _defer_signals: defer_signals })
    }

    pub fn git<'input>(&self, words: &str) -> Git<'input> {
        self.git_with(Vec::new(), words)
    }

    pub fn objects_dir(&self) -> PathBuf {
        self.dir.path().join("objects")
    }

    /// An index that holds `tree`.
    pub fn index_of(&self, tree: &str) -> Result<Index<'_>> {
        let index = self.empty_index();
        index.git("-c core.sparseCheckout=false read-tree").arg(tree).run()?;
        Ok(index)
    }

    /// A copy of the user's index.
    pub fn copy_of_users_index(&self) -> Result<Index<'_>> {
        self.empty_index().copy_users()
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.git("rev-parse --verify").arg(format!("{commit}^{{tree}}")).line()
    }

    /// Fails with `base_missing` if the repository does not have the commit.
    pub fn tree_of_base(&self, base: &CommitId) -> Result<String> {
        if let Some(tree) = self.base_trees.borrow().get(base) {
            return Ok(tree.clone());
        }
        let tree = self.tree_of(&self.repo.base(base)?)?;
        self.base_trees.borrow_mut().insert(base.clone(), tree.clone());
        Ok(tree)
    }

    /// The id of what `tree` has at `path`, or an empty string.
    pub fn id_in(&self, tree: &str, path: &[u8]) -> Result<String> {
        let list = self.git("--literal-pathspecs ls-tree --object-only");
        list.args([tree, "--"]).arg(path_of(path)).line()
    }

    /// The result of applying `patch` to `tree`, or git's reason why it does not apply.
    pub fn patched(&self, tree: &str, patch: &[u8]) -> Result<Result<String, String>> {
        let index = self.index_of(tree)?;
        let applied = index.git("apply --cached").input(patch).output()?;
        if !applied.succeeded() && !applied.lacks_object() {
            return Ok(Err(applied.stderr));
        }
        applied.checked()?;
        index.write_tree().map(Ok)
    }

    /// Two trees that differ by `patch`, found without the commit that it was made against. `None`
    /// if the repository lacks the files that it changes.
    ///
    /// As in `git am --3way`, the first tree holds only the old versions of those files, which the
    /// patch names by their ids. Failing that, it is `nearby`, if each hunk fits there at the line that
    /// it names. At another line, the same context may belong to other code.
    pub fn ends_of(&self, patch: &[u8], nearby: &str) -> Result<Option<[String; 2]>> {
        let (index, old_files) = (self.index_of(nearby)?, self.empty_index());
        let build = index.git("apply --build-fake-ancestor").arg(&old_files.path).input(patch);
        if build.output()?.succeeded() {
            let from = old_files.write_tree()?;
            if let Ok(to) = self.patched(&from, patch)? {
                return Ok(Some([from, to]));
            }
        }
        let applied = index.git("apply --cached --verbose").input(patch).output()?;
        let fits =
            applied.succeeded() && !applied.stderr.lines().any(|it| it.starts_with("Hunk #"));
        fits.then(|| Ok([nearby.to_owned(), index.write_tree()?])).transpose()
    }

    /// `tree` with some changes made to it.
    pub fn edited(&self, tree: &str, changes: Vec<Change>) -> Result<String> {
        if changes.is_empty() {
            return Ok(tree.to_owned());
        }
        let index = self.index_of(tree)?;
        index.make(changes)?;
        index.write_tree()
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let raw = self
            .git("diff-tree -r -z --raw --no-abbrev --no-renames --ignore-submodules=none")
            .arg(from)
            .arg(to)
            .bytes()?;
        Ok(Change::parse_all(&raw))
    }

    /// The old and the new path of each file that was renamed between two trees.
    pub fn renames(&self, from: &str, to: &str) -> Result<Vec<[Vec<u8>; 2]>> {
        let diff = self.git("diff-tree -r -z -M --diff-filter=R --name-status");
        let listed = diff.arg(from).arg(to).bytes()?;
        let listed: Vec<_> = fields(&listed).collect();
        Ok(listed.chunks_exact(3).map(|rename| [rename[1].to_vec(), rename[2].to_vec()]).collect())
    }

    /// The three-way merge of two trees, or the paths that conflict.
    pub fn merge(
        &self,
        base: &str,
        ours: &str,
        theirs: &str,
    ) -> Result<Result<String, Vec<String>>> {
        let (tree, conflicts) = self.merge_with_markers(base, ours, theirs)?;
        Ok(conflicts.map_or(Ok(tree), Err))
    }

    /// The three-way merge of two trees, with each conflict marked in its file as git marks it, and the
    /// paths that conflict if it is not clean.
    pub fn merge_with_markers(
        &self,
        base: &str,
        ours: &str,
        theirs: &str,
    ) -> Result<(String, Option<Vec<String>>)> {
        if ours == base || ours == theirs {
            return Ok((theirs.to_owned(), None));
        } else if theirs == base {
            return Ok((ours.to_owned(), None));
        }
        // Before 2.40, merge-tree takes only commits, and finds their base by itself.
        let base = self.plain_commit(base, None)?;
        let [ours, theirs] = [ours, theirs].map(|tree| self.plain_commit(tree, Some(&base)));
        // A custom driver may drop one side, and a renamed directory must not move the user's files.
        let plain = |(name, _)| {
            (format!("merge.{name}.driver"), "git merge-file -q %A %O %B || exit 1".into())
        };
        let drivers = self.repo.config.each("merge", "driver").map(plain).collect();
        let merge = "-c merge.renames=true -c merge.directoryRenames=false \
                     merge-tree --write-tree -z --name-only --no-messages";
        let merged = self.git_with(drivers, merge).arg(ours?).arg(theirs?).output()?;
        let has_conflicts = merged.code == Some(1) && !merged.stdout.is_empty();
        let printed = if has_conflicts { merged.stdout } else { merged.checked()? };
        let mut printed = fields(&printed).map(lossy_text);
        Ok((printed.next().unwrap_or_default(), has_conflicts.then(|| printed.collect())))
    }

    /// Copies `objects` from this environment into the repository, with every object that they
    /// refer to and that the commit `parent` does not have.
    pub fn publish(&self, objects: &[&str], parent: &str) -> Result<()> {
        let wanted = format!("{}\n^{parent}\n", objects.join("\n"));
        let pack =
            self.git("pack-objects -q --revs --local --stdout").input(wanted.as_bytes()).bytes()?;
        self.repo.git("unpack-objects -q").input(&pack).run()
    }

    /// Makes a commit with a fixed author, date and message. It needs no identity or signing key
    /// from the user, and has the same id on every machine.
    pub fn plain_commit(&self, tree: &str, parent: Option<&str>) -> Result<String> {
        let key = (tree.to_owned(), parent.map(str::to_owned));
        if let Some(commit) = self.plain_commits.borrow().get(&key) {
            return Ok(commit.clone());
        }
        let mut git = self
            .git("commit-tree --no-gpg-sign -m")
            .arg("The starting tree of a batonlog task")
            .arg(tree);
        for role in ["AUTHOR", "COMMITTER"] {
            git = git
                .env(&format!("GIT_{role}_NAME"), "batonlog")
                .env(&format!("GIT_{role}_EMAIL"), PLAIN_EMAIL)
                .env(&format!("GIT_{role}_DATE"), "2000-01-01T00:00:00Z");
        }
        if let Some(parent) = parent {
            git = git.arg("-p").arg(parent);
        }
        git.line()
            .inspect(|commit| drop(self.plain_commits.borrow_mut().insert(key, commit.clone())))
    }

    pub fn empty_index(&self) -> Index<'_> {
        let number = self.indexes.replace(self.indexes.get() + 1);
        let path = self.dir.path().join(format!("index-{number}"));
        Index { repo: self.repo, path, scratch_objects: Some(self.objects_dir()) }
    }

    fn git_with<'input>(&self, mut settings: Vec<Setting>, words: &str) -> Git<'input> {
        settings.extend(self.repo.settings());
        Git::new(&self.repo.top, &settings, &format!("{SCRATCH_SETTINGS} {words}"))
            .env("GIT_OBJECT_DIRECTORY", self.objects_dir())
    }
}

impl Drop for Scratch<'_> {
    /// Gives the repository what a partial clone has fetched, so that it is not fetched again.
    fn drop(&mut self) {
        let packs = fs::read_dir(self.objects_dir().join("pack")).into_iter().flatten().flatten();
        for mark in packs.map(|entry| entry.path()) {
            if mark.extension().is_some_and(|extension| extension == "promisor") {
                let _ = copy_pack(&mark, &self.repo.common_dir.join("objects/pack"));
            }
        }
    }
}

/// Git uses a pack once its index is there, so that is copied last.
fn copy_pack(pack: &Path, to: &Path) -> io::Result<()> {
    for part in ["promisor", "pack", "idx"].map(|extension| pack.with_extension(extension)) {
        // `git gc` removes files with this prefix, if a kill leaves one.
        let mut copy = tempfile::Builder::new().prefix("tmp_pack_").tempfile_in(to)?;
        io::copy(&mut fs::File::open(&part)?, &mut copy)?;
        copy.as_file().sync_all()?;
        copy.as_file().set_permissions(part.metadata()?.permissions())?;
        copy.persist(to.join(part.file_name().unwrap_or_default()))?;
    }
    Ok(())
}
