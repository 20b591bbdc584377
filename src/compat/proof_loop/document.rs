//! `evidence.json` and `verdict.json`.

use std::{collections::BTreeSet, fs::File, io::Read, path::Path};

use serde_json::{Map, Value, json};

use crate::{
    domain::{criteria::Grade, limits, text},
    engine::ops::task::NewFinding,
};

const LARGEST_BYTES: usize = 16 << 20;

/// The names that one of the two files uses.
pub struct Form {
    pub file: &'static str,
    overall: &'static str,
    criteria: &'static str,
    other_keys: &'static [&'static str],
    criterion_keys: &'static [&'static str],
    /// The key of a criterion that says why it has its status.
    reason: &'static str,
}

pub const EVIDENCE: Form = Form {
    file: "evidence.json",
    overall: "overall_status",
    criteria: "acceptance_criteria",
    other_keys: &["changed_files", "commands_for_fresh_verifier", "known_gaps"],
    criterion_keys: &["id", "text", "status", "proof", "gaps"],
    reason: "gaps",
};

pub const VERDICT: Form = Form {
    file: "verdict.json",
    overall: "overall_verdict",
    criteria: "criteria",
    other_keys: &["commands_run", "artifacts_used"],
    criterion_keys: &["id", "status", "reason"],
    reason: "reason",
};

pub struct Document {
    form: &'static Form,
    fields: Map<String, Value>,
}

impl Document {
    /// `None` if there is no such file, and the reason if it cannot be read.
    pub fn read(dir: &Path, form: &'static Form) -> Option<Result<Self, String>> {
        let path = Some(dir.join(form.file)).filter(|path| path.is_file())?;
        let read = || {
            let mut bytes = Vec::new();
            File::open(path)
                .and_then(|file| file.take(LARGEST_BYTES as u64 + 1).read_to_end(&mut bytes))
                .map_err(|cause| cause.to_string())?;
            let text = limits::check_size("it", bytes.len(), LARGEST_BYTES)
                .and_then(|()| text::decode(bytes))
                .map_err(|error| error.to_string())?;
            match serde_json::from_str(&text)
                .map_err(|cause| format!("it is not valid JSON: {cause}"))?
            {
                Value::Object(fields) => Ok(Self { form, fields }),
                _ => Err("it is not a JSON object".to_owned()),
            }
        };
        Some(read())
    }

    pub fn overall(&self) -> Value {
        spelled(self.fields.get(self.form.overall))
    }

    /// Every criterion but those that plainly pass: a misspelt failure must not vanish.
    pub fn non_pass(&self) -> Vec<Value> {
        let others =
            self.criteria().filter(|criterion| grade(criterion.get("status")) != Some(Grade::Pass));
        others.map(|it| json!({"id": it.get("id"), "status": spelled(it.get("status")), "reason": it.get("reason")})).collect()
    }

    pub fn ids(&self) -> BTreeSet<String> {
        self.criteria().map(|criterion| words(&criterion["id"]).trim().to_uppercase()).collect()
    }

    /// What it says of each criterion. Its form must have been checked.
    pub fn findings(&self) -> Vec<NewFinding> {
        let finding = |criterion: &Value| NewFinding {
            reason: Some(words(&criterion[self.form.reason])).filter(|reason| !reason.is_empty()),
            ..NewFinding::new(
                words(&criterion["id"]),
                grade(criterion.get("status")).unwrap_or(Grade::Unknown),
            )
        };
        self.criteria().map(finding).collect()
    }

    pub fn form_errors(&self, task_id: &str) -> Vec<String> {
        let (form, mut errors) = (self.form, Vec::new());
        let keys = ["task_id", form.overall, form.criteria]
            .into_iter()
            .chain(form.other_keys.iter().copied());
        errors.extend(
            keys.filter(|key| !self.fields.contains_key(*key))
                .map(|key| format!("the key {key} is missing")),
        );
        errors.extend(
            self.fields
                .get("task_id")
                .filter(|id| **id != *task_id)
                .map(|id| format!("task_id is {id}, and not \"{task_id}\"")),
        );
        errors.extend(status_error(form.overall, self.fields.get(form.overall)));
        errors.extend(
            self.fields
                .get(form.criteria)
                .filter(|list| !list.is_array())
                .map(|_| format!("{} is not a list", form.criteria)),
        );
        for (place, criterion) in self.criteria().enumerate() {
            let name = format!("{}[{place}]", form.criteria);
            let missing = form.criterion_keys.iter().filter(|key| criterion.get(key).is_none());
            errors.extend(missing.map(|key| format!("{name} lacks the key {key}")));
            errors.extend(status_error(&format!("{name}.status"), criterion.get("status")));
        }
        self.named(errors)
    }

    /// Why it is not an overall `PASS` that agrees with at least one criterion, all passing.
    pub fn proof_errors(&self) -> Vec<String> {
        let mut errors: Vec<_> = self
            .non_pass()
            .iter()
            .map(|it| format!("{} is {}", words(&it["id"]), words(&it["status"])))
            .collect();
        errors.extend(
            (self.overall() != "PASS").then(|| format!("{} is not PASS", self.form.overall)),
        );
        errors.extend(self.criteria().next().is_none().then(|| "it has no criteria".to_owned()));
        self.named(errors)
    }

    fn criteria(&self) -> impl Iterator<Item = &Value> {
        self.fields.get(self.form.criteria).and_then(Value::as_array).into_iter().flatten()
    }

    fn named(&self, errors: Vec<String>) -> Vec<String> {
        errors.into_iter().map(|error| format!("{}: {error}", self.form.file)).collect()
    }
}

fn grade(status: Option<&Value>) -> Option<Grade> {
    status?.as_str()?.parse().ok()
}

/// A status in capitals, or whatever stands in its place.
fn spelled(status: Option<&Value>) -> Value {
    grade(status).map_or_else(|| status.cloned().unwrap_or_default(), |grade| grade.as_str().into())
}

fn status_error(name: &str, status: Option<&Value>) -> Option<String> {
    status
        .filter(|_| grade(status).is_none())
        .map(|status| format!("{name} is {status}, and not PASS, FAIL or UNKNOWN"))
}

fn words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(words).collect::<Vec<_>>().join("; "),
        other => other.to_string(),
    }
}
