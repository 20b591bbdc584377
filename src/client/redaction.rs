//! The second half of a redaction: clearing the erased content from every file of the store.

use super::dispatch::Client;
use crate::{
    domain::{NextStep, error::Result, phrase::phrase},
    engine::{ops::log::UNFINISHED_REDACTION, service::Unscrubbed},
};

impl Client {
    /// The copies of results go first, because clearing the database is what marks the work as done.
    pub fn finish_redaction(&self) -> Result<()> {
        self.refresh_all_result_files()?;
        self.service(false)?.scrub()
    }

    /// Finishes a redaction that was interrupted, and warns of one that a person must finish.
    pub(super) fn attend_to_redaction(&self, found: Option<Unscrubbed>) {
        match found {
            None => {}
            Some(Unscrubbed::Abandoned) if self.finish_redaction().is_ok() => {}
            Some(_) => self.warn(phrase![
                UNFINISHED_REDACTION,
                ". Unless it is still running, finish it with ",
                NextStep::Rebuild,
                "."
            ]),
        }
    }
}
