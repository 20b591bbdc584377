//! `task launch` and `work`, with shell scripts standing in for the paid agents.

mod launch_outcomes;
mod launch_preflight;
mod launch_processes;
mod launcher;
mod unsaved_work;
mod work;
