//! Every route, behind the one gate.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    response::Response,
};
use serde_json::json;

use super::{
    Hub,
    auth::{Call, bearer},
    board_assets, mcp, operations, reply,
    sign_in::Pass,
    stream, transfer,
};
use crate::{
    compat::mempalace::aliases,
    domain::{
        Agent,
        error::{Code, Error, Result},
    },
};

/// The routes that are not operations, by method and path.
pub const OTHERS: &[(Method, &str, Other)] = &[
    (Method::GET, "/healthz", Other::Health),
    (Method::GET, "/metrics", Other::Metrics),
    (Method::POST, "/mcp", Other::Mcp),
    (Method::GET, aliases::STREAM_ROUTE, Other::Events),
    (Method::GET, "/v1/stream", Other::Events),
    (Method::GET, "/v1/changes", Other::Changes),
    (Method::POST, "/v1/whoami", Other::Whoami),
    (Method::POST, "/v1/board_ticket", Other::Ticket),
    (Method::POST, "/v1/artifacts", Other::Upload),
    (Method::GET, DOWNLOAD, Other::Download),
    (Method::POST, "/v1/log_export", Other::Export),
    (Method::POST, "/v1/log_backup", Other::Backup),
    (Method::POST, "/v1/log_import", Other::Import),
    (Method::POST, "/v1/log_rebuild", Other::Rebuild),
];
const SIGN_IN: &str = "/board/sign-in";
const DOWNLOAD: &str = "/v1/artifacts/{id}";

