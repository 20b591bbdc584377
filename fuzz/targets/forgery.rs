//! Forged exports: a real history with some fields changed and its hashes recomputed. Random
//! changes to bytes seldom leave nested JSON valid, so the input here is a list of edits.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::imports::{import, resealed};

/// The lines of a short export, whose `detail`s are parsed so that edits reach into them.
pub static SHORT: LazyLock<Vec<Value>> =
    LazyLock::new(|| parsed(include_str!("../../fuzz/seeds/export/history.jsonl")));

/// The same for the export that has every effect, which is slower to import.
pub static LONG: LazyLock<Vec<Value>> =
    LazyLock::new(|| parsed(include_str!("../../tests/formats/1/export.jsonl")));

/// Every four bytes of the input are one edit: a line, one of its fields, an action and a value. A
/// leftover byte selects the long history.
pub fn forgery(input: &[u8]) -> bool {
    let history = if input.len() % 4 == 1 { &*LONG } else { &*SHORT };
    let (mut lines, mut task, mut at) = (history.clone(), 1, 1);
    for edit in input.as_chunks::<4>().0.iter().take(6) {
        let [line, field, how, with] = edit.map(usize::from);
        let line = line % lines.len();
        task = lines[line]["detail"]["task"].as_u64().unwrap_or(task);
        at = lines[line]["seq"].as_u64().unwrap_or(at);
        let other = history[with % history.len()].clone();
        let path = pick(paths(&lines[line]), field);
        let value = lines[line].pointer_mut(&path).unwrap();
        match how % 8 {
            0 => lines.insert(line, other),
            1 => drop(lines.remove(line)),
            2 => {
                let borrowed = other["detail"].as_object().filter(|detail| !detail.is_empty());
                if let (Some(from), Some(Value::Object(to))) =
                    (borrowed, lines[line].get_mut("detail"))
                {
                    let (name, value) = pick(from.iter().collect(), field);
                    to.insert(name.clone(), value.clone());
                }
            }
            3 | 4 => *value = other.pointer(&path).cloned().unwrap_or_default(),
            _ => *value = pick(extremes(value), with),
        }
    }
    import(&sealed(lines), task, at).is_ok()
}

pub fn sealed(lines: Vec<Value>) -> Vec<u8> {
    let spell = |mut line: Value| {
        if let Some(detail) = line.get_mut("detail") {
            *detail = detail.to_string().into();
        }
        line.to_string() + "\n"
    };
    resealed(lines.into_iter().map(spell).collect::<String>().as_bytes())
}

fn parsed(export: &str) -> Vec<Value> {
    let parse = |line: &str| {
        let mut line: Value = serde_json::from_str(line).unwrap();
        if let Some(detail) = line.get_mut("detail") {
            *detail = serde_json::from_str(detail.as_str().unwrap()).unwrap();
        }
        line
    };
    export.lines().map(parse).collect()
}

/// A JSON object with this many levels.
pub fn nested(depth: usize) -> String {
    format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth))
}

fn pick<T>(mut choices: Vec<T>, choice: usize) -> T {
    choices.swap_remove(choice % choices.len())
}

/// A JSON pointer to everything inside `value`.
fn paths(value: &Value) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(name, it)| (name.clone(), it)).collect(),
        Value::Array(items) => (0..).zip(items).map(|(at, it)| (format!("{at}"), it)).collect(),
        _ => Vec::new(),
    };
    let below = |(name, child): (String, &Value)| {
        let rests = paths(child).into_iter().chain([String::new()]);
        rests.map(move |rest| format!("/{name}{rest}"))
    };
    children.into_iter().flat_map(below).collect()
}

fn extremes(value: &Value) -> Vec<Value> {
    let choices = match value {
        Value::Number(_) => json!([0, 1, 2, 3, 5, 9, -1, u32::MAX, i64::MAX, i64::MIN, u64::MAX]),
        Value::Bool(is) => json!([!is]),
        Value::Array(items) => json!([[], ([&items[..], &items[..]].concat())]),
        Value::Object(_) => json!([null, {}]),
        Value::String(_) | Value::Null => json!([
            null,
            "",
            " a",
            "a\nb",
            "*",
            "batonlog",
            "é".repeat(200),
            "t1",
            "t2",
            "t3",
            "a".repeat(64),
            "waiting",
            "open",
            "ready",
            "applied",
            "claimed",
            "superseded",
            "2001-01-01T00:00:00.000Z",
            "9999-12-30T22:00:00.000Z",
            "{\n}",
            nested(64),
            nested(126),
            r#"{"a":"\ud800"}"#,
        ]),
    };
    serde_json::from_value(choices).unwrap()
}
