//! Writing a first project file from the tools that a checkout uses.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::PathBuf,
};

use serde::Serialize;

use super::{file::FILE_NAME, reading::Project};
use crate::{
    checkout::{file_kinds::read_start, git::Repo},
    domain::{
        NextStep,
        error::{Code, Error, Result},
        phrase::phrase,
    },
    process::find_program,
    system::RealPath,
};

const AGENT_PROGRAMS: [&str; 3] = ["claude", "codex", "opencode"];
const MANIFEST_BYTES: u64 = 1 << 20;

#[derive(Serialize)]
pub struct Starter {
    pub path: String,
    /// The build tools that the checkout uses.
    pub tools: Vec<&'static str>,
    /// The agent programs on `PATH`.
    pub agents: Vec<&'static str>,
    pub content: String,
}

impl Starter {
    /// The tools whose commands the file has, and that are not on `PATH`.
    pub fn missing_tools(&self) -> impl Iterator<Item = &str> {
        let programs = self.tools.iter().map(|tool| if *tool == "pip" { "python3" } else { tool });
        programs.filter(|program| find_program(program.as_ref()).is_none())
    }
}

/// What one build tool adds to the file. Each list has spaces between its items.
#[derive(Default)]
struct Recipe {
    tool: &'static str,
    setup: Option<String>,
    setup_when: &'static str,
    keep: String,
    check: Option<String>,
    writable: &'static str,
}

struct Checkout {
    top: PathBuf,
    tracked: Vec<String>,
}

/// Writes the file at `path`, or by default at the top of the checkout. It never replaces one.
pub fn write_starter(repo: &Repo, path: Option<PathBuf>) -> Result<Starter> {
    let checkout = Checkout { top: repo.top.clone(), tracked: repo.tracked_at_top()? };
    let mut recipes: Vec<_> =
        [cargo, node, python, go].iter().filter_map(|recipe| recipe(&checkout)).collect();
    if recipes.iter().all(|recipe| recipe.check.is_none()) {
        recipes.extend(make(&checkout));
    }
    let mut agents = AGENT_PROGRAMS.to_vec();
    agents.retain(|name| find_program(name.as_ref()).is_some());
    let content = content(&repo.name(), &recipes, &agents);
    let path = path.unwrap_or_else(|| Project::path_in(repo));
    Project::parse(path.clone(), content.clone())?;
    match File::create_new(&path).and_then(|mut file| file.write_all(content.as_bytes())) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Err(Error::new(
            Code::AlreadyExists,
            format!("{} already exists, and is left as it is", path.display()),
            phrase!["Edit it, and check it with ", NextStep::Doctor, "."],
        )),
        Err(cause) => Err(Error::io(format!("write {}", path.display()), &cause)),
        Ok(()) => {
            let tools = recipes.iter().map(|recipe| recipe.tool).collect();
            Ok(Starter { path: path.display().to_string(), tools, agents, content })
        }
    }
}

