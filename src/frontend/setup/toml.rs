//! Editing Codex's `config.toml` in place, keeping its comments and its layout.

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::{
    file::{cannot_edit, server_name_taken},
    registration::{Invocation, TOOL_LIMIT_S, runs_batonlog},
};
use crate::domain::error::Result;

const SECTION: &str = "mcp_servers";
/// Codex gives a server only the variables that are listed. These tell the server that its agent was
/// launched, as whom, and for which task.
const LAUNCHERS_VARIABLES: [&str; 8] = [
    "BATONLOG_LAUNCHED",
    "BATONLOG_LAUNCHED_READ_ONLY",
    "BATONLOG_STORE",
    "BATONLOG_AGENT",
    "BATONLOG_TASK",
    "BATONLOG_CLAIM",
    "BATONLOG_TOKEN",
    "BATONLOG_TOKEN_FILE",
];

pub fn with_server(text: &str, run: Option<&Invocation>) -> Result<String> {
    let mut document: DocumentMut =
        text.parse().map_err(|cause| cannot_edit(format!("it is not valid TOML: {cause}")))?;
    let before = document.to_string();
    let earlier = document.get(SECTION).and_then(|servers| servers.get("batonlog"));
    match (run, earlier.map(|earlier| is_ours(earlier, run))) {
        (Some(_), Some(false)) => return Err(server_name_taken()),
        (Some(run), _) => register(&mut document, run)?,
        (None, Some(true)) => remove(&mut document),
        (None, _) => {}
    }
    let after = document.to_string();
    Ok(if after == before { text.to_owned() } else { after })
}

fn is_ours(entry: &Item, run: Option<&Invocation>) -> bool {
    let args =
        entry.get("args").and_then(Item::as_array).into_iter().flatten().filter_map(Value::as_str);
    let words = entry.get("command").and_then(Item::as_str).into_iter().chain(args);
    runs_batonlog(&words.map(str::to_owned).collect::<Vec<_>>(), "mcp", run)
}

fn register(document: &mut DocumentMut, run: &Invocation) -> Result<()> {
    let is_new = document.get(SECTION).and_then(|servers| servers.get("batonlog")).is_none();
    // Comments at the end of the file belong to what is above them, and must stay before our table.
    let last_comments = document.trailing().as_str().unwrap_or_default().to_owned();
    let servers = document.entry(SECTION).or_insert_with(|| {
        let mut servers = Table::new();
        servers.set_implicit(true);
        Item::Table(servers)
    });
    let is_inline = servers.is_inline_table();
    let servers = servers
        .as_table_like_mut()
        .ok_or_else(|| cannot_edit(format!("its {SECTION} is not a table")))?;
    if is_new {
        let mut own = Table::new();
        own.set_position(Some(isize::MAX));
        if !last_comments.is_empty() {
            own.decor_mut().set_prefix(format!("{last_comments}\n"));
        }
        servers.insert(
            "batonlog",
            if is_inline { Item::Value(own.into_inline_table().into()) } else { Item::Table(own) },
        );
    }
    let own = servers
        .get_mut("batonlog")
        .and_then(Item::as_table_like_mut)
        .ok_or_else(server_name_taken)?;
    let earlier = own.get("args").and_then(Item::as_array).into_iter().flatten();
    let earlier: Vec<_> = earlier.filter_map(|arg| Some(arg.as_str()?.to_owned())).collect();
    let args = run.server_args_after(&earlier);
    if own.get("command").and_then(Item::as_str) != Some(&run.program) {
        set(own, "command", run.program.as_str().into());
    }
    if args != earlier {
        set(own, "args", Array::from_iter(args).into());
    }
    if !own.contains_key("tool_timeout_sec") {
        set(own, "tool_timeout_sec", TOOL_LIMIT_S.into());
    }
    let forwarded = own.entry("env_vars").or_insert(Item::Value(Array::new().into()));
    let forwarded = forwarded.as_array_mut();
    let forwarded =
        forwarded.ok_or_else(|| cannot_edit("its env_vars is not a list".to_owned()))?;
    for name in LAUNCHERS_VARIABLES {
        if !forwarded.iter().any(|listed| listed.as_str() == Some(name)) {
            forwarded.push(name);
        }
    }
    if is_new && !is_inline {
        document.set_trailing("");
    }
    Ok(())
}

fn remove(document: &mut DocumentMut) {
    let Some(servers) = document.get_mut(SECTION).and_then(Item::as_table_like_mut) else { return };
    // The comments above our table are the user's.
    let removed = servers.remove("batonlog");
    let above = removed
        .as_ref()
        .and_then(|own| own.as_table()?.decor().prefix()?.as_str())
        .unwrap_or_default();
    if above.contains('#') {
        let trailing = document.trailing().as_str().unwrap_or_default();
        let above = above.strip_suffix('\n').filter(|rest| rest.ends_with('\n')).unwrap_or(above);
        document.set_trailing(format!("{above}{trailing}"));
    }
}

/// Sets a value, and keeps any comment beside the old one.
fn set(table: &mut dyn TableLike, name: &str, mut value: Value) {
    match table.get_mut(name).and_then(Item::as_value_mut) {
        Some(earlier) => {
            *value.decor_mut() = earlier.decor().clone();
            *earlier = value;
        }
        None => drop(table.insert(name, Item::Value(value))),
    }
}