#[derive(Clone, Copy, PartialEq)]
pub enum Other {
    Health,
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

#[derive(Clone, Copy)]
enum Target<'a> {
    Operation(&'a operations::Entry),
    Other(&'static Method, Other),
    Page(&'static board_assets::File),
    /// Where the page exchanges a ticket for a token.
    SignIn,
    Unknown,
}

/// Everything goes through one handler, so no route can be added outside the gate.
pub fn router(hub: Arc<Hub>) -> Router {
    Router::new().fallback(handle).with_state(hub)
}

async fn handle(State(hub): State<Arc<Hub>>, request: Request) -> Response {
    let (started, (route, target), mut agent) =
        (Instant::now(), find(&hub, request.uri().path()), None);
    let outcome = async {
        hub.check_origin(request.headers())?;
        if let Some(answer) = without_token(&hub, target, &request) {
            return answer;
        }
        let is_checked_later = matches!(target, Target::Operation(entry) if entry.is_batched);
        let authorization = request.headers().get(header::AUTHORIZATION).cloned();
        let answered = async {
            let call = hub.admit(request, is_checked_later).await?;
            agent = Some(call.grant.agent.clone());
            dispatch(&hub, target, call).await
        };
        match answered.await {
            Err(error)
                if is_checked_later && !error.is_fault() && error.code != Code::Unauthorized =>
            {
                Err(hub.unless_revoked(authorization.as_ref(), error).await)
            }
            outcome => outcome,
        }
    };
    let (mut response, error) = match outcome.await {
        Ok(response) => (response, None),
        Err(error) => (reply::failure(&error), Some(error)),
    };
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    account(&hub, route, response.status(), started.elapsed(), agent.as_ref(), error.as_ref());
    response
}

/// Counts a request, and logs it if it is a fault or a denial, or if all are logged.
fn account(
    hub: &Hub,
    route: &'static str,
    status: StatusCode,
    elapsed: Duration,
    agent: Option<&Agent>,
    error: Option<&Error>,
) {
    hub.metrics.count(route, status.as_u16(), elapsed);
    let is_denial = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
    if hub.settings.logs_requests || is_denial || status.is_server_error() {
        let level = if status.is_server_error() {
            "error"
        } else if is_denial {
            "warning"
        } else {
            "info"
        };
        // A refusal's message may quote what an agent wrote, which a redaction could not reach here.
        let (code, fault) =
            (error.map(|error| error.code.clone()), error.filter(|_| status.is_server_error()));
        let facts = json!({"route": route, "status": status.as_u16(), "agent": agent, "code": code,
                           "error": fault.map(ToString::to_string), "duration_ms": elapsed.as_secs_f64() * 1e3});
        hub.log.note(level, "request", facts);
    }
}

/// The answer to a request that needs no token.
fn without_token(hub: &Hub, target: Target, request: &Request) -> Option<Result<Response>> {
    Some(match (target, request.method()) {
        (Target::Other(_, Other::Health), &Method::GET | &Method::HEAD) => {
            hub.tail.health().map(|()| reply::json(br#"{"ok":true}"#.to_vec()))
        }
        (Target::Page(file), &Method::GET | &Method::HEAD) => Ok(file.response()),
        (Target::SignIn, &Method::POST) => bearer(request.headers().get(header::AUTHORIZATION))
            .and_then(|ticket| hub.tickets.redeem(ticket))
            .map(|pass| reply::json(reply::encoded(&pass))),
        _ => return None,
    })
}

fn find<'a>(hub: &'a Hub, path: &str) -> (&'static str, Target<'a>) {
    if let Some(entry) = path.strip_prefix("/v1/").and_then(|name| hub.operations.find(name)) {
        return (entry.name, Target::Operation(entry));
    } else if let Some(file) = board_assets::find(path) {
        return ("/board", Target::Page(file));
    } else if path == SIGN_IN {
        return (SIGN_IN, Target::SignIn);
    }
    let path = if path.starts_with("/v1/artifacts/") { DOWNLOAD } else { path };
    let other = OTHERS.iter().find(|(_, known, _)| *known == path);
    other.map_or(("unknown", Target::Unknown), |(method, path, other)| {
        (path, Target::Other(method, *other))
    })
}

async fn dispatch(hub: &Arc<Hub>, target: Target<'_>, call: Call) -> Result<Response> {
    let allowed = match target {
        Target::Operation(_) | Target::SignIn => &Method::POST,
        Target::Page(_) => &Method::GET,
        Target::Other(method, _) => method,
        Target::Unknown => {
            let hint = "The routes are in protocol/schemas/openapi.json. If the client is newer, upgrade the hub.";
            return Err(Error::new(Code::NotFound, "this hub has no such route", hint));
        }
    };
    match target {
        _ if call.head.method != allowed => Ok(reply::wrong_method(allowed)),
        Target::Operation(entry) => operations::run(hub, entry, call).await,
        // They are rare, and would make every request's future as large as the largest of them.
        Target::Other(_, other) => Box::pin(dispatch_other(hub, other, call)).await,
        Target::Page(_) | Target::SignIn | Target::Unknown => unreachable!("it has been answered"),
    }
}

async fn dispatch_other(hub: &Arc<Hub>, other: Other, call: Call) -> Result<Response> {
    match other {
        Other::Health => unreachable!("it was answered before the gate"),
        Other::Metrics => Ok(hub.metrics.page(&hub.tail)),
        Other::Mcp => mcp::answer(hub, call).await,
        Other::Events => stream::events(hub, call).await,
        Other::Changes => stream::changes(hub, call).await,
        Other::Whoami => Ok(reply::json(reply::encoded(&call.grant))),
        Other::Ticket => {
            let token = bearer(call.head.headers.get(header::AUTHORIZATION))?.to_owned();
            let ticket = hub.tickets.issue(call.grant.id, Pass { token, store_options: None })?;
            Ok(reply::json(reply::encoded(&ticket)))
        }
        Other::Upload => transfer::upload(hub, call).await,
        Other::Download => transfer::download(hub, call).await,
        Other::Export => transfer::export(hub).await,
        Other::Backup => transfer::backup(hub, call).await,
        Other::Import => transfer::import(hub, call).await,
        Other::Rebuild => transfer::rebuild(hub, call).await,
    }
}
