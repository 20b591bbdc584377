//! Finding this program in order to run it again, even after an upgrade has removed its file.

use std::{
    env,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::shell::find_program;
use crate::{
    domain::error::{Error, Result},
    system,
};

pub struct OwnProgram {
    file: PathBuf,
    version: Option<(u64, SystemTime)>,
    /// The name that the user ran, which is often a link that an upgrade moves to the new file.
    link: Option<PathBuf>,
}

impl OwnProgram {
    /// Call this at the start, before an upgrade can have moved anything.
    pub fn find() -> Result<Self> {
        let file = env::current_exe().map_err(|cause| Error::io("find this program", &cause))?;
        let link = env::args_os().next().and_then(|name| find_program(&name));
        Ok(Self { version: version_of(&file), file, link })
    }

    /// A path from which a child of this process can be started. It gives the same version of the
    /// program where the system allows that, and otherwise the new one.
    pub fn path(&self) -> PathBuf {
        let version = version_of(&self.file);
        let is_unchanged = version.is_some() && version == self.version;
        match (system::RUNNING_IMAGE, &self.link) {
            // The file is preferred, because process lists show the name that was run.
            _ if is_unchanged => self.file.clone(),
            (Some(image), _) => image.into(),
            (None, Some(link)) if version.is_none() => link.clone(),
            _ => self.file.clone(),
        }
    }
}

fn version_of(file: &Path) -> Option<(u64, SystemTime)> {
    let about = file.metadata().ok()?;
    Some((about.len(), about.modified().ok()?))
}
