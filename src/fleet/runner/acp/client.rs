//! The client's side of one conversation: initialise, open a session, send the brief, and read
//! updates until the agent answers.
//!
//! No session is resumed. After a resume some agents report the whole session's cost and others
//! only the new turn's, and nothing says which.

use std::{
    io, mem,
    path::PathBuf,
    process::Command,
    sync::mpsc::{SyncSender, sync_channel},
};

use agent_client_protocol_schema::{
    ProtocolVersion,
    v1::{
        AGENT_METHOD_NAMES, CLIENT_METHOD_NAMES, CancelNotification, ContentBlock, ContentChunk,
        Error, Implementation, InitializeRequest, MessageId, NewSessionRequest, NewSessionResponse,
        PromptRequest, PromptResponse, RequestPermissionOutcome, RequestPermissionRequest,
        RequestPermissionResponse, SessionId, SessionNotification, SessionUpdate,
        SetSessionModeRequest, StopReason,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{permissions::Permissions, reports};
use crate::{
    domain::Usd,
    fleet::runner::{
        adapter::{Adapter, Input, Start},
        assignment::Access,
        findings::{Findings, TurnEnd},
        trouble::Reset,
    },
    process::{BoundedOutput, Ending, StopRequest},
};

/// How many messages may wait for an agent that is not reading its stdin.
const QUEUED_MESSAGES: usize = 256;
const MESSAGE_BYTES: usize = 256 << 10;
/// The name that agents give a mode in which they change nothing.
const READ_ONLY_MODE: &str = "read-only";
const GO_ON: &str = "That is not permitted here, and nobody can permit it. Go on without it.";
const MOST_PROMPTS: u32 = 5;

#[derive(Default)]
pub struct Acp {
    /// Dropping this closes the agent's stdin, which tells it to exit.
    to_agent: Option<SyncSender<Vec<u8>>>,
    /// The request whose answer is awaited.
    step: Step,
    dir: PathBuf,
    brief: String,
    is_read_only: bool,
    budget_usd: Option<Usd>,
    permissions: Permissions,
    session: Option<SessionId>,
    prompts: u32,
    /// Whether a permission was refused in this turn.
    was_refused: bool,
    is_cancelled: bool,
    /// Whether the agent has reported a failure outside its answer.
    has_failed: bool,
    /// The message that is arriving in pieces.
    message: Option<(Option<MessageId>, BoundedOutput)>,
    reset: Option<Reset>,
}

/// Its number is the request's id.
#[derive(Clone, Copy, Default, PartialEq)]
enum Step {
    #[default]
    Initialize,
    NewSession,
    SetMode,
    Prompt,
    Done,
}

impl Adapter for Acp {
    fn start(&mut self, command: &mut Command, start: &Start) -> io::Result<Input> {
        command.args(start.args);
        let (to_agent, messages) = sync_channel(QUEUED_MESSAGES);
        *self = Self {
            to_agent: Some(to_agent),
            dir: start.dir.to_owned(),
            brief: start.brief_with_schema(),
            is_read_only: start.access == Access::ReadOnly,
            budget_usd: start.budget_usd,
            permissions: Permissions::new(start),
            ..Self::default()
        };
        if start.dir.to_str().is_none() {
            return Err(io::Error::other("the protocol cannot name a directory that is not UTF-8"));
        }
        let client = Implementation::new("batonlog", env!("CARGO_PKG_VERSION"));
        let request = InitializeRequest::new(ProtocolVersion::V1).client_info(client);
        self.request(Step::Initialize, AGENT_METHOD_NAMES.initialize, request);
        Ok(Input::Messages(messages))
    }

    fn read_event(&mut self, event: &Value, findings: &mut Findings) -> Option<String> {
        event.get("jsonrpc")?;
        let (id, params) = (&event["id"], &event["params"]);
        Some(match event["method"].as_str() {
            _ if self.step == Step::Done => String::new(),
            Some(method) if method == CLIENT_METHOD_NAMES.session_update => {
                self.read_update(params, findings)
            }
            Some(_) if id.is_null() => String::new(),
            Some(method) if method == CLIENT_METHOD_NAMES.session_request_permission => {
                self.answer_permission(id, params, findings)
            }
            // The client has offered no files and no terminals.
            Some(_) => {
                self.send(json!({"id": id, "error": Error::method_not_found()}));
                String::new()
            }
            None if *id == self.step as u8 => self.read_answer(event, findings),
            None => String::new(),
        })
    }

    fn ask_to_stop(&mut self) -> StopRequest {
        let Some(session) = self.session.clone().filter(|_| self.step == Step::Prompt) else {
            return StopRequest::Terminate;
        };
        self.is_cancelled = true;
        let params = CancelNotification::new(session);
        self.send(json!({"method": AGENT_METHOD_NAMES.session_cancel, "params": params}));
        StopRequest::Sent
    }

    fn finish(&mut self, ending: Ending, findings: &mut Findings) -> String {
        self.to_agent = None;
        findings.forget_unpriced_cost();
        if self.step == Step::Initialize && ending.exit_code().is_some() {
            let why = "never answered in the Agent Client Protocol. Check the arguments after --";
            findings.turn_end = Some(TurnEnd::Failed(why.to_owned()));
        }
        self.end_message(findings)
    }
}

impl Acp {
    fn read_answer(&mut self, answer: &Value, findings: &mut Findings) -> String {
        let shown = self.end_message(findings);
        let outcome = match answer.get("error").filter(|error| !error.is_null()) {
            Some(error) => Err(reports::failure(error, self.reset)),
            None => self.go_on(&answer["result"], findings).map_err(|why| (why, None)),
        };
        let error_line = outcome.err().map(|(words, trouble)| findings.fail(&words, trouble));
        if findings.turn_end.is_some() {
            (self.step, self.to_agent) = (Step::Done, None);
        }
        shown + &error_line.unwrap_or_default()
    }

    /// Takes the step that follows a good answer.
    fn go_on(&mut self, result: &Value, findings: &mut Findings) -> Result<(), String> {
        let malformed = |cause| format!("its answer does not follow the protocol ({cause})");
        match self.step {
            Step::Initialize if result["protocolVersion"] != json!(ProtocolVersion::V1) => {
                let version = &result["protocolVersion"];
                return Err(format!("it speaks version {version} of the protocol, and not 1"));
            }
            Step::Initialize => {
                let request = NewSessionRequest::new(&self.dir);
                self.request(Step::NewSession, AGENT_METHOD_NAMES.session_new, request);
            }
            Step::NewSession => {
                let opened = NewSessionResponse::deserialize(result).map_err(malformed)?;
                findings.model = reports::model(result);
                self.session = Some(opened.session_id.clone());
                let mut modes = opened.modes.iter().flat_map(|modes| &modes.available_modes);
                if self.is_read_only && modes.any(|mode| &*mode.id.0 == READ_ONLY_MODE) {
                    let request = SetSessionModeRequest::new(opened.session_id, READ_ONLY_MODE);
                    self.request(Step::SetMode, AGENT_METHOD_NAMES.session_set_mode, request);
                } else {
                    self.prompt(self.brief.clone());
                }
            }
            Step::SetMode => self.prompt(self.brief.clone()),
            Step::Prompt => {
                let answer = PromptResponse::deserialize(result).map_err(malformed)?;
                findings.spent = findings.spent.plus(reports::tokens(&result["usage"]));
                let may_go_on = mem::take(&mut self.was_refused)
                    && !self.is_cancelled
                    && self.prompts < MOST_PROMPTS;
                match answer.stop_reason {
                    StopReason::EndTurn if self.has_failed => {
                        let error = json!({"message": findings.message});
                        let (words, incident) = reports::failure(&error, None);
                        findings.fail(&words, incident);
                    }
                    StopReason::EndTurn => findings.turn_end = Some(TurnEnd::Finished),
                    // Some agents end their turn at a refusal, and wait to be told what to do.
                    StopReason::Cancelled if may_go_on => self.prompt(GO_ON.to_owned()),
                    _ => {
                        let why = format!("stopped early: {}", result["stopReason"]);
                        findings.turn_end = Some(TurnEnd::Failed(why));
                    }
                }
            }
            Step::Done => {}
        }
        Ok(())
    }

    fn prompt(&mut self, text: String) {
        self.prompts += 1;
        if let Some(session) = self.session.clone() {
            let request = PromptRequest::new(session, vec![text.into()]);
            self.request(Step::Prompt, AGENT_METHOD_NAMES.session_prompt, request);
        }
    }

    /// An update that this version of the protocol's types cannot read is skipped.
    fn read_update(&mut self, params: &Value, findings: &mut Findings) -> String {
        let Ok(notification) = SessionNotification::deserialize(params) else {
            return String::new();
        };
        if self.session.as_ref() != Some(&notification.session_id) {
            return String::new();
        }
        let (call, is_new) = match notification.update {
            SessionUpdate::AgentMessageChunk(chunk) => return self.add_piece(chunk, findings),
            // A message may be the program's own words for an error, but only a model thinks.
            SessionUpdate::AgentThoughtChunk(_) => {
                findings.progress();
                return String::new();
            }
            SessionUpdate::ToolCall(call) => (call.into(), true),
            SessionUpdate::ToolCallUpdate(call) => (call, false),
            SessionUpdate::UsageUpdate(usage) => {
                if usage.used > 0 {
                    findings.progress();
                }
                reports::read_usage_update(&params["update"], &mut findings.spent, &mut self.reset);
                return String::new();
            }
            SessionUpdate::SessionInfoUpdate(_) => {
                reports::read_session_update(&params["update"], findings, &mut self.has_failed);
                // The error follows as a message, which nothing else sets apart from the last one.
                return if self.has_failed { self.end_message(findings) } else { String::new() };
            }
            _ => return String::new(),
        };
        let shown = if is_new { self.end_message(findings) } else { String::new() };
        if is_new {
            findings.progress();
            findings.check_budget(self.budget_usd);
        }
        let ended = self.permissions.track(call);
        findings.is_in_tool = self.permissions.has_open_calls();
        shown + &ended.unwrap_or_default()
    }

    fn add_piece(&mut self, chunk: ContentChunk, findings: &mut Findings) -> String {
        let ContentBlock::Text(piece) = chunk.content else { return String::new() };
        let is_another = self.message.as_ref().is_some_and(|(id, _)| *id != chunk.message_id);
        let shown = if is_another { self.end_message(findings) } else { String::new() };
        let start = || (chunk.message_id, BoundedOutput::new(0, MESSAGE_BYTES));
        self.message.get_or_insert_with(start).1.add(piece.text.as_bytes());
        shown
    }

    /// A message is shown only when it is whole, so that a credential in it can be masked.
    fn end_message(&mut self, findings: &mut Findings) -> String {
        let words = self.message.take().map(|(_, pieces)| pieces.to_text());
        let words = words.filter(|words| !words.is_empty());
        words.map(|words| findings.say(&words)).unwrap_or_default()
    }

    fn answer_permission(&mut self, id: &Value, params: &Value, findings: &mut Findings) -> String {
        let Ok(request) = RequestPermissionRequest::deserialize(params) else {
            self.send(json!({"id": id, "error": Error::invalid_params()}));
            return String::new();
        };
        let shown = self.end_message(findings);
        let (outcome, refusal) = match self.is_cancelled {
            true => (RequestPermissionOutcome::Cancelled, String::new()),
            false => self.permissions.decide(request, findings),
        };
        findings.is_in_tool = self.permissions.has_open_calls();
        self.was_refused |= !refusal.is_empty();
        self.send(json!({"id": id, "result": RequestPermissionResponse::new(outcome)}));
        shown + &refusal
    }

    fn request(&mut self, step: Step, method: &str, params: impl Serialize) {
        self.step = step;
        self.send(json!({"id": step as u8, "method": method, "params": params}));
    }

    /// A message that does not fit in the queue is dropped. The agent then waits for it in silence,
    /// and is stopped for that.
    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        if let Some(to_agent) = &self.to_agent {
            let _ = to_agent.try_send(format!("{message}\n").into_bytes());
        }
    }
}
