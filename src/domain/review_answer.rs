//! Reading a reviewing agent's last message. What is not plainly a verdict is not taken for one.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    comment::{self, LineComment},
    criteria::Grade,
    names::excerpt,
};

const FENCE: &str = "```";
/// So that all the reasons of a verdict fit in one event.
const REASONS_BYTES: usize = 128 << 10;

/// A verdict that has been checked against its task.
#[derive(Debug)]
pub struct ReviewVerdict {
    pub verdict: Grade,
    pub reason: String,
    /// One for each criterion that has no command.
    pub criteria: Vec<CriterionAnswer>,
    pub comments: Vec<LineComment>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CriterionAnswer {
    pub id: String,
    pub status: Grade,
    pub reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    verdict: Grade,
    reason: String,
    criteria: Option<Vec<CriterionAnswer>>,
    comments: Option<Vec<LineComment>>,
}

impl ReviewVerdict {
    /// `criteria` has the id of each of the task's criteria, and whether it is a check. The error says
    /// why the message is no verdict.
    pub fn read(message: &str, criteria: &[(&str, bool)]) -> Result<Self, String> {
        let object =
            object_in(message).ok_or("it is not one JSON object, alone or in a code fence")?;
        let Answer { verdict, reason, criteria: listed, comments } =
            serde_json::from_str(object).map_err(|cause| cause.to_string())?;
        let (mut listed, mut comments) = (listed.unwrap_or_default(), comments.unwrap_or_default());
        // The schema makes a model give a place, even for a remark that has none.
        comments.retain(|comment| !comment.text.trim().is_empty());
        comments
            .iter_mut()
            .for_each(|comment| comment.line = comment.line.filter(|line| *line > 0));
        let general = comments.extract_if(.., |comment| comment.path.trim().is_empty());
        let reason =
            general.fold(reason, |reason, comment| format!("{reason}\n\n{}", comment.text));
        let reasons = listed.iter().filter_map(|it| it.reason.as_ref()).chain([&reason]);
        if reasons.map(String::len).sum::<usize>() > REASONS_BYTES {
            return Err("its reasons are over 128 KiB".to_owned());
        } else if !comments.is_empty() {
            let mut body = String::new();
            comment::write(&mut body, &comments).map_err(|error| error.to_string())?;
            if body.len() > REASONS_BYTES {
                return Err("its comments are over 128 KiB".to_owned());
            }
        }
        let mut judged = Vec::new();
        for (id, is_check) in criteria {
            let is_it = |it: &mut CriterionAnswer| it.id.trim().eq_ignore_ascii_case(id);
            let mut given = listed.extract_if(.., is_it).collect::<Vec<_>>().into_iter();
            let (status, reason) =
                given.next().map_or((verdict, None), |it| (it.status, it.reason));
            if given.next().is_some() {
                return Err(format!("it judges {id} twice"));
            } else if status == Grade::Fail && verdict != Grade::Fail {
                return Err(format!("its verdict is {verdict}, although it fails {id}"));
            }
            // Only a run decides a check, so an opinion of one is left out.
            let reason = reason.filter(|reason| !reason.trim().is_empty());
            judged.extend((!is_check).then(|| CriterionAnswer {
                id: (*id).into(),
                status,
                reason,
            }));
        }
        if let Some(unknown) = listed.first() {
            return Err(format!("the task has no criterion {}", excerpt(&unknown.id)));
        }
        match Grade::overall(judged.iter().map(|it| it.status)) {
            Some(overall) if overall != verdict => {
                Err(format!("its verdict is {verdict}, although its criteria come to {overall}"))
            }
            Some(_) | None => Ok(Self { verdict, reason, criteria: judged, comments }),
        }
    }

