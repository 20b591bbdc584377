//! Writing to stdout and stderr. Nothing here panics when a pipe is closed.

use std::{
    io::{self, IsTerminal, Write},
    sync::OnceLock,
};

use serde::Serialize;

use crate::{
    compat::rp1::Envelope,
    domain::{
        error::{Code, Error, Result},
        phrase::Wording,
    },
    engine::ops::ErrorReply,
    frontend::view::{self, BAD, DIM, WARN, errors},
    process::Outlet,
    system,
};

/// Set in a process that must go on when nobody reads its stderr.
static STDERR: OnceLock<Outlet> = OnceLock::new();

/// How an error is printed.
#[derive(Clone, Copy, PartialEq)]
pub enum ErrorFormat {
    Text,
    Json,
    /// rp1's JSON envelope, which the queue commands use.
    Envelope,
    /// As text, with the exit code 0, so that a failed hook does not block its harness.
    Hook,
}

/// One JSON document: indented for a person at a terminal, and otherwise on one line.
pub fn json(value: &impl Serialize) -> Result<()> {
    if !io::stdout().is_terminal() {
        return json_line(value);
    }
    let text = serde_json::to_string_pretty(value).expect("a reply serialises");
    bytes((view::escape_in_json(&text) + "\n").as_bytes())
}

pub fn json_line(value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string(value).expect("a reply serialises");
    let text = if io::stdout().is_terminal() { view::escape_in_json(&text) } else { text };
    bytes((text + "\n").as_bytes())
}

/// Prints text that may have colours. They are removed unless stdout is a terminal.
pub fn styled(text: &str) -> Result<()> {
    let mut stdout = anstream::AutoStream::auto(io::stdout().lock());
    if stdout.current_choice() == anstream::ColorChoice::Never {
        // In one write, so that a reader never sees half of a reply.
        return bytes(for_stdout(text).as_bytes());
    }
    written(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
}

/// The text without its colours, unless stdout shows them.
pub fn for_stdout(text: &str) -> String {
    match anstream::AutoStream::choice(&io::stdout()) {
        anstream::ColorChoice::Never => anstream::adapter::strip_str(text).to_string(),
        _ => text.to_owned(),
    }
}

/// Prints exactly these bytes. A terminal gets the result of `for_terminal` instead, because escape
/// sequences in the bytes could control it.
pub fn content(content: &[u8], for_terminal: impl FnOnce(&str) -> String) -> Result<()> {
    if io::stdout().is_terminal() {
        styled(&for_terminal(&String::from_utf8_lossy(content)))
    } else {
        bytes(content)
    }
}

pub fn text_content(bytes: &[u8]) -> Result<()> {
    unless_unread(content(bytes, |text| view::indented(text, "")))
}

/// From now on, messages are dropped if nobody reads stderr. A process that holds a claim calls
/// this, because it must never wait for a reader.
pub fn never_wait_for_stderr() {
    STDERR.get_or_init(|| Outlet::new(write_to_stderr));
}

pub fn note(text: &str) {
    to_stderr(&format!("{DIM}{}{DIM:#}\n", view::escape(text)));
}

/// Prints another program's lines on stderr, each with a label so that it cannot be mistaken for
/// batonlog's.
pub fn relay(label: &str, lines: &str) {
    let plain = anstream::adapter::strip_str(lines).to_string();
    to_stderr(&view::indented(&plain, &format!("{DIM}{}|{DIM:#} ", view::escape(label))));
}

/// One line of JSON, for a program to read.
pub fn log(line: &str) {
    let _ = io::stderr().write_all((view::escape_in_json(line) + "\n").as_bytes());
}

pub fn warning(text: &str) {
    to_stderr(&format!("{WARN}warning:{WARN:#} {}\n", view::escape(text)));
}

/// Prints an error, and returns its exit code.
pub fn error(error: &Error, wording: &dyn Wording, warnings: &[String], format: ErrorFormat) -> u8 {
    #[derive(Serialize)]
    struct Failure<'a> {
        #[serde(flatten)]
        error: &'a ErrorReply,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        warnings: &'a [String],
    }
    let (exit_code, error) = (error.exit_code(), &errors::worded(error, wording));
    let is_handled = match format {
        _ if error.code == Code::PipeClosed => true,
        ErrorFormat::Text | ErrorFormat::Hook => false,
        ErrorFormat::Json => json(&Failure { error, warnings }).is_ok(),
        ErrorFormat::Envelope => json(&Envelope::failure(error)).is_ok(),
    };
    if !is_handled {
        let (message, hint) = (view::indented(&error.message, "  "), view::escape(&error.hint));
        to_stderr(&format!("{BAD}error:{BAD:#} {}\n{DIM}hint:{DIM:#} {hint}\n", message.trim()));
    }
    if format == ErrorFormat::Hook { 0 } else { exit_code }
}

/// Fails once nobody reads stdout, so that a waiting command exits and stops counting as listening.
pub fn check_reader() -> Result<()> {
    match system::has_stdout_closed() {
        true => written(Err(io::ErrorKind::BrokenPipe.into())),
        false => Ok(()),
    }
}

/// Ignores a closed pipe. Use it for output whose reader may stop early, as `head` does, with no
/// harm.
pub fn unless_unread(written: Result<()>) -> Result<()> {
    match written {
        Err(error) if error.code == Code::PipeClosed => Ok(()),
        written => written,
    }
}

fn bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    written(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

pub fn written(result: io::Result<()>) -> Result<()> {
    result.map_err(|cause| match cause.kind() {
        io::ErrorKind::BrokenPipe => {
            Error::new(Code::PipeClosed, "nobody reads the output", "Run the command again.")
        }
        _ => Error::io("write the output", &cause),
    })
}

fn to_stderr(text: &str) {
    match STDERR.get() {
        Some(outlet) => outlet.send(text),
        None => write_to_stderr(text),
    }
}

fn write_to_stderr(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}
