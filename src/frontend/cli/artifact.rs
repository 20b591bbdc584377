//! `batonlog artifact`.

use std::{
    fs,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{
    exit::Exit,
    input::{self, Metadata},
    output,
    session::Session,
};
use crate::{
    domain::{
        Agent, ArtifactId, ArtifactKind, Content, JsonObject,
        error::{Code, Error, Result},
    },
    engine::{
        ops::artifact::Artifact,
        ops::artifact::{self, Fetched},
    },
    frontend::view,
};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Store an artifact that events can refer to
    Put(Put),
    /// Print an artifact's exact bytes
    Get(Get),
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog artifact put --kind log --file build.log
  git diff --binary | batonlog artifact put --kind patch")]
pub struct Put {
    /// patch, file, log, json or note
    #[arg(long)]
    kind: ArtifactKind,
    /// The bytes to store
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    content: Option<String>,
    /// A file to store as it is [default: stdin]
    #[arg(long, alias = "content-file", conflicts_with = "content")]
    file: Option<PathBuf>,
    #[command(flatten)]
    metadata: Metadata,
    /// The same as --agent
    #[arg(long, value_name = "NAME")]
    created_by: Option<Agent>,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  batonlog artifact get art_01JQ3V8Z6K4T9W2X5Y7B1C0DEF --out fix.patch"
)]
pub struct Get {
    /// The artifact's id
    #[arg(value_name = "ID")]
    artifact_id: ArtifactId,
    /// Write the bytes to this file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Serialize)]
struct Written {
    #[serde(flatten)]
    artifact: Artifact,
    metadata: JsonObject,
    content_written_to: String,
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Put(args) => args.run(session),
            Self::Get(args) => args.run(session),
        }
    }
}

impl Put {
    fn run(self, session: &Session) -> Result<Exit> {
        let (caller, metadata) =
            (session.caller_or(self.created_by.as_ref())?, self.metadata.parse()?);
        let content = match (self.content, &self.file) {
            (Some(text), _) => Content(text.into_bytes()),
            (None, None) if io::stdin().is_terminal() => {
                return Err(Error::new(
                    Code::Usage,
                    "there is nothing to store",
                    "Give --content or --file, or pipe it in.",
                ));
            }
            (None, file) => input::artifact("--file", file.as_deref().unwrap_or(Path::new("-")))?,
        };
        let answer =
            session.client.write(&caller, &artifact::Put { kind: self.kind, content, metadata })?;
        session.show(answer, |Artifact { attached, .. }: &Artifact, text| {
            text.line(format!(
                "Stored {} as {}",
                view::counted(attached.size_bytes, "byte"),
                attached.id
            ));
            text.next_in_shell(&format!("artifact get {}", attached.id));
        })
    }
}

impl Get {
    fn run(self, session: &Session) -> Result<Exit> {
        let fetched = session.read(&artifact::Get { artifact_id: self.artifact_id })?;
        match self.out.filter(|path| path != Path::new("-")) {
            Some(path) => {
                let Fetched { artifact, content, metadata } = fetched;
                fs::write(&path, &content.0)
                    .map_err(|cause| Error::io(format!("write {}", path.display()), &cause))?;
                let written =
                    Written { artifact, metadata, content_written_to: path.display().to_string() };
                session.show(written, |written: &Written, text| {
                    text.line(format!(
                        "Wrote {} to {}",
                        view::counted(content.0.len(), "byte"),
                        written.content_written_to
                    ));
                })
            }
            None if session.json => session.show_json(fetched.into()),
            None => output::text_content(&fetched.content.0).map(|()| Exit::Done),
        }
    }
}
