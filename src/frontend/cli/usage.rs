//! Reporting a command line that could not be parsed, in the same format as every other error.

use std::{error::Error as _, ffi::OsString};

use clap::error::{ContextKind, ErrorKind};

use super::output::{self, ErrorFormat};
use crate::{
    domain::error::{Code, Error},
    frontend::view::command_line::BareCommands,
};

/// The global options that take no value.
const SWITCHES: [&str; 2] = ["--json", "--allow-plain-http"];

/// Chooses the format of errors. It looks at the raw arguments, because parsing them may fail.
pub fn error_format(args: &[OsString]) -> ErrorFormat {
    let mut words = args.iter().skip(1).map(|arg| arg.to_str().unwrap_or_default());
    let mut command = words.next();
    while let Some(option) = command.filter(|word| word.starts_with("--")) {
        let value_follows = !SWITCHES.contains(&option) && !option.contains('=');
        command = words.nth(usize::from(value_follows));
    }
    match command {
        Some("queue" | "agent-tools") => ErrorFormat::Envelope,
        Some("proof") => ErrorFormat::Json,
        Some("hook") => ErrorFormat::Hook,
        _ if args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json") => {
            ErrorFormat::Json
        }
        _ => ErrorFormat::Text,
    }
}

/// Prints help or the error, and returns the exit code. That is never 2, which means "nothing arrived".
/// `suggest` gives advice on a word that the parser does not know.
pub fn report(
    cause: &clap::Error,
    format: ErrorFormat,
    suggest: impl FnOnce() -> Option<String>,
) -> u8 {
    match cause.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => {
            let _ = cause.print();
            0
        }
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand if format == ErrorFormat::Text => {
            let _ = cause.print();
            1
        }
        _ => output::error(&explain(cause, suggest()), &BareCommands, &[], format),
    }
}

fn explain(cause: &clap::Error, suggestion: Option<String>) -> Error {
    let argument = cause.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    if let Some(ours) = cause.source().and_then(|source| source.downcast_ref::<Error>()) {
        return ours.clone().about(argument.split(' ').next().unwrap_or_default());
    }
    let text = cause.to_string();
    let mut paragraphs = text
        .split("\n\n")
        .map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" "));
    let message = match paragraphs.next() {
        Some(first) if first.starts_with("error: ") => first["error: ".len()..].to_owned(),
        _ => "a command is required".to_owned(),
    };
    if let Some(suggestion) = suggestion {
        return Error::new(
            Code::Usage,
            message,
            format!("{suggestion}Add --help for the options and examples."),
        );
    }
    let advice = paragraphs
        .filter(|paragraph| paragraph.starts_with("tip: ") || paragraph.starts_with("Usage: "));
    let sentence = |paragraph: String| {
        let stop = if paragraph.ends_with("...") { "" } else { "." };
        format!("{}{stop} ", paragraph.trim_start_matches("tip: "))
    };
    let advice: String = advice.map(sentence).collect();
    Error::new(Code::Usage, message, format!("{advice}Add --help for the options and examples."))
}