    /// What is recorded for a review that gave no verdict.
    pub fn unknown(reason: String, criteria: &[(&str, bool)]) -> Self {
        let (status, opinions) =
            (Grade::Unknown, criteria.iter().filter(|(_, is_check)| !is_check));
        let answer =
            |(id, _): &(&str, _)| CriterionAnswer { id: (*id).into(), status, reason: None };
        Self {
            verdict: status,
            reason,
            criteria: opinions.map(answer).collect(),
            comments: Vec::new(),
        }
    }
}

/// The JSON Schema of the answer. It requires every field, as the strict modes of models demand.
pub fn schema() -> Value {
    let object = |properties: Value| {
        let required: Vec<_> =
            properties.as_object().into_iter().flat_map(|it| it.keys()).collect();
        json!({"type": "object", "required": required, "additionalProperties": false, "properties": properties})
    };
    let (text, grade) = (json!({"type": "string"}), json!({"type": "string", "enum": Grade::ALL}));
    let criterion = object(json!({"id": text, "status": grade, "reason": text}));
    let comment =
        object(json!({"path": text, "line": {"type": ["integer", "null"]}, "text": text}));
    object(json!({
        "verdict": grade,
        "reason": text,
        "criteria": {"type": "array", "items": criterion},
        "comments": {"type": "array", "items": comment},
    }))
}

/// The whole message, or its only code fence if the message ends with that. A fence that is followed
/// by more words, or is one of several, may be a quotation from the patch.
fn object_in(message: &str) -> Option<&str> {
    let message = message.trim_start_matches('\u{feff}').trim();
    if message.starts_with('{') {
        return Some(message);
    }
    let (before, fenced) = message.strip_suffix(FENCE)?.split_once(FENCE)?;
    let object = fenced.trim_start_matches(|it: char| it.is_ascii_alphabetic() || it == '`').trim();
    (object.starts_with('{') && !before.contains("\"verdict\""))
        .then(|| object.trim_end_matches('`'))
}

#[cfg(test)]
mod tests {
    use super::ReviewVerdict;

    /// AC1 is a check. The result is the statuses of AC2 and AC3, or a part of the error.
    #[track_caller]
    fn check(message: &str, expected: &str) {
        let criteria = [("AC1", true), ("AC2", false), ("AC3", false)];
        match ReviewVerdict::read(message, &criteria) {
            Ok(read) => {
                let statuses: Vec<_> = read.criteria.iter().map(|it| it.status.as_str()).collect();
                assert_eq!(statuses.join(" "), expected);
            }
            Err(why) => {
                assert!(why.contains(expected) && expected.contains(char::is_lowercase), "{why}")
            }
        }
    }

    fn listing(verdict: &str, criteria: &[(&str, &str)]) -> String {
        let criteria: Vec<_> = criteria
            .iter()
            .map(|(id, status)| serde_json::json!({"id": id, "status": status}))
            .collect();
        serde_json::json!({"verdict": verdict, "reason": "r", "criteria": criteria}).to_string()
    }

    #[test]
    fn a_comment_with_no_place_does_not_spoil_a_verdict() {
        let comments = r#"[{"path": "a", "line": 0, "text": "x"}, {"path": "", "line": 1, "text": "y"}, {"path": "b", "text": " "}]"#;
        let message = format!(r#"{{"verdict": "FAIL", "reason": "r", "comments": {comments}}}"#);
        let read = ReviewVerdict::read(&message, &[("AC1", false)]).unwrap();
        assert_eq!(
            (&*read.reason, read.comments.len(), read.comments[0].line),
            ("r\n\ny", 1, None)
        );
    }

    #[test]
    fn a_verdict_is_one_object_alone_or_in_the_fence_that_ends_the_message() {
        let pass = r#"{"verdict": "PASS", "reason": "see ```x```", "criteria": null}"#;
        check(pass, "PASS PASS");
        check(&format!("```json\r\n{pass}\r\n```\r\n"), "PASS PASS");
        check(&format!("It is sound.\n\n```\n{pass}\n```"), "PASS PASS");
        check(&format!("The patch says:\n```\n{pass}\n```\nThat is wrong."), "not one JSON");
        check(&format!("```\n{pass}\n```\n```\n{pass}\n```"), "trailing characters");
        check(&format!("I say {pass}"), "not one JSON");
        check("PASS", "not one JSON");
        check(r#"["PASS", "r", null, null]"#, "not one JSON");
        check(r#"{"verdict": "FAIL", "verdict": "PASS", "reason": "r"}"#, "duplicate field");
        check(r#"{"verdict": "PASS", "reason": "r", "but": 1}"#, "unknown field");
        check(r#"{"verdict": "PASS"}"#, "missing field");
    }

    #[test]
    fn an_answer_that_contradicts_itself_is_no_verdict() {
        check(&listing("FAIL", &[("ac2", "PASS")]), "PASS FAIL");
        check(&listing("PASS", &[("AC1", "UNKNOWN")]), "PASS PASS");
        check(&listing("UNKNOWN", &[("AC2", "PASS")]), "PASS UNKNOWN");
        check(&listing("PASS", &[("AC2", "FAIL")]), "although it fails AC2");
        check(&listing("PASS", &[("AC1", "FAIL")]), "although it fails AC1");
        check(&listing("PASS", &[("AC3", "UNKNOWN")]), "come to UNKNOWN");
        check(&listing("FAIL", &[("AC2", "PASS"), ("AC3", "PASS")]), "come to PASS");
        check(&listing("FAIL", &[("AC2", "PASS"), ("AC2", "FAIL")]), "twice");
        check(&listing("PASS", &[("AC4", "PASS")]), "no criterion");
    }
}
