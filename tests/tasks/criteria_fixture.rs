//! A delivered task with criteria.

use crate::support::*;

/// A task with these criteria, whose worker has made `a` good and delivered.
pub fn delivered(world: &World, criteria: &str) -> (Shell, Shell) {
    let (req, wrk) = world.checkouts("echo bad > a; echo 1 > other");
    req.create(criteria);
    wrk.sh("echo good > a; batonlog task submit 1");
    (req, wrk)
}

pub const GOOD: &str = "--check 'grep -qx good a'";
