//! A tool, whose schema is made from the requests of the operations that it sends.

use std::sync::Arc;

use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use serde_json::{Map, Value, json};

use super::{arguments::Arguments, call::Call};
use crate::domain::{
    Agent,
    error::{Error, Result},
};

/// A set of tools, and how it speaks.
pub struct ToolSet {
    pub tools: Vec<Tool>,
    pub instructions: fn(&Agent) -> String,
    /// The text of a result that has `isError`.
    pub explain: fn(&Call, Error) -> String,
}

pub struct Tool {
    pub name: &'static str,
    pub access: Access,
    about: &'static str,
    pub properties: Map<String, Value>,
    pub required: Vec<&'static str>,
    pub run: fn(&Call, Arguments) -> Result<String>,
}

/// The most that a tool can do, which its annotations tell the harness.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// It only adds.
    Append,
    /// It may close a task or hide an entry for good.
    Close,
    /// It may run the worker's code, which can do anything.
    Run,
}

impl Tool {
    pub fn new(
        name: &'static str,
        access: Access,
        about: &'static str,
        run: fn(&Call, Arguments) -> Result<String>,
    ) -> Self {
        Self { name, access, about, properties: Map::new(), required: Vec::new(), run }
    }

    /// Adds the fields of `T` that it does not have yet.
    pub fn takes<T: JsonSchema>(mut self) -> Self {
        for (name, property) in properties_of::<T>() {
            self.properties.entry(name).or_insert(property);
        }
        self
    }

    /// Leaves out, at any depth, the fields that the server fills in or that a model must not give.
    pub fn without(mut self, names: &str) -> Self {
        fn remove(properties: &mut Map<String, Value>, name: &str) {
            properties.shift_remove(name);
            for property in properties.values_mut() {
                if let Some(Value::Object(inner)) = property.pointer_mut("/items/properties") {
                    remove(inner, name);
                }
            }
        }
        names.split(' ').for_each(|name| remove(&mut self.properties, name));
        self
    }

    pub fn requires(mut self, names: &'static str) -> Self {
        self.required.extend(names.split(' '));
        self
    }

    /// Gives a field other words than its operation's, or none.
    pub fn saying(mut self, name: &str, description: &str) -> Self {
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

/// The fields of `T`, in the plain form that every model's API accepts: no references, no unions.
pub fn properties_of<T: JsonSchema>() -> Map<String, Value> {
    let root = schemars::schema_for!(T).to_value();
    match plain(&root, &root).get_mut("properties").map(Value::take) {
        Some(Value::Object(properties)) => properties,
        _ => Map::new(),
    }
}

fn plain(schema: &Value, root: &Value) -> Value {
    let target = schema["$ref"].as_str().and_then(|path| root.pointer(&path[1..]));
    if let Some(inner) = target.or(schema["anyOf"].get(0)) {
        return plain(inner, root);
    }
    let variants = schema["oneOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice);
    let words: Vec<_> = variants
        .iter()
        .flat_map(|variant| {
            variant["enum"].as_array().into_iter().flatten().chain(variant.get("const"))
        })
        .collect();
    if !words.is_empty() {
        return json!({"type": "string", "enum": words});
    }
    // An optional field's type is a list that ends in null.
    let mut out = json!({"type": schema["type"].get(0).unwrap_or(&schema["type"])});
    if let Some(items) = schema.get("items") {
        out["items"] = plain(items, root);
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        out["properties"][name] = plain(property, root);
        if let Some(description) = property["description"].as_str() {
            out["properties"][name]["description"] = description.replace('\n', " ").into();
        }
    }
    if let Some(required) = schema.get("required") {
        out["required"] = required.clone();
    }
    out
}
