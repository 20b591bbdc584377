//! A patch that is ready to be delivered.

use crate::{
    checkout::git::{change::Change, paths::list_paths},
    domain::{
        CommitId, NextStep,
        phrase::{Phrase, option, phrase},
    },
};

#[derive(Default)]
pub struct Captured {
    pub patch: Vec<u8>,
    /// The tree that the patch gives. `None` for a ready-made patch that could not be checked.
    pub tree: Option<String>,
    /// The commit that the patch was made against. `None` for a task with no repository.
    pub base: Option<CommitId>,
    pub changes: Vec<Change>,
    /// The places where the patch probably has a secret. They do not quote it.
    pub likely_secrets: Vec<String>,
}

impl Captured {
    /// The warning about likely secrets, if there are any. `stored_as` is the patch's artifact, once
    /// it is in the log.
    pub fn secrets_warning(&self, stored_as: Option<&str>) -> Option<Phrase> {
        let advice = match stored_as {
            Some(id) => phrase![
                "If it is real, change it, and erase the patch from the log with ",
                NextStep::RedactSecret { id: id.to_owned() }
            ],
            None => phrase![
                "If it is real, take it out, or leave its file out with ",
                option("exclude")
            ],
        };
        let places = list_paths(&self.likely_secrets);
        (!places.is_empty())
            .then(|| phrase![format!("the patch may hold a secret: {places}. "), advice])
    }
}
