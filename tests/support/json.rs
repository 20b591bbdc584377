//! Turns JSON replies into short strings that are easy to compare.

use serde_json::Value;

/// A JSON value as bare text, with `-` for null.
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => "-".to_owned(),
        other => other.to_string(),
    }
}

/// One field of each item in a list, separated by spaces.
pub fn column(list: &Value, field: &str) -> String {
    list.as_array().unwrap().iter().map(|item| text(&item[field])).collect::<Vec<_>>().join(" ")
}

/// Some fields of one object, separated by spaces.
pub fn row(object: &Value, fields: &str) -> String {
    let field = |name| text(object.get(name).unwrap_or_else(|| panic!("no {name} in {object}")));
    fields.split(' ').map(field).collect::<Vec<_>>().join(" ")
}
