//! The files that hold a copy of each saved result, for agents that would rather read a file.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use super::Client;
use crate::{
    domain::EntryId,
    error::{Code, Error, Result},
    ops::result::Get,
};

impl Client {
    pub fn copy_path(&self, id: &EntryId) -> PathBuf {
        self.location().dir.join("results").join(format!("{id}.md"))
    }

    /// Makes the copy hold the result's latest version, also when others save at the same time.
    pub fn refresh_copy(&self, id: &EntryId) -> Result<()> {
        let path = self.copy_path(id);
        let write = |content: &str| {
            let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
            fs::create_dir_all(folder)?;
            let mut draft = tempfile::Builder::new().prefix(".copy-").tempfile_in(folder)?;
            draft.write_all(content.as_bytes())?;
            draft.persist(&path).map(drop).map_err(io::Error::from)
        };
        let mut written = None;
        loop {
            let latest = self.read(&Get { id: id.clone(), version: None })?.reply.content;
            if written.as_ref() == Some(&latest) {
                return Ok(());
            }
            write(&latest)
                .map_err(|cause| Error::io(format!("write the copy {}", path.display()), &cause))?;
            written = Some(latest);
        }
    }

    /// Leaves no copy that holds what was erased from the log.
    pub fn renew_copies(&self, ids: &[EntryId]) -> Result<()> {
        // A save that was killed leaves its draft.
        let files =
            fs::read_dir(self.location().dir.join("results")).into_iter().flatten().flatten();
        for draft in files.filter(|file| {
            !ids.is_empty() && file.file_name().to_string_lossy().starts_with(".copy-")
        }) {
            let _ = fs::remove_file(draft.path());
        }
        ids.iter().try_for_each(|id| {
            match self.delete_copy(id).and_then(|()| self.refresh_copy(id)) {
                Err(error) if error.code == Code::NotFound => Ok(()),
                renewed => renewed,
            }
        })
    }

    pub fn delete_copy(&self, id: &EntryId) -> Result<()> {
        let path = self.copy_path(id);
        match fs::remove_file(&path) {
            Err(cause) if path.exists() => {
                Err(Error::io(format!("delete {}", path.display()), &cause))
            }
            _ => Ok(()),
        }
    }
}
