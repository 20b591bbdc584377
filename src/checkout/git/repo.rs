//! Finding a git checkout, and reading its commits, branch and status.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::OnceLock,
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::{
    command::{Git, Setting},
    config::Config,
    paths::{fields, lossy_text, path_of},
};
use crate::{
    checkout::patterns::Patterns,
    domain::{
        CommitId, NextStep,
        error::{Code, Error, Result},
        phrase::phrase,
    },
    system::RealPath,
};

#[derive(Debug)]
pub struct Repo {
    /// The top of the working tree.
    pub top: PathBuf,
    /// This worktree's own git directory.
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    pub(super) config: Config,
    /// Read when it is first needed.
    pub(super) set_up_files: OnceLock<SetUpFiles>,
}

/// What a worktree held before the work began, besides its starting tree.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct SetUpFiles {
    pub keep: Patterns,
    /// The paths that `keep` named.
    pub kept: HashSet<PathBuf>,
    /// The files and the ignored directories that differed from the starting tree. A small file has its
    /// fingerprint, and a deleted one an empty one.
    pub paths: HashMap<PathBuf, Option<String>>,
    /// A file that has changed since this is the worker's.
    pub ended_at: Option<SystemTime>,
}

impl Repo {
    /// The checkout that contains `dir`. If no ancestor of `dir` has a `.git`, git is not started.
    pub fn containing(dir: &Path) -> Result<Option<Self>> {
        if !dir.ancestors().any(|dir| dir.join(".git").exists()) {
            return Ok(None);
        }
        let ask = "rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir";
        let output = Git::new(dir, &[], ask).output()?;
        if ["not a git repository", "must be run in a work tree"]
            .iter()
            .any(|words| output.stderr.contains(words))
        {
            return Ok(None);
        }
        let lines = output.checked()?;
        match lines
            .strip_suffix(b"\n")
            .unwrap_or(&lines)
            .split(|byte| *byte == b'\n')
            .collect::<Vec<_>>()[..]
        {
            [top, git_dir, common_dir] => Ok(Some(Self {
                top: path_of(top),
                git_dir: path_of(git_dir),
                common_dir: path_of(common_dir),
                config: Config::read(dir)?,
                set_up_files: OnceLock::new(),
            })),
            _ => Err(Error::new(
                Code::GitFailed,
                format!("git did not say where the checkout at {} is", dir.display()),
                phrase![
                    "Check git's version with ",
                    NextStep::Doctor,
                    ", and that the path has no line break."
                ],
            )),
        }
    }

    /// The checkout that this process is in, if it is in one.
    pub fn here() -> Result<Option<Self>> {
        Self::containing(
            &std::env::current_dir()
                .map_err(|cause| Error::io("find the working directory", &cause))?,
        )
    }

    pub fn required() -> Result<Self> {
        Self::here()?.ok_or_else(|| Self::missing("this directory"))
    }

    pub fn missing(place: &str) -> Error {
        Error::new(
            Code::NotACheckout,
            format!("{place} is not in a git checkout"),
            "Run it in a checkout of the task's repository.",
        )
    }

    /// The name of the repository's directory, which is the same from each of its worktrees.
    pub fn name(&self) -> String {
        let dir = match self.common_dir.file_name() {
            Some(name) if name.as_encoded_bytes().starts_with(b".") => self.common_dir.parent(),
            _ if !self.is_linked() => Some(&*self.top),
            _ => Some(&*self.common_dir),
        };
        let name = dir.and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        name.strip_suffix(".git").unwrap_or(&name).to_owned()
    }

    /// Whether this repository, or one of its remotes, has this name.
    pub(super) fn is_called(&self, name: &str) -> bool {
        let is_its_url = |(_, url): (&str, &str)| {
            let url = url.trim_end_matches(".git").trim_end_matches(['/', '\\', '.']);
            url.rsplit(['/', '\\', ':']).next() == Some(name)
        };
        self.name() == name || self.config.each("remote", "url").any(is_its_url)
    }

    /// The names of the files and directories that `HEAD` has at its top.
    pub fn tracked_at_top(&self) -> Result<Vec<String>> {
        let listed = self.git("ls-tree -z --name-only HEAD").output()?.stdout;
        Ok(fields(&listed).map(lossy_text).collect())
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<CommitId>> {
        self.resolve("HEAD")
    }

    /// `None` on a detached `HEAD`.
    pub fn branch(&self) -> Result<Option<String>> {
        let name = self.git("symbolic-ref -q HEAD").maybe_line()?;
        Ok(name.map(|name| name.strip_prefix("refs/heads/").unwrap_or(&name).to_owned()))
    }

    pub fn tip_of(&self, branch: &str) -> Result<Option<CommitId>> {
        match self.resolve(&format!("refs/heads/{branch}"))? {
            None => self.resolve(&format!("refs/remotes/origin/{branch}")),
            local => Ok(local),
        }
    }

    /// The full id of a commit, if this repository has it.
    pub fn find_commit(&self, id: &CommitId) -> Result<Option<CommitId>> {
        // A branch may have a hexadecimal name, and must not be mistaken for the commit.
        Ok(self.resolve(id)?.filter(|full| full.starts_with(&**id)))
    }

    /// Whether this is a linked worktree, made by `git worktree add`.
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    pub(super) fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    pub(super) fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(self.git("merge-base --is-ancestor").arg(older).arg(newer).output()?.succeeded())
    }

    pub(super) fn git<'a>(&self, words: &str) -> Git<'a> {
        Git::new(&self.top, &self.settings(), words)
    }

    /// What each run of git in this repository needs. A remote at a relative path gets its absolute
    /// one, so that a partial clone can also fetch while it fills another directory.
    pub(super) fn settings(&self) -> Vec<Setting> {
        let absolute = |remote: &str| {
            let url = self.config.get(&format!("remote.{remote}.url"))?;
            Some((format!("url.{}.insteadOf", self.remote_url(remote)?), url.to_owned()))
        };
        let remotes = self.config.promisor_remotes().into_iter().filter_map(absolute);
        remotes.chain(self.config.hooks_off()).collect()
    }

    /// A remote's URL, in a form that needs neither this repository's settings nor its directory.
    pub(super) fn remote_url(&self, remote: &str) -> Option<String> {
        let url = self.config.get(&format!("remote.{remote}.url"))?;
        let rewrites = self.config.each("url", "insteadof").filter(|(_, old)| url.starts_with(old));
        let longest = rewrites.max_by_key(|(_, old)| old.len());
        let url = longest.map_or(url.to_owned(), |(new, old)| url.replacen(old, new, 1));
        Some(self.top.join(&url).real_path().map_or(url, |path| path.display().to_string()))
    }

    /// Runs git in another repository, such as a submodule, without the user's hooks.
    pub(super) fn git_in<'a>(&self, dir: &Path, words: &str) -> Git<'a> {
        Git::new(dir, &self.config.hooks_off(), words)
    }

    pub(super) fn resolve(&self, name: &str) -> Result<Option<CommitId>> {
        let output =
            self.git("rev-parse -q --verify").arg(format!("{name}^{{commit}}")).output()?;
        if !output.succeeded() {
            return Ok(None);
        }
        Ok(String::from_utf8_lossy(&output.stdout).parse().ok())
    }
}
