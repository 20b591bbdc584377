//! `batonlog result`.

use serde::Serialize;

use super::{
    exit::Exit,
    input::{Limit, text_option},
    output,
    session::Session,
};
use crate::{
    domain::{ItemId, ResultStatus, error::Result, limits::ARTIFACT_BYTES},
    engine::ops::{
        Answer,
        result::{self, Removed, Results, SavedResult},
    },
    frontend::view::{self, BOLD, DIM, PLAIN, Text, cell, header},
};

text_option!(ContentText, "content", "The text to save", required = true, limit = ARTIFACT_BYTES);
text_option!(Title, "title", "A title [default: the previous version's, or else the id]");

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Save a result, or a new version of one
    #[command(
        after_help = "Example:\n  batonlog result save research-1 --title Findings --content-file findings.md"
    )]
    Save(Save),
    /// Print a result's exact text
    #[command(
        after_help = "Examples:\n  batonlog result get research-1\n  batonlog result get research-1 --version 1"
    )]
    Get(Get),
    /// List results, the most recently saved first
    #[command(after_help = "Example:\n  batonlog result list --status running")]
    List(List),
    /// Hide a result and free its id; its versions stay in the log
    #[command(after_help = "Example:\n  batonlog result rm research-1 --delete-file")]
    Rm(Remove),
}

#[derive(clap::Args)]
pub struct Save {
    /// The result's id: letters, digits, '_' and '-'
    id: ItemId,
    #[command(flatten)]
    content: ContentText,
    #[command(flatten)]
    title: Title,
    /// pending, running, completed or failed [default: completed]
    #[arg(long)]
    status: Option<ResultStatus>,
    /// The chain that the result belongs to [default: the previous version's]
    #[arg(long, alias = "chain-id", value_name = "ID")]
    chain: Option<ItemId>,
    /// The result's step in that chain [default: the previous version's]
    #[arg(long, value_name = "N")]
    step: Option<usize>,
}

#[derive(clap::Args)]
pub struct Get {
    /// The result's id
    id: ItemId,
    /// An earlier version, counted from 1
    #[arg(long, value_name = "N")]
    version: Option<u64>,
}

#[derive(clap::Args)]
pub struct List {
    /// Only results of this chain
    #[arg(long, alias = "chain-id", value_name = "ID")]
    chain: Option<ItemId>,
    /// Only results with this status
    #[arg(long)]
    status: Option<ResultStatus>,
    /// Only results with a lower seq
    #[arg(long, value_name = "SEQ")]
    before: Option<u64>,
    #[command(flatten)]
    limit: Limit,
}

#[derive(clap::Args)]
pub struct Remove {
    /// The result's id
    id: ItemId,
    /// Also delete the file that holds a copy of the result
    #[arg(long)]
    delete_file: bool,
}

#[derive(Serialize)]
struct SavedWithCopy {
    #[serde(flatten)]
    result: SavedResult,
    /// Null if the copy could not be written.
    path: Option<String>,
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Save(args) => args.run(session),
            Self::Get(Get { id, version }) => match session.read(&result::Get { id, version })? {
                whole if session.json => session.show_json(whole.into()),
                whole => output::text_content(whole.content.as_bytes()).map(|()| Exit::Done),
            },
            Self::List(List { chain, status, before, limit }) => session.show(
                session.read(&result::List {
                    chain_id: chain,
                    status,
                    before,
                    limit: limit.size,
                })?,
                list,
            ),
            Self::Rm(Remove { id, delete_file }) => removed(
                session,
                "result",
                session.client.remove_result(&session.caller()?, id, delete_file)?,
            ),
        }
    }
}

impl Save {
    fn run(self, session: &Session) -> Result<Exit> {
        let (content, title) = (self.content.read()?.unwrap_or_default(), self.title.read()?);
        let op = result::Save {
            id: self.id,
            content,
            title,
            status: self.status,
            chain_id: self.chain,
            step: self.step,
        };
        let answer = session.write(&op)?;
        let path = session.client.write_result_file(&op.id);
        session.show(
            answer.map(|result| SavedWithCopy { result, path }),
            |SavedWithCopy { result, path }: &SavedWithCopy, text| {
                let size = view::counted(result.size_bytes, "byte");
                text.line(format!(
                    "Saved {} (version {}, {}, {size}).",
                    result.id, result.version, result.status
                ));
                if let Some(path) = path {
                    text.line(format!("A copy is in {path}"));
                }
                text.next_in_shell(&format!("result get {}", result.id));
            },
        )
    }
}

pub fn removed(session: &Session, what: &str, answer: Answer<Removed>) -> Result<Exit> {
    session.show(answer, |Removed { id, removed, .. }: &Removed, text| {
        text.line(if *removed {
            format!("Removed the {what} {id}.")
        } else {
            format!("There is no {what} {id} to remove.")
        });
        text.next_in_shell(&format!("{what} list"));
    })
}

fn list(Results { results, has_more, .. }: &Results, text: &mut Text) {
    let (Some(newest), Some(oldest)) = (results.first(), results.last()) else {
        text.line("No results.");
        return text.next_in_shell("result save --help");
    };
    let mut rows = vec![header(&["RESULT", "STATUS", "CHAIN", "SAVED", "TITLE"])];
    rows.extend(results.iter().map(|result| {
        let step = result.step.map(|step| format!(" step {step}")).unwrap_or_default();
        vec![
            cell(BOLD, &result.id),
            cell(PLAIN, result.status),
            cell(PLAIN, format!("{}{step}", result.chain_id.as_deref().unwrap_or("-"))),
            cell(DIM, text.ago(result.saved_at)),
            cell(PLAIN, view::preview(&result.title, view::task::GOAL_COLUMNS)),
        ]
    }));
    text.table(&rows, |_, _| ());
    if *has_more {
        text.more(format!("Add --before {} for older ones.", oldest.seq));
    }
    text.next_in_shell(&format!("result get {}", newest.id));
}
