//! The route table. The router, the role check and the OpenAPI description all read it.

use std::sync::LazyLock;

use axum::http::Method;
use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::{
    board_assets::{ASSETS, Asset},
    request::{Administering, Job, ParseRequest, Reading, parse, parse_write},
};
use crate::{
    compat::mempalace::aliases,
    domain::Role,
    engine::ops::{self, AdminOp, Answer, Op, ReadOp, Visitor, WriteOp},
};

/// Every route of a hub, in the order in which the OpenAPI description lists them.
pub static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    let mut operations = OperationRoutes(Vec::new());
    ops::visit_all(&mut operations);
    operations.0.into_iter().chain(other_routes()).chain(board_routes()).collect()
});

pub struct Route {
    pub method: Method,
    /// The path as OpenAPI writes it. It may end in the parameter `{id}`.
    pub path: String,
    /// The route's name in metrics and log lines.
    pub label: &'static str,
    pub access: Access,
}

/// Who may call a route, and what answers it.
pub enum Access {
    /// Needs no token.
    Public(Public),
    /// Needs a token whose role covers `role`. A refusal says that `action` needs that role.
    Protected { role: Role, action: &'static str, handler: Protected },
}

pub enum Public {
    Health,
    Asset(&'static Asset),
    /// The board exchanges a ticket for a token here.
    SignIn,
}

pub enum Protected {
    Operation(Operation),
    Other(Other),
}

/// An operation from `ops::table`, with its type erased.
pub struct Operation {
    /// Whether it takes a write's query parameters, such as `key`.
    pub is_write: bool,
    /// Whether its requests share a commit with others.
    pub is_batched: bool,
    pub request_bytes: usize,
    pub parse: ParseRequest,
    pub request_schema: fn(&mut SchemaGenerator) -> Schema,
    pub reply_schema: fn(&mut SchemaGenerator) -> Schema,
}

/// The routes that need a token and are not operations.
#[derive(Clone, Copy, PartialEq)]
pub enum Other {
    Metrics,
    Mcp,
    Events,
    Changes,
    Whoami,
    Ticket,
    Upload,
    Download,
    Export,
    Backup,
    Import,
    Rebuild,
}

fn other_routes() -> impl Iterator<Item = Route> {
    use Other::*;
    use Role::{Admin, Agent, Reader};
    let (get, post) = (|| Method::GET, || Method::POST);
    let needs =
        |role, action, other| Access::Protected { role, action, handler: Protected::Other(other) };
    let table = [
        (get(), "/healthz", Access::Public(Public::Health)),
        (get(), "/metrics", needs(Reader, "reading metrics", Metrics)),
        (post(), "/mcp", needs(Reader, "MCP", Mcp)),
        (get(), aliases::STREAM_ROUTE, needs(Reader, "a stream", Events)),
        (get(), "/v1/stream", needs(Reader, "a stream", Events)),
        (get(), "/v1/changes", needs(Reader, "a stream", Changes)),
        (post(), "/v1/follow_changes", needs(Reader, "a stream", Changes)),
        (post(), "/v1/whoami", needs(Reader, "whoami", Whoami)),
        (post(), "/v1/board_ticket", needs(Reader, "signing in", Ticket)),
        (post(), "/v1/artifacts", needs(Agent, "storing an artifact", Upload)),
        (get(), "/v1/artifacts/{id}", needs(Reader, "fetching an artifact", Download)),
        (post(), "/v1/log_export", needs(Reader, "an export", Export)),
        (post(), "/v1/log_backup", needs(Admin, "a backup", Backup)),
        (post(), "/v1/log_import", needs(Admin, "an import", Import)),
        (post(), "/v1/log_rebuild", needs(Admin, "a rebuild", Rebuild)),
        (post(), "/board/sign-in", Access::Public(Public::SignIn)),
    ];
    table.into_iter().map(|(method, path, access)| Route {
        method,
        path: path.to_owned(),
        label: path,
        access,
    })
}

fn board_routes() -> impl Iterator<Item = Route> {
    ASSETS.iter().map(|asset| Route {
        method: Method::GET,
        path: asset.path(),
        label: "/board",
        access: Access::Public(Public::Asset(asset)),
    })
}

/// Collects a route for each operation.
struct OperationRoutes(Vec<Route>);

impl OperationRoutes {
    fn add<O: Op>(&mut self, role: Role, operation: Operation) {
        let handler = Protected::Operation(operation);
        self.0.push(Route {
            method: Method::POST,
            path: format!("/v1/{}", O::NAME),
            label: O::NAME,
            access: Access::Protected { role, action: O::NAME, handler },
        });
    }
}

impl Visitor for OperationRoutes {
    fn read<O: ReadOp>(&mut self) {
        let operation = Operation::of::<O>(|body, caller, _| {
            Ok(Job::new(Reading(parse::<O, O>(body)?), caller))
        });
        self.add::<O>(O::ROLE, operation);
    }

    fn write<O: WriteOp>(&mut self) {
        let operation = Operation::of::<O>(parse_write::<O>);
        self.add::<O>(O::ROLE, Operation { is_write: true, is_batched: !O::ERASES, ..operation });
    }

    fn admin<O: AdminOp>(&mut self) {
        let operation = Operation::of::<O>(|body, caller, _| {
            Ok(Job::new(Administering(parse::<O, O>(body)?), caller))
        });
        self.add::<O>(Role::Admin, operation);
    }
}

impl Operation {
    fn of<O: Op>(parse: ParseRequest) -> Self {
        Self {
            is_write: false,
            is_batched: false,
            request_bytes: O::REQUEST_BYTES,
            parse,
            request_schema: O::json_schema,
            reply_schema: Answer::<O::Reply>::json_schema,
        }
    }
}
