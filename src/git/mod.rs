//! Trees, patches and worktrees, through the `git` program: never a shell, never under the log's lock.

mod apply;
mod capture;
mod command;
mod commit;
mod files;
mod journal;
mod repo;
mod scratch;
mod start;
mod throwaway;
pub mod trailers;
mod worktree;

pub use apply::{Delivery, Plan};
pub use capture::{Captured, capture, check_patch};
pub use command::{OLDEST_VERSION, REPOSITORY_VARIABLES, version};
pub use repo::Repo;
pub use scratch::Change;
pub use start::{Applied, Start};
pub use throwaway::Throwaway;
