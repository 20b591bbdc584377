//! Colours and emphasis.

use anstyle::{AnsiColor, Style};

use crate::domain::State;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BUSY: Style = AnsiColor::Cyan.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

pub fn state_style(state: State) -> Style {
    match state {
        State::Open | State::Claimed => BUSY,
        State::Ready | State::Applied | State::Completed => GOOD,
        State::Blocked => WARN,
        State::Failed => BAD,
        State::Waiting | State::Cancelled | State::Superseded => DIM,
    }
}
