//! Names and ids. Each kind has its own type, which is validated once, when it is parsed.

use super::{
    error::{Code, Error, Result},
    limits::NAME_BYTES,
    phrase::{option, override_advice, phrase},
};

/// Declares a string type whose values from outside pass through `$check`.
macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $check:expr) => {
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$doc])*
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl std::str::FromStr for $name {
            type Err = $crate::domain::error::Error;

            fn from_str(text: &str) -> $crate::domain::error::Result<Self> {
                $check(text).map(Self)
            }
        }

        impl TryFrom<String> for $name {
            type Error = $crate::domain::error::Error;

            fn try_from(text: String) -> $crate::domain::error::Result<Self> {
                text.parse()
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

/// Lets the store and the engine make values of these types without the check.
macro_rules! trusted {
    ($($name:ident),+) => {$(
        impl $name {
            /// Wraps text that was checked when it was stored, or that this program made.
            pub fn trusted(text: impl Into<String>) -> Self {
                Self(text.into())
            }
        }
    )+};
}

pub(super) use {checked_string, trusted};

trusted!(Name, Agent, EventId, ArtifactId, TaskId, CommitId);

checked_string! {
    /// A stream, room, topic, project, branch or key: trimmed, at most 256 bytes, no control
    /// characters.
    Name, check_name
}

checked_string! {
    /// An agent's name. As a recipient, `*` is everyone.
    Agent, check_name
}

checked_string! {
    /// An event's id: `evt_` and a ULID, unless it was imported.
    EventId, check_name
}

checked_string! {
    /// An artifact's id: `art_` and a ULID, unless it was imported.
    ArtifactId, check_name
}

checked_string! {
    /// A correlation id. All of a task's events carry the task's id here.
    TaskId, check_name
}

checked_string! {
    /// A git commit: 7 to 64 lower-case hexadecimal digits.
    CommitId, check_commit
}

const ENGINE: &str = "batonlog";
const EVERYONE: &str = "*";

impl Agent {
    /// The writer of the events that no agent asked for, such as an expiry.
    pub fn engine() -> Self {
        Self::trusted(ENGINE)
    }

    pub fn everyone() -> Self {
        Self::trusted(EVERYONE)
    }

    pub fn is_engine(&self) -> bool {
        self.0 == ENGINE
    }

    pub fn is_everyone(&self) -> bool {
        self.0 == EVERYONE
    }

    /// Refuses the names that nobody may act under.
    pub fn check_can_act(&self) -> Result<()> {
        if self.is_engine() || self.is_everyone() {
            return Err(Error::invalid(
                format!("the name '{self}' is reserved"),
                override_advice(phrase![
                    "Act under a name of your own, with ",
                    option("agent"),
                    " NAME or BATONLOG_AGENT."
                ]),
            ));
        }
        Ok(())
    }

    /// Refuses the engine's name as a recipient, because nobody can read that inbox.
    pub fn check_can_receive(&self) -> Result<()> {
        if self.is_engine() {
            return Err(Error::invalid(
                format!("the name '{self}' is reserved"),
                "Send it to an agent, or to '*'.",
            ));
        }
        Ok(())
    }

    /// The closest of the `known` names, if this name looks like a typo of one.
    pub fn nearest(&self, known: impl Iterator<Item = Self>) -> Option<Self> {
        let plain = |name: &str| name.to_lowercase().replace(['_', ' ', '.', ':'], "-");
        let name = plain(self);
        let most_typos = match name.chars().count() {
            ..3 => 0,
            3..8 => 1,
            _ => 2,
        };
        let distances =
            known.map(|agent| (strsim::damerau_levenshtein(&name, &plain(&agent)), agent));
        distances.filter(|(distance, _)| *distance <= most_typos).min().map(|(_, agent)| agent)
    }
}

/// The start of a user's text in quotes, short enough for an error message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("'{}…'", &text[..end]),
        None => format!("'{text}'"),
    }
}

fn check_name(text: &str) -> Result<String> {
    // A name read from a file may begin with that file's byte order mark.
    let name = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if name.is_empty() {
        return Err(Error::invalid("the name is empty", "Give a name, or leave the option out."));
    }
    if name.len() > NAME_BYTES {
        let message = format!("the name is longer than the limit of {NAME_BYTES} bytes");
        return Err(Error::new(Code::TooLarge, message, "Choose a shorter name."));
    }
    if name.contains(char::is_control) {
        return Err(Error::invalid(
            format!("the name {} has a control character", excerpt(name)),
            "Remove line breaks, tabs and other control characters from it.",
        ));
    }
    Ok(name.to_owned())
}

fn check_commit(text: &str) -> Result<String> {
    let id = text.trim();
    if (7..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(id.to_ascii_lowercase());
    }
    Err(Error::invalid(
        format!("{} is not a commit id of 7 to 64 hexadecimal digits", excerpt(text)),
        "A branch or tag can move, so give the commit itself, as `git rev-parse HEAD` prints it.",
    ))
}
