//! Where a machine keeps credentials, which the sandbox hides.

use std::{
    env,
    path::{Path, PathBuf},
};

use crate::{checkout::file_kinds::read_start, system::RealPath};

/// These variables lead to a program that holds keys, or that acts outside the sandbox.
pub const AGENT_VARIABLES: &[&str] = &[
    "SSH_AUTH_SOCK",
    "SSH_AGENT_PID",
    "SSH_ASKPASS",
    "GIT_ASKPASS",
    "GPG_AGENT_INFO",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "DOCKER_HOST",
];

const IN_HOME: &str = ".ssh .gnupg .aws .azure .kube .docker .oci .password-store .pki .1password \
    .netrc .git-credentials .pgpass .pg_service.conf .postgresql .my.cnf .pypirc .vault-token .s3cfg \
    .boto .terraformrc .terraform.d/credentials.tfrc.json .cargo/credentials .cargo/credentials.toml \
    .gem/credentials .cache/huggingface/token .huggingface .claude/.credentials.json .claude.json \
    .claude/projects .codex/auth.json .codex/sessions .gemini .env .envrc .bash_history .zsh_history \
    .mozilla .thunderbird .batonlog-worktrees";
const IN_CONFIG_DIR: &str = "gh glab-cli hub gcloud op doctl rclone sops age github-copilot \
    git/credentials containers/auth.json pypoetry/auth.toml google-chrome chromium batonlog";
const IN_DATA_DIR: &str = "keyrings kwalletd opencode/auth.json uv/credentials batonlog \
    batonlog-remote batonlog-worktrees";
/// Tools need these, so they are hidden only if they have one of `SECRET_WORDS`, or a URL with a login.
const SETTINGS_IN_HOME: &str = ".npmrc .yarnrc .yarnrc.yml .m2/settings.xml .gradle/gradle.properties \
    .bundle/config .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .claude/settings.json .codex/config.toml";
const SECRET_WORDS: [&str; 5] = ["_auth", "token", "password", "secret", "api_key"];
const SETTINGS_BYTES: u64 = 1 << 20;

/// A variable names a file or a directory of credentials if its name ends with one of these.
const VARIABLE_ENDINGS: &str = "TOKEN_FILE KEY_FILE SECRET_FILE PASSWORD_FILE CREDENTIALS_FILE \
    CREDENTIALS SIGNING_KEY SSH_AUTH_SOCK PGPASSFILE KUBECONFIG NETRC GNUPGHOME DOCKER_CONFIG \
    GH_CONFIG_DIR XDG_RUNTIME_DIR";
/// Variables that move a tool's directory, each with the file of credentials in it.
const MOVED_DIRS: [(&str, &str); 4] = [
    ("CODEX_HOME", "auth.json"),
    ("CLAUDE_CONFIG_DIR", ".credentials.json"),
    ("CARGO_HOME", "credentials.toml"),
    ("CARGO_HOME", "credentials"),
];

/// Files and directories, which may not exist.
pub fn credentials() -> Vec<PathBuf> {
    let in_dir = |variable: &str, default: &str, names: &'static str| {
        let dirs = env::var_os(variable).map(PathBuf::from).into_iter().chain(in_home(default));
        dirs.flat_map(move |dir| names.split_whitespace().map(move |name| dir.join(name)))
            .collect::<Vec<_>>()
    };
    let names_one = |name: &str| VARIABLE_ENDINGS.split_whitespace().any(|it| name.ends_with(it));
    let named = env::vars_os().filter(|(name, _)| names_one(&name.to_string_lossy()));
    let named = named.flat_map(|(_, paths)| env::split_paths(&paths).collect::<Vec<_>>());
    let moved =
        MOVED_DIRS.iter().filter_map(|(it, file)| Some(PathBuf::from(env::var_os(it)?).join(file)));
    IN_HOME
        .split_whitespace()
        .filter_map(in_home)
        .chain(in_dir("XDG_CONFIG_HOME", ".config", IN_CONFIG_DIR))
        .chain(in_dir("XDG_DATA_HOME", ".local/share", IN_DATA_DIR))
        .chain(named)
        .chain(moved)
        .collect()
}

/// The files of settings that hold a credential.
pub fn settings_with_credentials() -> Vec<PathBuf> {
    let has_secret = |file: &PathBuf| {
        let text = read_start(file, SETTINGS_BYTES).unwrap_or_default().to_ascii_lowercase();
        // A line may only name the variable that holds the secret.
        String::from_utf8_lossy(&text).lines().filter(|line| !line.contains("${")).any(|line| {
            SECRET_WORDS.iter().any(|word| line.contains(word))
                || line.split_once("://").is_some_and(|(_, url)| {
                    url.split('/').next().is_some_and(|it| it.contains('@'))
                })
        })
    };
    let files = SETTINGS_IN_HOME.split_whitespace().filter_map(in_home);
    files.filter_map(|file| file.real_path().ok()).filter(has_secret).collect()
}

/// Whether `path` is one of the places above. It may be meant to be a file.
pub fn is_known_file(path: &Path) -> bool {
    let settings = SETTINGS_IN_HOME.split_whitespace().filter_map(in_home);
    settings.chain(credentials()).any(|known| known == path)
}

fn in_home(name: &str) -> Option<PathBuf> {
    env::home_dir().map(|home| home.join(name))
}
