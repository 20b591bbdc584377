//! Listening for Enter at the terminal, beside a program's real work.

use std::{
    io::{self, IsTerminal},
    thread,
    time::Duration,
};

use crate::{domain::error::Result, system};

const BACKGROUND_PAUSE: Duration = Duration::from_secs(1);

/// Calls `pressed` on another thread for each line that is typed, until that fails. Does nothing if
/// stdin is not a terminal, because those lines may be meant for another program.
pub fn on_enter(pressed: impl Fn() -> Result<()> + Send + 'static) {
    if !io::stdin().is_terminal() {
        return;
    }
    thread::spawn(move || {
        system::fail_reads_in_background();
        for line in io::stdin().lines() {
            match line {
                Err(_) => thread::sleep(BACKGROUND_PAUSE),
                Ok(_) if pressed().is_err() => break,
                Ok(_) => {}
            }
        }
    });
}
