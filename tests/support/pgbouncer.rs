//! A throwaway PgBouncer in transaction mode, in front of a throwaway server.

use std::{fs, net::TcpStream, process::Child, sync::LazyLock};

use super::{
    assertions::eventually,
    postgres_server::{self, Server, lasting_port, new_dir, watchdog},
};

/// Debian keeps the program here, which is not on every user's `PATH`.
pub const PATH: &str = "/usr/sbin:/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin";

static SHARED: LazyLock<Pooler> = LazyLock::new(|| Pooler::new(postgres_server::shared(), 40));

pub struct Pooler {
    pub port: u16,
    server_port: u16,
    /// A shell that stops the pooler once its stdin closes.
    watchdog: Child,
}

pub fn shared() -> &'static Pooler {
    &SHARED
}

impl Pooler {
    /// Its clients share this many sessions of the server, and get them in rotation.
    pub fn new(server: &Server, sessions: usize) -> Self {
        let (dir, port, server_port) = (new_dir(), lasting_port(), server.port);
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={server_port} user=baton\n[pgbouncer]\n\
             listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n\
             pool_mode = transaction\ndefault_pool_size = {sessions}\nserver_round_robin = 1\n\
             max_client_conn = 500\n"
        );
        fs::write(dir.join("pgbouncer.ini"), settings).unwrap();
        let script = r#"pgbouncer "$0/pgbouncer.ini" & read _; kill -KILL $!; wait; rm -rf "$0""#;
        let mut watchdog = watchdog(script);
        watchdog.arg(&dir).env("PATH", PATH);
        let pooler = Self { port, server_port, watchdog: watchdog.spawn().unwrap() };
        eventually("PgBouncer listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        pooler
    }

    /// The server's URL, changed to go through the pooler.
    pub fn url(&self, direct: &str) -> String {
        direct.replace(&format!(":{}/", self.server_port), &format!(":{}/", self.port))
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        self.watchdog.wait().unwrap();
    }
}
