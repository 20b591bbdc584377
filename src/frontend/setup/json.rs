//! Editing a JSON settings file in place, keeping its comments and its layout.

use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode},
};
use serde_json::{Value, json};

use super::{
    file::{cannot_edit, server_name_taken},
    registration::{Invocation, runs_batonlog},
};
use crate::domain::error::Result;

pub struct Document {
    root: CstRootNode,
    before: Option<Value>,
    text: String,
}

impl Document {
    pub fn parse(text: &str) -> Result<Self> {
        let options = ParseOptions {
            allow_comments: true,
            allow_trailing_commas: true,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let root = CstRootNode::parse(text, &options)
            .map_err(|cause| cannot_edit(format!("it is not valid JSON: {cause}")))?;
        if root.value().is_some_and(|value| value.as_object().is_none()) {
            return Err(cannot_edit("it does not hold a JSON object"));
        }
        Ok(Self { before: root.to_serde_value(), root, text: text.to_owned() })
    }

    /// The strings in the list at a JSON pointer.
    pub fn strings(&self, pointer: &str) -> Vec<String> {
        let list = self.before.as_ref().and_then(|value| value.pointer(pointer)?.as_array());
        list.into_iter().flatten().filter_map(|item| Some(item.as_str()?.to_owned())).collect()
    }

    /// Sets the fields of `entry` on the server `batonlog`, and adds any fields of `defaults` that
    /// the server lacks. An `entry` of `None` removes the server.
    pub fn set_server(
        &self,
        section: &str,
        entry: Option<Value>,
        defaults: &Value,
        run: Option<&Invocation>,
    ) -> Result<()> {
        let earlier = self.before.as_ref().and_then(|top| top[section].get("batonlog"));
        let is_ours = earlier.map(|earlier| {
            let lists = ["command", "args"]
                .map(|name| self.strings(&format!("/{section}/batonlog/{name}")));
            let program = Vec::from_iter(earlier["command"].as_str().map(str::to_owned));
            runs_batonlog(&[program, lists.concat()].concat(), "mcp", run)
        });
        let Some(entry) = entry else {
            let servers = self.root.object_value().and_then(|top| top.object_value(section));
            if let (Some(true), Some(own)) =
                (is_ours, servers.and_then(|servers| servers.get("batonlog")))
            {
                own.remove();
                prune(&self.root.object_value_or_set(), section);
            }
            return Ok(());
        };
        if is_ours == Some(false) {
            return Err(server_name_taken());
        }
        let own = object_in(&object_in(&self.root.object_value_or_set(), section)?, "batonlog")?;
        merge(&own, &entry);
        for (name, value) in
            defaults.as_object().into_iter().flatten().filter(|(name, _)| own.get(name).is_none())
        {
            own.append(name, input(value));
        }
        Ok(())
    }

    /// Updates each hook for `harness_event` whose command passes `is_own`, in whichever group the
    /// user has put it. Adds `wanted` if there is no such hook, and removes those hooks if `wanted`
    /// is `None`.
    pub fn set_hook(
        &self,
        harness_event: &str,
        is_own: impl Fn(&str) -> bool,
        wanted: Option<Value>,
    ) -> Result<()> {
        let top = self.root.object_value_or_set();
        let groups = top.object_value("hooks").and_then(|hooks| hooks.array_value(harness_event));
        let (mut found, mut removed) = (false, false);
        for group in groups.iter().flat_map(objects) {
            let Some(hooks) = group.array_value("hooks") else { continue };
            let command = |hook: &CstObject| {
                hook.get("command")?.value()?.as_string_lit()?.decoded_value().ok()
            };
            for hook in objects(&hooks)
                .into_iter()
                .filter(|hook| command(hook).is_some_and(|command| is_own(&command)))
            {
                found = true;
                match &wanted {
                    Some(wanted) => merge(&hook, &json!({"command": wanted["command"]})),
                    None if hooks.elements().len() > 1 => hook.remove(),
                    None => {
                        group.clone().remove();
                        removed = true;
                    }
                }
            }
        }
        if !found && let Some(wanted) = wanted {
            let hooks = object_in(&top, "hooks")?;
            check_unique_key(&hooks, harness_event)?;
            let groups = hooks
                .array_value_or_create(harness_event)
                .ok_or_else(|| cannot_edit(format!("its hooks.{harness_event} is not a list")))?;
            groups.append(input(&json!({"hooks": [wanted]})));
        } else if removed && let Some(hooks) = top.object_value("hooks") {
            prune(&hooks, harness_event);
            prune(&top, "hooks");
        }
        Ok(())
    }

    /// The edited text. It is empty if no setting or comment is left.
    pub fn finish(self) -> String {
        let empty = || json!({});
        if self.root.to_serde_value().unwrap_or_else(empty) == self.before.unwrap_or_else(empty) {
            return self.text;
        }
        let text = self.root.to_string();
        if is_bare(&text) { String::new() } else { text }
    }
}

fn object_in(parent: &CstObject, name: &str) -> Result<CstObject> {
    check_unique_key(parent, name)?;
    parent
        .object_value_or_create(name)
        .ok_or_else(|| cannot_edit(format!("its \"{name}\" is not an object")))
}

/// Refuses a duplicate key, because a harness reads the last one and the editor would change the
/// first.
fn check_unique_key(parent: &CstObject, name: &str) -> Result<()> {
    let names = parent
        .properties()
        .into_iter()
        .filter_map(|property| property.name()?.decoded_value().ok());
    match names.filter(|found| found == name).count() {
        0 | 1 => Ok(()),
        _ => Err(cannot_edit(format!("it has \"{name}\" twice"))),
    }
}

fn objects(list: &CstArray) -> Vec<CstObject> {
    list.elements().iter().filter_map(CstNode::as_object).collect()
}

fn merge(object: &CstObject, fields: &Value) {
    for (name, value) in fields.as_object().into_iter().flatten() {
        match object.get(name) {
            Some(field) if field.to_serde_value().as_ref() == Some(value) => {}
            Some(field) => field.set_value(input(value)),
            None => drop(object.append(name, input(value))),
        }
    }
}

/// Removes the field `name` if it is an empty list or object, with no comment in it or beside it.
fn prune(parent: &CstObject, name: &str) {
    if let Some(field) = parent
        .get(name)
        .filter(|field| field.value().is_some_and(|value| is_bare(&value.to_string())))
        .filter(|field| {
            !field
                .next_siblings()
                .take_while(|next| !next.is_newline())
                .any(|next| next.is_comment())
        })
    {
        field.remove();
    }
}

fn is_bare(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || "{}[]".contains(c))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), input(value))).collect(),
        ),
    }
}
