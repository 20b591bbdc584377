//! A repository that stands in for one of the user's. It borrows that one's objects, and has copies of
//! its refs and settings. So git behaves the same in it, and nothing done in it reaches the user's.
//!
//! It is written as plain files, because its directory has been another program's and git must not
//! run there.

use std::{
    fmt::Write,
    fs, io,
    path::{Path, PathBuf},
};

use super::{files, index::copy_with_time, paths::path_of, repo::Repo};
use crate::{
    domain::error::{Error, Result},
    system::RealPath,
};

/// The sections and settings that decide how files are stored, compared and committed.
const COPIED_SETTINGS: &str = "filter. diff. merge. lfs. user.name user.email submodule. branch. \
    core.autocrlf core.eol core.filemode core.ignorecase core.symlinks core.precomposeunicode \
    extensions.objectformat extensions.partialclone remote.";
const COPIED_FILES: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];
/// Git's own entries in its directory. So are those with a capital letter, such as `HEAD`.
const GITS_OWN: &str = "objects refs logs hooks info config index packed-refs shallow worktrees \
    modules branches description rebase- sequencer rr-cache commondir gitdir locked reftable lfs \
    sharedindex gc. fsmonitor batonlog";
/// How much of a git directory is copied for the sake of its filters.
const FILTER_ENTRIES: usize = 1000;
const FILTER_FILE_BYTES: u64 = 1 << 20;
/// Git follows this many steps from one object directory to the next.
const ALTERNATE_DEPTH: usize = 5;

pub struct StandIn<'a> {
    pub source: &'a Repo,
    pub work_tree: &'a Path,
    pub git_dir: &'a Path,
    pub head: &'a str,
    /// The index that describes the files in `work_tree`.
    pub index: &'a Path,
    /// A check gets the local branches, and can neither push nor read a remote's password. An agent
    /// gets the remotes as they are.
    pub is_for_check: bool,
}

/// The object directories that stand-ins borrow.
#[derive(Default)]
pub struct Borrowed {
    /// The directory in which a sandbox will show them, if their own paths are hidden in it.
    pub shown_in: Option<PathBuf>,
    /// Each one, with the path by which the stand-ins know it.
    pub dirs: Vec<(PathBuf, PathBuf)>,
}

impl StandIn<'_> {
    pub fn write(&self, borrowed: &mut Borrowed) -> Result<()> {
        let Self { source, work_tree, git_dir, head, .. } = *self;
        let list =
            source.git("for-each-ref --format=%(objectname)%20%(refname) refs/tags refs/remotes");
        let mut refs = list.args(self.is_for_check.then_some("refs/heads")).bytes()?;
        if !self.is_for_check {
            // With this, only the agent's own commits count as unpushed.
            refs.extend(format!("{head} refs/remotes/batonlog/start\n").bytes());
        }
        let alternates = borrowed.add(&source.common_dir.join("objects"));
        let write = || {
            for dir in ["objects/info", "refs", "info"] {
                fs::create_dir_all(git_dir.join(dir))?;
            }
            fs::write(git_dir.join("objects/info/alternates"), alternates)?;
            fs::write(git_dir.join("packed-refs"), refs)?;
            fs::write(git_dir.join("HEAD"), format!("{head}\n"))?;
            fs::write(git_dir.join("config"), self.config())?;
            for name in COPIED_FILES.iter().filter(|it| source.common_dir.join(it).is_file()) {
                fs::copy(source.common_dir.join(name), git_dir.join(name))?;
            }
            copy_with_time(self.index, &git_dir.join("index"))?;
            copy_filter_files(source, git_dir)?;
            if git_dir.parent() == Some(work_tree) { Ok(()) } else { point_at(work_tree, git_dir) }
        };
        write().map_err(|cause| Error::io(format!("write {}", git_dir.display()), &cause))
    }

    fn config(&self) -> String {
        let mut config = String::new();
        let mut set = |name: &str, value: &str| {
            let quoted =
                |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            let (section, key) = name.rsplit_once('.').unwrap_or_default();
            let _ = match section.split_once('.') {
                Some((section, sub)) => write!(config, "[{section} \"{}\"]", quoted(sub)),
                None => write!(config, "[{section}]"),
            };
            let _ = writeln!(config, "\n\t{key} = \"{}\"", quoted(value));
        };
        set("core.repositoryformatversion", "1");
        if self.git_dir.parent() != Some(self.work_tree) {
            set("core.worktree", &self.work_tree.to_string_lossy());
        }
        let is_copied =
            |name: &str| COPIED_SETTINGS.split_whitespace().any(|it| name.starts_with(it));
        for (name, value) in self.source.config.all().filter(|(name, _)| is_copied(name)) {
            let remote = name.strip_prefix("remote.").and_then(|name| name.strip_suffix(".url"));
            let url = remote.and_then(|remote| self.source.remote_url(remote));
            let value = url.as_deref().unwrap_or(value);
            if !self.is_for_check {
                set(name, value);
            } else if !name.ends_with(".pushurl") {
                set(name, &without_login(value));
                remote.inspect(|remote| set(&format!("remote.{remote}.pushurl"), "/dev/null"));
            }
        }
        config
    }
}

