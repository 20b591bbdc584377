//! The JSON Schemas of a request's fields, simplified for models.

use schemars::JsonSchema;
use serde_json::{Map, Value, json};

/// The schemas of the fields of `T`, by name. They have no references and no unions, so that every
/// model's API accepts them.
pub fn properties_of<T: JsonSchema>() -> Map<String, Value> {
    let root = schemars::schema_for!(T).to_value();
    match simplify(&root, &root).get_mut("properties").map(Value::take) {
        Some(Value::Object(properties)) => properties,
        _ => Map::new(),
    }
}

/// Copies the schema of one field from `from` to `to`. The path `steps.title` means the field
/// `title` of each item in the list `steps`, and copies the list without its items' other fields.
///
/// Returns `None` if there is no such field. It also refuses a field that has fields of its own,
/// since copying it whole would offer fields that nobody listed.
pub fn copy_field(
    from: &Map<String, Value>,
    to: &mut Map<String, Value>,
    path: &str,
) -> Option<()> {
    const ITEM_FIELDS: &str = "/items/properties";
    let Some((list_name, rest)) = path.split_once('.') else {
        let field = from.get(path)?;
        if field.get("properties").is_some() || field.pointer(ITEM_FIELDS).is_some() {
            return None;
        }
        to.insert(path.to_owned(), field.clone());
        return Some(());
    };
    let list = from.get(list_name)?;
    let item_fields = list.pointer(ITEM_FIELDS)?.as_object()?;
    let copy = to.entry(list_name).or_insert_with(|| {
        let mut copy = list.clone();
        copy["items"]["properties"] = json!({});
        copy
    });
    copy_field(item_fields, copy.pointer_mut(ITEM_FIELDS)?.as_object_mut()?, rest)
}

/// Resolves references against `root`, turns a union of strings into an `enum`, and drops `null`.
fn simplify(schema: &Value, root: &Value) -> Value {
    let target = schema["$ref"].as_str().and_then(|path| root.pointer(&path[1..]));
    if let Some(inner) = target.or(schema["anyOf"].get(0)) {
        return simplify(inner, root);
    }
    let variants = schema["oneOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice);
    let choices: Vec<_> = variants
        .iter()
        .flat_map(|variant| {
            variant["enum"].as_array().into_iter().flatten().chain(variant.get("const"))
        })
        .collect();
    if !choices.is_empty() {
        return json!({"type": "string", "enum": choices});
    }
    // An optional field's type is a list that ends in null.
    let mut out = json!({"type": schema["type"].get(0).unwrap_or(&schema["type"])});
    if let Some(items) = schema.get("items") {
        out["items"] = simplify(items, root);
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        out["properties"][name] = simplify(property, root);
        if let Some(description) = property["description"].as_str() {
            out["properties"][name]["description"] = description.replace('\n', " ").into();
        }
    }
    if let Some(required) = schema.get("required") {
        out["required"] = required.clone();
    }
    out
}
