//! The kinds of agent program, and what each can do.

use crate::domain::string_enum;

string_enum! {
    /// Which agent program a runner starts.
    Vendor("a runner") {
        Claude = "claude",
        Codex = "codex",
        Opencode = "opencode",
        /// Any program that reads its brief on stdin, and prints its last message on stdout.
        Command = "command",
        /// Any program that speaks the Agent Client Protocol.
        Acp = "acp",
    }
}

impl Vendor {
    /// Whether the user names the program, so that nothing is known of its options.
    pub fn runs_any_program(self) -> bool {
        matches!(self, Self::Command | Self::Acp)
    }

    /// Whether the program is known to report no cost, so that its runs need a price.
    pub fn never_reports_cost(self) -> bool {
        self == Self::Codex
    }

    /// What the agent gets from `Access::Edits`, as the end of a sentence.
    pub fn editing_mode(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("--permission-mode acceptEdits, and commands in its sandbox"),
            Self::Codex => Some("--sandbox workspace-write"),
            Self::Opencode => Some("the permission \"edit\""),
            Self::Acp => Some("permission to edit the files in its directory"),
            Self::Command => None,
        }
    }
}
