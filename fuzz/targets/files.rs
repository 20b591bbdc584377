//! Files that people and agents write by hand: chains, proofs and a task's request.

use std::fs;

use serde_json::json;

use super::log::{Log, assert_blames_input};
use crate::{
    compat::{
        opencode::steps,
        proof_loop::{Document, EVIDENCE, Folder, VERDICT},
    },
    domain::criteria::Grade,
    fleet::launch::TaskFile,
};

/// Parsed steps must survive a round trip, and must make a chain with one task for each.
pub fn chain(input: &[u8]) -> bool {
    let parsed = steps::parse(&String::from_utf8_lossy(input)).inspect_err(assert_blames_input);
    let Ok((steps, input)) = parsed else { return false };
    assert_eq!(json!(steps::parse(&json!(steps).to_string()).unwrap().0), json!(steps));
    let (log, chain) =
        (Log::empty(), json!({"id": "c", "project": "p", "steps": steps, "input": input}));
    let made = log.call("r", "chain_create", chain).inspect_err(assert_blames_input).is_ok();
    let listed = log.call("r", "task_list", json!({"limit": 1000})).unwrap();
    assert_eq!(listed["count"], if made { steps.len() } else { 0 });
    if made {
        log.call("r", "chain_show", json!({"id": "c"})).unwrap();
    }
    made
}

/// Uses the input as both files of a proof. Strict validation must pass only if every criterion
/// does.
pub fn proof(input: &[u8]) -> bool {
    thread_local! {
        static ROOT: tempfile::TempDir = {
            let root = tempfile::tempdir().unwrap();
            // Without this `.git`, a checkout above the temporary directory would be taken for the
            // root.
            fs::create_dir(root.path().join(".git")).unwrap();
            Folder::find(root.path(), "t").unwrap().init(None, false).unwrap();
            root
        };
    }
    let folder = ROOT.with(|root| Folder::find(root.path(), "t")).unwrap();
    for form in [&EVIDENCE, &VERDICT] {
        fs::write(folder.dir.join(form.file), input).unwrap();
    }
    let (status, strict) = (folder.status().more, folder.validate(true).more.valid);
    let well_formed = folder.validate(false).more.valid;
    assert!(well_formed || !strict);
    for form in [&EVIDENCE, &VERDICT].into_iter().filter(|_| well_formed) {
        let findings = Document::read(&folder.dir, form).unwrap().unwrap().findings();
        let passes = findings.iter().all(|finding| finding.status == Grade::Pass);
        assert!(!strict || (passes && !findings.is_empty()));
    }
    assert!(!strict || status["verdict_overall_status"] == "PASS");
    well_formed
}

/// A parsed task file must have a goal, and an edit to the goal must cause an error or a warning.
/// This function makes the edit, because the fuzzer would learn the right checksum for its own
/// edits by watching the comparison.
pub fn task_file(input: &[u8]) -> bool {
    let read = |text: &str| {
        let mut warnings = Vec::new();
        let order = TaskFile::parse(text).and_then(|file| file.into_spec(&mut warnings));
        order.inspect_err(assert_blames_input).map(|order| (order.goal, warnings))
    };
    let text = String::from_utf8_lossy(input);
    let Ok((goal, _)) = read(&text) else { return false };
    assert!(!goal.trim().is_empty());
    if let Ok((edited, warnings)) = read(&text.replace("Fix", "Mix")) {
        assert!(edited == goal || !warnings.is_empty(), "an edit went unnoticed");
    }
    true
}