impl Borrowed {
    /// Adds `objects` and the directories that it borrows in turn. Returns them as git lists them.
    fn add(&mut self, objects: &Path) -> Vec<u8> {
        let (mut level, mut listed) = (vec![objects.to_owned()], Vec::new());
        for _ in 0..=ALTERNATE_DEPTH {
            for dir in std::mem::take(&mut level).iter().filter_map(|dir| dir.real_path().ok()) {
                let others = fs::read(dir.join("info/alternates")).unwrap_or_default();
                let others = others.split(|byte| *byte == b'\n').filter(|line| !line.is_empty());
                level.extend(others.map(|other| dir.join(path_of(other))));
                let name = format!("objects-{}", self.dirs.len());
                let shown = self.shown_in.as_ref().map_or_else(|| dir.clone(), |it| it.join(name));
                listed.extend([shown.as_os_str().as_encoded_bytes(), b"\n"].concat());
                self.dirs.push((dir, shown));
            }
        }
        listed
    }
}

/// Writes the `.git` file that gives `work_tree` its git directory.
pub fn point_at(work_tree: &Path, git_dir: &Path) -> io::Result<()> {
    let pointer = [b"gitdir: ", git_dir.as_os_str().as_encoded_bytes(), b"\n"].concat();
    fs::write(work_tree.join(".git"), pointer)
}

/// A filter such as git-crypt's keeps its key in the git directory, and each worktree has its own.
/// Nothing says which files a filter needs, so this copies the small ones that are not git's.
pub fn copy_filter_files(source: &Repo, git_dir: &Path) -> io::Result<()> {
    let filters = ["smudge", "clean", "process"].map(|key| source.config.each("filter", key));
    if filters.into_iter().flatten().all(|(name, _)| name == "lfs") {
        return Ok(());
    }
    let is_gits = |name: &str| {
        name.contains(char::is_uppercase)
            || GITS_OWN.split_whitespace().any(|it| name.starts_with(it))
    };
    let entries = |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten();
    let own = entries(&source.git_dir).filter(|it| !is_gits(&it.file_name().to_string_lossy()));
    let mut todo: Vec<_> =
        own.map(|entry| (entry.path(), git_dir.join(entry.file_name()))).collect();
    for _ in 0..FILTER_ENTRIES {
        let Some((from, to)) = todo.pop() else { break };
        if files::is_dir(&from) {
            fs::create_dir_all(&to)?;
            todo.extend(entries(&from).map(|entry| (entry.path(), to.join(entry.file_name()))));
        } else if from.metadata().is_ok_and(|it| it.is_file() && it.len() <= FILTER_FILE_BYTES) {
            fs::copy(from, to)?;
        }
    }
    Ok(())
}

/// An HTTP URL without the `user:password@` before its host.
fn without_login(value: &str) -> String {
    match value.split_once("://") {
        Some((scheme @ ("http" | "https"), rest)) => {
            let host_at = rest.split('/').next().and_then(|host| host.rfind('@'));
            format!("{scheme}://{}", &rest[host_at.map_or(0, |at| at + 1)..])
        }
        _ => value.to_owned(),
    }
}
