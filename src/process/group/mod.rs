//! Running a command so that every process that it starts can be ended with it.
//!
//! Each system has its own `Group`, with the same methods. Dropping a `Group` kills its processes.

#[cfg(target_os = "linux")]
mod orphans;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use self::unix::Group;
#[cfg(windows)]
pub use self::windows::Group;
