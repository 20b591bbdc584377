//! Telling a worker's files from build output, a harness's litter, and credentials.
//!
//! Each `path` is relative to `top`, the top of a checkout.

use std::{
    ffi::OsStr,
    fs,
    io::Read,
    path::{Component, Path},
};

use crate::system::{self, RealPath};

/// What the harnesses and file managers write for themselves, in any directory.
const LITTER: &str = ".claude/settings.local.json .claude/scheduled_tasks.lock \
    .claude/scheduled_tasks.json .opencode/.gitignore .opencode/bun.lock .opencode/node_modules \
    .aider.chat.history.md .aider.input.history .aider.tags.cache.v3 .aider.tags.cache.v4 \
    .DS_Store Thumbs.db .batonlog-new";
/// A sandbox mounts over these names to protect them. Where no file was there, an empty one stays.
const MOUNT_POINTS: &str = ".bash_profile .bashrc .profile .zprofile .zshrc .gitconfig .gitmodules \
    .ripgreprc .mcp.json .idea .vscode .codex .agents .claude .claude/agents .claude/commands \
    .claude/hooks .claude/skills .claude/settings.json";

/// Tools make these wherever they run.
const OUTPUT_NAMES: &str = "node_modules bower_components __pycache__ __pypackages__ .venv .tox \
    .nox .eggs .pytest_cache .mypy_cache .ruff_cache .hypothesis .ipynb_checkpoints htmlcov \
    .coverage coverage.xml .nyc_output .eslintcache .cache .parcel-cache .turbo .next .nuxt .vite \
    .svelte-kit .angular .yarn .pnpm-store .gradle .kotlin .dart_tool .build .stack-work \
    dist-newstyle _build .zig-cache zig-out .terraform .bundle CMakeFiles CMakeCache.txt Pods \
    DerivedData Cargo.lock package-lock.json yarn.lock pnpm-lock.yaml bun.lock uv.lock poetry.lock \
    Gemfile.lock composer.lock next-env.d.ts coverage.out cover.out lcov.info junit.xml";
const OUTPUT_EXTENSIONS: &str = "o a lib so dylib dll exe pdb d gcda gcno profraw profdata pyc pyo \
    pyd class beam hi rlib tsbuildinfo swp";
/// Files with these are output too, except among a project's test data.
const DATA_EXTENSIONS: &str = "log map obj tmp pid";
const TEST_DIRECTORIES: &str = "test tests spec testdata fixtures __fixtures__ examples samples";
/// These are build output at the top of a project, and may well be source anywhere else.
const PROJECT_OUTPUT_NAMES: &str = "target build dist out obj coverage vendor deps";
/// At the top of a project, all that these hold is output, except for files of source code.
const SCRATCH_NAMES: &str = "tmp log logs";
const SOURCE_EXTENSIONS: &str =
    "c cc cpp h hpp cs go java js jsx ts tsx kt md php py rb rs sh sql swift";
const MANIFESTS: &str = "Cargo.toml package.json pyproject.toml setup.py go.mod pom.xml build.gradle \
    build.gradle.kts CMakeLists.txt Makefile composer.json Gemfile mix.exs";
/// .NET puts its output in `bin` and `obj`, beside a file with one of these.
const DOTNET_EXTENSIONS: &str = "csproj fsproj vbproj";
/// A directory that holds one of these is a cache or a Python environment.
const OUTPUT_MARKERS: &str = "CACHEDIR.TAG pyvenv.cfg CMakeCache.txt";

const CREDENTIAL_NAMES: &str = ".env .envrc .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .htpasswd \
    .git-credentials .dockercfg .vault-token .s3cfg .my.cnf .secrets .token kubeconfig credentials \
    id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk auth.json token.json \
    env.local";
const CREDENTIAL_PATHS: &str = ".docker/config.json .kube/config .config/gh/hosts.yml";
const CREDENTIAL_EXTENSIONS: &str =
    "env pem key p8 p12 pfx ppk jks keystore kdbx token secret secrets tfstate tfvars kubeconfig";
/// A file of settings whose name has one of these words holds credentials.
const CREDENTIAL_WORDS: &str =
    "secret credential password service-account service_account serviceaccount";
const SETTINGS_EXTENSIONS: &str = "json yaml yml toml ini cfg conf properties txt";
const EXAMPLE_WORDS: &str = "example sample template dist defaults schema";

/// Git looks this far into a file for a NUL, to tell whether it is binary.
const SNIFFED_BYTES: u64 = 8000;

/// Whether a harness wrote this new file for itself.
pub fn is_litter(top: &Path, path: &Path) -> bool {
    let is_empty =
        || top.join(path).symlink_metadata().is_ok_and(|it| it.is_file() && it.len() == 0);
    path.ancestors().any(|path| LITTER.split_whitespace().any(|name| path.ends_with(name)))
        || MOUNT_POINTS.split_whitespace().any(|name| path.ends_with(name)) && is_empty()
}

