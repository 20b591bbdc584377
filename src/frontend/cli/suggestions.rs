//! Advice on an option or a command that does not exist. The parser's own compares only spelling,
//! and so answers `--to` with `--store`.

use std::ffi::OsString;

use clap::{
    Command,
    error::{ContextKind, ErrorKind},
};

use crate::domain::text::nearest_word;

/// An option, and the words that other tools have taught people to type for it.
const OTHER_WORDS: [(&str, &str); 14] = [
    ("note", "m message msg reason comment body text"),
    ("to-agent", "to assignee assign for owner"),
    ("goal", "title description prompt task"),
    ("done", "dod definition-of-done"),
    ("needs", "after blocked-by dependency depends depends-on deps requires"),
    ("criterion", "acceptance criteria"),
    ("check", "test command"),
    ("state", "status"),
    ("status", "state"),
    ("search", "find grep q query text"),
    ("tag", "label plan"),
    ("since", "after from"),
    ("limit", "n count max"),
    ("force", "f"),
];

/// The sentences to say, each followed by a space. `None` leaves the advice to the parser.
pub fn for_error(cause: &clap::Error, args: &[OsString], root: &Command) -> Option<String> {
    let word = |kind| cause.get(kind).map(ToString::to_string);
    let chosen = args.iter().skip(1).fold(root, |it, word| it.find_subcommand(word).unwrap_or(it));
    match cause.kind() {
        ErrorKind::UnknownArgument => {
            let typed = word(ContextKind::InvalidArg)?;
            let name = typed.strip_prefix('-')?.trim_start_matches('-');
            if !name.starts_with(char::is_alphabetic) {
                return None;
            }
            // Of `-json`, the parser reports only `-j`.
            let whole =
                args.iter().filter_map(|arg| arg.to_str()).find(|it| it.starts_with(&typed));
            let whole = whole.filter(|_| !typed.starts_with("--")).map(|it| &it[1..]);
            let meant = whole.and_then(|it| option_meant(it, chosen));
            let meant = meant.or_else(|| option_meant(name, chosen));
            Some(meant.map(|option| format!("Did you mean --{option}? ")).unwrap_or_default())
        }
        ErrorKind::InvalidSubcommand if chosen.get_name() == root.get_name() => {
            let typed = word(ContextKind::InvalidSubcommand)?;
            let verb = root.find_subcommand("task")?.find_subcommand(typed)?.get_name();
            Some(format!("Did you mean `batonlog task {verb}`? "))
        }
        _ => None,
    }
}

fn option_meant<'a>(typed: &str, command: &'a Command) -> Option<&'a str> {
    let typed = &*typed.to_lowercase().replace('_', "-");
    let mut options: Vec<_> = command.get_arguments().filter(|it| !it.is_hide_set()).collect();
    options.sort_by_key(|it| (it.is_global_set(), it.get_long().map(str::len)));
    let names = || options.iter().filter_map(|it| it.get_long());
    let is_other_word = |name: &&str| {
        OTHER_WORDS
            .iter()
            .any(|(own, others)| own == name && others.split(' ').any(|it| it == typed))
    };
    let is_shortened = |name: &&str| {
        typed.len() > 1 && (name.starts_with(typed) || name.split('-').any(|word| word == typed))
    };
    (names().find(|name| *name == typed))
        .or_else(|| names().find(is_other_word))
        .or_else(|| nearest_word(typed, names()))
        .or_else(|| names().find(is_shortened))
        .or_else(|| names().find(|name| typed.starts_with(name)))
}
