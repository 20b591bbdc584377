//! JSON-RPC, a line at a time, on stdin and stdout.
//!
//! rmcp's own transport skips a line that it cannot parse, which leaves the client waiting. This
//! transport answers with an error, using the request's id if it can find one.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    thread,
};

use rmcp::{
    ErrorData, RoleServer,
    model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::Transport,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::domain::limits::ARTIFACT_BYTES;

/// The longest line, which has room for the largest artifact and its JSON escapes.
const LINE_BYTES: usize = 2 * ARTIFACT_BYTES;

pub struct Stdio {
    incoming: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
}

/// Reads from `reader` up to the end of the current line.
struct RestOfLine<R> {
    reader: R,
    ended: bool,
}

/// The error response to a line that is not a valid request.
type Refusal = Value;

impl Stdio {
    /// `closing` is cancelled once stdin ends.
    pub fn start(closing: CancellationToken) -> Self {
        let (sender, incoming) = mpsc::unbounded_channel();
        thread::spawn(move || {
            let _closing = closing.drop_guard();
            let mut stdin = io::stdin().lock();
            while let Some(read) = next_line(&mut stdin) {
                let is_connected = match read {
                    Ok(message) => message.is_none_or(|message| sender.send(message).is_ok()),
                    Err(refusal) => write(&refusal).is_ok(),
                };
                if !is_connected {
                    return;
                }
            }
        });
        Self { incoming }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write(message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut stdout = io::stdout().lock();
    stdout.write_all(&line).and_then(|()| stdout.flush())
}

/// Reads and parses one line. Returns `None` at the end of the input.
fn next_line(input: &mut impl BufRead) -> Option<Result<Option<ClientJsonRpcMessage>, Refusal>> {
    let mut line = Vec::new();
    input.take(LINE_BYTES as u64).read_until(b'\n', &mut line).ok().filter(|length| *length > 0)?;
    if line.len() < LINE_BYTES || line.ends_with(b"\n") {
        return Some(parse(line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line).trim_ascii()));
    }
    let mut rest = RestOfLine { reader: input, ended: false };
    let id = id_in(BufReader::new(line.chain(&mut rest)));
    io::copy(&mut rest, &mut io::sink()).ok()?;
    let message = format!(
        "the message is larger than the limit of {} MiB. Send less at once.",
        LINE_BYTES >> 20
    );
    Some(Err(refusal(id, ErrorData::invalid_request(message, None))))
}

/// Returns `Ok(None)` for a line that is to be ignored.
fn parse(line: &[u8]) -> Result<Option<ClientJsonRpcMessage>, Refusal> {
    if line.is_empty() {
        return Ok(None);
    }
    let value: Value = serde_json::from_slice(line).map_err(|cause| {
        refusal(
            id_in(line),
            ErrorData::parse_error(format!("the line is not valid JSON: {cause}"), None),
        )
    })?;
    let has = |name| value.get(name).is_some();
    // This server sends no requests, so it ignores responses.
    if !has("method") && (has("result") || has("error")) {
        return Ok(None);
    }
    let is_notification = value["method"].is_string() && !has("id");
    match serde_json::from_value(value) {
        Ok(request @ ClientJsonRpcMessage::Request(_)) => Ok(Some(request)),
        parsed if is_notification => Ok(parsed.ok()),
        _ => {
            let message = r#"the line is not a JSON-RPC request. Send one object with "jsonrpc": "2.0", an id, a method and that method's params."#;
            Err(refusal(id_in(line), ErrorData::invalid_request(message, None)))
        }
    }
}

fn refusal(id: Option<RequestId>, error: ErrorData) -> Refusal {
    json!({"jsonrpc": "2.0", "id": id, "error": error})
}

/// Finds a message's id without holding the rest of the message in memory.
fn id_in(message: impl Read) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Envelope {
        id: RequestId,
    }
    serde_json::from_reader(message).ok().map(|envelope: Envelope| envelope.id)
}

impl<R: BufRead> Read for RestOfLine<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.ended {
            return Ok(0);
        }
        let available = self.reader.fill_buf()?;
        let available = &available[..available.len().min(into.len())];
        let end = available.iter().position(|byte| *byte == b'\n');
        let length = end.map_or(available.len(), |end| end + 1);
        into[..length].copy_from_slice(&available[..length]);
        self.reader.consume(length);
        self.ended = end.is_some();
        Ok(length)
    }
}
