//! The parts of a task that an edit can change.

use super::string_enum::string_enum;

string_enum! {
    /// A part of a task that an edit can change.
    TaskField("a field of a task") {
        Goal = "goal",
        Done = "done",
        Criteria = "criteria",
        Addressees = "to_agents",
        Needs = "needs",
        Reviewers = "reviewers",
        Lander = "lander",
        Priority = "priority",
        MaxAttempts = "max_attempts",
        Budget = "budget_usd",
        Tags = "tags",
    }
}

impl TaskField {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Done => "definition of done",
            Self::Addressees => "addressees",
            Self::MaxAttempts => "attempts",
            Self::Budget => "budget",
            Self::Goal
            | Self::Criteria
            | Self::Needs
            | Self::Reviewers
            | Self::Lander
            | Self::Priority
            | Self::Tags => self.as_str(),
        }
    }

    /// Whether it says what the work must achieve, so that a change makes the verdicts stale.
    pub fn is_judged_against(self) -> bool {
        matches!(self, Self::Goal | Self::Done | Self::Criteria)
    }
}

/// The fields as a list in a sentence.
pub fn listed(fields: &[TaskField]) -> String {
    match &*fields.iter().map(|field| field.in_words()).collect::<Vec<_>>() {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        words => words.concat(),
    }
}
