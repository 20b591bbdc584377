//! Exporting and importing a whole log. These operations stream, so they are not in `table.rs`.

mod export;
mod foreign;
mod foreign_history;
mod import;
mod reader;
mod replies;

pub use self::foreign_history::{ForeignArtifact, ForeignEvent, ForeignHistory};
pub use self::{
    export::{Sink, export},
    foreign::import_foreign,
    import::import,
    reader::ExportReader,
    replies::{Covered, Imported},
};
