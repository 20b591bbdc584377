//! The file in which a watch saves its position between runs.

use crate::domain::phrase::{option, phrase};
use std::{
    fs,
    io::{self, Read},
    path::PathBuf,
};

use serde::Serialize;

use super::location::Location;
use crate::{
    domain::{
        Agent, Filter,
        error::{Error, Result},
        hash, text,
    },
    engine::ops::event_read::Position,
    replacement,
    system::RealPath,
};

const MAX_FILE_BYTES: u64 = 64 << 10;

pub struct CursorFile {
    pub path: PathBuf,
    agent: Option<Agent>,
}

#[derive(Serialize)]
struct Saved<'a> {
    #[serde(flatten)]
    position: &'a Position,
    agent: &'a Option<Agent>,
}

impl CursorFile {
    pub fn at(path: PathBuf, agent: Option<Agent>) -> Self {
        Self { path, agent }
    }

    /// There is one file for each store, agent and filter. Otherwise a watch with a narrow filter
    /// would move the cursor past events that a wider watch has not seen.
    pub fn in_store(location: &Location, agent: Option<Agent>, filter: &Filter) -> Self {
        let identity = format!("{}\n{}", agent.as_deref().unwrap_or_default(), filter.identity());
        let name = format!("{:.32}.json", hash::sha256(identity.as_bytes()));
        Self::at(location.dir.join("cursors").join(name), agent)
    }

    /// A file beside this one, for the watches that run `command`.
    pub fn for_command(&self, command: &str) -> Self {
        let extension = format!("{:.16}.json", hash::sha256(command.as_bytes()));
        Self::at(self.path.with_extension(extension), self.agent.clone())
    }

    /// A failure is ignored, since a file that is left only repeats events.
    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
    }

    /// Returns `Ok(None)` if there is no file, and the reason as the error if the file cannot be
    /// read.
    pub fn load(&self) -> Result<Option<Position>, String> {
        let mut bytes = Vec::new();
        match fs::File::open(&self.path)
            .and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes))
        {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(cause.to_string()),
            Ok(_) => {
                let text = text::decode(bytes).map_err(|error| error.to_string())?;
                let saved: serde_json::Value =
                    serde_json::from_str(&text).map_err(|cause| cause.to_string())?;
                saved.get("cursor").ok_or("it has no cursor")?;
                serde_json::from_value(saved).map(Some).map_err(|cause| cause.to_string())
            }
        }
    }

    /// Replaces the file. It is not flushed to disk, since losing this write only
    /// repeats events.
    pub fn save(&self, position: &Position) -> Result<()> {
        let write = || {
            // A rename would replace a link or a device itself. So follow a link, and refuse a
            // device.
            let path = self.path.real_path().unwrap_or_else(|_| self.path.clone());
            if path.exists() && !path.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            let content = serde_json::to_vec(&Saved { position, agent: &self.agent })?;
            replacement::replace(&path, ".cursor-", &content)
        };
        write().map_err(|cause| Error {
            hint: phrase![
                "Give ",
                option("state-file"),
                " a place that can be written, or '' to keep no cursor."
            ],
            ..Error::io(format!("keep the watch's cursor in {}", self.path.display()), &cause)
        })
    }
}
