//! Options that several commands take, and reading the files that they name.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use super::environment::parsed_variable;
use crate::{
    domain::{
        Content, EventId, JsonObject,
        error::{Code, Error, Result},
        excerpt,
        limits::{self, ARTIFACT_BYTES},
        parse_duration_ms, text,
    },
    engine::ops::task::Attachment,
};

const FIRST_READ_BYTES: usize = 8 << 10;

/// Declares a text option `--NAME`, and `--NAME-file` which reads the same text from a file.
macro_rules! text_option {
    ($name:ident, $option:literal, $help:literal $(, required = $required:literal)? $(, limit = $limit:expr)?) => {
        #[derive(clap::Args)]
        #[group(multiple = false $(, required = $required)?)]
        pub struct $name {
            #[arg(id = $option, long = $option, value_name = "TEXT", help = $help, allow_hyphen_values = true)]
            text: Option<String>,
            #[arg(id = concat!($option, "-file"), long = concat!($option, "-file"), value_name = "FILE",
                  help = concat!("Read --", $option, " from a file, or from stdin if it is -"))]
            file: Option<std::path::PathBuf>,
        }

        impl $name {
            pub fn read(&self) -> $crate::domain::error::Result<Option<String>> {
                let limit_bytes = [$($limit,)? $crate::domain::limits::BODY_BYTES][0];
                let (text, file) = (self.text.as_deref(), self.file.as_deref());
                $crate::frontend::cli::input::text(concat!("--", $option), text, file, limit_bytes)
            }
        }
    };
}

pub(super) use text_option;

text_option!(Note, "note", "A note for the other agent");
text_option!(Metadata, "metadata", "A JSON object with any fields that you like");

impl Metadata {
    pub fn parse(&self) -> Result<Option<JsonObject>> {
        let subject = self
            .file
            .as_ref()
            .map_or("--metadata".to_owned(), |file| format!("--metadata-file {}", file.display()));
        // The text may be longer than the metadata limit, because white space does not count. If it
        // is too long even to read, report the metadata limit.
        let with_metadata_limit = |error: Error| match error.code {
            Code::TooLarge => limits::too_large(&subject, limits::METADATA_BYTES),
            _ => error,
        };
        self.read()
            .map_err(with_metadata_limit)?
            .map(|text| JsonObject::parse(&text).map_err(|error| error.about(subject)))
            .transpose()
    }
}

#[derive(clap::Args)]
pub struct TaskName {
    /// The task's number, its id, a unique prefix of its id, or the whole pasted line
    #[arg(value_name = "TASK")]
    pub name: String,
}

#[derive(clap::Args)]
pub struct ClaimOption {
    /// The id of your claim; the command is refused if it is out of date [env: BATONLOG_CLAIM]
    #[arg(long, value_name = "EVENT")]
    claim: Option<EventId>,
}

impl ClaimOption {
    pub fn get(&self) -> Result<Option<EventId>> {
        self.claim
            .clone()
            .map_or_else(|| parsed_variable("BATONLOG_CLAIM"), |claim| Ok(Some(claim)))
    }
}

#[derive(clap::Args)]
pub struct Attachments {
    /// A file to attach, unchanged (repeatable)
    #[arg(long = "attach", value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Attachments {
    pub fn read(&self) -> Result<Vec<Attachment>> {
        limits::check_count("attachments", self.files.len(), limits::LIST_ITEMS)?;
        let mut sum_bytes = 0;
        let read = |path: &PathBuf| {
            let name = path
                .file_name()
                .filter(|name| *name != "-")
                .and_then(|name| name.to_str()?.parse().ok());
            let content = artifact("--attach", path)?;
            sum_bytes += content.0.len();
            limits::check_artifacts_sum(sum_bytes).map(|()| Attachment {
                name,
                kind: None,
                content,
            })
        };
        self.files.iter().map(read).collect()
    }
}

#[derive(clap::Args)]
pub struct Limit {
    /// The most to show, up to 10000 [default: 50]
    #[arg(long = "limit", value_name = "N", allow_negative_numbers = true, value_parser = page_size)]
    pub size: Option<usize>,
}

#[derive(clap::Args)]
pub struct Timeout {
    /// Give up after this long, such as 90s or 15m, and exit 2
    #[arg(long = "timeout", value_name = "DURATION", allow_hyphen_values = true, value_parser = duration)]
    pub after: Option<Duration>,
}

#[derive(clap::Args)]
pub struct Waiting {
    /// Wait until there is something to claim
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    pub timeout: Timeout,
}

