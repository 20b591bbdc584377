//! Comments on the lines of a delivery.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    error::{Error, Result},
    limits,
    names::excerpt,
    request,
};

const PATH_BYTES: usize = 4096;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LineComment {
    /// From the top of the repository.
    pub path: String,
    /// The line of the delivered file, counted from 1. With none, it is about the whole file.
    pub line: Option<u32>,
    pub text: String,
}

impl LineComment {
    /// `place` is `PATH:LINE`, or a path alone.
    pub fn at(place: &str, text: String) -> Result<Self> {
        let place = place.trim().trim_start_matches("./");
        let is_numeric = |line: &str| {
            line.is_empty() || line.starts_with(|c: char| c.is_ascii_digit() || c == '-')
        };
        let Some((path, line)) = place.rsplit_once(':').filter(|(_, line)| is_numeric(line)) else {
            return Ok(Self { path: place.to_owned(), line: None, text });
        };
        let line = line.parse().map_err(|_| not_a_place(place))?;
        Ok(Self { path: path.to_owned(), line: Some(line), text })
    }

    fn check(&self) -> Result<()> {
        let Self { path, line, text } = self;
        let is_path = (1..=PATH_BYTES).contains(&path.len()) && !path.contains(char::is_control);
        if !is_path || *line == Some(0) {
            return Err(not_a_place(&self.place()));
        }
        request::check_not_blank("the comment", "note", text)
    }

    fn place(&self) -> String {
        self.line.map_or(self.path.clone(), |line| format!("{}:{line}", self.path))
    }
}

/// The body of the event that records the comments: a paragraph `PATH:LINE: TEXT` for each.
pub fn body_of(comments: &[LineComment]) -> Result<String> {
    if comments.is_empty() {
        return Err(Error::invalid("there is no comment", "Give at least one."));
    }
    limits::check_count("comments", comments.len(), limits::LIST_ITEMS)?;
    comments.iter().try_for_each(LineComment::check)?;
    let paragraphs = comments.iter().map(|it| format!("{}: {}", it.place(), it.text.trim()));
    Ok(paragraphs.collect::<Vec<_>>().join("\n\n"))
}

fn not_a_place(text: &str) -> Error {
    Error::invalid(
        format!("{} is not a file and a line", excerpt(text)),
        "Write it as src/cart.js:12. Lines are counted from 1.",
    )
}
