//! A plan in JSON. Comments and trailing commas are accepted, because people leave them there.

use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged, parse_to_ast};

use super::{
    fields::{Field, Node, Value},
    file::PlanFile,
};
use crate::domain::error::{Error, Result};

pub fn parse(text: &str, plan: &PlanFile) -> Result<Node> {
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    let parsed = parse_to_ast(text, &CollectOptions::default(), &options).map_err(|cause| {
        let hint = "Correct it. The file is JSON, in which text goes between straight quotes.";
        plan.fault(cause.range().start, Error::invalid(cause.kind().to_string(), hint))
    })?;
    Ok(parsed.value.map_or(Node { at: 0, value: Value::List(Vec::new()) }, of_value))
}

/// The parser limits the depth, so this recursion is bounded too.
fn of_value(value: ast::Value) -> Node {
    let field = |ast::ObjectProp { range, name, value }| Field {
        at: range.start,
        key: name.into_string(),
        node: of_value(value),
    };
    let at = value.start();
    let value = match value {
        ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
        ast::Value::NumberLit(number) => Value::Text(number.value.to_owned()),
        ast::Value::Array(list) => Value::List(list.elements.into_iter().map(of_value).collect()),
        ast::Value::Object(table) => {
            Value::Table(table.properties.into_iter().map(field).collect())
        }
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(_) => Value::Other,
    };
    Node { at, value }
}
