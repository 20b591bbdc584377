//! Laying replies out as text. Whatever an agent wrote is escaped here, so it stays text.

pub mod agents;
pub mod chain;
pub mod command_line;
pub mod criteria;
pub mod errors;
pub mod event;
pub mod inbox;
pub mod launch;
pub mod outcome;
pub mod read;
pub mod replay;
pub mod task;
pub mod tree;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use self::command_line::ShellCommands;
pub use crate::domain::text::{escape, escape_in_json, indented, preview};
use crate::{
    client::Location,
    domain::{
        Agent, NextStep, State, Timestamp,
        phrase::{Phrase, Wording},
        short_duration,
    },
};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BUSY: Style = AnsiColor::Cyan.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// Who reads a reply. Its `Wording` gives the commands that this reader runs itself.
pub trait Audience: Wording {
    fn me(&self) -> Option<Agent>;
    fn now(&self) -> Timestamp;
    fn location(&self) -> &Location;

    /// The shell command `batonlog WORDS`, as this reader would run it.
    fn own_command(&self, words: &str) -> String;

    /// A command that works in any shell on this machine, whatever its environment.
    fn shell_command(&self, agent: Option<&Agent>, step: &NextStep) -> String {
        ShellCommands { location: self.location(), agent }.step(step)
    }

    /// A command for `agent`, who may be somebody else, or this reader in another shell.
    fn command_for(&self, agent: Option<&Agent>, step: &NextStep) -> String {
        self.shell_command(agent, step)
    }
}

/// One reply as text. Every method escapes what it is given.
pub struct Text<'a> {
    pub audience: &'a dyn Audience,
    /// Without it, times are written in full.
    now: Option<Timestamp>,
    out: String,
    /// Present for a model, which pays for every word and must know whose words it reads.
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

    /// The same with nothing left out, and the same text whenever it is made, so that it can be paged.
    pub fn whole_for_model(audience: &'a dyn Audience) -> Self {
        Self { now: None, ..Self::for_model(audience, usize::MAX) }
    }

    pub fn finish(self) -> String {
        self.out
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.styled(PLAIN, text);
    }

    pub fn styled(&mut self, style: Style, text: impl AsRef<str>) {
        let style = self.usable(style);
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

    /// The heading of what `writer` wrote.
    pub fn heading_by(&mut self, title: &str, writer: &str) {
        match self.quote_chars {
            Some(_) => self.heading(format!("{title}, as {writer} wrote it:")),
            None => self.heading(format!("{title}:")),
        }
    }

    /// Somebody's own lines, set in so that they cannot pass for ours.
    pub fn quote(&mut self, text: &str, indent: &str) {
        let end = self.quote_chars.and_then(|most| text.char_indices().nth(most));
        let (shown, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
        self.out.push_str(&indented(shown, indent));
        if !rest.is_empty() {
            self.line(format!("[{} left out]", counted(rest.chars().count(), "more character")));
            self.is_previewed = true;
        }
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
                let (text, style) = (escape(text), self.usable(*style));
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
    pub fn next(&mut self, step: NextStep) {
        self.next_command(&self.audience.step(&step));
    }

    /// The same, for a step that only the command line offers. `words` follow `batonlog`.
    pub fn next_in_shell(&mut self, words: &str) {
        self.next_command(&self.audience.own_command(words));
    }

    pub fn next_command(&mut self, command: &str) {
        self.gap();
        let dim = self.usable(DIM);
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

    fn usable(&self, style: Style) -> Style {
        if self.quote_chars.is_some() { PLAIN } else { style }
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

/// Who wrote a chain step's prompt, into which another's result may have gone.
pub fn writers(requester: &Agent, previous_by: Option<&Agent>) -> String {
    match previous_by.filter(|writer| *writer != requester) {
        Some(writer) => format!("{requester} (with a result of {writer}'s filled in)"),
        None => requester.to_string(),
    }
}

pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
