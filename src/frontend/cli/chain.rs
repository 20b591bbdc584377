//! `batonlog chain`.

use std::path::PathBuf;

use super::{
    exit::Exit,
    input::{self, ClaimOption, Limit, text_option},
    result,
    session::Session,
    task::place,
};
use crate::{
    checkout::Place,
    compat,
    domain::{
        Agent, ItemId,
        error::{Code, Error, Result},
        limits::ARTIFACT_BYTES,
    },
    engine::ops::chain::{self, Chain, NewStep},
    frontend::view::{
        self,
        chain::{describe, list},
    },
};

text_option!(
    Input,
    "input",
    "What {previous} stands for in the first step",
    limit = ARTIFACT_BYTES
);
text_option!(ResultText, "result", "The step's result", required = true, limit = ARTIFACT_BYTES);

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Create a chain, and print its first prompt
    Create(Box<Create>),
    /// Finish the next step, and print the prompt after it
    Step(Step),
    /// Show a chain's progress, its results and its next prompt
    #[command(after_help = "Example:\n  batonlog chain show report")]
    Show(Id),
    /// List chains, newest first
    #[command(after_help = "Example:\n  batonlog chain list")]
    List(List),
    /// Cancel a chain's unfinished steps, remove its saved results, and free its id
    #[command(after_help = "Example:\n  batonlog chain rm report")]
    Rm(Remove),
}

#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  batonlog chain create report --input 'SQLite WAL' --step 'Research {previous}' --step 'Summarise: {previous}'
  batonlog chain create port --step 'Port the parser' --to-agent codex --step 'Review it' --to-agent claude
  batonlog chain create port --steps-file steps.json

The file holds a list. Each step is a prompt, or {"prompt": …, "title": …, "agent": …, "done": …}."#)]
pub struct Create {
    #[command(flatten)]
    chain: Id,
    /// A step's prompt, in which {previous} is the result of the step before (repeatable)
    #[arg(long = "step", value_name = "PROMPT", allow_hyphen_values = true)]
    prompts: Vec<String>,
    /// Read the steps from a JSON file, or from stdin if it is -
    #[arg(long, value_name = "FILE", conflicts_with = "prompts")]
    steps_file: Option<PathBuf>,
    /// The agent for steps that name none; give it once for all steps, or once for each
    #[arg(long, value_name = "NAME")]
    to_agent: Vec<Agent>,
    /// A step's title; give it once for each step
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "steps_file")]
    title: Vec<String>,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    place: place::Options,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog chain step report 1 --result-file findings.md
  batonlog chain step report 2 --failed --result 'The source is offline'

A step is a task, so `task claim`, `task submit` and `task retry` work on it too.")]
pub struct Step {
    #[command(flatten)]
    chain: Id,
    /// The step's number, counted from 1
    step: usize,
    #[command(flatten)]
    result: ResultText,
    /// Mark the step as failed; it can be finished later, or retried
    #[arg(long)]
    failed: bool,
    #[command(flatten)]
    claim: ClaimOption,
}

#[derive(clap::Args)]
pub struct List {
    /// Only chains with a lower seq
    #[arg(long, value_name = "SEQ")]
    before: Option<u64>,
    #[command(flatten)]
    limit: Limit,
}

#[derive(clap::Args)]
pub struct Remove {
    #[command(flatten)]
    chain: Id,
    /// Also delete the files that hold copies of its saved results
    #[arg(long)]
    delete_file: bool,
    /// Cancel another requester's steps; the log records the override
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub struct Id {
    /// The chain's id: letters, digits, '_' and '-'
    id: ItemId,
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Create(args) => args.run(session),
            Self::Step(Step { chain, step, result, failed, claim }) => {
                let (result, claim) = (result.read()?.unwrap_or_default(), claim.get()?);
                let op =
                    chain::Advance { id: chain.id, step, result, failed, claim, nearby: false };
                // Scripts expect the JSON to list every step.
                let answer = match session.json {
                    true => session.write(&op)?,
                    false => session.client.advance_chain(session.caller()?, op)?,
                };
                session.show(answer, |chain: &Chain, text| describe(text, chain, false))
            }
            Self::Show(Id { id }) => session
                .show(session.read(&chain::Show { id, nearby: false })?, |chain: &Chain, text| {
                    describe(text, chain, true)
                }),
            Self::List(List { before, limit }) => {
                session.show(session.read(&chain::List { before, limit: limit.size })?, list)
            }
            Self::Rm(Remove { chain: Id { id }, delete_file, force }) => {
                let op = chain::Remove { id, force };
                result::removed(
                    session,
                    "chain",
                    session.client.remove(&session.caller()?, &op, &op.id, delete_file)?,
                )
            }
        }
    }
}

impl Create {
    fn run(self, session: &Session) -> Result<Exit> {
        let (mut steps, input) = match &self.steps_file {
            Some(path) => compat::opencode::steps::parse(&input::text_file(
                "--steps-file",
                path,
                ARTIFACT_BYTES,
            )?)
            .map_err(|error| error.about(format!("--steps-file {}", path.display())))?,
            None => (
                self.prompts
                    .into_iter()
                    .map(|prompt| NewStep { prompt, ..NewStep::default() })
                    .collect(),
                None,
            ),
        };
        for (option, given, fewest) in
            [("--to-agent", self.to_agent.len(), 1), ("--title", self.title.len(), 0)]
        {
            if given > fewest && given != steps.len() {
                let message = format!(
                    "there are {} and {given} of {option}",
                    view::counted(steps.len(), "step")
                );
                return Err(Error::new(
                    Code::Usage,
                    message,
                    format!("Give {option} once for each step."),
                ));
            }
        }
        let (mut agents, mut titles) = (self.to_agent.into_iter().cycle(), self.title.into_iter());
        for step in &mut steps {
            let (agent, title) = (agents.next(), titles.next());
            (step.agent, step.title) = (step.agent.take().or(agent), step.title.take().or(title));
        }
        let (mut caller, mut warnings) = (session.caller()?, Vec::new());
        let Place { project, branch, base_commit, .. } =
            session.workspace().place(self.place.into(), &mut caller, &mut warnings)?;
        let op = chain::Create {
            id: self.chain.id,
            steps,
            input: self.input.read()?.or(input),
            project,
            branch,
            base_commit,
        };
        let mut answer = session.client.write(&caller, &op)?;
        answer.warnings.extend(warnings);
        session.show(answer, |chain: &Chain, text| describe(text, chain, false))
    }
}
