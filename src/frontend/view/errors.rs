//! Wording an error for its reader.

use super::command_line::BareCommands;
use crate::{
    domain::{error::Error, phrase::Wording},
    engine::ops::{ErrorReply, Phrases},
};

/// The error, with its options and its next steps in the reader's terms.
pub fn worded(error: &Error, wording: &dyn Wording) -> ErrorReply {
    let mut facts = serde_json::Value::Object(error.facts.values.clone());
    for (pointer, step) in &error.facts.steps {
        if let Some(fact) = facts.pointer_mut(pointer) {
            *fact = BareCommands.step(step).into();
        }
    }
    ErrorReply {
        message: error.message.worded(wording),
        code: error.code.clone(),
        hint: error.hint.worded(wording),
        facts: facts.as_object_mut().map(std::mem::take).unwrap_or_default(),
        phrases: None,
    }
}

/// The error as a hub sends it: in words for any client, and as phrases for batonlog's own.
pub fn for_client(error: &Error) -> ErrorReply {
    let Error { message, hint, .. } = error.clone();
    let is_plain = message.is_plain() && hint.is_plain();
    ErrorReply {
        phrases: (!is_plain).then_some(Phrases { message, hint }),
        ..worded(error, &BareCommands)
    }
}
