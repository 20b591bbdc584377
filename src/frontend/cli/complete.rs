//! `batonlog complete-word`, which gives a completion script the tasks or agents of the log.

use std::{any::TypeId, collections::BTreeSet};

use clap::{Arg, Args as _, Command, FromArgMatches};

use super::{
    exit::Exit,
    input::OrEmpty,
    output,
    session::{Globals, Session},
};
use crate::{
    domain::{Agent, State, error::Result},
    engine::ops::{agents, task::List},
    frontend::view::{escape, preview, task::GOAL_COLUMNS},
};

/// The most unfinished tasks to offer, and also the most tasks in any state.
const MOST_TASKS: usize = 100;
const STORE_OPTIONS: [&str; 3] = ["store", "token-file", "allow-plain-http"];

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog complete-word -- task get 1

It prints a line for each value: the value, a tab and a description. It exits 2 if the last word is
neither a task nor an agent.")]
pub struct Args {
    /// The words after `batonlog`, up to and including the one to complete
    #[arg(last = true)]
    words: Vec<String>,
}

impl Args {
    pub fn run(self, root: &Command) -> Result<Exit> {
        let Some((typed, before)) = self.words.split_last().filter(|it| !it.0.starts_with('-'))
        else {
            return Ok(Exit::NothingArrived);
        };
        let (wanted, store_options) = value_after(before, root);
        let values = match wanted {
            Some(arg) if takes_agent(arg) => session_with(store_options).map(|it| agents_of(&it)),
            Some(arg) if takes_task(arg) => session_with(store_options).map(|it| tasks_of(&it)),
            _ => return Ok(Exit::NothingArrived),
        };
        // An error would be printed in the middle of the user's command line.
        let values = values.and_then(Result::ok).unwrap_or_default();
        let matching = values.iter().filter(|(value, _)| value.starts_with(typed));
        let lines =
            matching.map(|(value, about)| format!("{}\t{}\n", escape(value), escape(about)));
        output::text_content(lines.collect::<String>().as_bytes()).map(|()| Exit::Done)
    }
}

/// Adds the names of the options, of `command` and below it, whose values are tasks or agents.
pub fn add_options_with_log_values<'a>(command: &'a Command, names: &mut BTreeSet<&'a str>) {
    let options = command.get_arguments().filter(|arg| takes_agent(arg) || takes_task(arg));
    names.extend(options.filter_map(Arg::get_long));
    command.get_subcommands().for_each(|inner| add_options_with_log_values(inner, names));
}

/// The argument that a word after `words` would be a value of, and the words that choose the store.
fn value_after<'a>(words: &[String], root: &'a Command) -> (Option<&'a Arg>, Vec<String>) {
    let (mut command, mut positionals, mut store_options) = (root, 0, Vec::new());
    let mut option: Option<&Arg> = None;
    // Bash makes three words of `--name=value`.
    for word in words.iter().filter(|word| *word != "=") {
        let mut owner = option.take();
        if owner.is_none() {
            if let Some(text) = word.strip_prefix("--") {
                let name = text.split('=').next();
                owner = command.get_arguments().find(|arg| arg.get_long() == name);
                option = owner.filter(|arg| arg.get_action().takes_values() && !text.contains('='));
            } else if let Some(inner) = command.find_subcommand(word) {
                command = inner;
            } else {
                positionals += 1;
            }
        }
        if owner.and_then(Arg::get_long).is_some_and(|name| STORE_OPTIONS.contains(&name)) {
            store_options.push(word.clone());
        }
    }
    let is_repeated = |arg: &&Arg| arg.get_num_args().is_some_and(|count| count.max_values() > 1);
    let positional = command.get_positionals().nth(positionals);
    let positional = positional.or_else(|| command.get_positionals().last().filter(is_repeated));
    (option.or(positional), store_options)
}

fn takes_agent(arg: &Arg) -> bool {
    let kind = arg.get_value_parser().type_id();
    kind == TypeId::of::<Agent>() || kind == TypeId::of::<OrEmpty<Agent>>()
}

fn takes_task(arg: &Arg) -> bool {
    arg.get_value_names().is_some_and(|names| names.iter().any(|name| name == "TASK"))
}

fn session_with(options: Vec<String>) -> Option<Session> {
    let parser = Globals::augment_args(Command::new("batonlog").no_binary_name(true));
    Session::new(Globals::from_arg_matches(&parser.try_get_matches_from(options).ok()?).ok()?).ok()
}

fn agents_of(session: &Session) -> Result<Vec<(String, String)>> {
    let seen = session.read(&agents::List {})?.agents.into_iter();
    let about = |listening| if listening { "listening" } else { "" }.to_owned();
    Ok(seen.map(|agent| (agent.name.to_string(), about(agent.listening))).collect())
}

/// The newest unfinished tasks, and the newest of all.
fn tasks_of(session: &Session) -> Result<Vec<(String, String)>> {
    let unfinished = State::ALL.iter().copied().filter(|state| !state.is_final()).collect();
    let mut tasks = Vec::new();
    for states in [unfinished, Vec::new()] {
        let page = session.read(&List { states, limit: Some(MOST_TASKS), ..List::default() })?;
        tasks.extend(page.tasks.into_iter().map(|listed| listed.task));
    }
    tasks.sort_by_key(|task| std::cmp::Reverse(task.number));
    tasks.dedup_by_key(|task| task.number);
    let described = tasks.iter().map(|task| {
        (task.number.to_string(), format!("{}: {}", task.state, preview(&task.goal, GOAL_COLUMNS)))
    });
    Ok(described.collect())
}
