//! Turning a worker's checkout into a patch that holds its changes and nothing else. `steps` gives
//! the order.

mod added_text;
mod captured;
mod diff;
mod foreign_commits;
mod inspect;
mod line_ends;
mod loose_files;
mod old_credentials;
mod options;
mod own_changes;
mod patch_file;
mod pictures;
mod refusals;
mod remarks;
mod selection;
mod sift;
mod snapshot;
mod steps;
mod unsaved;

pub(super) use self::diff::proven_patch;
pub use self::{
    captured::Captured,
    options::CaptureOptions,
    patch_file::check_patch,
    remarks::{LeftOut, Remarks},
    selection::Choices,
    steps::capture,
};
