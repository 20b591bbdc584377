//! Finding and reading the project file.

use std::{
    fs::File,
    io::Read,
    ops::Range,
    path::{Path, PathBuf},
};

use toml_edit::Document;

use super::{
    file::{FILE_NAME, SandboxMode, Settings},
    unknown_key,
};
use crate::{
    checkout::git::Repo,
    client::{key_files, read_signers},
    domain::{
        Agent,
        error::{Error, Result},
        limits,
        signing::signers::Signers,
        text,
    },
};

/// The text must also fit in an environment variable, which is how `work` gives it to its jobs.
const FILE_BYTES: usize = 64 << 10;

/// A project's settings. With no file, they are the defaults.
#[derive(Debug, Clone, Default)]
pub struct Project {
    pub settings: Settings,
    pub file: Option<ProjectFile>,
}

#[derive(Debug, Clone)]
pub struct ProjectFile {
    pub path: PathBuf,
    pub text: String,
}

impl Project {
    /// The project of a checkout. In a worktree that batonlog made, it is the original checkout's, so
    /// that no delivery supplies it.
    pub fn of(repo: Option<&Repo>) -> Result<Self> {
        match repo.map(Self::path_in).filter(|path| path.symlink_metadata().is_ok()) {
            Some(path) => Self::read(&path),
            None => Ok(Self::default()),
        }
    }

    /// Where the project file of `repo` is, or would be.
    pub fn path_in(repo: &Repo) -> PathBuf {
        let origin = repo.origin();
        origin.project_file.unwrap_or_else(|| origin.checkout.join(FILE_NAME))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let subject = path.display().to_string();
        let unreadable = |cause| Error::io(format!("read {subject}"), &cause);
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        limits::check_size(&subject, bytes.len(), FILE_BYTES)
            .map_err(|error| Error { hint: "Move long commands into scripts.".into(), ..error })?;
        let text = text::decode(bytes).map_err(|error| error.about(&subject))?;
        Self::parse(std::path::absolute(path).map_err(unreadable)?, text)
    }

    pub fn parse(path: PathBuf, text: String) -> Result<Self> {
        let fault = |span: Option<Range<usize>>, problem: &str, hint: &str| {
            let line = text.as_bytes()[..span.map_or(0, |span| span.start).min(text.len())]
                .split(|byte| *byte == b'\n')
                .count();
            let message = format!("{}, line {line}: {}", path.display(), problem.trim());
            Error::invalid(message, hint).with("line", line)
        };
        let document = Document::parse(&*text).map_err(|cause| {
            let hint = "Correct it. The file is TOML, in which text goes between straight quotes.";
            fault(cause.span(), cause.message(), hint)
        })?;
        let is_single_table = |key: &&str| document.get(key).is_some_and(|it| it.is_table());
        let settings: Settings = toml_edit::de::from_str(&text).map_err(|cause| {
            match unknown_key::first_in(document.as_table()) {
                Some(key) => fault(key.span, &key.problem, &key.hint),
                None => match ["check", "agent"].into_iter().find(is_single_table) {
                    Some(key) => fault(
                        document.key(key).and_then(|key| key.span()),
                        &format!("{key} must be a list"),
                        &format!("Begin each {key} with [[{key}]]."),
                    ),
                    None => fault(cause.span(), cause.message(), "Correct that value."),
                },
            }
        })?;
        limits::check_count("checks", settings.checks.len(), limits::LIST_ITEMS)
            .map_err(|error| error.about(path.display().to_string()))?;
        Ok(Self { settings, file: Some(ProjectFile { path, text }) })
    }

    /// A path that the file names. `~` is the home directory, and a relative path starts beside the file.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let (start, rest) = match path.strip_prefix("~") {
            Ok(rest) => (std::env::home_dir(), rest),
            Err(_) => (self.file.as_ref().and_then(|it| it.path.parent().map(Into::into)), path),
        };
        start.unwrap_or_default().join(rest)
    }

    /// The key that the file gives to the agent of this name.
    pub fn signing_key_of(&self, name: &Agent) -> Option<PathBuf> {
        let Settings { agents, land, .. } = &self.settings;
        let own =
            agents.iter().find(|agent| agent.name == *name).and_then(|it| it.signing_key.as_ref());
        let of_lander = land.signing_key.as_ref().filter(|_| land.agent.as_ref() == Some(name));
        own.or(of_lander).map(|file| self.resolve(file))
    }

    /// The files of the tokens and the keys that it names.
    pub fn secret_files(&self) -> Vec<PathBuf> {
        let Settings { agents, land, .. } = &self.settings;
        let of_agents = agents.iter().flat_map(|agent| [&agent.token_file, &agent.signing_key]);
        let named = of_agents.chain([&land.token_file, &land.signing_key]).flatten();
        named.flat_map(|file| key_files(&self.resolve(file))).collect()
    }

    pub fn signers(&self) -> Result<Option<Signers>> {
        self.settings
            .land
            .signers
            .as_ref()
            .map(|file| read_signers(&self.resolve(file)))
            .transpose()
    }

    /// The same project, with the mode that `--sandbox` gave, if it did.
    pub fn with_sandbox(mut self, mode: Option<SandboxMode>) -> Self {
        self.settings.sandbox.mode = mode.or(self.settings.sandbox.mode);
        self
    }

    /// With no file and no option, nobody has asked for a sandbox.
    pub fn sandbox_mode(&self) -> SandboxMode {
        let default = if self.file.is_some() { SandboxMode::Auto } else { SandboxMode::Off };
        self.settings.sandbox.mode.unwrap_or(default)
    }
}
