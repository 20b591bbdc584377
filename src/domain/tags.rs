//! The tags and the plan by which a task is found.

use serde::Deserialize;

use super::{error::Result, limits, names::Name, task::Task};

/// The fields of a request's detail that group its task with others.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Grouping {
    pub tags: Vec<Name>,
    pub plan: Option<Name>,
}

impl Grouping {
    /// `request_detail` is the detail of the task's request, as it is stored.
    pub fn of(task: &Task, request_detail: &str) -> Self {
        let has_any = request_detail.contains("\"tags\"");
        let parsed = has_any.then(|| serde_json::from_str(request_detail).ok()).flatten();
        let Self { tags, plan } = parsed.unwrap_or_default();
        Self { tags: task.edited_tags.clone().unwrap_or(tags), plan }
    }
}

/// The tags in the order given, each once.
pub fn checked(given: &[Name]) -> Result<Vec<Name>> {
    limits::check_count("tags", given.len(), limits::TAGS)?;
    let is_new = |(place, tag): &(usize, &Name)| !given[..*place].contains(tag);
    Ok(given.iter().enumerate().filter(is_new).map(|(_, tag)| tag.clone()).collect())
}
