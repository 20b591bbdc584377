//! What a waiting command does once it has outlived the session that started it. Its output may
//! then go to a file that nobody reads, so it must not take what the next session should get.

use crate::{
    client::Waiter,
    domain::error::{Code, Error, Result},
    system::{self, Ancestors},
};

pub struct OrphanCheck {
    ancestors: Ancestors,
    /// Whether the output probably has a reader even after the session has ended. A pipe has one
    /// until it closes, and `nohup` asks for the command to carry on.
    keeps_its_reader: bool,
}

impl OrphanCheck {
    /// Call it before anything slow, because it compares later ancestors with those of this moment.
    pub fn start() -> Self {
        let keeps_its_reader = system::is_stdout_a_pipe() || system::ignores_hang_ups();
        Self { ancestors: Ancestors::now(), keeps_its_reader }
    }

    /// Whether the session may have ended. This is also true of a command that was detached on
    /// purpose, so use it only where the cost of being wrong is that something is shown twice.
    pub fn is_orphan(&self) -> bool {
        self.ancestors.has_any_exited()
    }

    /// Makes `waiter` stop counting as listening once nobody is left to read what it prints.
    pub fn limit_listening<'a>(&'a self, waiter: &mut Waiter<'a>) {
        if !self.keeps_its_reader {
            waiter.still_listening = Some(Box::new(|| !self.is_orphan()));
        }
    }

    /// Fails if a task that was claimed now would reach nobody. Only the parent counts here, because
    /// a script that was detached on purpose must be able to go on claiming.
    pub fn check_can_take_work(&self) -> Result<()> {
        if self.keeps_its_reader || !self.ancestors.has_parent_exited() {
            return Ok(());
        }
        Err(Error::new(
            Code::Interrupted,
            "the process that started this command has exited, so nothing was claimed",
            "Run the command again. To have it outlive its shell, start it with nohup.",
        ))
    }
}
