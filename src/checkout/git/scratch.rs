//! A scratch environment for git: its own indexes and object directory, with the repository's
//! objects as alternates. Nothing done in it changes a ref, an index or an object of the user's.

use std::{
    cell::Cell,
    fs, io,
    path::{Path, PathBuf},
};

use serde::Serialize;
use tempfile::TempDir;

use super::{
    command::{Git, fields, list_paths, lossy_text, nul_terminated, path_of},
    repo::Repo,
};
use crate::{
    domain::error::{Code, Error, Result},
    process::interrupt::{self, Deferred},
};

const SUBMODULE_MODE: &str = "160000";
const ABSENT_MODE: &str = "000000";

pub struct Scratch<'a> {
    pub repo: &'a Repo,
    dir: TempDir,
    indexes: Cell<u32>,
    /// Dropped after `dir`, so that an interrupt leaves nothing behind.
    _defer_signals: Deferred,
}

/// One of a scratch environment's index files.
pub struct Index<'a> {
    scratch: &'a Scratch<'a>,
    path: PathBuf,
}

/// One path that differs between two trees.
#[derive(Debug, Clone, Serialize)]
pub struct Change {
    #[serde(serialize_with = "as_text")]
    pub path: Vec<u8>,
    /// `added`, `deleted` or `modified`.
    pub change: &'static str,
    /// The old mode and the new mode.
    #[serde(skip)]
    pub(super) modes: [String; 2],
    #[serde(skip)]
    pub(super) new_id: String,
}

impl<'a> Scratch<'a> {
    pub fn new(repo: &'a Repo) -> Result<Self> {
        let defer_signals = interrupt::defer();
        let create = || {
            let dir = tempfile::Builder::new().prefix("batonlog-git-").tempdir()?;
            fs::create_dir_all(dir.path().join("objects/info"))?;
            // If the temporary directory is inside the working tree, this keeps it out of the
            // patch.
            fs::write(dir.path().join(".gitignore"), "*\n")?;
            let objects = repo.common_dir.join("objects");
            fs::write(
                dir.path().join("objects/info/alternates"),
                objects.as_os_str().as_encoded_bytes(),
            )?;
            Ok(dir)
        };
        let dir = create().map_err(|cause| Error::io("make a temporary directory", &cause))?;
        Ok(Self { repo, dir, indexes: Cell::new(0), _defer_signals: defer_signals })
    }

    pub fn git<'input>(&self, words: &str) -> Git<'input> {
        let settings = "-c core.splitIndex=false -c core.fsync=none -c index.skipHash=true";
        let git = self.repo.git(&format!("{settings} {words}"));
        git.env("GIT_OBJECT_DIRECTORY", self.objects_dir())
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
        let index = self.empty_index();
        match copy_with_time(&self.repo.git_dir.join("index"), &index.path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(Error::io("copy git's index", &cause))
            }
            _ => Ok(index),
        }
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.git("rev-parse --verify").arg(format!("{commit}^{{tree}}")).line()
    }

    /// The result of applying `patch` to `tree`, or git's reason why it does not apply.
    pub fn patched(&self, tree: &str, patch: &[u8]) -> Result<Result<String, String>> {
        let index = self.index_of(tree)?;
        let applied = index.git("apply --cached").input(patch).output()?;
        if applied.succeeded() { index.write_tree().map(Ok) } else { Ok(Err(applied.stderr)) }
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let raw = self
            .git("diff-tree -r -z --raw --no-abbrev --no-renames --ignore-submodules=none")
            .arg(from)
            .arg(to)
            .bytes()?;
        let mut raw = fields(&raw);
        let change = |(header, path): (&[u8], &[u8])| {
            let header = lossy_text(header);
            let mut words = header.trim_start_matches(':').split(' ').map(str::to_owned);
            let modes = [words.next()?, words.next()?];
            let change = match &modes {
                [old, _] if old == ABSENT_MODE => "added",
                [_, new] if new == ABSENT_MODE => "deleted",
                _ => "modified",
            };
            Some(Change { path: path.to_vec(), change, modes, new_id: words.nth(1)? })
        };
        Ok(std::iter::from_fn(|| raw.next().zip(raw.next())).filter_map(change).collect())
    }

    /// The three-way merge of two trees, or the paths that conflict.
    pub fn merge(
        &self,
        base: &str,
        ours: &str,
        theirs: &str,
    ) -> Result<Result<String, Vec<String>>> {
        if ours == base || ours == theirs {
            return Ok(Ok(theirs.to_owned()));
        }
        // Before 2.40, merge-tree takes only commits, and finds their base by itself.
        let base = self.plain_commit(base, None)?;
        let [ours, theirs] = [ours, theirs].map(|tree| self.plain_commit(tree, Some(&base)));
        // A custom driver may drop one side, and a renamed directory must not move the user's files.
        let drivers = self
            .git(r"config -z --name-only --get-regexp ^merge\.[^[:space:]]+\.driver$")
            .output()?
            .stdout;
        let plain: String = fields(&drivers)
            .map(|name| format!("--config-env={}=PLAIN_MERGE ", lossy_text(name)))
            .collect();
        let merge = format!(
            "{plain}-c merge.renames=true -c merge.directoryRenames=false \
             merge-tree --write-tree -z --name-only --no-messages"
        );
        let merged = self
            .git(&merge)
            .env("PLAIN_MERGE", "git merge-file -q %A %O %B || exit 1")
            .arg(ours?)
            .arg(theirs?)
            .output()?;
        if merged.code == Some(1) && !merged.stdout.is_empty() {
            return Ok(Err(fields(&merged.stdout).skip(1).map(lossy_text).collect()));
        }
        Ok(Ok(fields(&merged.checked()?).next().map(lossy_text).unwrap_or_default()))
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
        let mut git = self
            .git("commit-tree --no-gpg-sign -m")
            .arg("The starting tree of a batonlog task")
            .arg(tree);
        for role in ["AUTHOR", "COMMITTER"] {
            git = git
                .env(&format!("GIT_{role}_NAME"), "batonlog")
                .env(&format!("GIT_{role}_EMAIL"), "batonlog@invalid")
                .env(&format!("GIT_{role}_DATE"), "2000-01-01T00:00:00Z");
        }
        if let Some(parent) = parent {
            git = git.arg("-p").arg(parent);
        }
        git.line()
    }

    fn empty_index(&self) -> Index<'_> {
        let number = self.indexes.replace(self.indexes.get() + 1);
        Index { scratch: self, path: self.dir.path().join(format!("index-{number}")) }
    }
}

