//! Checking a finished patch for what it must not hold, and for what the worker should hear about.

use std::collections::HashSet;

use super::{
    added_text::AddedText,
    refusals::{refuse, refuse_nested_repositories},
    remarks::Remarks,
    selection::Selection,
};
use crate::{
    checkout::{
        file_kinds,
        git::{
            change::Change,
            index::Index,
            paths::{lossy_text, path_of},
            scratch::Scratch,
        },
        key_patterns,
    },
    domain::{
        Credentials, TaskStep,
        error::Result,
        phrase::{option, phrase},
    },
};

const MARKER_CHARS: usize = 7;
/// How much of a patch's added text is searched for keys. A mebibyte of source code takes a tenth of a
/// second, and one that is full of keywords takes about two.
const SEARCHED_BYTES: usize = 8 << 20;
/// How many of a patch's links are read, each by a run of git.
const READ_LINKS: usize = 1000;

/// Refuses changes that a patch cannot carry, and warns of those that may not work elsewhere.
pub fn check_changes(
    scratch: &Scratch,
    index: &Index,
    changes: &[Change],
    remarks: &mut Remarks,
) -> Result<()> {
    refuse_lfs_content(index, changes)?;
    let (repo, mut unpushed, mut outside) = (scratch.repo, Vec::new(), Vec::new());
    let pointers: Vec<_> = changes.iter().filter(|change| change.new.is_submodule()).collect();
    if !pointers.is_empty() {
        let declared = repo.declared_submodules()?;
        let is_nested = |it: &&&Change| {
            !it.old.is_submodule()
                && repo.has_repository_at(&it.path)
                && !declared.contains(&it.path)
        };
        refuse_nested_repositories(
            pointers.iter().filter(is_nested).map(|it| lossy_text(&it.path)).collect(),
        )?;
    }
    for Change { path, new, .. } in pointers {
        if repo.is_unpushed(path, &new.id)? {
            unpushed.push(lossy_text(path));
        }
    }
    for Change { path, new, .. } in changes.iter().filter(|it| it.new.is_link()).take(READ_LINKS) {
        let target = scratch.git("cat-file blob").arg(&new.id).bytes()?;
        if file_kinds::leads_outside(&path_of(path), &path_of(&target)) {
            outside.push(lossy_text(path));
        }
    }
    let problem = "the patch points these submodules at commits that nobody else can fetch until \
                   you push them";
    remarks.warn_of(problem, &unpushed);
    remarks.warn_of("the patch has links that point out of the repository", &outside);
    Ok(())
}

/// `index` is for reading the attributes, if there is a checkout.
pub fn refuse_conflict_markers(
    index: Option<&Index>,
    added: &[AddedText],
    selection: &Selection,
) -> Result<()> {
    let suspects = added.iter().filter(|it| !it.is_binary() && !selection.includes(&it.path));
    let suspects: Vec<_> =
        suspects.filter(|it| it.text.lines().any(|it| marker_chars(it) > 0)).collect();
    let paths = suspects.iter().map(|file| &*file.path);
    let sizes = index
        .map(|it| it.attribute("conflict-marker-size", paths))
        .transpose()?
        .unwrap_or_default();
    let has_marker = |file: &&AddedText| {
        let size = sizes.get(&file.path).and_then(|size| size.parse().ok()).unwrap_or(MARKER_CHARS);
        file.text.lines().any(|line| marker_chars(line) == size)
    };
    let hint = phrase![
        "Resolve the conflicts there, and submit again. If a file is meant to have such lines, name \
         it with ",
        option("include"),
        "."
    ];
    // Where a file and a directory have one name, git marks the conflict by renaming the file.
    let is_renamed_aside = |file: &&AddedText| {
        let path = lossy_text(&file.path);
        let is_id = |text: &str| text.len() >= 40 && text.bytes().all(|it| it.is_ascii_hexdigit());
        path.rsplit_once('~').is_some_and(|(_, end)| is_id(end)) && !selection.includes(&file.path)
    };
    let marked =
        suspects.into_iter().filter(has_marker).chain(added.iter().filter(is_renamed_aside));
    let files = marked.map(|file| lossy_text(&file.path));
    refuse("the patch adds conflict markers to", files.collect(), hint)
}

/// The places where the patch probably has a secret, such as `app.py:12 (github-pat)`.
pub fn likely_secrets(
    changes: &[Change],
    added: &[AddedText],
    credentials: &Credentials,
    remarks: &mut Remarks,
) -> Vec<String> {
    let (mut places, mut unsearched, mut bytes_left) = (Vec::new(), Vec::new(), SEARCHED_BYTES);
    // The smallest files go first, so that a large generated one does not use up the limit.
    let mut added: Vec<_> = added.iter().collect();
    added.sort_by_key(|file| file.text.len());
    for file in added {
        let path = lossy_text(&file.path);
        places.extend(
            credentials.variable_revealed_by(&file.text).map(|name| format!("{path} ({name})")),
        );
        if file.is_binary() {
            continue;
        }
        let text = &file.text[..file.text.floor_char_boundary(bytes_left)];
        bytes_left -= text.len();
        let keys = key_patterns::find(&path, text).into_iter();
        places
            .extend(keys.map(|key| format!("{path}:{} ({})", file.line_number(key.at), key.kind)));
        unsearched.extend((text.len() < file.text.len()).then_some(path));
    }
    let new_files = changes.iter().filter(|change| change.is_addition() && change.new.is_file());
    let named =
        new_files.filter(|change| file_kinds::is_named_like_credential(&path_of(&change.path)));
    places.extend(named.map(|change| format!("{} (by its name)", lossy_text(&change.path))));
    remarks.warn_of("the patch is too large to be searched for keys in all of", &unsearched);
    places.sort();
    places
}

/// A moved file is fine, since its content is already on the LFS server.
fn refuse_lfs_content(index: &Index, changes: &[Change]) -> Result<()> {
    let known: HashSet<_> = changes.iter().map(|change| &change.old.id).collect();
    let new: Vec<_> =
        changes.iter().filter(|it| it.new.is_file() && !known.contains(&it.new.id)).collect();
    let filters = index.attribute("filter", new.iter().map(|change| &*change.path))?;
    let large = new.iter().filter(|it| filters.get(&it.path).is_some_and(|filter| filter == "lfs"));
    let hint = phrase![
        "Leave them out with ",
        option("exclude"),
        ", and push them another way or attach them with ",
        TaskStep::AttachFile.on_unnamed_task(),
        "."
    ];
    let problem = "a patch would carry only the pointers of these Git LFS files";
    refuse(problem, large.map(|change| lossy_text(&change.path)).collect(), hint)
}

/// The length of the marker that begins or ends a conflict on this line, or zero. The marker in the
/// middle is not looked for, because `=======` also underlines a heading.
fn marker_chars(line: &str) -> usize {
    let run = |sign| line.len() - line.trim_start_matches(sign).len();
    let chars = run('<').max(run('>')).max(run('|'));
    let is_labelled = line[chars..].strip_prefix(' ').is_some_and(|it| !it.trim().is_empty());
    if is_labelled && chars >= MARKER_CHARS { chars } else { 0 }
}
