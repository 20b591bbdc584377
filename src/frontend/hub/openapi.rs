//! The OpenAPI description, generated from the route table.

use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use super::{
    routes::{Access, Operation, Other, Protected, Public, ROUTES, Route},
    sign_in::Ticket,
};
use crate::{
    domain::{ArtifactKind, Filter, Grant, Role},
    engine::{
        ops::artifact::Artifact,
        ops::{
            Answer, ErrorReply, Mode,
            transfer::{Covered, Imported},
        },
    },
    frontend::tool_sets::ToolSetName,
};

const FAILURES: &[(&str, &str)] = &[
    ("400", "The request is malformed, or a value is not allowed."),
    ("401", "The token is missing, unknown, revoked or expired."),
    ("403", "The token's role or agent may not do this, or the Origin is foreign."),
    ("404", "Something that the request names does not exist."),
    (
        "409",
        "The task's rules refuse the request, the name is ambiguous, the key was reused, or there is nothing to claim.",
    ),
    ("410", "The content was redacted."),
    ("413", "The request exceeds a limit."),
    (
        "429",
        "The token has all of its share of the hub under way. Send the request again after Retry-After.",
    ),
    ("5XX", "The store has failed. After a 503, send the request again under the same key."),
];

/// A type can have more required fields as a reply than as a request, so each side has its own schemas.
struct Description {
    requests: SchemaGenerator,
    replies: SchemaGenerator,
    paths: Map<String, Value>,
}

pub fn openapi() -> Value {
    let generator = |side: &str| {
        SchemaSettings::draft2020_12().with(|it| it.definitions_path = format!("/{side}").into())
    };
    let (requests, replies) = (
        generator("Request").into_generator(),
        generator("Reply").for_serialize().into_generator(),
    );
    let mut all = Description { requests, replies, paths: Map::new() };
    for route in ROUTES.iter() {
        all.add(route);
    }
    let error = content("application/json", all.reply::<ErrorReply>());
    let failures = FAILURES.iter().map(|(status, meaning)| {
        (status.to_string(), json!({"description": meaning, "content": error}))
    });
    let sides = [
        ("Request", all.requests.take_definitions(true)),
        ("Reply", all.replies.take_definitions(true)),
    ];
    let schemas = sides.into_iter().flat_map(|(side, schemas)| {
        schemas.into_iter().map(move |(name, schema)| (format!("{side}.{name}"), schema))
    });
    let whole = json!({
        "openapi": "3.1.0",
        "info": {"title": "A batonlog hub", "version": "1"},
        "security": [{"token": []}],
        "paths": all.paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": failures.collect::<Map<_, _>>(),
            "schemas": schemas.collect::<Map<_, _>>(),
        },
    });
    let text = whole
        .to_string()
        .replace("#/Request/", "#/components/schemas/Request.")
        .replace("#/Reply/", "#/components/schemas/Reply.");
    serde_json::from_str(&text).expect("it is still JSON")
}

impl Description {
    fn add(&mut self, Route { method, path, access, .. }: &Route) {
        let mut entry = match access {
            Access::Protected { role, handler: Protected::Operation(operation), .. } => {
                self.operation(operation, *role)
            }
            Access::Protected { role, handler: Protected::Other(other), .. } => {
                self.other(*other, *role)
            }
            Access::Public(Public::Health) => {
                let reply = content("application/json", json!({}));
                let mut entry = entry(
                    "Whether the store answers a read within three seconds.",
                    Role::Reader,
                    vec![],
                    reply,
                );
                entry["security"] = json!([]);
                entry
            }
            // Only the board uses these, so they are not part of the protocol.
            Access::Public(Public::Asset(_) | Public::SignIn) => return,
        };
        for (status, _) in FAILURES {
            entry["responses"][status] =
                json!({"$ref": format!("#/components/responses/{status}")});
        }
        entry["operationId"] = path
            .trim_start_matches("/v1")
            .trim_start_matches('/')
            .replace('/', "_")
            .replace(['{', '}'], "")
            .into();
        self.paths.insert(path.clone(), json!({method.as_str().to_lowercase(): entry}));
    }

    fn operation(&mut self, operation: &Operation, role: Role) -> Value {
        let parameters = if operation.is_write { self.write_parameters() } else { Vec::new() };
        let request = (operation.request_schema)(&mut self.requests).to_value();
        let reply = (operation.reply_schema)(&mut self.replies).to_value();
        let about = request["description"].as_str().unwrap_or_default();
        let mut entry = entry(about, role, parameters, content("application/json", reply));
        entry["requestBody"] = json!({
            "required": request.get("required").is_some(),
            "content": content("application/json", request),
        });
        entry
    }

