//! Answering MCP's requests. Each tool call runs on a thread of its own.

use std::{
    sync::{Arc, PoisonError, RwLock},
    thread,
    time::Duration,
};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest,
        CustomResult, ErrorCode, Implementation, ListToolsResult, PaginatedRequestParams,
        ProgressNotificationParam, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::{Map, Value};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{
    arguments::Arguments,
    call::{Call, Memory},
    settings::Settings,
    tool::{Access, Tool},
    tool_set::{Handler, ToolSet},
};
use crate::{domain::excerpt, process::interrupt};

/// How often a long call reports progress. Clients give up on a silent call, some after only a
/// minute.
const PROGRESS_EVERY: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    settings: Settings,
    tool_set: ToolSet,
    memory: Memory,
    closing: CancellationToken,
    /// Each call that writes holds a read lock on this, so that `finish_calls` can wait for them
    /// all.
    writing: RwLock<()>,
}

impl Server {
    /// Cancelling `closing` ends every wait and every running check.
    pub fn new(settings: Settings, tool_set: ToolSet, closing: CancellationToken) -> Self {
        let memory = Memory::default();
        if let Some((task, claim)) = settings.held.clone() {
            memory.note(task, |held| held.claim = Some(claim));
        }

        Self(Arc::new(Shared { settings, tool_set, memory, closing, writing: RwLock::default() }))
    }

    pub fn closing(&self) -> CancellationToken {
        self.0.closing.clone()
    }

    /// Cancels all calls, and waits for those that write, so that no checkout is left half changed.
    pub fn finish_calls(&self) {
        self.0.closing.cancel();
        drop(self.0.writing.write());
    }

    fn offered(&self) -> impl Iterator<Item = &Tool> {
        let tools = self.0.tool_set.handlers.iter().map(|handler| &handler.tool);
        tools.filter(|tool| self.offers(tool))
    }

    fn offers(&self, tool: &Tool) -> bool {
        tool.access == Access::Read || !self.0.settings.read_only
    }

    fn find(&self, name: &str) -> Result<&Handler, ErrorData> {
        let found = self.0.tool_set.handlers.iter().find(|handler| handler.tool.name == name);
        let problem = match found {
            Some(handler) if self.offers(&handler.tool) => return Ok(handler),
            Some(_) => format!("{name} writes, and this server is read-only"),
            None => format!("there is no tool {}", excerpt(name)),
        };
        let names = self.offered().map(|tool| tool.name).collect::<Vec<_>>().join(", ");
        Err(ErrorData::invalid_params(format!("{problem}. Use one of: {names}."), None))
    }

    fn run(
        &self,
        name: &str,
        given: Map<String, Value>,
        cancelled: CancellationToken,
    ) -> Result<CallToolResult, ErrorData> {
        let (shared, Handler { tool, run }) = (&self.0, self.find(name)?);
        let writing = (tool.access != Access::Read)
            .then(|| shared.writing.read().unwrap_or_else(PoisonError::into_inner));
        let call = Call::new(
            &shared.settings,
            self.offered().collect(),
            tool,
            &shared.memory,
            [cancelled, self.closing()],
        );
        let outcome = Arguments::checked(tool, given).and_then(|arguments| run(&call, arguments));
        let result = match outcome {
            Ok(text) if !call.failed.get() => {
                CallToolResult::success(vec![ContentBlock::text(text)])
            }
            outcome => {
                let text = outcome.unwrap_or_else(|error| (shared.tool_set.explain)(&call, error));
                CallToolResult::error(vec![ContentBlock::text(text)])
            }
        };
        drop((call, writing));
        // A signal that arrived while this call had files to clean up was deferred. Act on it now.
        if !shared.settings.location.is_hosted()
            && let Some(exit_code) = interrupt::pending()
        {
            self.finish_calls();
            std::process::exit(exit_code.into());
        }
        Ok(result)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("batonlog", env!("CARGO_PKG_VERSION")))
            .with_instructions((self.0.tool_set.instructions)(&self.0.settings.agent))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.offered().map(Tool::listing).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (server, cancelled) = (self.clone(), context.ct.child_token());
        let _cancel_on_drop = cancelled.clone().drop_guard();
        let (finished, mut outcome) = oneshot::channel();
        let run = move || {
            finished
                .send(server.run(&request.name, request.arguments.unwrap_or_default(), cancelled))
                .is_ok()
        };
        thread::Builder::new().spawn(run).map_err(|cause| {
            ErrorData::internal_error(format!("could not start the call: {cause}"), None)
        })?;
        let mut elapsed = Duration::ZERO;
        loop {
            if let Ok(outcome) = tokio::time::timeout(PROGRESS_EVERY, &mut outcome).await {
                let crashed =
                    |_| ErrorData::internal_error("the call crashed, which is a bug", None);
                return outcome.map_err(crashed)?.map(Into::into);
            }
            elapsed += PROGRESS_EVERY;
            if let Some(token) = context.meta.get_progress_token() {
                let _ = context
                    .peer
                    .notify_progress(ProgressNotificationParam::new(token, elapsed.as_secs_f64()))
                    .await;
            }
        }
    }

    /// rmcp calls this for an unknown method, and also for a known method whose params have the
    /// wrong shape.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        Err(match &*request.method {
            "tools/call" => ErrorData::invalid_params(
                "tools/call takes a tool's name, and its arguments as an object",
                None,
            ),
            method => ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                format!("there is no method {}", excerpt(method)),
                None,
            ),
        })
    }
}
