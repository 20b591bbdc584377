//! Leaving a test out, in a way that the results show.

use std::panic;

use libtest_mimic::{Completion, Failed};

/// The outcome of a test that this machine cannot run: ignored with its reason, or failed under CI.
pub fn left_out(reason: &str) -> Result<Completion, Failed> {
    if std::env::var_os("CI").is_some() {
        Err(format!("CI must run every test, but {reason}").into())
    } else {
        Ok(Completion::ignored_with(reason))
    }
}

/// What a test unwinds with when it reaches something that the tests have only on Unix.
pub struct NeedsUnix(pub String);

/// Does nothing on Unix. On any other system it ends the test, which is counted as ignored for lack of `what`.
pub fn needs_unix(what: &str) {
    if cfg!(not(unix)) {
        panic::resume_unwind(Box::new(NeedsUnix(format!(
            "it needs {what}, so it runs only on Unix"
        ))));
    }
}
