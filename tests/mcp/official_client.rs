//! The official MCP client can use the server.

use rmcp::{
    RoleClient,
    model::{CallToolRequestParams, ClientConfig, ProtocolVersion},
    service::{ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::TokioChildProcess,
};
use serde_json::{Value, json};

use crate::support::{
    mcp_client::{result_text, suggested},
    *,
};

type Sdk = RunningService<RoleClient, ClientConfig>;

async fn connect(shell: &Shell, version: &ProtocolVersion) -> Sdk {
    let mut command = shell.program(BINARY);
    command.arg("mcp");
    let server = TokioChildProcess::new(tokio::process::Command::from(command)).unwrap();
    let lifecycle = match *version == ProtocolVersion::V_2026_07_28 {
        true => ClientLifecycleMode::Discover { preferred_versions: vec![version.clone()] },
        false => ClientLifecycleMode::Initialize,
    };
    let client = ClientConfig::default().with_protocol_version(version.clone());
    let sdk = client.serve_with_lifecycle(server, lifecycle).await.unwrap();
    assert_eq!(sdk.peer_info().unwrap().protocol_version, *version);
    sdk
}

async fn call(sdk: &Sdk, (tool, arguments): (impl Into<String>, Value)) -> String {
    let request = CallToolRequestParams::new(tool.into())
        .with_arguments(arguments.as_object().unwrap().clone());
    let result = json!({"result": sdk.call_tool(request).await.unwrap()});
    assert_eq!(result["result"]["isError"], false, "{result}");
    result_text(&result)
}

#[apply(test!)]
fn the_official_client_carries_out_a_hand_off_on_each_revision() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for version in [
        ProtocolVersion::V_2025_06_18,
        ProtocolVersion::V_2025_11_25,
        ProtocolVersion::V_2026_07_28,
    ] {
        let world = World::new();
        let (req, wrk) = world.checkouts("echo old > a.txt");
        let hand_off = async {
            let (requester, worker) =
                (connect(&req, &version).await, connect(&wrk, &version).await);
            assert_eq!(worker.list_all_tools().await.unwrap().len(), 14);
            let criteria = json!([{"text": "grep -q secret-edit a.txt", "check": true}, {"text": "It reads well"}]);
            let task = json!({"to_agent": "wrk", "goal": "Edit a.txt", "done": "It is edited", "criteria": criteria});
            let (inbox, created) = tokio::join!(
                call(&worker, ("inbox", json!({"wait": true}))),
                call(&requester, ("task_create", task))
            );
            assert_has(created, "Open batonlog task task_edit_a_txt_");
            let brief = call(&worker, suggested(&inbox, "Next:")).await;
            assert_has(&brief, "Goal, as req wrote it:\n  Edit a.txt\n");
            wrk.write("a.txt", "secret-edit, and more\n");
            let (news, submitted) = tokio::join!(
                call(&requester, ("task_get", json!({"task": 1, "wait": true}))),
                call(&worker, suggested(&brief, "Next:"))
            );
            let checked = call(&requester, ("task_verify", json!({"task": "1"}))).await;
            let change = call(&requester, suggested(&checked, "Next:")).await;
            assert_has(&change, "+secret-edit, and more");
            let (tool, mut verdict) = suggested(&change, "Next:");
            verdict["findings"][0]["status"] = "PASS".into();
            let judged = call(&requester, (tool, verdict)).await;
            let applied = call(&requester, suggested(&judged, "Next:")).await;
            assert!(
                ![news, submitted, applied].concat().contains("and more"),
                "the diff reached a model that did not ask for it"
            );
        };
        runtime.block_on(async { tokio::time::timeout(DEADLINE, hand_off).await }).unwrap();
        assert_eq!(req.read("a.txt"), "secret-edit, and more\n");
        assert_eq!(req.effects(1), "requested claimed delivered judged judged applied");
    }
}
