//! `--criterion` and `--check`, which are numbered in the order in which they are given.

use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::{
    domain::{
        criteria::NewCriterion,
        error::Result,
        limits::{self, BODY_BYTES},
    },
    frontend::cli::input,
};

/// Each option's name, the name of its value, and its help.
const OPTIONS: [[&str; 3]; 4] = [
    [
        "criterion",
        "TEXT",
        "Something that a reviewer must confirm before the task is accepted (repeatable)",
    ],
    ["check", "COMMAND", "A shell command that must succeed on the delivery (repeatable)"],
    ["criterion-file", "FILE", "Read one --criterion from a file, or from stdin if it is -"],
    ["check-file", "FILE", "Read one --check from a file, or from stdin if it is -"],
];

/// The options and their values, in the order given. A derived parser would lose that order.
pub struct Criteria(Vec<(&'static str, String)>);

impl Criteria {
    pub fn read(&self) -> Result<Vec<NewCriterion>> {
        limits::check_count("criteria", self.0.len(), limits::LIST_ITEMS)?;
        let read = |(option, value): &(&str, String)| {
            let text = match option.ends_with("-file") {
                true => input::text_file(&format!("--{option}"), Path::new(value), BODY_BYTES)?,
                false => value.clone(),
            };
            Ok(NewCriterion { text, check: option.starts_with("check") })
        };
        self.0.iter().map(read).collect()
    }
}

impl clap::Args for Criteria {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.map(|[name, value, help]| {
            Arg::new(name)
                .long(name)
                .value_name(value)
                .help(help)
                .action(ArgAction::Append)
                .allow_hyphen_values(value != "FILE")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Criteria {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for [name, ..] in OPTIONS {
            let values = matches
                .get_many::<String>(name)
                .into_iter()
                .flatten()
                .map(|value| (name, value.clone()));
            given.extend(matches.indices_of(name).into_iter().flatten().zip(values));
        }
        given.sort_by_key(|(place, _)| *place);
        Ok(Self(given.into_iter().map(|(_, option)| option).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|criteria| *self = criteria)
    }
}
