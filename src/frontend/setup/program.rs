//! The path by which a harness starts batonlog. It must outlast an upgrade and a cleared cache.

use std::{
    env,
    ffi::OsStr,
    fs, io,
    path::{Path, PathBuf},
};

use crate::{
    domain::error::{Error, Result},
    system::{self, RealPath},
};

/// Folders whose contents a package manager may delete at any time: those of `npx`, pnpm, `uvx` and `pipx run`.
const CACHES: [&str; 5] = ["_npx", ".pnpm", ".cache", "Cache", "Caches"];
/// How the names of such folders begin, for `uvx` with its cache moved, and for `bunx`.
const CACHE_PREFIXES: [&str; 3] = ["archive-v", "environments-v", "bunx-"];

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
        Ok(match (on_path.filter(|path| !is_temporary(path)), system::data_dir()) {
            (Some(path), _) => Self::OnPath(path),
            (None, Some(data)) if is_temporary(&own) => {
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

/// Whether the file is in a cache, or in a folder that an upgrade will replace with one of another name.
fn is_temporary(program: &Path) -> bool {
    let is_in_unpacked_archive = program.parent().and_then(Path::file_name).is_some_and(|folder| {
        folder.to_string_lossy().starts_with(concat!("batonlog-", env!("CARGO_PKG_VERSION")))
    });
    is_in_unpacked_archive
        || program.iter().map(OsStr::to_string_lossy).any(|folder| {
            CACHES.contains(&&*folder)
                || CACHE_PREFIXES.iter().any(|prefix| folder.starts_with(prefix))
                || is_version(&folder)
        })
}

/// nvm, fnm, mise and their like keep each version of Node.js or Python in a folder with such a name.
fn is_version(folder: &str) -> bool {
    let numbers = folder.strip_prefix('v').unwrap_or(folder).split('.');
    numbers.clone().count() == 3 && numbers.into_iter().all(|it| it.parse::<u32>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_or_a_versions_folder_is_temporary() {
        for (folder, expected) in [
            (".cache/uv/archive-v0/Xy/bin", true),
            ("Library/Caches/pipx/0a1b/bin", true),
            (".npm/_npx/0a1b/node_modules/batonlog-linux-x64/bin", true),
            (".config/nvm/versions/node/v20.1.0/lib/node_modules/batonlog-linux-x64/bin", true),
            (
                ".local/share/mise/installs/node/20.1.0/lib/node_modules/batonlog-linux-x64/bin",
                true,
            ),
            (
                concat!("Downloads/batonlog-", env!("CARGO_PKG_VERSION"), "-aarch64-apple-darwin"),
                true,
            ),
            ("CacheService/venv/bin", false),
            ("Library/Python/3.11/bin", false),
            (".local/share/uv/tools/batonlog/bin", false),
            (".cargo/bin", false),
        ] {
            assert_eq!(is_temporary(&Path::new(folder).join("batonlog")), expected, "{folder}");
        }
    }
}