fn content(project: &str, recipes: &[Recipe], agents: &[&str]) -> String {
    let quoted = |text: &str| toml_edit::Value::from(text).to_string();
    let list = |part: fn(&Recipe) -> &str| {
        let items = recipes.iter().flat_map(|recipe| part(recipe).split_whitespace());
        items.collect::<toml_edit::Array>()
    };
    let setup: Vec<_> = recipes.iter().filter_map(|recipe| recipe.setup.as_deref()).collect();
    let setup = match &setup[..] {
        [] => "# setup = \"./install-dependencies\"".to_owned(),
        steps => format!("setup = {}", quoted(&steps.join(" && "))),
    };
    let check = |recipe: &Recipe| {
        let run = quoted(recipe.check.as_ref()?);
        Some(format!("[[check]]\nname = \"{}\"\nrun = {run}\ntimeout = \"10m\"\n", recipe.tool))
    };
    let checks = match recipes.iter().filter_map(check).collect::<Vec<_>>().join("\n") {
        none if none.is_empty() => "# [[check]]\n# run = \"./run-tests\"\n".to_owned(),
        checks => checks,
    };
    let agents = agent_tables(agents);
    let (setup_when, keep) = (list(|it| it.setup_when), list(|it| &it.keep));
    format!(
        "# Commit {FILE_NAME}, so that everybody's tasks get the same checks.
project = {}

[worktree]
# Prepares a worktree for an agent or a check.
{setup}
# In a reused worktree, it runs again only if one of these has changed.
setup_when = {setup_when}
# Ignored paths that survive to a worktree's next use.
keep = {keep}

# Each check is added to every task that is created here.
{checks}
# Checks and set-up can write only to their worktree and to `writable`.
[sandbox]
mode = \"auto\"    # or \"required\", or \"off\"
network = false  # for checks; set-up always has it
writable = {}

# A run starts these. Nobody reviews their own work.
{agents}
# What the agents may cost, in US dollars.
[budget]
# task_usd = 5
# day_usd = 50
",
        quoted(project),
        list(|recipe| recipe.writable),
    )
}

