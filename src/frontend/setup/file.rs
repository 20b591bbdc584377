//! A change to one file. It is computed first, and then written.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use similar::{Algorithm, ChangeTag, TextDiff};

use crate::{
    domain::error::{Code, Error, Result},
    replacement::{Replacement, is_fixed_in_place},
    system::RealPath,
};

/// Marks a file that setup wrote. If the mark is gone, the user has taken the file over.
const MARK: &str = "Written by `batonlog setup`";
const BOM: &str = "\u{feff}";

pub struct FileChange {
    pub path: PathBuf,
    /// What batonlog puts in the file, such as "the hooks".
    pub holds: &'static str,
    before: Option<String>,
    after: Option<String>,
    is_user_owned: bool,
}

impl FileChange {
    /// A change to a file that also holds the user's settings. `edit` gets the text with LF line
    /// endings and no byte order mark, and both are restored afterwards.
    pub(super) fn of_shared(
        path: PathBuf,
        holds: &'static str,
        edit: impl FnOnce(&str) -> Result<String>,
    ) -> Result<Self> {
        let before = read(&path)?;
        let whole = before.as_deref().unwrap_or_default();
        let (bom, text) = whole.strip_prefix(BOM).map_or(("", whole), |text| (BOM, text));
        let plain = text.replace("\r\n", "\n");
        let after = match edit(&plain).map_err(|error| error.about(path.display().to_string()))? {
            edited if edited == plain => before.clone(),
            edited if edited.trim().is_empty() && !path.is_symlink() => None,
            edited if edited.is_empty() => Some(without_settings(&path).to_owned()),
            edited => Some(format!("{bom}{}", with_line_ends_of(text, &edited))),
        };
        Ok(Self { path, holds, before, after, is_user_owned: false })
    }

    /// A change to a file that only batonlog writes. A `wanted` of `None` deletes it.
    pub(super) fn of_own(
        path: PathBuf,
        holds: &'static str,
        wanted: Option<String>,
    ) -> Result<Self> {
        let before = read(&path)?;
        // An empty file is what is left of one that could not be deleted.
        let is_empty = before.as_ref().is_some_and(String::is_empty);
        let is_user_owned = !is_empty && before.as_ref().is_some_and(|text| !text.contains(MARK));
        let after = match is_user_owned || (is_empty && wanted.is_none()) {
            true => before.clone(),
            false => {
                wanted.map(|text| with_line_ends_of(before.as_deref().unwrap_or_default(), &text))
            }
        };
        Ok(Self { path, holds, before, after, is_user_owned })
    }

    pub fn action(&self) -> &'static str {
        match (&self.before, &self.after) {
            _ if self.is_user_owned => "kept",
            (before, after) if before == after => "unchanged",
            (None, _) => "created",
            (_, None) => "deleted",
            _ => "updated",
        }
    }

    /// A diff with no context lines, because those may hold secrets.
    pub fn diff(&self) -> String {
        let [before, after] =
            [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default());
        TextDiff::from_lines(before, after)
            .unified_diff()
            .context_radius(0)
            .missing_newline_hint(false)
            .to_string()
    }

    /// Fails if the file must change and is read-only. Call it for every file before writing any.
    pub fn check_writable(&self) -> Result<()> {
        if self.before == self.after {
            return Ok(());
        }
        let is_mounted_read_only = || {
            let opened = fs::File::options().write(true).open(&self.path);
            opened.is_err_and(|cause| cause.kind() == io::ErrorKind::ReadOnlyFilesystem)
        };
        let refusal = if self.path.metadata().is_ok_and(|about| about.permissions().readonly()) {
            cannot_edit("it is read-only")
        } else if is_mounted_read_only() {
            Error::new(
                Code::ReadOnly,
                "it is mounted read-only",
                "Nothing was changed. Mount it writable, and run the command again.",
            )
        } else {
            return Ok(());
        };
        Err(refusal.about(self.path.display().to_string()))
    }

    pub fn write(&mut self) -> Result<()> {
        if self.before == self.after {
            return Ok(());
        }
        // A running harness may have rewritten the file since it was read.
        if read(&self.path)? != self.before {
            return Err(Error::new(
                Code::Io,
                format!("{} changed while it was being edited", self.path.display()),
                "Run the command again.",
            ));
        }
        let written = match &self.after {
            Some(text) => replace(&self.path, text),
            None => self.delete_or_empty(),
        };
        written.map_err(|cause| Error::io(format!("write {}", self.path.display()), &cause))?;
        if self.after.is_none()
            && let Some(folder) = self.path.parent()
            && folder.ends_with("skills/batonlog")
        {
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }

    /// A file that is a mount of its own cannot be deleted, so it is left with no settings.
    fn delete_or_empty(&mut self) -> io::Result<()> {
        match fs::remove_file(&self.path) {
            Err(cause) if is_fixed_in_place(&cause) => {
                replace(&self.path, self.after.insert(without_settings(&self.path).to_owned()))
            }
            deleted => deleted,
        }
    }
}

/// The text of a file that has to exist and sets nothing.
fn without_settings(path: &Path) -> &'static str {
    if path.extension().is_some_and(|it| it == "json" || it == "jsonc") { "{}\n" } else { "" }
}

pub(super) fn cannot_edit(why: impl Into<String>) -> Error {
    Error::invalid(
        why.into().trim_end(),
        "Nothing was changed. Fix the file, and run the command again.",
    )
}

pub(super) fn server_name_taken() -> Error {
    Error::new(
        Code::AlreadyExists,
        "it has a server called batonlog that does not run `batonlog mcp`",
        "Nothing was changed. Rename that server, and run the command again.",
    )
}

fn read(path: &Path) -> Result<Option<String>> {
    let bytes = match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|cause| Error::io(format!("read {}", path.display()), &cause))?,
    };
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.map(Some).ok_or_else(|| {
        cannot_edit("it is not UTF-8, which its harness needs too")
            .about(path.display().to_string())
    })
}

/// Gives `new` the line endings of `old`. An unchanged line keeps its own ending, and a new line
/// gets the ending that most lines have.
fn with_line_ends_of(old: &str, new: &str) -> String {
    let usual =
        if old.matches("\r\n").count() * 2 > old.matches('\n').count() { "\r\n" } else { "\n" };
    let (whole, old_lines, new_lines): (Vec<_>, Vec<_>, Vec<_>) =
        (old.split_inclusive('\n').collect(), old.lines().collect(), new.lines().collect());
    let operations = similar::capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines);
    let mut out = String::new();
    for change in
        operations.iter().flat_map(|operation| operation.iter_changes(&old_lines, &new_lines))
    {
        match (change.tag(), change.old_index().map(|place| whole[place])) {
            (ChangeTag::Delete, _) => {}
            (_, Some(line)) if line.ends_with('\n') => out.push_str(line),
            _ => out.extend([change.value(), usual]),
        }
    }
    let lacks_final_newline = !old.is_empty() && !old.ends_with('\n');
    if lacks_final_newline { out.trim_end_matches(['\r', '\n']).to_owned() } else { out }
}

/// Replaces a file and keeps its permissions. It follows a symbolic link, since dotfiles
/// are often links.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let target = match path.read_link() {
        Ok(link) => path.real_path().unwrap_or_else(|_| path.with_file_name("").join(link)),
        Err(_) => path.to_owned(),
    };
    let folder = target.parent().ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(folder)?;
    let replacement = Replacement::begin(&target, ".batonlog-")?;
    let mut draft = replacement.draft();
    replacement.keep_permissions()?;
    draft.write_all(text.as_bytes()).and_then(|()| draft.sync_all())?;
    replacement.finish()
}