    fn other(&mut self, other: Other, role: Role) -> Value {
        let json = |schema| content("application/json", schema);
        let plain = |kind| content(kind, json!({}));
        let (about, parameters, reply) = match other {
            Other::Metrics => {
                ("Prometheus metrics.", vec![], plain("application/openmetrics-text"))
            }
            Other::Mcp => (
                "The Model Context Protocol, over streamable HTTP.",
                vec![self.query::<ToolSetName>("tools", "The default is native.")],
                plain("application/json"),
            ),
            Other::Events => {
                let resume = [
                    self.query::<String>(
                        "since_event_id",
                        "Start after this event, and not at the end of the log.",
                    ),
                    json!({"name": "Last-Event-ID", "in": "header", "schema": {"type": "string"}}),
                ];
                (
                    "Each matching event, as a server-sent event.",
                    [self.filters(), resume.into()].concat(),
                    plain("text/event-stream"),
                )
            }
            Other::Changes => (
                "A server-sent event whenever the log has changed.",
                self.filters(),
                plain("text/event-stream"),
            ),
            Other::Whoami => ("The token's agent and role.", vec![], json(self.reply::<Grant>())),
            Other::Ticket => (
                "A ticket that signs one browser in to the board under this token, within ten minutes.",
                vec![],
                json(self.reply::<Ticket>()),
            ),
            Other::Upload => {
                let mut parameters = self.write_parameters();
                parameters.push(self.query::<ArtifactKind>("kind", "The default is file."));
                (
                    "Store the body as an artifact.",
                    parameters,
                    json(self.reply::<Answer<Artifact>>()),
                )
            }
            Other::Download => (
                "An artifact's bytes. The ETag is their SHA-256.",
                vec![
                    json!({"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}),
                ],
                plain("application/octet-stream"),
            ),
            Other::Export => ("The whole log, as an export.", vec![], plain("application/jsonl")),
            Other::Backup => (
                "The whole log, as an export from which to make a backup.",
                vec![],
                plain("application/jsonl"),
            ),
            Other::Import => {
                ("Import the export in the body.", vec![], json(self.reply::<Answer<Imported>>()))
            }
            Other::Rebuild => (
                "Rebuild the task tables, the indexes and the triggers from the event log.",
                vec![],
                json(self.reply::<Covered>()),
            ),
        };
        let mut entry = entry(about, role, parameters, reply);
        match other {
            Other::Mcp => {
                entry["requestBody"] = json!({"content": plain("application/json")});
                entry["responses"]["default"] =
                    json!({"description": "As the protocol's transport specifies."});
            }
            Other::Upload | Other::Import => {
                entry["requestBody"] =
                    json!({"required": true, "content": plain("application/octet-stream")});
            }
            _ => {}
        }
        entry
    }

    fn write_parameters(&mut self) -> Vec<Value> {
        vec![
            self.query::<String>(
                "key",
                "The idempotency key. The header Idempotency-Key does the same.",
            ),
            self.query::<Mode>("mode", "The default is write."),
            self.query::<u64>(
                "seen",
                "The seq of the last event that the caller knew of. A verb on a task is refused with stale_view if the task has had news since.",
            ),
            self.query::<bool>(
                "signed",
                "If true, the body is {request, signing}, as protocol/statements.md describes.",
            ),
            self.query::<Vec<String>>(
                "inferred",
                "A field that the client filled in itself. It may differ when the request is repeated with the same key.",
            ),
            self.query::<Vec<String>>(
                "local_option",
                "An option that only the client acts on. A request that is repeated with the same key must have it too.",
            ),
        ]
    }

    fn filters(&mut self) -> Vec<Value> {
        let filter = Filter::json_schema(&mut self.requests).to_value();
        let fields = filter["properties"].as_object().into_iter().flatten();
        let filters =
            fields.map(|(name, schema)| json!({"name": name, "in": "query", "schema": schema}));
        filters
            .chain([self.query::<bool>(
                "listen",
                "Whether the token's agent counts as listening while the stream is open.",
            )])
            .collect()
    }

    fn query<T: JsonSchema>(&mut self, name: &str, about: &str) -> Value {
        json!({"name": name, "in": "query", "description": about, "schema": self.requests.subschema_for::<T>()})
    }

    fn reply<T: JsonSchema>(&mut self) -> Value {
        T::json_schema(&mut self.replies).to_value()
    }
}

/// The fields that every route has in the description.
fn entry(about: &str, role: Role, parameters: Vec<Value>, reply: Value) -> Value {
    json!({"description": about, "x-role": role, "parameters": parameters, "responses": {"200": {"description": "Done.", "content": reply}}})
}

fn content(kind: &str, schema: Value) -> Value {
    json!({kind: {"schema": schema}})
}