/// Whether this is a device, a pipe or a socket, such as the `/dev/null` that a sandbox mounts over
/// a file.
pub fn is_device(top: &Path, path: &Path) -> bool {
    top.join(path)
        .symlink_metadata()
        .is_ok_and(|it| !(it.is_file() || it.is_dir() || it.is_symlink()))
}

/// Whether a build, a test run or a package manager made this ignored file or directory.
///
/// `holds_source` says whether git tracks source in a directory. One such as `build` is then no output.
pub fn is_build_output(
    top: &Path,
    path: &Path,
    holds_source: &mut dyn FnMut(&Path) -> bool,
) -> bool {
    let whole = top.join(path);
    let is_named = |names: &str, dir: &Path| {
        let in_project = |parent: &Path| parent == "" || holds(&top.join(parent), MANIFESTS);
        is_one_of(names, dir.file_name()) && dir.parent().is_some_and(in_project)
    };
    // A directory that ignores itself, as pytest's cache does, is listed by git file by file.
    let is_output_dir = |dir: &Path| {
        dir != ""
            && (is_one_of(OUTPUT_NAMES, dir.file_name())
                || dir.ends_with(".husky/_")
                || is_one_of("egg-info", dir.extension())
                || is_dotnet_output(&top.join(dir))
                || is_named(PROJECT_OUTPUT_NAMES, dir) && (dir == path || !holds_source(dir)))
    };
    let is_marked = |dir: &Path| dir != "" && holds(&top.join(dir), OUTPUT_MARKERS);
    if path.ancestors().skip(usize::from(!whole.is_dir())).any(is_output_dir)
        || is_one_of(OUTPUT_NAMES, path.file_name())
    {
        true
    } else if whole.is_dir() {
        is_marked(path)
    } else {
        let is_test_data = || path.iter().any(|name| is_one_of(TEST_DIRECTORIES, Some(name)));
        is_one_of(OUTPUT_EXTENSIONS, path.extension())
            || is_one_of(DATA_EXTENSIONS, path.extension()) && !is_test_data()
            || !is_one_of(SOURCE_EXTENSIONS, path.extension())
                && path.ancestors().skip(1).any(|dir| is_named(SCRATCH_NAMES, dir))
            || is_compiled_program(&whole)
    }
}

pub fn is_named_like_credential(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_settings = is_one_of(SETTINGS_EXTENSIONS, path.extension());
    let is_example =
        name.split(['.', '-', '_']).any(|it| is_one_of(EXAMPLE_WORDS, Some(it.as_ref())));
    !is_example
        && (is_one_of(CREDENTIAL_NAMES, path.file_name())
            || is_one_of(CREDENTIAL_EXTENSIONS, path.extension())
            || CREDENTIAL_PATHS.split_whitespace().any(|end| path.ends_with(end))
            || [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start))
            || [".tfstate.", ".tfvars."].iter().any(|middle| name.contains(middle))
            || is_settings && CREDENTIAL_WORDS.split_whitespace().any(|word| name.contains(word)))
}

/// Whether this is a symbolic link whose target is not in the checkout, or would not be in another
/// clone.
pub fn is_link_to_outside(top: &Path, path: &Path) -> bool {
    fs::read_link(top.join(path)).is_ok_and(|target| {
        let real = top.join(path).real_path();
        leads_outside(path, &target) || real.is_ok_and(|real| !real.starts_with(top))
    })
}

/// Whether a link at `path` to `target` leaves the checkout, or enters git's own directory.
pub fn leads_outside(path: &Path, target: &Path) -> bool {
    let mut depth = path.iter().count().saturating_sub(1);
    for step in target.components() {
        match step {
            Component::Normal(name) if name != ".git" => depth += 1,
            Component::ParentDir if depth > 0 => depth -= 1,
            Component::CurDir => {}
            _ => return true,
        }
    }
    false
}

pub fn is_executable(file: &fs::Metadata) -> bool {
    system::mode_of(&file.permissions()).map_or(!file.is_file(), |mode| mode & 0o100 != 0)
}

/// The first `most_bytes` of a regular file.
pub fn read_start(file: &Path, most_bytes: u64) -> Option<Vec<u8>> {
    file.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    let mut start = Vec::new();
    fs::File::open(file).ok()?.take(most_bytes).read_to_end(&mut start).ok()?;
    Some(start)
}

fn is_dotnet_output(dir: &Path) -> bool {
    let is_project = |entry: fs::DirEntry| is_one_of(DOTNET_EXTENSIONS, entry.path().extension());
    is_one_of("bin obj", dir.file_name())
        && fs::read_dir(dir.with_file_name("")).into_iter().flatten().flatten().any(is_project)
}

fn holds(dir: &Path, names: &str) -> bool {
    names.split_whitespace().any(|name| dir.join(name).exists())
}

fn is_compiled_program(file: &Path) -> bool {
    file.symlink_metadata().is_ok_and(|file| is_executable(&file))
        && read_start(file, SNIFFED_BYTES).is_some_and(|start| start.contains(&0))
}

fn is_one_of(names: &str, name: Option<&OsStr>) -> bool {
    name.is_some_and(|name| names.split_whitespace().any(|known| name == known))
}
