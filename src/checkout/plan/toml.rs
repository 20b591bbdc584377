//! A plan in TOML.

use toml_edit::{Document, Item, TableLike};

use super::{
    fields::{Field, Node, Value},
    file::PlanFile,
};
use crate::domain::error::{Error, Result};

pub fn parse(text: &str, plan: &PlanFile) -> Result<Node> {
    let document = Document::parse(text).map_err(|cause| {
        let hint = "Correct it. The file is TOML, in which text goes between straight quotes.";
        let at = cause.span().map_or(0, |span| span.start);
        plan.fault(at, Error::invalid(cause.message().trim(), hint))
    })?;
    Ok(Node { at: 0, value: of_table(document.as_table(), 0) })
}

fn of_table(table: &dyn TableLike, table_at: usize) -> Value {
    let field = |(key, item): (&str, &Item)| {
        let at = table.key(key).and_then(|key| key.span()).map_or(table_at, |span| span.start);
        Field { at, key: key.to_owned(), node: of_item(item, at) }
    };
    Value::Table(table.iter().map(field).collect())
}

fn of_item(item: &Item, at: usize) -> Node {
    let listed = |table: &toml_edit::Table| {
        let at = table.span().map_or(at, |span| span.start);
        Node { at, value: of_table(table, at) }
    };
    match item {
        Item::Value(value) => of_value(value, at),
        Item::Table(table) => Node { at, value: of_table(table, at) },
        Item::ArrayOfTables(all) => {
            Node { at, value: Value::List(all.iter().map(listed).collect()) }
        }
        Item::None => Node { at, value: Value::Null },
    }
}

fn of_value(value: &toml_edit::Value, key_at: usize) -> Node {
    use toml_edit::Value::*;
    let at = value.span().map_or(key_at, |span| span.start);
    let value = match value {
        String(text) => Value::Text(text.value().clone()),
        Integer(number) => Value::Text(number.value().to_string()),
        Array(items) => Value::List(items.iter().map(|item| of_value(item, at)).collect()),
        InlineTable(table) => of_table(table, at),
        Float(_) | Boolean(_) | Datetime(_) => Value::Other,
    };
    Node { at, value }
}
