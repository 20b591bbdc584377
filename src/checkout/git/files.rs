//! Inspecting and changing a working tree's files, without ever following a symbolic link.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{change::Change, paths::path_of};
use crate::{domain::hash, system};

/// The size and modification time of some files, recorded to detect later edits.
#[derive(Default)]
pub struct FileStamps(HashMap<Vec<u8>, Option<(u64, SystemTime)>>);

impl FileStamps {
    /// Records a stamp for each changed file that has none yet, and returns whether there were any.
    pub fn add(&mut self, top: &Path, changes: &[Change]) -> bool {
        let before = self.0.len();
        for change in changes {
            self.0.entry(change.path.clone()).or_insert_with(|| stamp(top, &change.path));
        }
        self.0.len() > before
    }

    pub fn is_unchanged(&self, top: &Path, path: &[u8]) -> bool {
        self.0.get(path) == Some(&stamp(top, path))
    }
}

fn stamp(top: &Path, path: &[u8]) -> Option<(u64, SystemTime)> {
    let path = path_of(path);
    if !is_file(top, &path) {
        return None;
    }
    let metadata = top.join(&path).symlink_metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

/// Gives a new file the old one's permissions, so that a private file stays private.
pub fn inherit_permissions(old: &Path, new: &Path) -> io::Result<()> {
    let mode_of_file = |path: &Path| {
        system::mode_of(&path.symlink_metadata().ok().filter(fs::Metadata::is_file)?.permissions())
    };
    let Some((was, is)) = mode_of_file(old).zip(mode_of_file(new)) else { return Ok(()) };
    let executable = if is & 0o100 == 0 { 0 } else { (was & 0o444) >> 2 };
    system::set_mode(new, was & 0o666 | executable)
}

/// The existing files that are in the way of a new file or its directory, and that the patch does
/// not delete.
pub fn obstacles(top: &Path, changes: &[Change]) -> Vec<String> {
    // Paths are compared ignoring case, as some file systems do. `Journal::write` checks again with
    // the exact paths.
    let folded = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
    let deleted: HashSet<_> =
        changes.iter().filter(|it| it.is_deletion()).map(|it| folded(&path_of(&it.path))).collect();
    let mut found = Vec::new();
    for path in
        changes.iter().filter(|change| change.is_addition()).map(|change| path_of(&change.path))
    {
        let first_other = parents(&path).find(|dir| !is_dir(&top.join(dir)));
        collect_files(top, first_other.unwrap_or(&path), &mut found);
    }
    found.retain(|path| !deleted.contains(&folded(path)));
    found.dedup();
    found.iter().map(|path| path.display().to_string()).collect()
}

/// Whether `path` is a file or a symbolic link, reached through real directories only.
pub fn is_file(top: &Path, path: &Path) -> bool {
    parents(path).all(|dir| is_dir(&top.join(dir)))
        && top.join(path).symlink_metadata().is_ok_and(|metadata| !metadata.is_dir())
}

/// When a file's content, name or mode last changed. Unlike its modification time, no program can set
/// this back.
pub fn changed_at(path: &Path) -> Option<SystemTime> {
    system::changed_at(&path.symlink_metadata().ok()?)
}

pub fn is_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

/// The directories above a relative path, outermost first.
pub fn parents(path: &Path) -> impl Iterator<Item = &Path> {
    let inner_first: Vec<_> =
        path.ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty()).collect();
    inner_first.into_iter().rev()
}

fn collect_files(top: &Path, path: &Path, found: &mut Vec<PathBuf>) {
    if is_dir(&top.join(path)) {
        for entry in fs::read_dir(top.join(path)).into_iter().flatten().flatten() {
            collect_files(top, &path.join(entry.file_name()), found);
        }
    } else if top.join(path).symlink_metadata().is_ok() {
        found.push(path.to_owned());
    }
}

pub fn remove_empty_dirs(dir: &Path) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let inner = entry?.path();
        if is_dir(&inner) {
            remove_empty_dirs(&inner)?;
        }
    }
    fs::remove_dir(dir)
}

/// A digest of a file's content or of a symbolic link's target. `None` if there is no such file.
pub fn fingerprint(top: &Path, path: &Path) -> io::Result<Option<String>> {
    if !is_file(top, path) {
        return Ok(None);
    }
    let path = top.join(path);
    Ok(Some(match fs::read_link(&path) {
        Ok(target) => format!("link {}", hash::sha256(target.as_os_str().as_encoded_bytes())),
        Err(_) => format!("file {}", hash::sha256(&fs::read(&path)?)),
    }))
}

/// Flushes a file or a directory to disk. A symbolic link is skipped, since flushing its directory
/// covers it.
pub fn flush(path: &Path) -> io::Result<()> {
    if path.is_symlink() {
        return Ok(());
    }
    system::flush(path)
}

/// Flushes a directory, unless it is gone or this system or user cannot flush it.
pub fn flush_dir(path: &Path) -> io::Result<()> {
    use io::ErrorKind::*;
    flush(path).or_else(|cause| match cause.kind() {
        NotFound | NotADirectory | PermissionDenied | InvalidInput | Unsupported => Ok(()),
        _ => Err(cause),
    })
}

/// Makes a hard link where that is possible, and otherwise a copy.
pub fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to)
        .or_else(|_| system::copy_link(from, to).unwrap_or_else(|| fs::copy(from, to).map(drop)))
}
