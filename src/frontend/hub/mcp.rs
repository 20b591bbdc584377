//! MCP at `/mcp`. Its tools call the hub's own routes with the caller's token, so they pass the
//! same checks as any other request.

use std::{
    io::{self, Read},
    sync::Arc,
};

use axum::{
    Router,
    body::{Body, Bytes},
    http::{self, HeaderValue, header},
    response::Response,
};
use http_body_util::BodyExt;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use tokio::runtime::Handle;

use super::{auth::Call, reply::crashed, state::Hub};
use crate::{
    client::{
        Location,
        remote::{self, Fault, Transport},
    },
    domain::{Role, error::Result},
    frontend::{
        mcp::{self, Naming, Settings},
        tool_sets::ToolSetName,
    },
};

const MESSAGE_BYTES: usize = 16 << 20;

struct InProcessTransport {
    router: Router,
    runtime: Handle,
    authorization: HeaderValue,
}

/// Lets a blocking thread read a response's body.
struct BlockingBody {
    body: Body,
    chunk: Bytes,
    runtime: Handle,
}

/// Answers one MCP request. The request's extensions hold the router that the tools call.
pub async fn answer(hub: &Hub, mut call: Call) -> Result<Response> {
    let tools = call.take("tools")?.unwrap_or(ToolSetName::Native);
    let router = call.head.extensions.remove::<Router>().ok_or_else(|| crashed(()))?;
    let headers = &call.head.headers;
    let authorization = headers.get(header::AUTHORIZATION).cloned().ok_or_else(|| crashed(()))?;
    let routes = InProcessTransport { router, runtime: Handle::current(), authorization };
    // The URL is built from the caller's own headers. It only goes into the hand-off lines that
    // this caller sees.
    let is_tls = hub.settings.tls.is_some()
        || headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("HUB");
    let url = format!("{}://{host}", if is_tls { "https" } else { "http" });
    let settings = Settings {
        project: None,
        location: Location::hosted(url, Arc::new(routes)),
        read_only: !call.grant.role.covers(Role::Agent),
        agent: call.grant.agent,
        naming: Naming::Fixed,
        held: None,
        is_launched: false,
    };
    let mut body = hub.bodies.read(call.body, MESSAGE_BYTES).await?;
    let request = http::Request::from_parts(call.head, Body::from(std::mem::take(&mut body.bytes)));
    Ok(mcp::answer_http(
        settings,
        tools.tools(false),
        request,
        MESSAGE_BYTES,
        hub.closing.child_token(),
    )
    .await)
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
        Ok(remote::Response {
            status,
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
