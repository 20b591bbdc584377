//! Building a reply's text from lines, quotations and tables.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::{
    audience::Audience,
    nouns::counted,
    style::{BOLD, DIM, PLAIN, WARN},
};
use crate::domain::{
    Clock, Event, NextStep, Timestamp,
    phrase::Phrase,
    short_duration,
    text::{escape, indented},
};

/// One reply as text. Every method escapes what it is given.
pub struct Text<'a> {
    pub audience: &'a dyn Audience,
    /// The current time. If it is `None`, times are absolute and not relative.
    now: Option<Timestamp>,
    out: String,
    /// The most characters of a quotation to show. It is set only when the reader is a model, which
    /// pays for every word and must be told who wrote each quotation.
    quote_chars: Option<usize>,
    /// Whether a quotation was cut short.
    pub is_previewed: bool,
}

/// A table's cell.
pub struct Cell(pub Style, pub String);

impl<'a> Text<'a> {
    pub fn new(audience: &'a dyn Audience) -> Self {
        Self {
            audience,
            now: Some(audience.now()),
            out: String::new(),
            quote_chars: None,
            is_previewed: false,
        }
    }

    /// Text with no colours, whose quotations name their writers and stop after `quote_chars`.
    pub fn for_model(audience: &'a dyn Audience, quote_chars: usize) -> Self {
        Self { quote_chars: Some(quote_chars), ..Self::new(audience) }
    }

    /// Like `for_model`, but with whole quotations and absolute times. The text is then the same
    /// every time, so it can be split into pages.
    pub fn whole_for_model(audience: &'a dyn Audience) -> Self {
        Self { now: None, ..Self::for_model(audience, usize::MAX) }
    }

    pub fn is_for_model(&self) -> bool {
        self.quote_chars.is_some()
    }

    pub fn finish(self) -> String {
        self.out
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.styled(PLAIN, text);
    }

    pub fn styled(&mut self, style: Style, text: impl AsRef<str>) {
        let style = self.style_for_reader(style);
        self.out.push_str(&format!("{style}{}{style:#}\n", escape(text.as_ref())));
    }

    /// Adds an empty line, except at the start or after another empty line.
    pub fn gap(&mut self) {
        if !self.out.is_empty() && !self.out.ends_with("\n\n") {
            self.out.push('\n');
        }
    }

    pub fn heading(&mut self, text: impl AsRef<str>) {
        self.gap();
        self.styled(BOLD, text);
    }

    /// Adds the heading of a text that `writer` wrote. Only a model is told the writer's name.
    pub fn heading_by(&mut self, title: &str, writer: &str) {
        match self.quote_chars {
            Some(_) => self.heading(format!("{title}, as {writer} wrote it:")),
            None => self.heading(format!("{title}:")),
        }
    }

    /// Adds text that an agent wrote, indented so that it cannot be mistaken for batonlog's own.
    pub fn quote(&mut self, text: &str, indent: &str) {
        let end = self.quote_chars.and_then(|most| text.char_indices().nth(most));
        let (shown, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
        self.out.push_str(&indented(shown, indent));
        if !rest.is_empty() {
            self.line(format!("[{} left out]", counted(rest.chars().count(), "more character")));
            self.is_previewed = true;
        }
    }

    /// Adds rows in aligned columns. `below` is called after each row with its index, and may add
    /// lines under it.
    pub fn table(&mut self, rows: &[Vec<Cell>], mut below: impl FnMut(usize, &mut Self)) {
        let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
        for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            widths[column] = widths[column].max(escape(&cell.1).width());
        }
        for (number, row) in rows.iter().enumerate() {
            let mut padding = 0;
            for (Cell(style, text), width) in
                row.iter().zip(&widths).filter(|(_, width)| **width > 0)
            {
                let (text, style) = (escape(text), self.style_for_reader(*style));
                if !text.is_empty() {
                    self.out.push_str(&format!("{:padding$}{style}{text}{style:#}", ""));
                    padding = 0;
                }
                padding += width - text.width() + 2;
            }
            self.out.push('\n');
            below(number, self);
        }
    }

    /// Ends the reply with the command to run next.
    pub fn next(&mut self, step: NextStep) {
        self.next_command(&self.audience.step(&self.audience.step_towards(step)));
    }

    /// Like `next`, for a step that only the command line offers. `words` follow `batonlog`.
    pub fn next_in_shell(&mut self, words: &str) {
        self.next_command(&self.audience.own_command(words));
    }

    pub fn next_command(&mut self, command: &str) {
        self.gap();
        let dim = self.style_for_reader(DIM);
        self.out.push_str(&format!("{dim}Next:{dim:#} {}\n", escape(command)));
    }

    /// Says that a list was cut short, and how to get the rest.
    pub fn more(&mut self, how: impl Into<Phrase>) {
        self.styled(WARN, format!("There are more. {}", how.into().worded(self.audience)));
    }

    /// A time as its distance from now, such as `5m ago` or `in 2h`.
    pub fn ago(&self, time: Timestamp) -> String {
        let Some(now) = self.now else { return format!("at {time}") };
        match now.ms_since(time) {
            ms if ms.abs() < 1000 => "just now".to_owned(),
            ms if ms > 0 => format!("{} ago", short_duration(ms)),
            ms => format!("in {}", short_duration(-ms)),
        }
    }

    /// How long ago an event was written, by its writer's clock if the log's time has run ahead.
    pub fn age_of(&self, event: &Event) -> String {
        let lag_ms = event.parse_detail().ok().and_then(|detail| detail.clock_behind_ms);
        let written_at = |now| Clock::new(now, now).written_at(event.created_at, lag_ms);
        self.ago(self.now.and_then(written_at).unwrap_or(event.created_at))
    }

    fn style_for_reader(&self, style: Style) -> Style {
        if self.quote_chars.is_some() { PLAIN } else { style }
    }
}

pub fn cell(style: Style, text: impl ToString) -> Cell {
    Cell(style, text.to_string())
}

pub fn header(titles: &[&str]) -> Vec<Cell> {
    titles.iter().map(|title| cell(DIM, title)).collect()
}
