//! Export, import, backup and rebuild.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use super::{Client, local::MEMPALACE_FILE};
use crate::{
    db::{MemPalace, Sqlite},
    domain::EntryId,
    error::{Code, Error, Result},
    ops::{
        Answer,
        transfer::{Covered, Imported, Reader, Sink},
    },
    service::Service,
};

/// What an import reads.
pub enum Source<'a> {
    Export(Box<Reader<'a>>),
    MemPalace(PathBuf),
}

impl Source<'_> {
    /// The database that `path` is, or holds if it is a palace's directory.
    pub fn database_at(path: &Path) -> Option<Self> {
        let path = if path.is_dir() { path.join(MEMPALACE_FILE) } else { path.to_owned() };
        let mut start = [0; 16];
        // A pipe's first bytes must be left for the reader of exports.
        fs::File::open(Some(&path).filter(|path| path.is_file())?)
            .and_then(|mut file| file.read_exact(&mut start))
            .ok()?;
        (start == *b"SQLite format 3\0").then_some(Self::MemPalace(path))
    }
}

impl Client {
    pub fn export(&self, write: &mut Sink) -> Result<Covered> {
        let Self::Local(local) = self;
        local.reading(|service| service.export(write))
    }

    pub fn import(&self, source: Source) -> Result<Answer<Imported>> {
        let Self::Local(local) = self;
        let imported = match source {
            Source::Export(reader) => local.created_even_beside_mempalace()?.import(*reader)?,
            Source::MemPalace(path) => {
                let history = MemPalace::open(&path)?;
                return local.created_even_beside_mempalace()?.import_foreign(&history);
            }
        };
        if imported.reply.erased {
            let files =
                fs::read_dir(self.location().dir.join("results")).into_iter().flatten().flatten();
            let ids: Vec<EntryId> = files
                .filter_map(|file| file.file_name().to_str()?.strip_suffix(".md")?.parse().ok())
                .collect();
            self.renew_copies(&ids)?;
        }
        Ok(imported)
    }

    pub fn rebuild(&self) -> Result<Covered> {
        let Self::Local(local) = self;
        local.reading(Service::rebuild)
    }

    /// Says what the copy itself holds.
    pub fn backup(&self, dir: &Path) -> Result<Covered> {
        let Self::Local(local) = self;
        if dir.exists() && dir.read_dir().map_or(true, |mut entries| entries.next().is_some()) {
            return Err(Error::new(
                Code::AlreadyExists,
                format!("{} already exists", dir.display()),
                "Name a new or empty directory.",
            ));
        }
        local.reading(|service| service.backup(dir))?;
        Service::new(Sqlite::open(dir)?.ok_or_else(|| Error::damaged("the backup has vanished"))?)
            .extent()
    }
}
