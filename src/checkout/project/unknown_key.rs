//! Finding a key that the project file does not have, and the nearest one that it does.

use std::ops::Range;

use serde_json::Value;
use toml_edit::{Item, TableLike};

use super::file::schema;
use crate::domain::excerpt;

pub struct UnknownKey {
    pub span: Option<Range<usize>>,
    pub problem: String,
    pub hint: String,
}

/// A key of the schema, and the header of its table. At the top of the file, that is empty.
struct Known {
    name: String,
    header: String,
}

pub fn first_in(top: &dyn TableLike) -> Option<UnknownKey> {
    let (schema, mut known) = (schema(), Vec::new());
    list_keys(&schema, "", &mut known);
    search(top, &schema, "", &known)
}

fn search(table: &dyn TableLike, schema: &Value, at: &str, known: &[Known]) -> Option<UnknownKey> {
    table.iter().find_map(|(name, item)| {
        let Some(inner) = schema["properties"].get(name) else {
            let (span, hint) = (table.key(name)?.span(), hint(name, at, known));
            let place = if at.is_empty() { String::new() } else { format!(" in {at}") };
            return Some(UnknownKey {
                span,
                problem: format!("unknown key {}{place}", excerpt(name)),
                hint,
            });
        };
        let (inner, header) = table_of(name, inner)?;
        tables_in(item).into_iter().find_map(|table| search(table, inner, &header, known))
    })
}

fn hint(name: &str, at: &str, known: &[Known]) -> String {
    let spelled = name.to_lowercase().replace('-', "_");
    let here = || known.iter().filter(|key| key.header == at);
    if !here().any(|key| key.name == spelled)
        && let Some(Known { name, header }) = known.iter().find(|key| key.name == spelled)
    {
        return match &**header {
            "" => format!("Put {name} at the top of the file, before any table."),
            header => format!("Put {name} under {header}."),
        };
    }
    let distance = |name: &&str| strsim::damerau_levenshtein(name, &spelled);
    let names: Vec<_> = here().map(|key| &*key.name).collect();
    let nearest = names.iter().copied().min_by_key(distance).unwrap_or_default();
    format!("The nearest key is {nearest}. The keys there are {}.", names.join(", "))
}

fn list_keys(schema: &Value, at: &str, known: &mut Vec<Known>) {
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        known.push(Known { name: name.clone(), header: at.to_owned() });
        if let Some((inner, header)) = table_of(name, inner) {
            list_keys(inner, &header, known);
        }
    }
}

/// The schema and the header of the key `name`, if it is a table or a list of tables.
fn table_of<'a>(name: &str, schema: &'a Value) -> Option<(&'a Value, String)> {
    let forms = [(schema, format!("[{name}]")), (&schema["items"], format!("[[{name}]]"))];
    forms.into_iter().find(|(schema, _)| schema["properties"].is_object())
}

fn tables_in(item: &Item) -> Vec<&dyn TableLike> {
    let listed = item.as_array_of_tables().into_iter().flatten().map(|it| it as &dyn TableLike);
    let inline = item.as_array().into_iter().flatten().filter_map(|it| it.as_inline_table());
    let inline = inline.map(|table| table as &dyn TableLike);
    item.as_table_like().into_iter().chain(listed).chain(inline).collect()
}
