//! Recognising a file of credentials that was lying in the checkout before the work began.

use std::time::SystemTime;

use super::{loose_files::is_older, options::CaptureOptions};
use crate::checkout::{
    file_kinds,
    git::{
        change::Change,
        paths::{lossy_text, path_of},
        repo::Repo,
    },
    key_patterns,
};

/// How much of an old file is searched for a key.
const SEARCHED_BYTES: u64 = 64 << 10;

/// For an untracked file.
///
/// With no claim, the delivery is the claim, so every file is older. A file's name is then enough to
/// leave it out. Its content is enough only if it is older than the task, since the worker's own tests
/// may hold made-up keys.
pub fn is_old_credential(repo: &Repo, path: &[u8], options: &CaptureOptions) -> bool {
    let file = repo.top.join(path_of(path));
    if file_kinds::is_named_like_credential(&path_of(path)) {
        return is_older(&file, options.claimed_at.unwrap_or_else(SystemTime::now));
    }
    is_older(&file, options.work_began_at())
        && file_kinds::read_start(&file, SEARCHED_BYTES).is_some_and(|start| {
            !start.contains(&0)
                && !key_patterns::find(&lossy_text(path), &lossy_text(&start)).is_empty()
        })
}

/// Whether a new file was such a credential when the work began, and a command such as `git add -A`
/// has taken it since. The time of its object's file shows when git was given it.
pub fn is_swept_credential(repo: &Repo, addition: &Change, options: &CaptureOptions) -> bool {
    let (began_at, (fan_out, rest)) = (options.work_began_at(), addition.new.id.split_at(2));
    let object = repo.common_dir.join("objects").join(fan_out).join(rest);
    let stored_at = || object.metadata().and_then(|file| file.created().or(file.modified()));
    is_older(&repo.top.join(path_of(&addition.path)), began_at)
        && stored_at().is_ok_and(|time| time >= began_at)
        && is_old_credential(repo, &addition.path, options)
}
