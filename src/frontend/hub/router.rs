//! Gives the route table to axum, and runs the checks that come before every handler.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Extension, Router,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header, request::Parts},
    response::Response,
    routing::{MethodFilter, MethodRouter, any},
};
use serde_json::json;

use super::{
    auth::Call,
    body::{self, Expected},
    health, mcp, operations,
    payload::SMALL_BYTES,
    reply, request,
    routes::{Access, Other, Protected, Public, ROUTES, Route},
    shares::{Load, Share},
    state::Hub,
    stream,
    tokens::bearer,
    transfer,
};
use crate::{
    domain::{
        Agent,
        error::{Code, Error, Result},
    },
    engine::ops::log::Describe,
};

/// How a request's path and method matched the route table.
#[derive(Clone, Copy)]
enum Match {
    Route(&'static Route),
    WrongMethod(&'static Route),
    NoRoute,
}

/// Every request goes to `handle`, even one for which axum could answer 404 or 405 itself. So no
/// route can skip the checks, and a caller with no token cannot learn which routes exist.
pub fn build(hub: Arc<Hub>) -> Router {
    let (mcp, others): (Vec<_>, Vec<_>) = ROUTES.iter().partition(|route| {
        matches!(route.access, Access::Protected { handler: Protected::Other(Other::Mcp), .. })
    });
    let mut router =
        Router::new().fallback(|State(hub), request| handle(hub, Match::NoRoute, request));
    for route in others {
        for pattern in patterns(&route.path) {
            router = router.route(&pattern, methods(route));
        }
    }
    // MCP's tools call the other routes, so its handler is given a router that has them.
    let for_tools: Router = router.clone().with_state(hub.clone());
    for route in mcp {
        router = router.route(&route.path, methods(route).layer(Extension(for_tools.clone())));
    }
    router.with_state(hub)
}

/// A path as axum's patterns. `{id}` takes the whole rest of the path, even if that is empty or has
/// slashes, so that a malformed id gets an error about the id and not about the route.
fn patterns(path: &str) -> Vec<String> {
    match path.strip_suffix("{id}") {
        Some(prefix) => vec![prefix.to_owned(), format!("{prefix}{{*id}}")],
        None => vec![path.to_owned()],
    }
}

fn methods(route: &'static Route) -> MethodRouter<Arc<Hub>> {
    let handler = |found| move |State(hub), request| handle(hub, found, request);
    let method =
        MethodFilter::try_from(route.method.clone()).expect("a route has a standard method");
    let methods = any(handler(Match::WrongMethod(route))).on(method, handler(Match::Route(route)));
    match route.access {
        Access::Public(_) => methods,
        // axum would run a GET handler for HEAD too, which could open a stream that nobody reads.
        Access::Protected { .. } => methods.head(handler(Match::WrongMethod(route))),
    }
}

async fn handle(hub: Arc<Hub>, found: Match, request: Request) -> Response {
    let (started, mut bearer) = (Instant::now(), None);
    let outcome = answer(&hub, found, request, &mut bearer).await;
    let (agent, share) = bearer.unzip();
    let (mut response, error) = match outcome {
        Ok(response) => (response, None),
        Err(error) => (
            reply::failure_for(hub.tail.redactions.since_now(), share.as_ref(), &error),
            Some(error),
        ),
    };
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    let label = match found {
        Match::Route(route) | Match::WrongMethod(route) => route.label,
        Match::NoRoute => "unknown",
    };
    record(&hub, label, response.status(), started.elapsed(), agent.as_ref(), error.as_ref());
    response
}

/// Checks the origin, the token, the route, the role and the token's share, in that order, and then runs the
/// handler. Sets `bearer` once the token has been accepted.
async fn answer(
    hub: &Arc<Hub>,
    found: Match,
    request: Request,
    bearer: &mut Option<(Agent, Arc<Share>)>,
) -> Result<Response> {
    hub.check_origin(request.headers())?;
    let route = match found {
        Match::Route(route) => route,
        Match::WrongMethod(route) => {
            *bearer = Some(hub.authenticate(request, false).await?.bearer());
            return Ok(reply::wrong_method(&route.method));
        }
        Match::NoRoute => {
            *bearer = Some(hub.authenticate(request, false).await?.bearer());
            let hint = "The routes are in protocol/schemas/openapi.json. If the client is newer, upgrade the hub.";
            return Err(Error::new(Code::NotFound, "this hub has no such route", hint));
        }
    };
    let (role, action, handler) = match &route.access {
        Access::Public(public) => return answer_public(hub, public, request.into_parts().0).await,
        Access::Protected { role, action, handler } => (*role, *action, handler),
    };
    // A batched write checks for a revoked token in its own transaction, so it can use the cache.
    let is_checked_later = matches!(handler, Protected::Operation(it) if it.is_batched);
    let authorization = request.headers().get(header::AUTHORIZATION).cloned();
    let outcome = async {
        let call = hub.authenticate(request, is_checked_later).await?;
        *bearer = Some(call.bearer());
        call.grant.require(role, action)?;
        let _slot = call.share.take(Load::Request)?;
        match handler {
            Protected::Operation(operation) => operations::run(hub, operation, call).await,
            // These requests are rare. Unboxed, the largest of their futures would set the size of
            // every request's future.
            Protected::Other(other) => Box::pin(answer_other(hub, *other, call)).await,
        }
    };
    match outcome.await {
        Err(error) if is_checked_later && !error.is_fault() && error.code != Code::Unauthorized => {
            Err(hub.unless_revoked(authorization.as_ref(), error).await)
        }
        outcome => outcome,
    }
}

async fn answer_public(hub: &Hub, public: &Public, head: Parts) -> Result<Response> {
    match public {
        Public::Health => {
            Box::pin(health::check(hub)).await.map(|()| reply::json(br#"{"ok":true}"#.to_vec()))
        }
        Public::Asset(asset) => Ok(asset.response()),
        Public::SignIn => {
            let ticket = bearer(head.headers.get(header::AUTHORIZATION))?;
            Ok(reply::json(reply::encoded(&hub.tickets.redeem(ticket)?)))
        }
    }
}

async fn answer_other(hub: &Arc<Hub>, other: Other, mut call: Call) -> Result<Response> {
    if matches!(
        other,
        Other::Whoami | Other::Ticket | Other::Export | Other::Backup | Other::Rebuild
    ) {
        // These take no fields, like `log_describe`.
        let body = std::mem::take(&mut call.body);
        let body = body::receive(body, Expected::Json(SMALL_BYTES), &call.share).await?;
        request::parse::<Describe, Describe>(body.payload)?;
    }
    match other {
        Other::Metrics => Ok(hub.metrics.response(&hub.tail)),
        Other::Mcp => mcp::answer(hub, call).await,
        Other::Events => stream::events(hub, call).await,
        Other::Changes => stream::changes(hub, call).await,
        Other::Whoami => Ok(reply::json(reply::encoded(&call.grant))),
        Other::Ticket => {
            let token = bearer(call.head.headers.get(header::AUTHORIZATION))?.to_owned();
            Ok(reply::json(reply::encoded(&hub.ticket_for(call.grant.id, token)?)))
        }
        Other::Upload => transfer::upload(hub, call).await,
        Other::Download => transfer::download(hub, call).await,
        Other::Export | Other::Backup => transfer::export(hub, call).await,
        Other::Import => transfer::import(hub, call).await,
        Other::Rebuild => transfer::rebuild(hub, call).await,
    }
}

/// Counts a request in the metrics. Logs it if it was a server error or was denied, or if the hub
/// logs all requests.
fn record(
    hub: &Hub,
    route: &'static str,
    status: StatusCode,
    elapsed: Duration,
    agent: Option<&Agent>,
    error: Option<&Error>,
) {
    hub.metrics.count(route, status.as_u16(), elapsed);
    let level = match status {
        _ if status.is_server_error() => "error",
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS => {
            "warning"
        }
        _ if hub.settings.logs_requests => "info",
        _ => return,
    };
    // Only a server error's message is logged. A refusal's message may quote what an agent wrote,
    // and a redaction could not remove that from this log.
    let message = if status.is_server_error() { error.map(ToString::to_string) } else { None };
    let facts = json!({
        "route": route,
        "status": status.as_u16(),
        "agent": agent,
        "code": error.map(|error| &error.code),
        "error": message,
        "duration_ms": elapsed.as_secs_f64() * 1e3,
    });
    hub.logger.write(level, "request", facts);
}
