//! Frozen logs of released formats, upgrading a log, and meeting a newer one.

mod format_1;
mod newer;
mod upgrade;
