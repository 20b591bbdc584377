//! The reader of a reply.

use super::command_line::ShellCommands;
use crate::{
    client::Location,
    domain::{Agent, NextStep, Timestamp, phrase::Wording},
};

/// The reader of a reply. Its `Wording` spells the commands that this reader will run.
pub trait Audience: Wording {
    fn me(&self) -> Option<Agent>;
    fn now(&self) -> Timestamp;
    fn location(&self) -> &Location;

    /// The shell command `batonlog WORDS`, as this reader would run it.
    fn own_command(&self, words: &str) -> String;

    /// What to suggest to this reader when `step` is next. That may be something to do before it.
    fn step_towards(&self, step: NextStep) -> NextStep {
        step
    }

    /// A command that works in any shell on this machine, whatever its environment.
    fn shell_command(&self, agent: Option<&Agent>, step: &NextStep) -> String {
        ShellCommands { location: self.location(), agent }.step(step)
    }

    /// A command for `agent`, who may be somebody else, or this reader in another shell.
    fn command_for(&self, agent: Option<&Agent>, step: &NextStep) -> String {
        self.shell_command(agent, step)
    }
}
