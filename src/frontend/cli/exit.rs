//! The exit codes of a command that did not end in an error.

/// The outcome of a command that ran to its end.
#[derive(Clone, Copy)]
pub enum Exit {
    Done = 0,
    CheckFailed = 1,
    NothingArrived = 2,
    Refused = 3,
    /// From a stand-in of the demo, as from any agent that has met a limit.
    NotNow = 75,
}

impl Exit {
    /// Claude Code wakes its model when a hook exits with this code.
    pub const WAKE: Self = Self::NothingArrived;

    pub fn after_wait(arrived: bool) -> Self {
        if arrived { Self::Done } else { Self::NothingArrived }
    }

    pub fn after_check(passed: bool) -> Self {
        if passed { Self::Done } else { Self::CheckFailed }
    }
}
