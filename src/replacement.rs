//! Replacing a file's content without risking what it holds.
//!
//! The new content goes to a temporary file, which is then renamed into place, so a reader sees all
//! of the old content or all of the new. That cannot be done to a file that is a mount of its own,
//! as a container's settings often are, or to one in a directory that cannot be written. Such a
//! file is overwritten in place, and a backup is kept until that has succeeded.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

/// The next content of a file. Dropping it leaves the file as it was.
pub struct Replacement {
    path: PathBuf,
    temp_prefix: &'static str,
    draft: NamedTempFile,
    /// False if the draft is in the system's temporary directory, and so cannot be renamed.
    is_beside_path: bool,
}

/// Replaces the content of `path`, and creates missing directories. The new content may not have
/// reached the disk when this returns.
pub fn replace(path: &Path, temp_prefix: &'static str, content: &[u8]) -> io::Result<()> {
    fs::create_dir_all(directory_of(path))?;
    let replacement = Replacement::begin(path, temp_prefix)?;
    replacement.draft().write_all(content)?;
    replacement.finish()
}

/// Whether `cause`, from renaming or deleting, says that the file's directory entry cannot change.
/// The file's content may still be writable.
pub fn is_fixed_in_place(cause: &io::Error) -> bool {
    matches!(
        cause.kind(),
        ErrorKind::ResourceBusy
            | ErrorKind::CrossesDevices
            | ErrorKind::PermissionDenied
            | ErrorKind::ReadOnlyFilesystem
    )
}

impl Replacement {
    /// A symbolic link at `path` is replaced, not followed. A process that is killed part-way
    /// leaves temporary files behind, with names that start with `temp_prefix`.
    pub fn begin(path: &Path, temp_prefix: &'static str) -> io::Result<Self> {
        let (draft, is_beside_path) = match temp_file(directory_of(path), temp_prefix) {
            Err(cause) if can_overwrite_instead(path, &cause) => {
                (temp_file(&std::env::temp_dir(), temp_prefix)?, false)
            }
            beside => (beside?, true),
        };
        Ok(Self { path: path.to_owned(), temp_prefix, draft, is_beside_path })
    }

    /// The file to write the new content to.
    pub fn draft(&self) -> &File {
        self.draft.as_file()
    }

    /// Gives the new content the permissions of the old. Without this, a renamed draft is open to
    /// its owner only.
    pub fn keep_permissions(&self) -> io::Result<()> {
        match self.path.metadata() {
            Ok(about) if self.is_beside_path => self.draft().set_permissions(about.permissions()),
            _ => Ok(()),
        }
    }

    /// Puts the new content in place.
    pub fn finish(self) -> io::Result<()> {
        let Self { path, temp_prefix, mut draft, is_beside_path } = self;
        if is_beside_path {
            draft = match draft.persist(&path) {
                Ok(_) => return Ok(()),
                Err(refused) if can_overwrite_instead(&path, &refused.error) => refused.file,
                Err(failed) => return Err(failed.error),
            };
        }
        let backup = temp_file(directory_of(draft.path()), &format!("{temp_prefix}backup-"))?;
        overwrite_or_restore(&path, draft.as_file(), backup)
    }
}

fn can_overwrite_instead(path: &Path, cause: &io::Error) -> bool {
    is_fixed_in_place(cause) && path.symlink_metadata().is_ok_and(|about| about.is_file())
}

/// Copies the file at `path` to `backup`, and then overwrites it with `content`. If that fails, the
/// old content is put back. If that fails too, the backup is kept and the error names it.
fn overwrite_or_restore(path: &Path, content: &File, backup: NamedTempFile) -> io::Result<()> {
    let mut target = File::options().read(true).write(true).open(path)?;
    io::copy(&mut target, &mut backup.as_file())?;
    backup.as_file().sync_all()?;
    let Err(cause) = overwrite(&target, content) else { return Ok(()) };
    if overwrite(&target, backup.as_file()).is_ok() {
        return Err(cause);
    }
    let (_, kept) = backup.keep()?;
    let message = format!("{cause}; its earlier content is kept in {}", kept.display());
    Err(io::Error::new(cause.kind(), message))
}

/// The file is never emptied first. The part that makes it longer is written before the rest, so a
/// full disk stops the write before any old byte has changed.
fn overwrite(mut target: &File, mut content: &File) -> io::Result<()> {
    let (old_bytes, new_bytes) = (target.metadata()?.len(), content.metadata()?.len());
    let shared_bytes = old_bytes.min(new_bytes);
    for (start, end) in [(shared_bytes, new_bytes), (0, shared_bytes)] {
        content.seek(SeekFrom::Start(start))?;
        target.seek(SeekFrom::Start(start))?;
        io::copy(&mut content.take(end - start), &mut target)?;
    }
    target.set_len(new_bytes)?;
    target.sync_all()
}

fn temp_file(dir: &Path, prefix: &str) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(prefix).tempfile_in(dir)
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
