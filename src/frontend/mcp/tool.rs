//! A tool's name, description and arguments. Each argument's schema comes from a field of a
//! request.

use std::sync::Arc;

use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use serde_json::{Map, Value, json};

use super::schema::{copy_field, properties_of};

pub struct Tool {
    pub name: &'static str,
    pub access: Access,
    about: &'static str,
    /// The JSON Schema of each argument, by name.
    pub properties: Map<String, Value>,
    pub required: Vec<&'static str>,
}

/// The most that a tool can do. The harness learns this from the tool's annotations.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// The tool only adds to the log.
    Append,
    /// The tool may close a task, or permanently hide a result or a chain.
    Close,
    /// The tool may run the worker's code, which can do anything.
    Run,
}

impl Tool {
    pub fn new(name: &'static str, access: Access, about: &'static str) -> Self {
        Self { name, access, about, properties: Map::new(), required: Vec::new() }
    }

    /// Offers the listed fields of `T` as arguments, in that order. `fields` is separated by spaces.
    /// For a list of objects, name each field of its items, as in `steps.prompt steps.title`.
    ///
    /// A field that is not listed is not offered, so adding a field to a request changes no tool.
    /// Panics if `T` lacks a listed field.
    pub fn takes<T: JsonSchema>(mut self, fields: &str) -> Self {
        let available = properties_of::<T>();
        for field in fields.split(' ') {
            assert!(
                copy_field(&available, &mut self.properties, field).is_some(),
                "{} lists `{field}`, which {} lacks, or which has fields of its own to list",
                self.name,
                T::schema_name()
            );
        }
        self
    }

    /// Marks arguments as required. Panics if the tool does not take one of them.
    pub fn requires(mut self, names: &'static str) -> Self {
        for name in names.split(' ') {
            assert!(self.properties.contains_key(name), "{} does not take `{name}`", self.name);
            self.required.push(name);
        }
        self
    }

    /// Replaces the description that an argument got from its request. An empty one is left out.
    pub fn describes(mut self, name: &str, description: &str) -> Self {
        let property = self
            .properties
            .get_mut(name)
            .and_then(Value::as_object_mut)
            .expect("the tool has the field");
        match description {
            "" => property.shift_remove("description"),
            _ => property.insert("description".into(), description.into()),
        };
        self
    }

    /// Applies `change` only if `condition` holds.
    pub fn when(self, condition: bool, change: impl FnOnce(Self) -> Self) -> Self {
        if condition { change(self) } else { self }
    }

    /// The tool's entry in the reply to `tools/list`.
    pub fn listing(&self) -> rmcp::model::Tool {
        let mut schema = Map::from_iter([
            ("type".into(), json!("object")),
            ("properties".into(), json!(self.properties)),
        ]);
        if !self.required.is_empty() {
            schema.insert("required".into(), json!(self.required));
        }
        let annotations = match self.access {
            Access::Read => ToolAnnotations::new().read_only(true),
            access => ToolAnnotations::new().read_only(false).destructive(access != Access::Append),
        };
        rmcp::model::Tool::new(self.name, self.about, Arc::new(schema))
            .annotate(annotations.open_world(self.access == Access::Run))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::ops::task::Verdict;

    fn tool() -> Tool {
        Tool::new("judge", Access::Close, "")
    }

    #[test]
    fn only_the_listed_fields_are_offered_at_any_depth() {
        let tool = tool().takes::<Verdict>("note findings.status findings.criterion");
        let names = |fields: &Map<String, Value>| fields.keys().cloned().collect::<Vec<_>>();
        assert_eq!(names(&tool.properties), ["note", "findings"]);
        let item_fields = tool.properties["findings"]["items"]["properties"].as_object().unwrap();
        assert_eq!(names(item_fields), ["status", "criterion"]);
    }

    #[test]
    #[should_panic(expected = "judge lists `colour`")]
    fn a_field_that_the_request_lacks_cannot_be_listed() {
        tool().takes::<Verdict>("note colour");
    }

    #[test]
    #[should_panic(expected = "judge lists `findings.colour`")]
    fn a_field_that_a_lists_items_lack_cannot_be_listed() {
        tool().takes::<Verdict>("findings.colour");
    }

    #[test]
    #[should_panic(expected = "judge lists `findings`")]
    fn a_list_of_objects_cannot_be_offered_whole() {
        tool().takes::<Verdict>("findings");
    }

    #[test]
    #[should_panic(expected = "judge does not take `task`")]
    fn a_required_field_must_be_listed() {
        tool().takes::<Verdict>("note").requires("task");
    }
}
