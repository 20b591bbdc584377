//! A running hub, and bare HTTP to it.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use serde_json::Value;

use super::{assertions::DEADLINE, json::text, process::Running, shell::Shell};

pub struct Hub {
    pub url: String,
    pub running: Running,
}

pub type Response = ureq::http::Response<ureq::Body>;

/// Makes a token in the store that `owner` opens.
pub fn token(owner: &Shell, agent: &str, role: &str) -> String {
    text(
        &owner.json(&format!(
            "token create --role {role} --for={}",
            shlex::try_quote(agent).unwrap()
        ))["token"],
    )
}

impl Hub {
    /// On any free port, unless `options` name one.
    pub fn start(owner: &Shell, options: &str) -> Self {
        let listen = if options.contains("--listen") { "" } else { "--listen 127.0.0.1:0" };
        let mut running = owner.spawn(&format!("serve --json {listen} {options}"));
        let first = running.lines().next().unwrap();
        Self { url: first["url"].as_str().unwrap_or_else(|| panic!("{first}")).to_owned(), running }
    }

    /// The same shell as a client of this hub, identified only by the token.
    pub fn client(&self, shell: &Shell, token: &str) -> Shell {
        shell
            .env("BATONLOG_STORE", &self.url)
            .env("BATONLOG_TOKEN", token)
            .env("BATONLOG_AGENT", "")
    }

    /// `route` is a method and a path.
    pub fn send(
        &self,
        route: &str,
        token: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Response {
        let (method, path) = route.split_once(' ').unwrap();
        let mut request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let bearer = format!("Bearer {token}");
        for (name, value) in
            headers.iter().chain((!token.is_empty()).then_some(&("authorization", &*bearer)))
        {
            request = request.header(*name, *value);
        }
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_per_read(Some(DEADLINE));
        let agent = config.build().new_agent();
        match method {
            "GET" => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.body(body).unwrap()),
        }
        .unwrap()
    }

    /// Sends a request's head and the start of its body, and returns the connection without reading.
    pub fn begin(&self, route: &str, token: &str, headers: &str, body: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        let head = format!(
            "{route} HTTP/1.1\r\nhost: hub\r\nauthorization: Bearer {token}\r\n{headers}\r\n"
        );
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        stream
    }

    /// The most memory that the hub has had, or `None` on a system that does not say.
    pub fn peak_mb(&self) -> Option<u64> {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.running.child.id())).ok()?;
        let kib: u64 = status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse().ok()?;
        Some(kib * 1024 / 1_000_000)
    }

    /// The status, and the JSON of the reply.
    pub fn post(&self, operation: &str, token: &str, request: &Value) -> (u16, Value) {
        let response =
            self.send(&format!("POST /v1/{operation}"), token, &[], request.to_string().as_bytes());
        (response.status().as_u16(), serde_json::from_str(&body_of(response)).unwrap())
    }

    /// The events of a stream, until it ends.
    pub fn events(
        &self,
        path: &str,
        token: &str,
        headers: &[(&str, &str)],
    ) -> impl Iterator<Item = Value> + use<> {
        let response = self.send(&format!("GET {path}"), token, headers, b"");
        assert_eq!(
            (response.status().as_u16(), response.headers()["content-type"].as_bytes()),
            (200, &b"text/event-stream"[..])
        );
        let mut lines =
            BufReader::new(response.into_body().into_reader()).lines().map(Result::unwrap);
        let started = std::time::Instant::now();
        std::iter::from_fn(move || {
            // Heartbeats alone would keep a read from ever timing out.
            let id = lines
                .by_ref()
                .inspect(|_| assert!(started.elapsed() < 2 * DEADLINE))
                .find(|line| line.starts_with("id: "))?;
            assert_eq!(lines.next().unwrap(), "event: logstream");
            let event: Value =
                serde_json::from_str(lines.next().unwrap().strip_prefix("data: ").unwrap())
                    .unwrap();
            assert_eq!(event["id"], id[4..]);
            Some(event)
        })
    }
}

pub fn body_of(response: Response) -> String {
    std::io::read_to_string(response.into_body().into_reader()).unwrap()
}

/// Reads a response's head from a bare connection, and nothing of its body.
pub fn head_of(stream: &mut TcpStream) -> String {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        head.extend(byte);
    }
    String::from_utf8(head).unwrap()
}