/// Several agents review each other's work. A single one is reviewed by a second run of its program.
fn agent_tables(programs: &[&str]) -> String {
    let table = |name: &str, program: &str, roles: &str| {
        let edits = if roles.contains("work") { "allow_edits = true\n" } else { "" };
        let price = match program {
            "codex" => {
                "# It reports no cost, so a budget needs its price for a million tokens.\n\
                        # price = { input = 1.25, cached_input = 0.125, output = 10 }\n"
            }
            _ => "",
        };
        format!(
            "[[agent]]\nname = \"{name}\"\nrunner = \"{program}\"\nroles = [{roles}]\n{edits}{price}"
        )
    };
    match programs {
        [] => table("claude", "claude", r#""work""#)
            .lines()
            .map(|line| format!("# {line}\n"))
            .collect(),
        [only] => {
            table(only, only, r#""work""#)
                + "\n"
                + &table(&format!("{only}-reviewer"), only, r#""review""#)
        }
        _ => programs
            .iter()
            .map(|it| table(it, it, r#""work", "review""#))
            .collect::<Vec<_>>()
            .join("\n"),
    }
}

fn cargo(checkout: &Checkout) -> Option<Recipe> {
    let is_locked = checkout.tracks("Cargo.lock");
    let is_workspace = checkout.text_of("Cargo.toml")?.contains("[workspace]");
    Some(Recipe {
        tool: "cargo",
        setup: Some("cargo fetch".into()),
        setup_when: "Cargo.toml Cargo.lock",
        keep: if is_locked { "target" } else { "target Cargo.lock" }.into(),
        check: Some(if is_workspace { "cargo test --workspace" } else { "cargo test" }.into()),
        writable: "~/.cargo/registry ~/.cargo/git",
    })
}

fn node(checkout: &Checkout) -> Option<Recipe> {
    let package: serde_json::Value =
        serde_json::from_str(checkout.text_of("package.json")?.trim_start_matches('\u{feff}'))
            .unwrap_or_default();
    let manager = package["packageManager"].as_str().unwrap_or_default();
    let uses = |tool: &str, lock: &str| manager.starts_with(tool) || checkout.has(lock);
    let (tool, setup, setup_when, writable) = if uses("pnpm", "pnpm-lock.yaml") {
        let caches = "~/.local/share/pnpm/store ~/.cache/pnpm ~/.cache/node";
        ("pnpm", "pnpm install", "package.json pnpm-lock.yaml", caches)
    } else if uses("yarn", "yarn.lock") {
        let caches = "~/.cache/yarn ~/.yarn/berry ~/.cache/node";
        ("yarn", "yarn install", "package.json yarn.lock", caches)
    } else if checkout.tracks("package-lock.json") {
        ("npm", "npm ci", "package.json package-lock.json", "~/.npm")
    } else {
        ("npm", "npm install --no-package-lock", "package.json", "~/.npm")
    };
    // `npm init` writes a test script that only fails.
    let test = package["scripts"]["test"].as_str().filter(|it| !it.contains("no test specified"));
    let keep = match checkout.has(".yarnrc.yml") {
        true => "node_modules .pnp.* .yarn/cache .yarn/unplugged .yarn/install-state.gz",
        false => "node_modules",
    };
    let (setup, check) = (Some(setup.into()), test.map(|_| format!("{tool} test")));
    Some(Recipe { tool, setup, setup_when, keep: keep.into(), check, writable })
}

fn python(checkout: &Checkout) -> Option<Recipe> {
    let manifest = checkout.text_of("pyproject.toml").unwrap_or_default();
    let is_package = ["[project]", "[build-system]"].iter().any(|it| manifest.contains(it))
        || checkout.has("setup.py");
    let lists =
        "requirements.txt requirements-dev.txt requirements-test.txt requirements/tests.txt";
    let lists = lists.split(' ').filter(|list| checkout.has(list));
    let wanted = lists.map(|list| format!(" -r {list}")).collect::<String>()
        + if is_package { " -e ." } else { "" };
    let is_test = |name: &String| ["test", "tests"].contains(&&**name) || name.starts_with("test_");
    let has_tests = manifest.contains("pytest") || checkout.tracked.iter().any(is_test);
    let recipe = Recipe {
        keep: ".venv *.egg-info".into(),
        check: has_tests.then(|| ".venv/bin/python -m pytest".into()),
        ..Recipe::default()
    };
    if checkout.has("uv.lock") {
        let pytest = if has_tests { " && uv pip install pytest" } else { "" };
        let (setup, setup_when) =
            (Some(format!("uv sync --frozen{pytest}")), "pyproject.toml uv.lock");
        let writable = "~/.cache/uv ~/.local/share/uv/python";
        return Some(Recipe { tool: "uv", setup, setup_when, writable, ..recipe });
    }
    let pytest = if has_tests { " pytest" } else { "" };
    (!wanted.is_empty()).then(|| Recipe {
        tool: "pip",
        setup: Some(format!("python3 -m venv .venv && .venv/bin/pip install -q{wanted}{pytest}")),
        setup_when: "pyproject.toml setup.py setup.cfg requirements*",
        writable: "~/.cache/pip",
        ..recipe
    })
}

fn go(checkout: &Checkout) -> Option<Recipe> {
    checkout.has("go.mod").then(|| Recipe {
        tool: "go",
        setup: Some("go mod download".into()),
        setup_when: "go.mod go.sum",
        check: Some("go test ./...".into()),
        writable: "~/go/pkg ~/.cache/go-build",
        ..Recipe::default()
    })
}

fn make(checkout: &Checkout) -> Option<Recipe> {
    let rules =
        ["GNUmakefile", "makefile", "Makefile"].iter().find_map(|it| checkout.text_of(it))?;
    let targets = rules.lines().filter(|line| !line.starts_with(['\t', '#']));
    let targets = targets.filter_map(|line| line.split_once(':'));
    let targets: Vec<_> = targets
        .filter(|(_, rest)| !rest.starts_with('='))
        .flat_map(|(names, _)| names.split_whitespace())
        .collect();
    let check = match ["test", "check"].iter().find(|name| targets.contains(name)) {
        Some(target) => format!("make {target}"),
        None => "make".to_owned(),
    };
    Some(Recipe { tool: "make", check: Some(check), ..Recipe::default() })
}

impl Checkout {
    fn has(&self, name: &str) -> bool {
        fs::exists(self.top.join(name)).unwrap_or(false)
    }

    fn tracks(&self, name: &str) -> bool {
        self.tracked.iter().any(|tracked| tracked == name)
    }

    fn text_of(&self, name: &str) -> Option<String> {
        let bytes = read_start(&self.top.join(name).real_path().ok()?, MANIFEST_BYTES)?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}
