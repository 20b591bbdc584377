//! Exiting with 130 on SIGINT and with 143 on SIGTERM. Code that must clean up first can defer the
//! exit.

use std::sync::{
    Arc, LazyLock, Mutex, PoisonError,
    atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};

use signal_hook::{consts, flag};

use crate::{
    domain::error::{Error, Result},
    system,
};

/// Signals belong to the process, so this state does too.
static SIGNALS: LazyLock<Signals> = LazyLock::new(|| Signals {
    exit_at_once: Arc::new(AtomicBool::new(true)),
    nothing_deferred: Arc::new(AtomicBool::new(true)),
    exit_code: Arc::default(),
    deferrals: Mutex::new(0),
});

struct Signals {
    exit_at_once: Arc<AtomicBool>,
    nothing_deferred: Arc<AtomicBool>,
    exit_code: Arc<AtomicUsize>,
    deferrals: Mutex<usize>,
}

/// While this guard exists, the first signal is only recorded, and a second one ends the process.
pub struct Deferred(());

pub fn install() {
    [consts::SIGINT, consts::SIGTERM].into_iter().for_each(exit_on);
    // With SIGXFSZ handled, exceeding a file size limit is an I/O error that can be reported, like
    // a full disk.
    system::FILE_TOO_LARGE.into_iter().for_each(ignore);
}

/// Sets up signals for a process that supervises an agent. SIGHUP is handled like SIGINT, unless
/// the process runs under `nohup`. Ctrl-Z is ignored, because suspending this process would leave
/// the agent unsupervised.
pub fn install_for_supervisor() {
    if let Some(hang_up) = system::HANG_UP.filter(|_| !system::ignores_hang_ups()) {
        // A terminal and its shell may each send SIGHUP, so a second one does not force an exit.
        let _ = flag::register_conditional_shutdown(hang_up, 129, SIGNALS.nothing_deferred.clone());
        let _ = flag::register_usize(hang_up, SIGNALS.exit_code.clone(), 129);
    }
    system::SUSPEND.into_iter().for_each(ignore);
}

/// Unlike `SIG_IGN`, a handler is not passed on to child processes.
fn ignore(signal: i32) {
    let _ = flag::register(signal, Arc::default());
}

pub fn defer() -> Deferred {
    count_deferrals(1);
    Deferred(())
}

/// Whether some code must clean up before this process exits.
pub fn is_deferred() -> bool {
    !SIGNALS.nothing_deferred.load(SeqCst)
}

/// The exit code of the signal that has arrived, if one has.
pub fn pending() -> Option<u8> {
    u8::try_from(SIGNALS.exit_code.load(SeqCst)).ok().filter(|code| *code != 0)
}

/// Returns an `interrupted` error if a signal has arrived.
pub fn check() -> Result<()> {
    match pending() {
        Some(_) => Err(Error::interrupted()),
        None => Ok(()),
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        count_deferrals(-1);
    }
}

/// If a handler cannot be installed, the signal still ends the process, but without cleaning up.
fn exit_on(signal: i32) {
    let exit_code = 128 + signal;
    let _ = flag::register_conditional_shutdown(signal, exit_code, SIGNALS.exit_at_once.clone());
    let _ =
        flag::register_usize(signal, SIGNALS.exit_code.clone(), exit_code.unsigned_abs() as usize);
    let _ = flag::register(signal, SIGNALS.exit_at_once.clone());
}

/// Several threads may defer at once, and finish in any order.
fn count_deferrals(change: isize) {
    let mut count = SIGNALS.deferrals.lock().unwrap_or_else(PoisonError::into_inner);
    *count = count.saturating_add_signed(change);
    SIGNALS.exit_at_once.store(*count == 0, SeqCst);
    SIGNALS.nothing_deferred.store(*count == 0, SeqCst);
}
