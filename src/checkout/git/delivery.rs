//! A delivered patch, and the tree that applying it gives.

use super::{scratch::Scratch, start_tree::StartTree};
use crate::domain::{
    TaskStep,
    error::{Code, Error, Result},
    phrase::phrase,
};

pub struct Delivery<'a> {
    /// `None` for a task with no repository, whose patch is applied to `HEAD`.
    pub start: Option<&'a StartTree>,
    pub patch: &'a [u8],
    /// The tree that the patch gave when the worker submitted it.
    pub tree: Option<&'a str>,
}

/// Returns the starting tree, and the tree that results from applying the patch to it.
pub(super) fn delivered_tree(scratch: &Scratch, delivery: &Delivery) -> Result<(String, String)> {
    let start = match delivery.start {
        Some(start) => start.tree(scratch)?,
        None => scratch.tree_of("HEAD")?,
    };
    let refusal = |problem: String| {
        let hint = phrase!["Ask for another with ", TaskStep::Reject.on_unnamed_task(), "."];
        Error::new(Code::Conflict, format!("{problem}; nothing was changed"), hint)
    };
    let delivered = scratch.patched(&start, delivery.patch)?;
    let delivered = delivered
        .map_err(|why| refusal(format!("the patch does not apply to its starting tree ({why})")))?;
    match delivery.tree {
        Some(tree) if tree != delivered => Err(refusal(format!(
            "the patch gives the tree {delivered}, but was delivered as {tree}"
        ))),
        _ => Ok((start, delivered)),
    }
}