impl Waiting {
    pub fn is_wanted(&self) -> bool {
        self.wait || self.timeout.after.is_some()
    }
}

/// An option's value, where `''` counts as omitting the option. That is what a script passes for an
/// unset variable.
#[derive(Clone)]
pub struct OrEmpty<T>(Option<T>);

impl<T> OrEmpty<T> {
    pub fn parse(text: &str, parse: fn(&str) -> Result<T>) -> Result<Self> {
        (!text.is_empty()).then(|| parse(text)).transpose().map(Self)
    }
}

impl<T: FromStr<Err = Error>> FromStr for OrEmpty<T> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, str::parse)
    }
}

/// The non-empty values of a repeatable option.
pub fn all<T: Clone>(values: &[OrEmpty<T>]) -> Vec<T> {
    values.iter().filter_map(|value| value.0.clone()).collect()
}

pub fn given<T>(value: Option<OrEmpty<T>>) -> Option<T> {
    value?.0
}

/// The text that was given to an option, or the content of the file that its `-file` form names.
pub fn text(
    option: &str,
    given: Option<&str>,
    file: Option<&Path>,
    limit_bytes: usize,
) -> Result<Option<String>> {
    match (given, file) {
        (Some(text), _) => {
            limits::check_size(option, text.len(), limit_bytes).map(|()| Some(text.to_owned()))
        }
        (None, Some(path)) => text_file(&format!("{option}-file"), path, limit_bytes).map(Some),
        (None, None) => Ok(None),
    }
}

pub fn text_file(option: &str, path: &Path, limit_bytes: usize) -> Result<String> {
    let subject = format!("{option} {}", path.display());
    // UTF-16 takes up to twice as many bytes as UTF-8, plus two for its byte order mark.
    let most_bytes = 2 * limit_bytes + 2;
    let bytes = read(option, path, most_bytes)?;
    if bytes.len() > most_bytes {
        limits::check_size(&subject, bytes.len(), limit_bytes)?;
    }
    let text = text::decode(bytes).map_err(|error| error.about(&subject))?;
    limits::check_size(&subject, text.len(), limit_bytes).map(|()| text)
}

/// A file's bytes, never decoded.
pub fn artifact(option: &str, path: &Path) -> Result<Content> {
    let bytes = read(option, path, ARTIFACT_BYTES)?;
    limits::check_size(&format!("{option} {}", path.display()), bytes.len(), ARTIFACT_BYTES)
        .map(|()| Content(bytes))
}

pub fn duration(text: &str) -> Result<Duration> {
    parse_duration_ms(text).map(|ms| Duration::from_millis(ms.unsigned_abs()))
}

pub fn time_limit(text: &str) -> Result<Duration> {
    let limit = duration(text)?;
    if limit.is_zero() {
        return Err(Error::invalid(
            "the time limit must be longer than zero",
            "Give a duration such as 90s or 30m.",
        ));
    }
    Ok(limit)
}

pub fn milliseconds(text: &str) -> Result<Duration> {
    text.trim().parse().map(Duration::from_millis).map_err(|_| {
        Error::invalid(
            format!("{} is not a number of milliseconds", excerpt(text)),
            "Give a whole number, zero or more.",
        )
    })
}

pub fn page_size(text: &str) -> Result<usize> {
    let out_of_range = || {
        let hint =
            format!("Give a limit from 1 to {}, and page through the rest.", limits::PAGE_MAX);
        Error::invalid(format!("{} is not a valid page size", excerpt(text)), hint)
    };
    text.trim().parse().ok().and_then(|size| limits::page(Some(size)).ok()).ok_or_else(out_of_range)
}

fn read(option: &str, path: &Path, most_bytes: usize) -> Result<Vec<u8>> {
    let read = if path == Path::new("-") {
        read_up_to(io::stdin().lock(), most_bytes)
    } else {
        File::open(path).and_then(|file| read_up_to(file, most_bytes))
    };
    read.map_err(|cause| Error::io(format!("read {option} {}", path.display()), &cause))
}

/// Reads at most one byte more than `most_bytes`, so that an endless input cannot fill the memory.
/// The buffer is grown by hand, because `Vec` would double its capacity for that last byte.
fn read_up_to(mut input: impl Read, most_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let room = bytes.len().max(FIRST_READ_BYTES).min(most_bytes + 1 - bytes.len());
        bytes.try_reserve_exact(room)?;
        let count = input.by_ref().take(room as u64).read_to_end(&mut bytes)?;
        if count < room || bytes.len() > most_bytes {
            return Ok(bytes);
        }
    }
}
