//! How each program is given a schema for its last message.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use super::{
    adapter::{Adapter, Input, Start},
    assignment::Access,
    claude::Claude,
    codex::Codex,
    command::PlainCommand,
    findings::Findings,
};

/// The value of `option` among the arguments that `adapter` adds, and its input.
fn started(mut adapter: impl Adapter, temp: &Path, option: &str) -> (Option<String>, String) {
    let (schema, mut command) = (json!({"type": "object"}), Command::new("agent"));
    let start = Start {
        program: Path::new("agent"),
        args: &[],
        dir: temp,
        brief: "Review it.",
        access: Access::ReadOnly,
        allows_commands: false,
        schema: Some(&schema),
        session: None,
        budget_usd: None,
        temp: temp.to_owned(),
    };
    let Ok(Input::Whole(input)) = adapter.start(&mut command, &start) else { panic!("no brief") };
    let value = command.get_args().skip_while(|arg| *arg != option).nth(1);
    (value.map(|value| value.to_string_lossy().into_owned()), input)
}

#[test]
fn a_schema_goes_in_an_option_if_there_is_one_and_otherwise_in_the_brief() {
    let (temp, schema) = (tempfile::tempdir().unwrap(), r#"{"type":"object"}"#);
    let (given, input) = started(Claude::default(), temp.path(), "--json-schema");
    assert_eq!((given.as_deref(), &*input), (Some(schema), "Review it."));
    let (file, _) = started(Codex::default(), temp.path(), "--output-schema");
    assert_eq!(fs::read_to_string(file.unwrap()).unwrap(), schema);
    let (_, input) = started(PlainCommand::default(), temp.path(), "");
    assert!(input.starts_with("Review it.") && input.contains(schema), "{input}");
}

#[test]
fn claudes_structured_output_is_its_last_message() {
    for (object, message) in [(json!({"a": 1}), r#"{"a":1}"#), (Value::Null, "Words")] {
        let result = json!({"type": "result", "result": "Words", "structured_output": object});
        let mut findings = Findings::default();
        Claude::default().read_event(&result, &mut findings);
        assert_eq!(findings.message.as_deref(), Some(message));
    }
}
