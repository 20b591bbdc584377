//! Listening for Enter at the terminal, beside a program's real work.

use std::{
    io::{self, IsTerminal},
    thread,
    time::Duration,
};

use crate::domain::error::Result;

const BACKGROUND_PAUSE: Duration = Duration::from_secs(1);

/// Calls `pressed` on another thread for each line that is typed, until that fails. Does nothing if
/// stdin is not a terminal, because those lines may be meant for another program.
pub fn on_enter(pressed: impl Fn() -> Result<()> + Send + 'static) {
    if !io::stdin().is_terminal() {
        return;
    }
    thread::spawn(move || {
        fail_reads_in_background();
        for line in io::stdin().lines() {
            match line {
                Err(_) => thread::sleep(BACKGROUND_PAUSE),
                Ok(_) if pressed().is_err() => break,
                Ok(_) => {}
            }
        }
    });
}

/// A background job that reads its terminal is stopped, unless the reading thread blocks `SIGTTIN`.
#[cfg(unix)]
fn fail_reads_in_background() {
    let mut signals = std::mem::MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set before the other calls read it.
    unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGTTIN);
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
    }
}

#[cfg(not(unix))]
fn fail_reads_in_background() {}
