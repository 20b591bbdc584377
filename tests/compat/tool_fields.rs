//! The fields that each replaced tool's dialect offers over MCP.

use serde_json::{Value, json};

use crate::support::{mcp_client::McpClient, *};

only!(Sqlite, because = "these tests open no log");

/// One line for each tool: its name, and then its fields.
fn offered(tool_set: &str) -> Vec<String> {
    let world = World::new();
    let tools = McpClient::start(&world.agent("a"), &format!("--tools {tool_set}")).tools();
    let line = |tool: &Value| format!("{}: {}", text(&tool["name"]), fields(&tool["inputSchema"]));
    tools.as_array().unwrap().iter().map(line).collect()
}

/// A required field ends in `!`. The fields of a list's items follow the list in brackets.
fn fields(schema: &Value) -> String {
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let field = |(name, property): (&String, &Value)| {
        let mark = if required.contains(&json!(name)) { "!" } else { "" };
        match property["items"].get("properties") {
            Some(_) => format!("{name}{mark}[{}]", fields(&property["items"])),
            None => format!("{name}{mark}"),
        }
    };
    schema["properties"].as_object().unwrap().iter().map(field).collect::<Vec<_>>().join(" ")
}

#[apply(test!)]
fn mempalace_tools_offer_exactly_these_fields() {
    assert_eq!(
        offered("mempalace"),
        [
            "mempalace_task_create: to_agent! goal! done! project! branch base_commit from_agent",
            "mempalace_event_append: type! stream! room! topic to_agent correlation_id branch \
             base_commit status body metadata artifact_ids from_agent",
            "mempalace_event_list: stream room topic type to_agent from_agent writer \
             correlation_id status since_created_at since_event_id before_event_id order limit \
             preview",
            "mempalace_event_wait: stream room topic type to_agent from_agent writer \
             correlation_id status since_created_at since_event_id timeout_ms limit",
            "mempalace_event_ack: event_id! status topic body from_agent",
            "mempalace_artifact_put: kind! content! created_by metadata",
            "mempalace_artifact_get: artifact_id!",
            "mempalace_patch_submit: content! metadata stream! room topic to_agent \
             correlation_id branch base_commit body from_agent",
        ]
    );
}

#[apply(test!)]
fn opencode_tools_offer_exactly_these_fields() {
    assert_eq!(
        offered("opencode"),
        [
            "task_save: task_id! content! title status chain_id step",
            "task_list: chain_id status before limit",
            "task_chain: chain_id! steps![prompt! title done agent] initial_input",
            "task_step: chain_id! step! result! failed",
            "task_rm: task_id chain_id delete_file",
        ]
    );
}

#[apply(test!)]
fn a_field_of_the_core_request_is_refused_unless_the_dialect_lists_it() {
    let world = World::new();
    let mut server = McpClient::start(&world.agent("a"), "--tools mempalace");
    let task = json!({"project": "p", "to_agent": "b", "goal": "g", "done": "d", "priority": 1});
    assert_has(server.fails("mempalace_task_create", task), "no argument 'priority'");
    assert!(!world.store.exists());
}
