//! `batonlog export`, `import`, `backup` and `rebuild`.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{exit::Exit, output, session::Session};
use crate::{
    client::ImportSource,
    compat::mempalace::{self, Logstream},
    domain::error::{Code, Error, Result},
    engine::ops::transfer::{Covered, Imported},
    frontend::view::{WARN, counted},
    process::interrupt,
    replacement::Replacement,
    system::{RealPath, shell_word},
};

const READ_BYTES: usize = 256 << 10;
const MOST_REFUSALS_SHOWN: usize = 50;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  batonlog export --out history.jsonl\n  batonlog export | batonlog import - --store copy"
)]
pub struct Export {
    /// Write to this file, which appears only once it is complete [default: stdout]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog import history.jsonl --store restored
  batonlog import ~/.mempalace/palace/logstream.sqlite3

Importing the same file again adds only the new events. If an import fails, the log is unchanged.")]
pub struct Import {
    /// An export (- for stdin), or a MemPalace logstream.sqlite3
    file: PathBuf,
}

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog backup ~/backups/batonlog-monday

The copy is a store. To restore it, point --store at it, or move it into the old store's place.")]
pub struct Backup {
    /// A new or empty directory
    dir: PathBuf,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  batonlog rebuild\n\nReads still work during a rebuild. Writes wait until it has finished."
)]
pub struct Rebuild {}

impl Export {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let Some(path) = self.out.filter(|path| path != Path::new("-")) else {
            let exported = session
                .client
                .export(&mut |chunk| output::content(chunk, crate::frontend::view::escape_in_json));
            session.tell_notices();
            return output::unless_unread(exported.map(|covered| warn_of_gaps(session, &covered)))
                .map(|()| Exit::Done);
        };
        let covered = export_to(session, &path)?;
        warn_of_gaps(session, &covered);
        session.show(covered, |Covered { events, head }: &Covered, text| {
            text.line(format!("Exported {} to {}", counted(*events, "event"), path.display()));
            text.line(format!("Head: {head}"));
            text.next_command(&format!("batonlog verify {}", shell_word(&path.to_string_lossy())));
        })
    }
}

impl Import {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let source = match mempalace::database_at(&self.file) {
            Some(database) => ImportSource::Foreign(Box::new(Logstream::open(&database)?)),
            None => ImportSource::Export(open_export(session, &self.file)?),
        };
        session.show(
            session.client.import(source).map_err(about_export(&self.file))?,
            |Imported { imported, skipped, head, refused, .. }: &Imported, text| {
                text.line(format!(
                    "Imported {}; the log had {skipped} already.",
                    counted(*imported, "event")
                ));
                text.line(format!("Head: {head}"));
                if !refused.is_empty() {
                    text.styled(
                        WARN,
                        format!(
                            "Kept with no effect, for breaking the rules: {}",
                            counted(refused.len(), "event")
                        ),
                    );
                }
                for event in refused.iter().take(MOST_REFUSALS_SHOWN) {
                    text.line(format!("  {} {}: {}", event.seq, event.id, event.problem));
                }
                if refused.len() > MOST_REFUSALS_SHOWN {
                    text.more("In `batonlog replay` they are plain messages that have a status.");
                }
                text.next_in_shell("task list");
            },
        )
    }
}

impl Backup {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let dir = std::path::absolute(&self.dir)
            .map_err(|cause| Error::io(format!("use {}", self.dir.display()), &cause))?;
        session.bar.busy("Copying");
        session.show(session.client.backup(&dir)?, |Covered { events, head }: &Covered, text| {
            text.line(format!("Copied {} to {}", counted(*events, "event"), dir.display()));
            text.line(format!("Head: {head}"));
            text.next_command(&format!(
                "batonlog verify --store {}",
                shell_word(&dir.to_string_lossy())
            ));
        })
    }
}

impl Rebuild {
    pub fn run(self, session: &Session) -> Result<Exit> {
        session.show(session.client.rebuild()?, |rebuilt: &Covered, text| {
            text.line(format!(
                "Rebuilt the projections from {}.",
                counted(rebuilt.events, "event")
            ));
            text.next_in_shell("verify");
        })
    }
}

/// Opens an export, which may have been saved with a byte order mark or as UTF-16.
pub fn open_export(session: &Session, path: &Path) -> Result<Box<dyn BufRead>> {
    let (input, length): (Box<dyn Read>, _) = if path == Path::new("-") {
        (Box::new(io::stdin().lock()), None)
    } else {
        let file = File::open(path)
            .map_err(|cause| Error::io(format!("read {}", path.display()), &cause))?;
        if path.is_dir() || mempalace::database_at(path).is_some() {
            let message =
                format!("{} is a directory or a database, and not an export", path.display());
            return Err(Error::new(
                Code::InvalidExport,
                message,
                "A batonlog store is named with --store DIR.",
            ));
        }
        let length = file.metadata().ok().filter(fs::Metadata::is_file).map(|about| about.len());
        (Box::new(file), length)
    };
    // An export can be larger than memory, so it is decoded as a stream. A malformed character is
    // replaced, and the check of its event's hash then fails.
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(session.bar.reading(input, length));
    Ok(Box::new(BufReader::with_capacity(READ_BYTES, text)))
}

/// Names the file in an error that is about one of its lines.
pub fn about_export(path: &Path) -> impl Fn(Error) -> Error {
    move |error| {
        if error.facts.values.contains_key("line") {
            error.about(path.display().to_string())
        } else {
            error
        }
    }
}

fn warn_of_gaps(session: &Session, Covered { events, head }: &Covered) {
    if *events != head.seq {
        session.warn(format!(
            "the log should have {} events and has {events}, so this export will not verify",
            head.seq
        ));
    }
}

fn export_to(session: &Session, path: &Path) -> Result<Covered> {
    let failed = |cause: io::Error| Error::io(format!("write {}", path.display()), &cause);
    let fill = |mut file: &File| {
        session.client.export(&mut |chunk| {
            interrupt::check().and_then(|()| file.write_all(chunk).map_err(failed))
        })
    };
    let is_stores_own =
        path.file_name().is_some_and(|name| name.to_string_lossy().contains(".sqlite3-"));
    if is_stores_own || (path.is_file() && mempalace::database_at(path).is_some()) {
        let message =
            format!("{} is part of a database, which the export would destroy", path.display());
        return Err(Error::invalid(message, "Give --out another name, such as history.jsonl."));
    }
    // A pipe or a device cannot be replaced by a renamed file.
    if path.exists() && !path.is_file() {
        return fill(&File::create(path).map_err(failed)?);
    }
    let (_deferred_signals, path) = (
        interrupt::defer(),
        path.real_path().or_else(|_| std::path::absolute(path)).map_err(failed)?,
    );
    let replacement = Replacement::begin(&path, ".export-").map_err(failed)?;
    let covered = fill(replacement.draft())?;
    replacement.draft().sync_all().and_then(|()| replacement.finish()).map_err(failed)?;
    Ok(covered)
}
