//! Waiting for news, and seeing who is waiting.

mod hooks;
mod presence;
mod watch;
