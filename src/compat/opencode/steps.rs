//! The JSON file that describes a chain: a list of steps, or the arguments of opencode's `task_chain`.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    domain::error::{Error, Result},
    engine::ops::chain::NewStep,
};

const FORMAT_HINT: &str =
    r#"Write a list of steps, each a prompt or {"prompt": …, "title": …, "agent": …, "done": …}."#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    steps: Vec<Value>,
    #[serde(alias = "input")]
    initial_input: Option<String>,
    /// Accepted and ignored, because the command line names the chain.
    #[serde(rename = "chain_id")]
    _chain_id: Option<String>,
}

/// Returns the steps, and the first step's input if the file gives one. An unknown key is refused:
/// it is probably a typo, and ignoring it would silently lose an agent or a title.
pub fn parse(text: &str) -> Result<(Vec<NewStep>, Option<String>)> {
    let unreadable = |what: String| {
        move |cause: serde_json::Error| Error::invalid(format!("{what}: {cause}"), FORMAT_HINT)
    };
    let (steps, input) =
        match serde_json::from_str(text).map_err(unreadable("it is not valid JSON".into()))? {
            Value::Array(steps) => (steps, None),
            other => {
                let arguments = Arguments::deserialize(other)
                    .map_err(unreadable("it is not a list of steps".into()))?;
                (arguments.steps, arguments.initial_input)
            }
        };
    let step = |(number, step): (usize, Value)| match step {
        Value::String(prompt) => Ok(NewStep { prompt, ..NewStep::default() }),
        Value::Array(_) => Err(Error::invalid(format!("step {number} is a list"), FORMAT_HINT)),
        other => NewStep::deserialize(other).map_err(unreadable(format!("step {number}"))),
    };
    Ok(((1..).zip(steps).map(step).collect::<Result<_>>()?, input))
}
