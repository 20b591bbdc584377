//! `evidence.json` and `verdict.json`.

use std::{collections::BTreeSet, fs::File, io::Read, path::Path};

use serde_json::{Map, Value, json};

use crate::{
    domain::{criteria::Grade, limits, text},
    engine::ops::task::NewFinding,
};

const MAX_FILE_BYTES: usize = 16 << 20;

/// The keys that one of the two files uses.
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
    /// Returns `None` if there is no such file, and the reason as the error if the file cannot be
    /// read.
    pub fn read(dir: &Path, form: &'static Form) -> Option<Result<Self, String>> {
        let path = dir.join(form.file);
        if !path.is_file() {
            return None;
        }
        let read = || {
            let mut bytes = Vec::new();
            File::open(path)
                .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
                .map_err(|cause| cause.to_string())?;
            let text = limits::check_size("it", bytes.len(), MAX_FILE_BYTES)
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
        normalized_status(self.fields.get(self.form.overall))
    }

    /// The criteria whose status is anything but `PASS`. That includes an unknown status, so that a
    /// misspelt `FAIL` is still reported.
    pub fn non_pass(&self) -> Vec<Value> {
        let others =
            self.criteria().filter(|criterion| grade(criterion.get("status")) != Some(Grade::Pass));
        let summary = |criterion: &Value| {
            let status = normalized_status(criterion.get("status"));
            json!({"id": criterion.get("id"), "status": status, "reason": criterion.get("reason")})
        };
        others.map(summary).collect()
    }

    pub fn ids(&self) -> BTreeSet<String> {
        self.criteria().map(|criterion| as_text(&criterion["id"]).trim().to_uppercase()).collect()
    }

    /// One finding for each criterion. Check `format_errors` first.
    pub fn findings(&self) -> Vec<NewFinding> {
        let finding = |criterion: &Value| NewFinding {
            reason: Some(as_text(&criterion[self.form.reason])).filter(|reason| !reason.is_empty()),
            ..NewFinding::new(
                as_text(&criterion["id"]),
                grade(criterion.get("status")).unwrap_or(Grade::Unknown),
            )
        };
        self.criteria().map(finding).collect()
    }

    pub fn format_errors(&self, task_id: &str) -> Vec<String> {
        let (form, mut errors) = (self.form, Vec::new());
        let keys = ["task_id", form.overall, form.criteria]
            .into_iter()
            .chain(form.other_keys.iter().copied());
        errors.extend(
            keys.filter(|key| !self.fields.contains_key(*key))
                .map(|key| format!("the key {key} is missing")),
        );
        if let Some(id) = self.fields.get("task_id")
            && *id != *task_id
        {
            errors.push(format!("task_id is {id}, and not \"{task_id}\""));
        }
        errors.extend(status_error(form.overall, self.fields.get(form.overall)));
        if self.fields.get(form.criteria).is_some_and(|list| !list.is_array()) {
            errors.push(format!("{} is not a list", form.criteria));
        }
        for (index, criterion) in self.criteria().enumerate() {
            let name = format!("{}[{index}]", form.criteria);
            let missing = form.criterion_keys.iter().filter(|key| criterion.get(key).is_none());
            errors.extend(missing.map(|key| format!("{name} lacks the key {key}")));
            errors.extend(status_error(&format!("{name}.status"), criterion.get("status")));
        }
        self.with_file_name(errors)
    }

    /// The reasons why the document does not prove the task. To prove it, the overall status must
    /// be `PASS`, and there must be at least one criterion, and all must pass.
    pub fn proof_errors(&self) -> Vec<String> {
        let mut errors: Vec<_> = self
            .non_pass()
            .iter()
            .map(|it| format!("{} is {}", as_text(&it["id"]), as_text(&it["status"])))
            .collect();
        if self.overall() != "PASS" {
            errors.push(format!("{} is not PASS", self.form.overall));
        }
        if self.criteria().next().is_none() {
            errors.push("it has no criteria".to_owned());
        }
        self.with_file_name(errors)
    }

    fn criteria(&self) -> impl Iterator<Item = &Value> {
        self.fields.get(self.form.criteria).and_then(Value::as_array).into_iter().flatten()
    }

    fn with_file_name(&self, errors: Vec<String>) -> Vec<String> {
        errors.into_iter().map(|error| format!("{}: {error}", self.form.file)).collect()
    }
}

fn grade(status: Option<&Value>) -> Option<Grade> {
    status?.as_str()?.parse().ok()
}

/// A valid status in capitals. Any other value is returned unchanged.
fn normalized_status(status: Option<&Value>) -> Value {
    grade(status).map_or_else(|| status.cloned().unwrap_or_default(), |grade| grade.as_str().into())
}

fn status_error(name: &str, status: Option<&Value>) -> Option<String> {
    let status = status?;
    grade(Some(status))
        .is_none()
        .then(|| format!("{name} is {status}, and not PASS, FAIL or UNKNOWN"))
}

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join("; "),
        other => other.to_string(),
    }
}
