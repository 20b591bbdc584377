//! Throwaway PostgreSQL servers. Each ends, and removes its files, when this process does.
//!
//! The benchmarks use this file too, so it needs nothing else of the tests.

#[cfg(unix)]
use std::os::unix::{fs::PermissionsExt, process::CommandExt};
use std::{
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicU16, AtomicUsize, Ordering::Relaxed},
    },
};

const NOBODY: u32 = 65534;
const SETTINGS: &str = "
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
max_connections = 300
fsync = off
dynamic_shared_memory_type = mmap
ssl = on
";

static PROGRAMS: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    if let Some(dir) = std::env::var_os("BATONLOG_TEST_POSTGRES") {
        return Some(dir.into());
    }
    let debian = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|version| version.path().join("bin"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    debian.chain(std::env::split_paths(&path)).find(|dir| dir.join("initdb").exists())
});
static SHARED: LazyLock<Server> = LazyLock::new(Server::new);

pub struct Server {
    pub port: u16,
    pub dir: PathBuf,
    /// A shell that stops the server once its stdin closes.
    watchdog: Child,
}

pub fn is_installed() -> bool {
    PROGRAMS.is_some()
}

pub fn path_of(program: &str) -> PathBuf {
    PROGRAMS.as_ref().unwrap().join(program)
}

pub fn shared() -> &'static Server {
    &SHARED
}

/// A free port below those that the system hands out, so that it stays free across a restart.
pub fn lasting_port() -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let next = || 12_000 + (std::process::id() % 400) as u16 * 50 + TAKEN.fetch_add(1, Relaxed);
    std::iter::repeat_with(next)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

/// A self-signed certificate for `localhost`, and its key.
pub fn write_certificate(certificate: &Path, key: &Path) {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    fs::write(certificate, made.cert.pem()).unwrap();
    fs::write(key, made.signing_key.serialize_pem()).unwrap();
    #[cfg(unix)]
    fs::set_permissions(key, fs::Permissions::from_mode(0o600)).unwrap();
}

impl Server {
    pub fn new() -> Self {
        let dir = new_dir();
        run(program("initdb")
            .args(["--no-sync", "-A", "trust", "-U", "baton", "-E", "UTF8", "--no-locale"])
            .arg(&dir));
        write_certificate(&dir.join("server.crt"), &dir.join("server.key"));
        #[cfg(unix)]
        chown_to_server(&dir.join("server.key"));
        let rules = "host all locked all scram-sha-256\nhost all all all trust\nhost replication all all trust\n";
        fs::write(dir.join("pg_hba.conf"), rules).unwrap();
        fs::write(dir.join("postgresql.conf"), SETTINGS).unwrap();
        Self::start(dir)
    }

    /// Starts a standby, which every later commit on this server waits for.
    pub fn synchronous_standby(&self) -> Self {
        let dir = new_dir();
        run(program("pg_basebackup")
            .args(["--no-sync", "-R", "-c", "fast", "-d", &self.database(), "-D"])
            .arg(&dir));
        let standby = Self::start(dir);
        self.sql("ALTER SYSTEM SET synchronous_standby_names = '*'").unwrap();
        self.sql("SELECT pg_reload_conf()").unwrap();
        self.await_answer("SELECT sync_state FROM pg_stat_replication", "sync");
        standby
    }

    /// Every later commit waits, until it is cancelled.
    pub fn require_an_absent_standby(&self) {
        self.sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'").unwrap();
        self.sql("SELECT pg_reload_conf()").unwrap();
        self.await_answer("SHOW synchronous_standby_names", "absent");
        // It is the checkpointer that tells the other processes to wait.
        self.sql("CHECKPOINT").unwrap();
    }

    /// The URL of a schema that nothing else uses.
    pub fn new_log(&self) -> String {
        static LOGS: AtomicUsize = AtomicUsize::new(0);
        format!("{}?sslmode=disable&schema=log_{}", self.database(), LOGS.fetch_add(1, Relaxed))
    }

    /// psql's stdout, or its stderr if it failed.
    pub fn sql(&self, sql: &str) -> Result<String, String> {
        let output =
            program("psql").args(["-XAtq", "-d", &self.database(), "-c", sql]).output().unwrap();
        let said = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(said(&output.stdout)) } else { Err(said(&output.stderr)) }
    }

    /// Kills all of its processes at once, as a power cut would.
    pub fn kill(&self) {
        let script = "pid=$(head -n 1 postmaster.pid); kill -STOP $pid; pkill -KILL -P $pid; kill -KILL $pid";
        run(Command::new("sh").args(["-c", script]).current_dir(&self.dir));
    }

    /// Sends a signal, such as `STOP` or `CONT`, to all of its processes.
    pub fn signal(&self, signal: &str) {
        let script = "pid=$(head -n 1 postmaster.pid); kill -$0 $pid; pkill -$0 -P $pid";
        run(Command::new("sh").args(["-c", script, signal]).current_dir(&self.dir));
    }

    pub fn major_version(&self) -> u32 {
        self.sql("SHOW server_version_num").unwrap().parse::<u32>().unwrap() / 10_000
    }

    fn await_answer(&self, sql: &str, answer: &str) {
        let started = std::time::Instant::now();
        while self.sql(sql).as_deref() != Ok(answer) {
            assert!(
                started.elapsed().as_secs() < 60,
                "{sql}: {:?}",
                fs::read_to_string(self.dir.join("log"))
            );
        }
    }

    fn database(&self) -> String {
        format!("postgres://baton@127.0.0.1:{}/postgres", self.port)
    }

    fn start(dir: PathBuf) -> Self {
        let port = lasting_port();
        let script =
            r#""$0" -D "$1" -p "$2" > "$1/log" 2>&1 & read _; kill -QUIT $!; wait; rm -rf "$1""#;
        let mut watchdog = watchdog(script);
        watchdog.arg(path_of("postgres")).arg(&dir).arg(port.to_string());
        let server = Self { port, dir, watchdog: watchdog.spawn().unwrap() };
        server.await_answer("SELECT 1", "1");
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.watchdog.wait().unwrap();
    }
}

fn program(name: &str) -> Command {
    as_server_user(Command::new(path_of(name)))
}

/// A shell that runs a server until its stdin closes. Ctrl-C does not reach it, so it can clean up.
pub fn watchdog(script: &str) -> Command {
    let mut shell = as_server_user(Command::new("sh"));
    shell.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    shell.process_group(0);
    shell
}

/// PostgreSQL refuses to run as root.
pub fn as_server_user(mut command: Command) -> Command {
    #[cfg(unix)]
    if is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.env_clear().env("PATH", "/usr/bin:/bin").current_dir("/");
    command
}

pub fn new_dir() -> PathBuf {
    let dir = tempfile::Builder::new().prefix("batonlog-pg-").tempdir_in("/tmp").unwrap().keep();
    #[cfg(unix)]
    fs::set_permissions(&dir, fs::Permissions::from_mode(0o700)).unwrap();
    #[cfg(unix)]
    chown_to_server(&dir);
    dir
}

#[cfg(unix)]
pub fn chown_to_server(path: &Path) {
    if is_root() {
        std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

#[cfg(unix)]
fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}
