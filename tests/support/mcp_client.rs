//! An MCP client that speaks bare JSON-RPC, so that it can also send malformed messages.

use std::io::Write;

use serde_json::{Value, json};

use super::{json::text, process::Running, shell::Shell};

pub struct McpClient {
    pub running: Running,
    lines: Box<dyn Iterator<Item = Value>>,
    last_id: u64,
}

impl McpClient {
    pub fn unopened(shell: &Shell, options: &str) -> Self {
        let mut running = shell.spawn(&format!("mcp {options}"));
        Self { lines: Box::new(running.lines()), running, last_id: 0 }
    }

    pub fn start(shell: &Shell, options: &str) -> Self {
        let mut client = Self::unopened(shell, options);
        client.open();
        client
    }

    pub fn open(&mut self) {
        let client = json!({"name": "test", "version": "1"});
        let opened = self.ask(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        );
        assert_eq!(opened["result"]["serverInfo"]["name"], "batonlog", "{opened}");
        self.line(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
    }

    pub fn line(&mut self, line: impl AsRef<[u8]>) {
        let stdin = self.running.child.stdin.as_mut().unwrap();
        stdin.write_all(line.as_ref()).and_then(|()| stdin.write_all(b"\n")).unwrap();
    }

    pub fn receive(&mut self) -> Value {
        self.lines.find(|message| message.get("method").is_none()).unwrap()
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.line(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
                .to_string(),
        );
        self.last_id
    }

    /// The answer must be the very next message.
    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let answer = self.receive();
        assert_eq!(answer["id"], id, "{answer}");
        answer
    }

    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub fn tools(&mut self) -> Value {
        self.ask("tools/list", json!({}))["result"]["tools"].take()
    }

    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments, false)
    }

    #[track_caller]
    pub fn fails(&mut self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments, true)
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value, is_error: bool) -> String {
        let answer = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(answer["result"]["isError"], is_error, "{answer}");
        result_text(&answer)
    }
}

pub fn result_text(answer: &Value) -> String {
    text(&answer["result"]["content"][0]["text"])
}

/// The tool call on the line of a result that begins with `label`.
#[track_caller]
pub fn suggested(result: &str, label: &str) -> (String, Value) {
    let line = result
        .lines()
        .find_map(|line| line.strip_prefix(label))
        .unwrap_or_else(|| panic!("{result}"));
    let (tool, arguments) = line.trim().split_once(' ').unwrap();
    (tool.to_owned(), serde_json::from_str(arguments).unwrap_or_else(|_| panic!("{line}")))
}
