//! The one way to leave a test out.

use libtest_mimic::{Completion, Failed};

/// The outcome of a test that this machine cannot run: ignored with its reason, or failed under CI.
pub fn left_out(reason: &str) -> Result<Completion, Failed> {
    if std::env::var_os("CI").is_some() {
        Err(format!("CI must run every test, but {reason}").into())
    } else {
        Ok(Completion::ignored_with(reason))
    }
}
