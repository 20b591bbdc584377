//! Copying the ignored files that `.worktreeinclude` names into a worktree.

use std::{fs, io, path::Path};

use super::{
    files,
    paths::{fields, path_of},
    repo::Repo,
    temp_dir::TempDir,
    tree_files::remove_any,
};
use crate::{
    checkout::file_kinds::read_start,
    domain::{
        error::{Code, Error, Result},
        limits, text,
    },
    system::{self, RealPath},
};

const LIST: &str = ".worktreeinclude";
const MOST_FILES: usize = 500_000;

impl Repo {
    /// Copies the files that are wanted from this checkout to the worktree `to`. Returns whether there
    /// were any to copy. A file that `to` has already is replaced only if `may_replace` says so.
    pub fn copy_included_files(
        &self,
        to: &Path,
        is_wanted: impl Fn(&Path) -> bool,
        may_replace: impl Fn(&Path) -> bool,
    ) -> Result<bool> {
        let mut has_copied = false;
        for path in fields(&self.included_files()?).map(path_of).filter(|path| is_wanted(path)) {
            has_copied |= copy(&self.top, to, &path, may_replace(&path)).map_err(|cause| {
                Error::io(format!("copy {}, which {LIST} names", path.display()), &cause)
            })?;
        }
        Ok(has_copied)
    }

    /// The paths that match the list and that git ignores, each ended by a NUL.
    fn included_files(&self) -> Result<Vec<u8>> {
        let list = self.top.join(LIST).real_path().ok();
        let Some(list) = list.and_then(|it| read_start(&it, limits::BODY_BYTES as u64 + 1)) else {
            return Ok(Vec::new());
        };
        limits::check_size(LIST, list.len(), limits::BODY_BYTES)?;
        let (list, temp) = (text::decode(list).map_err(|it| it.about(LIST))?, TempDir::new("git")?);
        let decoded = temp.path().join(LIST);
        fs::write(&decoded, list).map_err(|cause| Error::io("write a temporary file", &cause))?;
        let named =
            self.git("ls-files -z --others --ignored --exclude-from").arg(decoded).bytes()?;
        if fields(&named).count() > MOST_FILES {
            let message = format!("{LIST} names more than {MOST_FILES} files");
            return Err(Error::new(Code::TooLarge, message, "Have [worktree] setup make them."));
        } else if named.is_empty() {
            return Ok(named);
        }
        let ignored = self.git("check-ignore -z --stdin").input(&named).output()?;
        if ignored.code == Some(1) { Ok(Vec::new()) } else { ignored.checked() }
    }
}

/// Nothing is written through a link or into a repository, since the worktree's files are not trusted.
fn copy(from: &Path, to: &Path, path: &Path, may_replace: bool) -> io::Result<bool> {
    let (source, target) = (from.join(path), to.join(path));
    let is_blocked = |dir: &Path| to.join(dir).symlink_metadata().is_ok_and(|it| !it.is_dir());
    let original = source.symlink_metadata()?;
    if original.is_dir() || files::parents(path).any(is_blocked) {
        return Ok(false);
    } else if let Ok(present) = target.symlink_metadata() {
        let is_current =
            present.len() == original.len() && present.modified()? == original.modified()?;
        if !may_replace || is_current {
            return Ok(false);
        }
        remove_any(&target)?;
    }
    fs::create_dir_all(target.parent().unwrap_or(to))?;
    if let Some(made) = system::copy_link(&source, &target) {
        return made.map(|()| true);
    }
    fs::copy(source, &target)?;
    // This only saves a copy next time.
    let _ = fs::File::open(target).and_then(|copy| copy.set_modified(original.modified()?));
    Ok(true)
}
