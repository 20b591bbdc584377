//! The OpenAPI description, generated from the table of operations and the list of other routes.

use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use super::{
    routes::{OTHERS, Other},
    sign_in::Ticket,
};
use crate::{
    domain::{ArtifactKind, Filter, Grant, Role},
    engine::{
        ops::{
            self, AdminOp, Answer, ErrorReply, Mode, Op, ReadOp, Visitor, WriteOp,
            transfer::{Covered, Imported},
        },
        store::Artifact,
    },
    frontend::tool_sets::ToolSetName,
};

const FAILURES: &[(&str, &str)] = &[
    ("400", "The request is malformed, or a value is not allowed."),
    ("401", "The token is missing, unknown or revoked."),
    ("403", "The token's role or agent may not do this, or the Origin is foreign."),
    ("404", "What the request names does not exist."),
    (
        "409",
        "The rules refuse it, the name is ambiguous, the key was reused, or there is nothing to claim.",
    ),
    ("410", "The content was redacted."),
    ("413", "It is past a limit."),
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
    ops::visit_all(&mut all);
    for (method, path, other) in OTHERS {
        let route = all.other(*other);
        all.add(path, &method.as_str().to_lowercase(), route);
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
    fn add(&mut self, path: &str, method: &str, mut route: Value) {
        for (status, _) in FAILURES {
            route["responses"][status] =
                json!({"$ref": format!("#/components/responses/{status}")});
        }
        route["operationId"] = path
            .trim_start_matches("/v1")
            .trim_start_matches('/')
            .replace('/', "_")
            .replace(['{', '}'], "")
            .into();
        self.paths.insert(path.to_owned(), json!({method: route}));
    }

    fn operation<O: Op>(&mut self, role: Role, parameters: Vec<Value>) {
        let about = schemars::schema_for!(O)
            .get("description")
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned();
        let (request, reply) = (
            O::json_schema(&mut self.requests).to_value(),
            Answer::<O::Reply>::json_schema(&mut self.replies).to_value(),
        );
        let mut route = route(&about, role, parameters, content("application/json", reply));
        route["requestBody"] = json!({"required": request.get("required").is_some(), "content": content("application/json", request)});
        self.add(&format!("/v1/{}", O::NAME), "post", route);
    }

    fn other(&mut self, other: Other) -> Value {
        let json = |schema| content("application/json", schema);
        let plain = |kind| content(kind, json!({}));
        let (about, role, parameters, reply) = match other {
            Other::Health => (
                "Whether the hub can read its store.",
                Role::Reader,
                vec![],
                plain("application/json"),
            ),
            Other::Metrics => {
                ("Prometheus metrics.", Role::Reader, vec![], plain("application/openmetrics-text"))
            }
            Other::Mcp => (
                "The Model Context Protocol, over streamable HTTP.",
                Role::Reader,
                vec![self.query::<ToolSetName>("tools", "The default is native.")],
                plain("application/json"),
            ),
            Other::Events => {
                let resume = [
                    self.query::<String>(
                        "since_event_id",
                        "Start after this event, and not at the tip.",
                    ),
                    json!({"name": "Last-Event-ID", "in": "header", "schema": {"type": "string"}}),
                ];
                (
                    "Each matching event, as a server-sent event.",
                    Role::Reader,
                    [self.filters(), resume.into()].concat(),
                    plain("text/event-stream"),
                )
            }
            Other::Changes => (
                "A server-sent event whenever the log has changed.",
                Role::Reader,
                self.filters(),
                plain("text/event-stream"),
            ),
            Other::Whoami => {
                ("Whom the token stands for.", Role::Reader, vec![], json(self.reply::<Grant>()))
            }
            Other::Ticket => (
                "A ticket that signs one browser in to the board under this token, within ten minutes.",
                Role::Reader,
                vec![],
                json(self.reply::<Ticket>()),
            ),
            Other::Upload => {
                let parameters = [
                    self.writing(),
                    vec![self.query::<ArtifactKind>("kind", "The default is file.")],
                ]
                .concat();
                (
                    "Store the body as an artifact.",
                    Role::Agent,
                    parameters,
                    json(self.reply::<Answer<Artifact>>()),
                )
            }
            Other::Download => (
                "An artifact's bytes. The ETag is their SHA-256.",
                Role::Reader,
                vec![
                    json!({"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}),
                ],
                plain("application/octet-stream"),
            ),
            Other::Export => {
                ("The whole log, as an export.", Role::Reader, vec![], plain("application/jsonl"))
            }
            Other::Backup => (
                "The same, for making a backup of.",
                Role::Admin,
                vec![],
                plain("application/jsonl"),
            ),
            Other::Import => (
                "Import the export in the body.",
                Role::Admin,
                vec![],
                json(self.reply::<Answer<Imported>>()),
            ),
            Other::Rebuild => (
                "Make the projections again from the log.",
                Role::Admin,
                vec![],
                json(self.reply::<Covered>()),
            ),
        };
        let mut route = route(about, role, parameters, reply);
        match other {
            Other::Health => route["security"] = json!([]),
            Other::Mcp => route["requestBody"] = json!({"content": plain("application/json")}),
            Other::Upload | Other::Import => {
                route["requestBody"] =
                    json!({"required": true, "content": plain("application/octet-stream")})
            }
            _ => {}
        }
        if other == Other::Mcp {
            route["responses"]["default"] =
                json!({"description": "As the protocol's transport specifies."});
        }
        route
    }

    fn writing(&mut self) -> Vec<Value> {
        vec![
            self.query::<String>(
                "key",
                "The idempotency key. The header Idempotency-Key does the same.",
            ),
            self.query::<Mode>("mode", "The default is write."),
            self.query::<Vec<String>>(
                "inferred",
                "A field that the client worked out, which a repeat under the key may change.",
            ),
            self.query::<Vec<String>>(
                "local_option",
                "An option that only the client acts on, which a repeat must have too.",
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
                "Whether the token's agent counts as listening meanwhile.",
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

impl Visitor for Description {
    fn read<O: ReadOp>(&mut self) {
        self.operation::<O>(O::ROLE, Vec::new());
    }

    fn write<O: WriteOp>(&mut self) {
        let parameters = self.writing();
        self.operation::<O>(O::ROLE, parameters);
    }

    fn admin<O: AdminOp>(&mut self) {
        self.operation::<O>(Role::Admin, Vec::new());
    }
}

fn route(about: &str, role: Role, parameters: Vec<Value>, reply: Value) -> Value {
    json!({"description": about, "x-role": role, "parameters": parameters, "responses": {"200": {"description": "Done.", "content": reply}}})
}

fn content(kind: &str, schema: Value) -> Value {
    json!({kind: {"schema": schema}})
}
