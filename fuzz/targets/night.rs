//! What an overnight run reads: a plan, the project file, and a reviewer's answer.

use std::path::Path;

use serde_json::json;

use super::log::{Log, assert_blames_input};
use crate::{
    checkout::{plan, project::Project},
    domain::{criteria::Grade, review_answer::ReviewVerdict},
};

/// Reads the input as each of the three formats. Line ends must make no difference, a plan must make
/// all of its tasks or none, and running it again must append nothing.
pub fn plan(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input).replace('\r', "");
    let is_made = |name: &&str| {
        let read = |text: &str| {
            let file = plan::read(Path::new(name), text).inspect_err(assert_blames_input).ok()?;
            Some(
                json!({"name": "p", "project": "p", "tasks": file.tasks, "finished": file.finished}),
            )
        };
        let request = read(&text);
        assert_eq!(request, read(&text.replace('\n', "\r\n")));
        let (Some(request), log) = (request, Log::empty()) else { return false };
        let run = || log.call("r", "task_plan", request.clone()).inspect_err(assert_blames_input);
        let is_made = run().is_ok();
        let wanted = if is_made { request["tasks"].as_array().unwrap().len() } else { 0 };
        assert_eq!(log.call("r", "task_list", json!({"limit": 1000})).unwrap()["count"], wanted);
        let before = log.export();
        assert_eq!(run().is_ok(), is_made);
        assert!(log.export() == before, "the second run appended something");
        log.assert_sound();
        is_made
    };
    ["plan.md", "plan.toml", "plan.json"].into_iter().filter(is_made).count() > 0
}

/// An unknown key must never be passed over.
pub fn project(input: &[u8]) -> bool {
    let is_read = |text: String| {
        Project::parse("batonlog.toml".into(), text).inspect_err(assert_blames_input).is_ok()
    };
    let text = String::from_utf8_lossy(input);
    assert!(!is_read(format!("unknown = 1\n{text}")) && !is_read(format!("{text}\nunknown = 1")));
    is_read(text.into_owned())
}

/// A verdict must judge exactly the criteria that have no command, and pass only if they all do. One that
/// more words follow may be a quotation, and must not count.
pub fn review(input: &[u8]) -> bool {
    let read =
        |text: &str| ReviewVerdict::read(text, &[("AC1", true), ("AC2", false), ("AC3", false)]);
    let text = String::from_utf8_lossy(input);
    let Ok(answer) = read(&text) else { return false };
    assert!(answer.criteria.iter().map(|it| &it.id).eq(["AC2", "AC3"]));
    let all_pass = answer.criteria.iter().all(|it| it.status == Grade::Pass);
    assert_eq!(answer.verdict == Grade::Pass, all_pass);
    assert!(read(&format!("{text}\nThat is what the patch says.")).is_err());
    true
}
