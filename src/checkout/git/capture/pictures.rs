//! Putting both versions of a changed picture into its patch, whole.
//!
//! Git writes a changed binary file as a delta if that is shorter at all. A reviewer with no checkout could
//! then see neither version.

use crate::{
    checkout::{
        git::{
            change::{ABSENT_MODE, Change, Entry},
            scratch::Scratch,
        },
        patch_files::PatchFile,
    },
    domain::{error::Result, limits::ARTIFACT_BYTES},
};

const ENDINGS: [&str; 5] = [".png", ".jpg", ".jpeg", ".gif", ".webp"];
const MOST_PICTURES: usize = 50;
/// The most that one version of a picture may take in the patch.
const VERSION_BYTES: usize = 4 << 20;
/// The most that all the pictures may add to it.
const ADDED_BYTES: usize = 16 << 20;
const MARK: &[u8] = b"\nGIT binary patch\n";

/// `patch`, which makes `changes`, with the deltas of pictures replaced, as far as the limits allow.
pub fn with_whole_pictures(
    scratch: &Scratch,
    patch: Vec<u8>,
    changes: &[Change],
) -> Result<Vec<u8>> {
    let is_picture = |path: &str| ENDINGS.iter().any(|it| path.to_ascii_lowercase().ends_with(it));
    let change_at = |path: &str| changes.iter().find(|change| change.path == path.as_bytes());
    if !changes.iter().any(|change| str::from_utf8(&change.path).is_ok_and(is_picture)) {
        return Ok(patch);
    }
    let deltas = PatchFile::all(&patch).into_iter().filter_map(|file| {
        let text = &patch[file.bytes.clone()];
        let start = (file.binary && is_picture(&file.path)).then(|| after(text, MARK))??;
        after(text, b"\ndelta ")?;
        let old = &change_at(file.old_path.as_ref().unwrap_or(&file.path))?.old;
        Some((file.bytes.start + start..file.bytes.end, [&change_at(&file.path)?.new, old]))
    });
    let (mut whole, mut copied) = (Vec::new(), 0);
    for (place, [new, old]) in deltas.take(MOST_PICTURES) {
        let Some((new, old)) = literal(scratch, new)?.zip(literal(scratch, old)?) else { continue };
        let size_bytes = whole.len() + new.len() + old.len() + patch.len() - copied - place.len();
        if size_bytes <= ARTIFACT_BYTES.min(patch.len() + ADDED_BYTES) {
            whole.extend([&patch[copied..place.start], &new, &old].concat());
            copied = place.end;
        }
    }
    whole.extend(&patch[copied..]);
    Ok(whole)
}

/// A file's content as a hunk of a binary patch. Git writes one for a file that is added.
fn literal(scratch: &Scratch, entry: &Entry) -> Result<Option<Vec<u8>>> {
    let (index, absent) = (scratch.empty_index(), Entry::new(ABSENT_MODE, ""));
    let empty = index.write_tree()?;
    index.make([Change::new(b"picture".to_vec(), absent, entry.clone())])?;
    let diff = scratch.git("diff-tree -p --binary --no-ext-diff --no-textconv --no-color");
    let added = diff.args([empty, index.write_tree()?]).at_most(VERSION_BYTES).output()?.stdout;
    let hunk = after(&added, MARK).map(|start| &added[start..]);
    Ok(hunk.and_then(|hunk| Some(hunk[..after(hunk, b"\n\n")?].to_vec())))
}

/// Where the first `mark` in `text` ends.
fn after(text: &[u8], mark: &[u8]) -> Option<usize> {
    text.windows(mark.len()).position(|window| window == mark).map(|start| start + mark.len())
}
