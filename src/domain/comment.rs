//! Comments on the lines of a delivery.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    error::{Error, Result},
    limits,
    names::excerpt,
    request,
    span::Span,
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

/// Where a comment is in the body of its event.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WrittenComment {
    pub path: Span,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub text: Span,
}

impl WrittenComment {
    /// `None` once the body has been erased.
    pub fn read(self, body: &str) -> Option<LineComment> {
        let (path, text) = (self.path.of(body).to_owned(), self.text.of(body).to_owned());
        (!path.is_empty()).then_some(LineComment { path, line: self.line, text })
    }
}

/// Adds a paragraph `PATH:LINE: TEXT` for each comment to the body of an event.
pub fn write(body: &mut String, comments: &[LineComment]) -> Result<Vec<WrittenComment>> {
    if comments.is_empty() {
        return Err(Error::invalid("there is no comment", "Give at least one."));
    }
    limits::check_count("comments", comments.len(), limits::LIST_ITEMS)?;
    comments.iter().try_for_each(LineComment::check)?;
    let write_one = |LineComment { path, line, text }: &LineComment| {
        body.push_str(if body.is_empty() { "" } else { "\n\n" });
        let path = Span::push(body, path);
        body.push_str(&line.map_or(": ".to_owned(), |line| format!(":{line}: ")));
        WrittenComment { path, line: *line, text: Span::push(body, text.trim()) }
    };
    Ok(comments.iter().map(write_one).collect())
}

fn not_a_place(text: &str) -> Error {
    Error::invalid(
        format!("{} is not a file and a line", excerpt(text)),
        "Write it as src/cart.js:12. Lines are counted from 1.",
    )
}
