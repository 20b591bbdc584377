//! The path by which a harness starts batonlog. It must outlast an upgrade and a cleared cache.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use crate::{
    domain::error::{Error, Result},
    system::{self, RealPath},
};

/// Folders that hold what a package manager may delete at any time, or keeps under its version: those of
/// `npx`, pnpm, nvm, `uvx`, `pipx run` and `bunx`. Each is how the folder's name begins.
const PASSING_FOLDERS: [&str; 8] =
    ["_npx", ".pnpm", ".nvm", "archive-v", "environments-v", ".cache", "Cache", "bunx-"];

/// This program, as a harness should name it.
pub enum Program {
    /// The entry on `PATH`, which survives an upgrade although the file that it links to may not.
    OnPath(PathBuf),
    File(PathBuf),
    /// The file will not last, so it is copied.
    Copy {
        from: PathBuf,
        to: PathBuf,
    },
}

impl Program {
    /// `on_path` is what a shell would run for `batonlog`. It may be npm's launcher, which is too slow for a hook.
    pub fn find(on_path: Option<PathBuf>) -> Result<Self> {
        let own = env::current_exe().and_then(|path| path.real_path());
        let own = own.map_err(|cause| Error::io("find this program", &cause))?;
        let on_path = on_path.filter(|found| found.real_path().is_ok_and(|it| it == own));
        Ok(match (on_path.filter(|path| !is_passing(path)), system::data_dir()) {
            (Some(path), _) => Self::OnPath(path),
            (None, Some(data)) if is_passing(&own) => {
                let to =
                    data.join("batonlog-bin").join(format!("batonlog{}", env::consts::EXE_SUFFIX));
                if to.real_path().is_ok_and(|it| it == own) {
                    Self::File(own)
                } else {
                    Self::Copy { from: own, to }
                }
            }
            (None, _) => Self::File(own),
        })
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::OnPath(path) | Self::File(path) | Self::Copy { to: path, .. } => path,
        }
    }

    /// Makes the copy, if one is needed. It replaces an earlier one by a rename, because that may be running.
    pub fn put_in_place(&self) -> Result<()> {
        let Self::Copy { from, to } = self else { return Ok(()) };
        let copy = || -> io::Result<()> {
            if fs::read(to).ok() == Some(fs::read(from)?) {
                return Ok(());
            }
            let dir = to.parent().unwrap_or(to);
            fs::create_dir_all(dir)?;
            let draft = tempfile::NamedTempFile::new_in(dir)?.into_temp_path();
            fs::copy(from, &draft)?;
            draft.persist(to).or_else(|refused| {
                // Windows lets a running program be renamed, but not replaced.
                fs::rename(to, to.with_extension("old")).map_err(|_| refused.error)?;
                Ok(refused.path.persist(to)?)
            })
        };
        copy().map_err(|cause| Error::io(format!("copy this program to {}", to.display()), &cause))
    }
}

fn is_passing(path: &Path) -> bool {
    path.iter().any(|name| {
        PASSING_FOLDERS.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
    })
}
