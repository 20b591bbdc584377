//! MCP over Streamable HTTP. The server keeps no session, so any hub can answer any request.

use std::sync::Arc;

use axum::{body::Body, extract::Request, response::Response};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use tokio_util::sync::CancellationToken;

use super::{server::Server, settings::Settings, tool_set::ToolSet};

/// Answers one request. The hub must already have checked the request's origin and its token.
pub async fn answer_http(
    settings: Settings,
    tools: ToolSet,
    request: Request,
    max_bytes: usize,
    closing: CancellationToken,
) -> Response {
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(max_bytes);
    let server = Server::new(settings, tools, closing);
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    service.handle(request).await.map(Body::new)
}
