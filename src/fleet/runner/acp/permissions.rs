//! Answering an agent's requests for permission, with nobody there to ask.

use std::{
    collections::HashMap,
    path::{Component, Path, PathBuf},
};

use agent_client_protocol_schema::v1::{
    PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    SelectedPermissionOutcome, ToolCallContent, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use serde_json::json;

use crate::{
    domain::{hash, text::preview},
    fleet::runner::{
        adapter::Start,
        assignment::Access,
        findings::{Findings, text, tool_line},
    },
    system::RealPath,
};

const MOST_OPEN_CALLS: usize = 1000;
const TITLE_COLUMNS: usize = 200;
/// Writing in these can make git or an agent run a command.
const SETTINGS: &[&str] = &[
    ".git",
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".mcp.json",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
];

#[derive(Default)]
pub struct Permissions {
    /// The agent's directory, with no link in its path.
    dir: PathBuf,
    allows_reads: bool,
    allows_edits: bool,
    allows_commands: bool,
    /// The calls that have not ended, by the digest of their id. A request for permission may give
    /// only the id.
    open_calls: HashMap<String, Call>,
}

#[derive(Clone, Default)]
struct Call {
    kind: Option<ToolKind>,
    title: String,
    /// The worst of the paths that the call has named.
    reach: Reach,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    #[default]
    Unnamed,
    Inside,
    Settings,
    Outside,
}

impl Permissions {
    pub fn new(start: &Start) -> Self {
        let is_read_only = start.access == Access::ReadOnly;
        Self {
            dir: start.dir.real_path().unwrap_or_else(|_| start.dir.to_owned()),
            allows_reads: !is_read_only,
            allows_edits: start.access == Access::Edits,
            allows_commands: start.allows_commands && !is_read_only,
            open_calls: HashMap::new(),
        }
    }

    /// Notes news of a call. Returns a line to show if the call has ended.
    pub fn track(&mut self, update: ToolCallUpdate) -> Option<String> {
        use ToolCallStatus::{Completed, Failed};
        let (key, call) = self.take_updated(&update);
        if matches!(update.fields.status, Some(Completed | Failed)) {
            return call.kind.map(|_| tool_line(&call.kind_name(), &call.title));
        }
        // A late update of a call that has ended has no kind or title, and must not open it again.
        if call.kind.is_some() || !call.title.is_empty() {
            self.keep(key, call);
        }
        None
    }

    pub fn has_open_calls(&self) -> bool {
        !self.open_calls.is_empty()
    }

    /// Returns the answer, and a line to show if that is a refusal. Nothing is allowed for always,
    /// because an agent may save that in its settings.
    pub fn decide(
        &mut self,
        request: RequestPermissionRequest,
        findings: &mut Findings,
    ) -> (RequestPermissionOutcome, String) {
        let (key, call) = self.take_updated(&request.tool_call);
        let choose = |kind| {
            let option = request.options.iter().find(|option| option.kind == kind)?;
            let selected = SelectedPermissionOutcome::new(option.option_id.clone());
            Some(RequestPermissionOutcome::Selected(selected))
        };
        if let Some(allowed) =
            choose(PermissionOptionKind::AllowOnce).filter(|_| self.allows(&call))
        {
            self.keep(key, call);
            return (allowed, String::new());
        }
        findings.deny(&call.kind_name());
        let refused = choose(PermissionOptionKind::RejectOnce);
        (refused.unwrap_or(RequestPermissionOutcome::Cancelled), tool_line("refused", &call.title))
    }

    fn allows(&self, call: &Call) -> bool {
        match call.kind {
            Some(ToolKind::Read | ToolKind::Search) => {
                self.allows_reads && matches!(call.reach, Reach::Inside | Reach::Settings)
            }
            Some(ToolKind::Edit | ToolKind::Delete | ToolKind::Move) => {
                self.allows_edits && call.reach == Reach::Inside
            }
            Some(ToolKind::Execute) => self.allows_commands,
            _ => false,
        }
    }

    fn take_updated(&mut self, update: &ToolCallUpdate) -> (String, Call) {
        let key = hash::sha256(update.tool_call_id.0.as_bytes()).to_string();
        let (known, fields) = (self.open_calls.remove(&key).unwrap_or_default(), &update.fields);
        let locations = fields.locations.iter().flatten().map(|location| &location.path);
        let diffs = fields.content.iter().flatten().filter_map(|content| match content {
            ToolCallContent::Diff(diff) => Some(&diff.path),
            _ => None,
        });
        let reaches = locations.chain(diffs).map(|path| self.reach_of(path));
        let title = fields.title.as_deref().map(|title| preview(title, TITLE_COLUMNS));
        let call = Call {
            kind: fields.kind.or(known.kind),
            title: title.unwrap_or(known.title),
            reach: reaches.fold(known.reach, Reach::max),
        };
        (key, call)
    }

    fn keep(&mut self, key: String, call: Call) {
        if self.open_calls.len() < MOST_OPEN_CALLS {
            self.open_calls.insert(key, call);
        }
    }

    /// Where `path` leads once its links are followed. The file need not exist yet.
    fn reach_of(&self, path: &Path) -> Reach {
        // An agent may take this for a home directory.
        if path.as_os_str().as_encoded_bytes().starts_with(b"~") {
            return Reach::Outside;
        }
        let path = self.dir.join(path);
        let real = path.ancestors().find(|it| it.symlink_metadata().is_ok()).and_then(|existing| {
            Some(existing.real_path().ok()?.join(path.strip_prefix(existing).ok()?))
        });
        let Some(inside) = real.as_deref().and_then(|real| real.strip_prefix(&self.dir).ok())
        else {
            return Reach::Outside;
        };
        let reach = |part| match part {
            Component::Normal(name) => {
                let is_settings = SETTINGS.iter().any(|it| name.eq_ignore_ascii_case(it));
                if is_settings { Reach::Settings } else { Reach::Inside }
            }
            _ => Reach::Outside,
        };
        inside.components().map(reach).fold(Reach::Inside, Reach::max)
    }
}

impl Call {
    /// The protocol's word for the kind of tool, such as `edit` or `execute`.
    fn kind_name(&self) -> String {
        text(&json!(self.kind.unwrap_or(ToolKind::Other))).to_owned()
    }
}
