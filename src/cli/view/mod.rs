//! Laying replies out for people. Whatever an agent wrote is escaped here, so it stays text.

pub mod criteria;
pub mod event;
pub mod task;

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::session::Session;
use crate::domain::{State, Timestamp, short_duration};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BUSY: Style = AnsiColor::Cyan.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// The human form of one reply. Every method escapes what it is given.
pub struct Text<'a> {
    pub session: &'a Session,
    now: Timestamp,
    out: String,
}

/// A table's cell.
pub struct Cell(pub Style, pub String);

impl<'a> Text<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self { session, now: session.client.now(), out: String::new() }
    }

    pub fn finish(self) -> String {
        self.out
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.styled(PLAIN, text);
    }

    pub fn styled(&mut self, style: Style, text: impl AsRef<str>) {
        self.out.push_str(&format!("{style}{}{style:#}\n", escape(text.as_ref())));
    }

    /// An empty line, unless there is one already or nothing above.
    pub fn gap(&mut self) {
        if !self.out.is_empty() && !self.out.ends_with("\n\n") {
            self.out.push('\n');
        }
    }

    pub fn heading(&mut self, text: impl AsRef<str>) {
        self.gap();
        self.styled(BOLD, text);
    }

    /// Somebody's own lines, set in so that they cannot pass for ours.
    pub fn quote(&mut self, text: &str, indent: &str) {
        self.out.push_str(&indented(text, indent));
    }

    /// Rows in aligned columns. `below` adds what stands under each row.
    pub fn table(&mut self, rows: &[Vec<Cell>], mut below: impl FnMut(usize, &mut Self)) {
        let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
        for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            widths[column] = widths[column].max(escape(&cell.1).width());
        }
        for (number, row) in rows.iter().enumerate() {
            let mut owed = 0;
            for (Cell(style, text), width) in
                row.iter().zip(&widths).filter(|(_, width)| **width > 0)
            {
                let text = escape(text);
                if !text.is_empty() {
                    self.out.push_str(&format!("{:owed$}{style}{text}{style:#}", ""));
                    owed = 0;
                }
                owed += width - text.width() + 2;
            }
            self.out.push('\n');
            below(number, self);
        }
    }

    /// Ends the reply with the command to run next.
    pub fn next(&mut self, words: &str) {
        self.next_command(&self.session.command(words));
    }

    pub fn next_command(&mut self, command: &str) {
        self.gap();
        self.out.push_str(&format!("{DIM}Next:{DIM:#} {}\n", escape(command)));
    }

    /// Says that a list was cut short, and how to get the rest.
    pub fn more(&mut self, how: impl AsRef<str>) {
        self.styled(WARN, format!("There are more. {}", how.as_ref()));
    }

    /// A time as its distance from now, such as `5m ago` or `in 2h`.
    pub fn ago(&self, time: Timestamp) -> String {
        match self.now.ms_since(time) {
            ms if ms.abs() < 1000 => "just now".to_owned(),
            ms if ms > 0 => format!("{} ago", short_duration(ms)),
            ms => format!("in {}", short_duration(-ms)),
        }
    }
}

pub fn cell(style: Style, text: impl ToString) -> Cell {
    Cell(style, text.to_string())
}

pub fn header(titles: &[&str]) -> Vec<Cell> {
    titles.iter().map(|title| cell(DIM, title)).collect()
}

pub fn state_style(state: State) -> Style {
    match state {
        State::Open | State::Claimed => BUSY,
        State::Ready | State::Applied | State::Completed => GOOD,
        State::Blocked => WARN,
        State::Failed => BAD,
        State::Waiting | State::Cancelled | State::Superseded => DIM,
    }
}

pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// The start of a text's first line, at most `columns` wide.
pub fn preview(text: &str, columns: usize) -> String {
    let text = text.trim();
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(1).max(1);
        used <= columns && !matches!(c, '\n' | '\r')
    };
    let start: String =
        text.chars().take_while(fits).map(|c| if c == '\t' { ' ' } else { c }).collect();
    if start.len() < text.len() { start + "…" } else { start }
}

/// One line of text, with whatever could steer a terminal spelled out.
pub fn escape(text: &str) -> String {
    escape_but(text, &[], |c| c.escape_default().to_string())
}

/// Several lines of text, each escaped and set in.
pub fn indented(text: &str, indent: &str) -> String {
    let line = |line: &str| match escape_but(line, &['\t'], |c| c.escape_default().to_string()) {
        line if line.is_empty() => "\n".to_owned(),
        line => format!("{indent}{line}\n"),
    };
    text.lines().map(line).collect()
}

/// JSON text with the same value, which a terminal will show and not obey.
pub fn escape_in_json(json: &str) -> String {
    escape_but(json, &['\n'], |c| format!("\\u{:04x}", u32::from(c)))
}

fn escape_but(text: &str, spared: &[char], spell: fn(char) -> String) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        // The overrides and isolates can make a line read in another order than it runs.
        let steers =
            c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if steers && !spared.contains(&c) { out.push_str(&spell(c)) } else { out.push(c) }
    }
    out
}
