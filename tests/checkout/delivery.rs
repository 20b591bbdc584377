//! A delivered patch for the tests of `task apply`.

use crate::support::*;

/// Returns the requester's shell, once the worker has run `edit` and submitted task 1.
/// The base commit has ten lines in the file `a` and one in `b`.
pub fn delivered(world: &World, edit: &str) -> Shell {
    let (req, wrk) = world.checkouts("seq 1 10 > a; echo b > b; echo 'ignored*' > .gitignore");
    req.create("");
    wrk.sh(&format!("{edit}\nbatonlog task submit 1 --note 'A note'"));
    req
}

pub const EDIT_LAST_LINE: &str = "seq 1 9 > a; echo theirs >> a";
