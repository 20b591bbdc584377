//! MCP at `/mcp`. Its tools call the hub's own routes with the caller's token, so they pass the
//! same checks as any other request.

use std::{
    io::{self, Read},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes, HttpBody},
    http::{self, HeaderValue, header},
    response::Response,
};
use http_body_util::BodyExt;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use tokio::runtime::Handle;

use super::{
    auth::Call,
    body::{self, Expected},
    memory::Reserved,
    payload::{Payload, SMALL_BYTES},
    reply::{self, crashed},
    shares::{Load, busy},
    state::Hub,
};
use crate::{
    client::{
        Location,
        remote::{self, Fault, Transport},
    },
    domain::{
        Role,
        error::{Code, Error, Result},
    },
    frontend::{
        mcp::{self, Naming, Settings},
        tool_sets::ToolSetName,
    },
};

const MESSAGE_BYTES: usize = 16 << 20;
/// The most that a tool reads from a route. The largest result fits, unless it is full of escapes.
const REPLY_BYTES: usize = 80 << 20;
/// A tool holds a message as bytes, parsed, and as the text that it makes of it.
const COPIES: usize = 4;
/// A call keeps its memory while it waits for news, so another may have to give up.
const MEMORY_WAIT: Duration = Duration::from_secs(5);

struct InProcessTransport {
    router: Router,
    runtime: Handle,
    authorization: HeaderValue,
    hub: Arc<Hub>,
    /// The memory for a route's latest reply, if that is large.
    reserved: Mutex<Option<Reserved>>,
}

/// Lets a blocking thread read a response's body.
struct BlockingBody {
    body: Body,
    chunk: Bytes,
    runtime: Handle,
}

/// Answers one MCP request. The request's extensions hold the router that the tools call.
pub async fn answer(hub: &Arc<Hub>, mut call: Call) -> Result<Response> {
    let tools = call.take("tools")?.unwrap_or(ToolSetName::Native);
    let router = call.head.extensions.remove::<Router>().ok_or_else(|| crashed(()))?;
    let headers = &call.head.headers;
    let authorization = headers.get(header::AUTHORIZATION).cloned().ok_or_else(|| crashed(()))?;
    let (runtime, reserved) = (Handle::current(), Mutex::default());
    let routes =
        Arc::new(InProcessTransport { hub: hub.clone(), router, runtime, authorization, reserved });
    // The URL is built from the caller's own headers. It only goes into the hand-off lines that
    // this caller sees.
    let is_tls = hub.settings.tls.is_some()
        || headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("HUB");
    let url = format!("{}://{host}", if is_tls { "https" } else { "http" });
    let settings = Settings {
        project: None,
        location: Location::hosted(url, routes.clone()),
        read_only: !call.grant.role.covers(Role::Agent),
        agent: call.grant.agent,
        naming: Naming::Fixed,
        held: None,
        is_launched: false,
    };
    let body = body::receive(call.body, Expected::Json(MESSAGE_BYTES), &call.share).await?;
    let reserve = async {
        let turn = call.share.large_call_turn.acquire().await;
        (turn, hub.mcp_requests.reserve(COPIES * body.weight_bytes).await)
    };
    let _reserved = if body.is_heavy() { Some(unless_busy(reserve).await?) } else { None };
    let request = http::Request::from_parts(call.head, Body::from(body.payload.into_bytes()?));
    let closing = hub.closing.child_token();
    let response =
        mcp::answer_http(settings, tools.tools(false), request, MESSAGE_BYTES, closing).await;
    if response.body().size_hint().exact().is_none_or(|bytes| bytes <= SMALL_BYTES as u64) {
        return Ok(response);
    }
    let (head, body) = response.into_parts();
    let payload = Payload::of_bytes(body.collect().await.map_err(crashed)?.to_bytes().into())?;
    // Until here, `routes` has kept the memory for the reply.
    drop(routes);
    let mut response = reply::of_payload(
        hub.tail.redactions.since_now(),
        "application/json",
        payload,
        call.share.charge(Load::Transfer),
    );
    *response.status_mut() = head.status;
    Ok(response)
}

async fn unless_busy<T>(reserve: impl Future<Output = T>) -> Result<T> {
    let reserved = tokio::time::timeout(MEMORY_WAIT, reserve).await;
    reserved.map_err(|_| busy("the hub is busy with other large calls of its tools".into()))
}

impl InProcessTransport {
    /// Gives up the memory for the last reply, and reserves it for the next if that is large.
    fn make_room(&self, reply_bytes: usize) -> Result<(), Fault> {
        let mut reserved = self.reserved.lock().unwrap_or_else(PoisonError::into_inner);
        *reserved = None;
        if reply_bytes > REPLY_BYTES {
            let message =
                "the reply is too large for the hub's own tools; if this was a write, it was made";
            return Err(Fault::Lasting(Error::new(
                Code::TooLarge,
                message,
                "Read it with the batonlog command.",
            )));
        } else if reply_bytes > 2 * SMALL_BYTES {
            let reserve = unless_busy(self.hub.mcp_replies.reserve(COPIES * reply_bytes));
            *reserved = Some(
                self.runtime
                    .block_on(reserve)
                    .map_err(|busy| Fault::Unanswered(busy.to_string()))?,
            );
        }
        Ok(())
    }
}

impl Transport for InProcessTransport {
    fn send(&self, request: remote::Request) -> Result<remote::Response, Fault> {
        let (method, body) = match request.body {
            remote::Body::Json(bytes) => (http::Method::POST, Body::from(bytes.to_vec())),
            remote::Body::None | remote::Body::Stream(_) => (http::Method::GET, Body::empty()),
        };
        let head = http::Request::builder()
            .method(method)
            .uri(request.path)
            .header(header::AUTHORIZATION, &self.authorization);
        let request = head.body(body).map_err(|cause| Fault::Lasting(crashed(cause)))?;
        let Ok(response) = self
            .runtime
            .block_on(async { TowerToHyperService::new(self.router.clone()).call(request).await });
        let (status, runtime) = (response.status().as_u16(), self.runtime.clone());
        let headers = response.headers().clone();
        let length =
            headers.get(header::CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
        self.make_room(length.unwrap_or(0))?;
        Ok(remote::Response {
            status,
            headers,
            body: Box::new(BlockingBody {
                body: response.into_body(),
                chunk: Bytes::new(),
                runtime,
            }),
        })
    }
}

impl Read for BlockingBody {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            match self.runtime.block_on(self.body.frame()) {
                Some(frame) => {
                    self.chunk = frame.map_err(io::Error::other)?.into_data().unwrap_or_default()
                }
                None => return Ok(0),
            }
        }
        let part = self.chunk.split_to(into.len().min(self.chunk.len()));
        into[..part.len()].copy_from_slice(&part);
        Ok(part.len())
    }
}
