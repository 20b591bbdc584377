//! No operation ignores a field that it does not know.

use serde_json::{Value, json};

use crate::support::{
    hub::{Hub, token},
    *,
};

only!(Sqlite, because = "requests are read before any database is asked");

/// Builds requests from the OpenAPI description, so that a new operation is covered at once.
struct Samples(Value);

impl Samples {
    /// A value with every field that the schema has. `objects` gets the JSON pointer of each object in it.
    fn of(&self, schema: &Value, pointer: &str, objects: &mut Vec<String>) -> Value {
        if let Some(name) = schema["$ref"].as_str() {
            return self.of(self.0.pointer(&name[1..]).unwrap(), pointer, objects);
        }
        let choice = schema.get("anyOf").or(schema.get("oneOf")).map(|choices| &choices[0]);
        if let Some(fields) = schema["properties"].as_object() {
            let mut object = choice.map_or(json!({}), |it| self.of(it, pointer, &mut Vec::new()));
            for (name, field) in fields {
                object[name] = self.of(field, &format!("{pointer}/{name}"), objects);
            }
            objects.push(pointer.to_owned());
            return object;
        }
        let kind = schema["type"].as_str().or(schema["type"][0].as_str());
        match (kind, schema.get("const").or(schema["enum"].get(0))) {
            (_, Some(value)) => value.clone(),
            _ if choice.is_some() => self.of(choice.unwrap(), pointer, objects),
            (Some("array"), _) => {
                let count = schema["minItems"].as_u64().unwrap_or(1);
                let item = |at| self.of(&schema["items"], &format!("{pointer}/{at}"), objects);
                (0..count).map(item).collect()
            }
            (Some("integer" | "number"), _) => 1.into(),
            (Some("boolean"), _) => false.into(),
            (Some("object"), _) if pointer.is_empty() => {
                objects.push(String::new());
                json!({})
            }
            (Some("object"), _) => json!({}),
            _ if ["_at", "until", "since", "/at", "_after", "_before", "/days/0"]
                .iter()
                .any(|end| pointer.ends_with(end)) =>
            {
                "2026-01-01T00:00:00.000Z".into()
            }
            _ if pointer.ends_with("among") || pointer.ends_with("tasks") => "1-2".into(),
            _ => "a".repeat(40).into(),
        }
    }
}

#[apply(test!)]
fn every_object_in_every_request_refuses_an_unknown_field() {
    let world = World::new();
    let owner = world.agent("owner");
    let (token, hub) = (token(&owner, "ops", "admin"), Hub::start(&owner, ""));
    let description = include_str!("../../protocol/schemas/openapi.json");
    let (samples, mut checked, mut taken) =
        (Samples(serde_json::from_str(description).unwrap()), 0, Vec::new());
    for (path, route) in samples.0["paths"].as_object().unwrap() {
        let schema = &route["post"]["requestBody"]["content"]["application/json"]["schema"];
        let Some(operation) = path.strip_prefix("/v1/").filter(|_| schema.is_object()) else {
            continue;
        };
        let mut objects = Vec::new();
        let sample = samples.of(schema, "", &mut objects);
        for pointer in objects {
            let mut request = sample.clone();
            request.pointer_mut(&pointer).unwrap()["delivery_id"] = "x".into();
            let (status, reply) = hub.post(operation, &token, &request);
            if status != 400 || !reply["error"].to_string().contains("delivery_id") {
                taken.push(format!("{operation}{pointer}: {reply}"));
            }
            checked += 1;
        }
    }
    for route in ["log_rebuild", "log_export", "log_backup", "whoami", "board_ticket"] {
        assert_eq!(hub.post(route, &token, &json!({"dry_run": true})).0, 400, "{route}");
    }
    assert!(taken.is_empty() && checked > 100, "{checked}: {taken:#?}");
}
