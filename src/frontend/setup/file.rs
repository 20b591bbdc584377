//! One file's change: worked out first, and then written whole or not at all.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use similar::{Algorithm, ChangeTag, TextDiff};

use crate::domain::error::{Code, Error, Result};

/// A file of ours that no longer says this has been taken over by the user.
const MARK: &str = "Written by `batonlog setup`";
const BOM: &str = "\u{feff}";

pub struct FileChange {
    pub path: PathBuf,
    /// What batonlog keeps in it.
    pub holds: &'static str,
    before: Option<String>,
    after: Option<String>,
    is_user_owned: bool,
}

impl FileChange {
    /// A file that holds the user's settings too. `edit` sees neither its line ends nor its BOM.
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
            edited if edited.is_empty() && path.extension().is_some_and(|it| it != "toml") => {
                Some("{}\n".to_owned())
            }
            edited => Some(format!("{bom}{}", with_line_ends_of(text, &edited))),
        };
        Ok(Self { path, holds, before, after, is_user_owned: false })
    }

    /// A file that is ours alone.
    pub(super) fn of_own(
        path: PathBuf,
        holds: &'static str,
        wanted: Option<String>,
    ) -> Result<Self> {
        let before = read(&path)?;
        let is_user_owned = before.as_ref().is_some_and(|text| !text.contains(MARK));
        let after = match is_user_owned {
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

    /// The lines that change and no others, since their neighbours may hold secrets.
    pub fn diff(&self) -> String {
        let [before, after] =
            [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default());
        TextDiff::from_lines(before, after)
            .unified_diff()
            .context_radius(0)
            .missing_newline_hint(false)
            .to_string()
    }

    /// Asked of every file before any is written.
    pub fn check_writable(&self) -> Result<()> {
        let is_locked = self.path.metadata().is_ok_and(|about| about.permissions().readonly());
        if is_locked && self.before != self.after {
            return Err(cannot_edit("it is read-only").about(self.path.display().to_string()));
        }
        Ok(())
    }

    pub fn write(&self) -> Result<()> {
        if self.before == self.after {
            return Ok(());
        }
        // A running harness rewrites its own files.
        if read(&self.path)? != self.before {
            return Err(Error::new(
                Code::Io,
                format!("{} changed while it was being edited", self.path.display()),
                "Run the command again.",
            ));
        }
        let written = match &self.after {
            Some(text) => replace(&self.path, text),
            None => fs::remove_file(&self.path),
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
}

pub(super) fn cannot_edit(why: impl Into<String>) -> Error {
    Error::invalid(
        why.into().trim_end(),
        "Nothing was changed. Mend the file, and run the command again.",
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

/// A line that stays keeps its own ending, and a new one gets the ending that most have.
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

/// Through a symbolic link, as people keep their dotfiles, and with the file's permissions.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let target = match path.read_link() {
        Ok(link) => path.canonicalize().unwrap_or_else(|_| path.with_file_name("").join(link)),
        Err(_) => path.to_owned(),
    };
    let folder = target.parent().ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().prefix(".batonlog-").tempfile_in(folder)?;
    if let Ok(about) = target.metadata() {
        draft.as_file().set_permissions(about.permissions())?;
    }
    draft.write_all(text.as_bytes()).and_then(|()| draft.as_file().sync_all())?;
    draft.persist(&target).map(drop).map_err(io::Error::from)
}
