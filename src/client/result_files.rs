//! The files that hold a copy of each saved result, for agents that would rather read a file.

use std::{fs, path::PathBuf};

use super::{atomic_file, dispatch::Client};
use crate::{
    domain::{
        ItemId,
        error::{Code, Error, Result},
    },
    engine::ops::{
        Answer, Caller, WriteOp,
        result::{Get, Remove, Removed},
    },
};

const TEMP_PREFIX: &str = ".copy-";

impl Client {
    /// Writes the copy of a result that was just saved, and says where. A failure is only a warning.
    pub fn keep_copy(&self, id: &ItemId) -> Option<String> {
        if self.location.is_hosted() {
            return None;
        }
        let copied = self
            .refresh_copy(id)
            .inspect_err(|error| self.warn(format!("it is saved, but {error}")));
        copied.ok().map(|()| self.copy_path(id).display().to_string())
    }

    /// Removes the chain or result `id`. Removing what is not there is no error.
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
        // After a replay, the id may be another result's by now.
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
        // A copy outlives a removal that did not ask to delete it.
        if with_copy && !answer.reply.removed {
            self.delete_copy(&id)?;
        }
        Ok(answer)
    }

    fn copy_path(&self, id: &ItemId) -> PathBuf {
        self.location.dir.join("results").join(format!("{id}.md"))
    }

    /// Makes the copy hold the result's latest version, also when others save at the same time.
    fn refresh_copy(&self, id: &ItemId) -> Result<()> {
        let path = self.copy_path(id);
        let mut written = None;
        loop {
            let latest = self.read(&Get { id: id.clone(), version: None })?.reply.content;
            if written.as_ref() == Some(&latest) {
                return Ok(());
            }
            atomic_file::replace(&path, TEMP_PREFIX, latest.as_bytes())
                .map_err(|cause| Error::io(format!("write the copy {}", path.display()), &cause))?;
            written = Some(latest);
        }
    }

    pub fn renew_all_copies(&self) -> Result<()> {
        let files = fs::read_dir(self.location.dir.join("results")).into_iter().flatten().flatten();
        let ids =
            files.filter_map(|file| file.file_name().to_str()?.strip_suffix(".md")?.parse().ok());
        self.renew_copies(&ids.collect::<Vec<_>>())
    }

    /// Leaves no copy that holds what was erased from the log.
    pub fn renew_copies(&self, ids: &[ItemId]) -> Result<()> {
        // A save that was killed leaves its draft.
        let files = fs::read_dir(self.location.dir.join("results")).into_iter().flatten().flatten();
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
