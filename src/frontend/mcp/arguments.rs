//! Checking a tool call's arguments, and converting them to an operation's request.

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{schema::properties_of, tool::Tool};
use crate::domain::{
    error::{Code, Error, Result},
    excerpt,
};

const SEE_SCHEMA: &str = "Fix the argument as the tool's schema describes it, and call again.";

pub struct Arguments(Map<String, Value>);

impl Arguments {
    /// Refuses an argument that the tool does not list, since a misspelt one would otherwise be
    /// silently ignored. Also checks that the required arguments are present.
    pub fn checked(tool: &Tool, mut given: Map<String, Value>) -> Result<Self> {
        normalize(&mut given, &tool.properties)?;
        match tool.required.iter().find(|name| !given.contains_key(**name)) {
            Some(name) => Err(Error::new(
                Code::Usage,
                format!("{} needs the argument {name}", tool.name),
                SEE_SCHEMA,
            )),
            None => Ok(Self(given)),
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    /// Fills in a field that was not given.
    pub fn fill(&mut self, name: &str, value: impl Serialize) {
        let value = serde_json::to_value(value).expect("our own types serialise");
        if !value.is_null() {
            self.0.entry(name).or_insert(value);
        }
    }

    /// Treats an empty string as an argument that was left out, except for the arguments in `keep`,
    /// which is separated by spaces.
    pub fn drop_empty(&mut self, keep: &str) {
        self.0.retain(|name, value| *value != "" || keep.split(' ').any(|it| it == name));
    }

    pub fn take_field<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self.0.shift_remove(name);
        value.map(|value| parse(value).map_err(|error| error.about(name))).transpose()
    }

    /// Removes the arguments that are fields of `T`, and parses them as a `T`.
    pub fn take<T: DeserializeOwned + JsonSchema>(&mut self) -> Result<T> {
        let names = properties_of::<T>();
        parse(names.keys().filter_map(|name| self.0.shift_remove_entry(name)).collect())
    }

    /// Like `take`, but fails if any other argument is left over.
    pub fn finish<T: DeserializeOwned + JsonSchema>(mut self) -> Result<T> {
        let request = self.take()?;
        // Some models fill in every field and give the unused ones empty values, so ignore those.
        let is_empty = |value: &Value| {
            *value == false || *value == "" || value.as_array().is_some_and(Vec::is_empty)
        };
        match self.0.iter().find(|(_, value)| !is_empty(value)) {
            Some((name, _)) => Err(Error::new(
                Code::Usage,
                format!("the argument {name} does not go with the others"),
                "Leave it out, and call again.",
            )),
            None => Ok(request),
        }
    }
}

fn parse<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|cause| {
        // Shorten the message, since the parser quotes a wrong value in full.
        Error::invalid(crate::domain::text::preview(&cause.to_string(), 300), SEE_SCHEMA)
    })
}

/// Refuses unknown arguments, and forgives what models often send: it drops nulls, converts
/// between a number and a string where the schema wants the other, and makes a list of one string.
fn normalize(given: &mut Map<String, Value>, properties: &Map<String, Value>) -> Result<()> {
    for (name, value) in given.iter_mut() {
        let Some(property) = properties.get(name) else {
            let known = properties.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            return Err(Error::new(
                Code::Usage,
                format!("there is no argument {}", excerpt(name)),
                format!("Use only: {known}."),
            ));
        };
        match (property["type"].as_str(), &mut *value) {
            (Some("string"), Value::Number(number)) => *value = number.to_string().into(),
            (Some("integer"), Value::String(text)) => {
                if let Ok(number) = text.trim().parse::<i64>() {
                    *value = number.into();
                }
            }
            (Some("array"), Value::String(text)) if property["items"]["type"] == "string" => {
                *value = Vec::from_iter((!text.is_empty()).then(|| text.clone())).into();
            }
            (Some("array"), Value::Array(items)) => {
                for item in items {
                    match (item, property["items"]["properties"].as_object()) {
                        (Value::Object(fields), Some(known)) => {
                            normalize(fields, known).map_err(|error| error.about(name))?
                        }
                        (_, Some(_)) => {
                            return Err(Error::invalid(
                                format!("{name}: each item must be an object"),
                                SEE_SCHEMA,
                            ));
                        }
                        (item @ Value::Number(_), None) => *item = item.to_string().into(),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
    given.retain(|_, value| !value.is_null());
    Ok(())
}
