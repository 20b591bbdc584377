//! Frozen logs of released formats, upgrading a log, and meeting a newer one.

mod frozen;
mod newer;
mod upgrade;