impl Index<'_> {
    pub fn git<'input>(&self, words: &str) -> Git<'input> {
        self.scratch.git(words).env("GIT_INDEX_FILE", &self.path)
    }

    pub fn write_tree(&self) -> Result<String> {
        self.git("write-tree").line()
    }

    /// The files on disk that are marked assume-unchanged or skip-worktree.
    pub fn assumed_unchanged_files(&self) -> Result<Vec<Vec<u8>>> {
        let entries = self.git("ls-files -v -z").bytes()?;
        let marked =
            fields(&entries).filter(|entry| entry[0] == b'S' || entry[0].is_ascii_lowercase());
        let on_disk =
            |path: &&[u8]| self.scratch.repo.top.join(path_of(path)).symlink_metadata().is_ok();
        Ok(marked.filter_map(|entry| entry.get(2..)).filter(on_disk).map(<[u8]>::to_vec).collect())
    }

    /// Runs `update-index` with `options` on some paths, if there are any.
    pub fn update<'p>(
        &self,
        options: &str,
        paths: impl IntoIterator<Item = &'p [u8]>,
    ) -> Result<()> {
        let paths = nul_terminated(paths);
        if paths.is_empty() {
            return Ok(());
        }
        self.git(&format!("update-index {options} -z --stdin")).input(&paths).run()
    }
}

impl Change {
    pub fn is_addition(&self) -> bool {
        self.modes[0] == ABSENT_MODE
    }

    pub fn is_deletion(&self) -> bool {
        self.modes[1] == ABSENT_MODE
    }
}

/// Input for `update-index -z --index-info` that makes the changes.
pub fn index_info(changes: &[Change]) -> Vec<u8> {
    let mut entries = Vec::new();
    for change in changes {
        entries.extend(format!("{} {}\t", change.modes[1], change.new_id).bytes());
        entries.extend(change.path.iter().chain(&[0]));
    }
    entries
}

/// Refuses changes to a submodule or a nested repository. A patch would hold only that repository's
/// commit id, and not its files.
pub fn refuse_repositories(changes: &[Change]) -> Result<()> {
    let is_repository = |change: &&Change| change.modes.iter().any(|mode| mode == SUBMODULE_MODE);
    let paths: Vec<_> =
        changes.iter().filter(is_repository).map(|change| lossy_text(&change.path)).collect();
    if paths.is_empty() { Ok(()) } else { Err(nested_repositories(&paths)) }
}

pub fn nested_repositories(paths: &[String]) -> Error {
    Error::new(
        Code::UnsupportedChange,
        format!("a patch cannot carry a nested repository or a changed submodule: {}", list_paths(paths)),
        "Remove a nested repository's .git, or ignore it. Put a submodule back with `git submodule update`.",
    )
    .with("files", paths)
}

/// Copies an index with its modification time. Git compares that time with each entry's, to detect
/// a file that was edited just as the index was written.
fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = fs::File::open(from)?;
    let mut copy = fs::File::create(to)?;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}

fn as_text<S: serde::Serializer>(path: &[u8], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&lossy_text(path))
}
