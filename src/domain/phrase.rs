//! Messages and hints whose option names and next steps stay typed until a front end words them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::next_step::NextStep;

/// An error's message or hint. Build one from a string, or from parts with `phrase!`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Phrase(Vec<Part>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Part {
    Text(String),
    Option(String),
    Step(NextStep),
    Override(Phrase),
    Blame(String),
}

/// How a front end names options and steps to its reader.
pub trait Wording {
    fn step(&self, step: &NextStep) -> String;

    /// `name` is in lower case, with hyphens.
    fn option(&self, name: &str) -> String {
        as_flag(name)
    }
}

/// Joins strings, options, next steps and other phrases into one phrase.
macro_rules! phrase {
    ($($part:expr),+ $(,)?) => {
        $crate::domain::phrase::Phrase::default()$(.then($part))+
    };
}
pub(crate) use phrase;

/// The name of one of a request's options, such as `max-attempts`.
pub fn option(name: impl Into<String>) -> Phrase {
    Phrase(vec![Part::Option(name.into())])
}

/// Marks whole sentences that say how to force a rule or act under another name, so that a front
/// end can leave them out.
pub fn override_advice(advice: impl Into<Phrase>) -> Phrase {
    Phrase(vec![Part::Override(advice.into())])
}

/// Marks the words that say what is at fault, so that a caller who knows better can leave them out.
pub fn blame(text: &str) -> Phrase {
    Phrase(vec![Part::Blame(text.to_owned())])
}

impl Phrase {
    pub fn then(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    /// The phrase as text, with each step between backticks.
    pub fn worded(&self, wording: &dyn Wording) -> String {
        let word = |part: &Part| match part {
            Part::Text(text) | Part::Blame(text) => text.clone(),
            Part::Option(name) => wording.option(name),
            Part::Step(step) => format!("`{}`", wording.step(step)),
            Part::Override(advice) => advice.worded(wording),
        };
        self.0.iter().map(word).collect()
    }

    /// Whether every front end would word it the same way.
    pub fn is_plain(&self) -> bool {
        self.0.iter().all(|part| matches!(part, Part::Text(_) | Part::Blame(_)))
    }

    /// Removes what `override_advice` marked, and says whether there was any.
    pub fn remove_overrides(&mut self) -> bool {
        self.0.extract_if(.., |part| matches!(part, Part::Override(_))).count() > 0
    }

    /// Fills in task `number` in each step that does not name a task yet.
    pub fn name_task(&mut self, number: u64) {
        for part in &mut self.0 {
            if let Part::Step(NextStep::OnTask { task: task @ None, .. }) = part {
                *task = Some(number.to_string());
            }
        }
    }

    /// The phrase without what `blame` marked.
    pub fn without_blame(mut self) -> Self {
        self.0.retain(|part| !matches!(part, Part::Blame(_)));
        self
    }

    pub fn has_steps(&self) -> bool {
        self.0.iter().any(|part| match part {
            Part::Text(_) | Part::Option(_) | Part::Blame(_) => false,
            Part::Step(_) => true,
            Part::Override(advice) => advice.has_steps(),
        })
    }
}

/// Use this only for a phrase with no steps, such as an error's message. Only a front end can word
/// a step.
impl fmt::Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        struct OptionsOnly;
        impl Wording for OptionsOnly {
            fn step(&self, step: &NextStep) -> String {
                format!("{step:?}")
            }
        }
        f.write_str(&self.worded(&OptionsOnly))
    }
}

impl From<String> for Phrase {
    fn from(text: String) -> Self {
        Self(vec![Part::Text(text)])
    }
}

impl From<&str> for Phrase {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Phrase {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<NextStep> for Phrase {
    fn from(step: NextStep) -> Self {
        Self(vec![Part::Step(step)])
    }
}

fn as_flag(name: &str) -> String {
    format!("--{name}")
}
