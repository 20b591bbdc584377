//! The files that hold a copy of each saved result, for agents that would rather read a file.

use std::{fs, path::PathBuf};

use super::dispatch::Client;
use crate::{
    domain::{
        ItemId,
        error::{Code, Error, Result},
    },
    engine::ops::{
        Answer, Caller, WriteOp,
        result::{Get, Remove, Removed},
    },
    replacement,
};

const TEMP_PREFIX: &str = ".copy-";

impl Client {
    /// Writes the copy of a result that was just saved, and returns the copy's path. A failure is
    /// only a warning.
    pub fn write_result_file(&self, id: &ItemId) -> Option<String> {
        if self.location.is_hosted() {
            return None;
        }
        match self.refresh_copy(id) {
            Ok(()) => Some(self.copy_path(id).display().to_string()),
            Err(error) => {
                self.warn(format!("it is saved, but {error}"));
                None
            }
        }
    }

    /// Removes the chain or result `id`. It is not an error if there is none.
    pub fn remove(
        &self,
        caller: &Caller,
        op: &impl WriteOp<Reply = Removed>,
        id: &ItemId,
        with_copies: bool,
    ) -> Result<Answer<Removed>> {
        let answer = match self.write(caller, op) {
            Err(error) if error.code == Code::NotFound => Removed::nothing(id.clone()).into(),
            outcome => outcome?,
        };
        // If this request is a replay, the id may belong to a newer result by now, whose copy must
        // stay.
        if with_copies && !answer.replayed {
            answer.reply.results.iter().try_for_each(|id| self.delete_copy(id))?;
        }
        Ok(answer)
    }

    pub fn remove_result(
        &self,
        caller: &Caller,
        id: ItemId,
        with_copy: bool,
    ) -> Result<Answer<Removed>> {
        let answer = self.remove(caller, &Remove { id: id.clone() }, &id, with_copy)?;
        // An earlier removal may have removed the result and left its copy.
        if with_copy && !answer.reply.removed {
            self.delete_copy(&id)?;
        }
        Ok(answer)
    }

    fn results_dir(&self) -> PathBuf {
        self.location.dir.join("results")
    }

    /// Empty if the directory cannot be read.
    fn files_in_results_dir(&self) -> impl Iterator<Item = fs::DirEntry> {
        fs::read_dir(self.results_dir()).into_iter().flatten().flatten()
    }

    fn copy_path(&self, id: &ItemId) -> PathBuf {
        self.results_dir().join(format!("{id}.md"))
    }

    /// Writes the result's latest version to its copy. Another process may save at the same time,
    /// so this repeats until the version that it wrote is still the latest.
    fn refresh_copy(&self, id: &ItemId) -> Result<()> {
        let path = self.copy_path(id);
        let mut written = None;
        loop {
            let latest = self.read(&Get { id: id.clone(), version: None })?.reply.content;
            if written.as_ref() == Some(&latest) {
                return Ok(());
            }
            replacement::replace(&path, TEMP_PREFIX, latest.as_bytes())
                .map_err(|cause| Error::io(format!("write the copy {}", path.display()), &cause))?;
            written = Some(latest);
        }
    }

    pub fn refresh_all_result_files(&self) -> Result<()> {
        let ids = self
            .files_in_results_dir()
            .filter_map(|file| file.file_name().to_str()?.strip_suffix(".md")?.parse().ok());
        self.refresh_result_files(&ids.collect::<Vec<_>>())
    }

    /// Rewrites or deletes the copies of these results, so that none keeps text that was erased
    /// from the log.
    pub fn refresh_result_files(&self, ids: &[ItemId]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        // A save that was killed leaves a temporary file, which may hold the erased text too.
        for file in self.files_in_results_dir() {
            if file.file_name().to_string_lossy().starts_with(TEMP_PREFIX) {
                let _ = fs::remove_file(file.path());
            }
        }
        ids.iter().try_for_each(|id| {
            match self.delete_copy(id).and_then(|()| self.refresh_copy(id)) {
                Err(error) if error.code == Code::NotFound => Ok(()),
                renewed => renewed,
            }
        })
    }

    fn delete_copy(&self, id: &ItemId) -> Result<()> {
        if self.location.is_hosted() {
            return Ok(());
        }
        let path = self.copy_path(id);
        match fs::remove_file(&path) {
            Err(cause) if path.exists() => {
                Err(Error::io(format!("delete {}", path.display()), &cause))
            }
            _ => Ok(()),
        }
    }
}
