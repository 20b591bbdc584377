//! The JSON Schemas of `protocol/`, generated from the table of operations.

use schemars::{SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use super::{
    answer::Answer,
    error_reply::ErrorReply,
    operation::{AdminOp, Op, ReadOp, Visitor, WriteOp},
    table::visit_all,
};
use crate::domain::Event;

/// Each schema, with the name of its file.
pub fn schemas() -> Vec<(&'static str, Value)> {
    let written = || SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut requests =
        Catalogue::new(SchemaSettings::draft2020_12().into_generator(), Side::Request);
    let mut replies = Catalogue::new(written(), Side::Reply);
    visit_all(&mut requests);
    visit_all(&mut replies);
    vec![
        ("event", written().into_root_schema_for::<Event>().to_value()),
        ("error", written().into_root_schema_for::<ErrorReply>().to_value()),
        ("requests", requests.finish("Requests")),
        ("replies", replies.finish("Replies")),
    ]
}

enum Side {
    Request,
    Reply,
}

/// One schema with a property for each operation.
struct Catalogue {
    generator: SchemaGenerator,
    side: Side,
    operations: Map<String, Value>,
}

impl Catalogue {
    fn new(generator: SchemaGenerator, side: Side) -> Self {
        Self { generator, side, operations: Map::new() }
    }

    fn add<O: Op>(&mut self, writes: bool) {
        use schemars::JsonSchema;
        let mut schema = match self.side {
            Side::Request => O::json_schema(&mut self.generator),
            Side::Reply => Answer::<O::Reply>::json_schema(&mut self.generator),
        };
        schema.insert("x-writes".into(), writes.into());
        self.operations.insert(O::NAME.to_owned(), schema.to_value());
    }

    fn finish(mut self, title: &str) -> Value {
        json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": format!("{title}, by operation"),
            "type": "object",
            "properties": self.operations,
            "$defs": self.generator.take_definitions(true),
        })
    }
}

impl Visitor for Catalogue {
    fn read<O: ReadOp>(&mut self) {
        self.add::<O>(false);
    }

    fn write<O: WriteOp>(&mut self) {
        self.add::<O>(true);
    }

    fn admin<O: AdminOp>(&mut self) {
        self.add::<O>(true);
    }
}
