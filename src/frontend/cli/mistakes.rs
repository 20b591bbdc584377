//! Mistakes on a command line that the option parser accepts.

use std::ffi::OsString;

use clap::{ArgMatches, Command};

use crate::domain::error::{Code, Error, Result};

/// Refuses those mistakes. `parser` has parsed `args` into `matches`.
pub fn check(args: &[OsString], parser: &Command, matches: &ArgMatches) -> Result<()> {
    // The arguments after `--` belong to another program.
    let args = args.split(|arg| arg == "--").next().unwrap_or_default();
    check_no_swallowed_option(args, chosen_command(parser, matches))?;
    check_one_stdin(args)
}

/// The innermost subcommand that was given. Parsing has already built its options.
fn chosen_command<'a>(mut command: &'a Command, mut matches: &ArgMatches) -> &'a Command {
    while let Some((name, inner_matches)) = matches.subcommand()
        && let Some(inner) = command.find_subcommand(name)
    {
        (command, matches) = (inner, inner_matches);
    }
    command
}

/// A text option accepts a value that begins with a hyphen. So in `--note $EMPTY --json`, the
/// parser takes `--json` as the note.
fn check_no_swallowed_option(args: &[OsString], command: &Command) -> Result<()> {
    let takes_text = |word: &str| {
        let mut options = command.get_arguments().filter(|it| it.is_allow_hyphen_values_set());
        word.strip_prefix("--").is_some_and(|name| options.any(|it| it.get_long() == Some(name)))
    };
    let mut pairs = args.windows(2).filter_map(|pair| pair[0].to_str().zip(pair[1].to_str()));
    match pairs.find(|(option, value)| looks_like_option(value) && takes_text(option)) {
        Some((option, value)) => Err(Error::new(
            Code::Usage,
            format!("{option} has no text: it is followed by {value}"),
            format!("Give it some text. If that is the text, write {option}={value}."),
        )),
        None => Ok(()),
    }
}

fn looks_like_option(word: &str) -> bool {
    word.strip_prefix("--").is_some_and(|name| {
        name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.chars().all(|c| c.is_ascii_lowercase() || c == '-')
    })
}

/// Two options cannot both read stdin: the second would get nothing.
fn check_one_stdin(args: &[OsString]) -> Result<()> {
    let names_file = |option: &str| {
        option.starts_with("--") && (option.ends_with("-file") || option == "--attach")
    };
    let apart = args.windows(2).filter(|pair| pair[1] == "-").filter_map(|pair| pair[0].to_str());
    let joined = args.iter().filter_map(|arg| arg.to_str()?.strip_suffix("=-"));
    match apart.chain(joined).filter(|option| names_file(option)).collect::<Vec<_>>()[..] {
        [first, second, ..] => Err(Error::new(
            Code::Usage,
            format!("{first} and {second} cannot both read stdin"),
            "Give one of them a file.",
        )),
        _ => Ok(()),
    }
}
