//! Reading what agents report of their usage and their errors. The protocol leaves much of this to
//! each agent.

use agent_client_protocol_schema::v1::ErrorCode;
use jiff::ZonedDateTime;
use serde_json::{Value, json};

use crate::{
    domain::{Name, setback::Trouble, usage::Spent},
    fleet::runner::{
        figures,
        findings::{Findings, items, text},
        trouble::{self, Incident, Reset},
    },
};

/// The model that a new session has chosen.
pub fn model(session: &Value) -> Option<Name> {
    let option = items(&session["configOptions"]).iter().find(|it| it["category"] == "model");
    figures::model(option.map_or(&session["models"]["currentModelId"], |it| &it["currentValue"]))
}

/// The cost in an update is the session's total. One in another currency stays unknown.
pub fn read_usage_update(update: &Value, used: &mut Spent, reset: &mut Option<Reset>) {
    if text(&update["cost"]["currency"]).eq_ignore_ascii_case("USD") {
        used.cost_usd = figures::dollars(&update["cost"]["amount"]);
    }
    if let Some(limit) = update["_meta"].get("_claude/rateLimit") {
        *reset = Reset::of_rejection(limit);
    }
}

/// Some agents count cached tokens in `inputTokens` and others do not. The total shows which.
pub fn tokens(used: &Value) -> Spent {
    let [input, read, written, output, total] =
        ["inputTokens", "cachedReadTokens", "cachedWriteTokens", "outputTokens", "totalTokens"]
            .map(|name| &used[name]);
    let total = figures::tokens([total]);
    // An agent that was cancelled may report zeros for what it has not counted.
    if total == Some(0) {
        return Spent::default();
    }
    let has_cached_apart = total >= figures::tokens([input, read, written, output]);
    let input_tokens = match has_cached_apart {
        true => figures::tokens([input, read, written]),
        false => figures::tokens([input]),
    };
    // The total also has any tokens of thought, which are priced as output.
    let beyond_input = total.zip(input_tokens).and_then(|(total, input)| total.checked_sub(input));
    Spent {
        input_tokens,
        cached_input_tokens: figures::tokens([read]),
        output_tokens: figures::tokens([output]).max(beyond_input),
        ..Spent::default()
    }
}

/// Codex's agent tells of errors only in these updates, and may then end its turn as if it had
/// finished. `has_failed` is set while its thread is in that state.
pub fn read_session_update(update: &Value, findings: &mut Findings, has_failed: &mut bool) {
    let codex = &update["_meta"]["codex"];
    if let Some(status) = codex["threadStatus"]["type"].as_str() {
        *has_failed = status == "systemError";
    }
    let error = &codex["error"];
    if error["willRetry"] == true {
        let kind = trouble::of_error_name(&error["codexErrorInfo"]).unwrap_or(Trouble::Outage);
        let words = error["additionalDetails"].as_str().unwrap_or(text(&error["message"]));
        findings.retry(Incident::new(kind, words));
    }
}

/// An error's words, and the vendor's trouble if that is what it tells of.
pub fn failure(error: &Value, reset: Option<Reset>) -> (String, Option<Incident>) {
    let data = &error["data"];
    let words = data["message"].as_str().or(data["details"].as_str());
    let words = words.unwrap_or(text(&error["message"]));
    let is_signed_out = error["code"] == json!(ErrorCode::AuthRequired);
    let mut names = ["errorKind", "codexErrorInfo", "errorName"].iter();
    let kind = (is_signed_out.then_some(Trouble::SignedOut))
        .or_else(|| trouble::of_http_status(&error["code"]))
        .or_else(|| names.find_map(|name| trouble::of_error_name(&data[name])))
        .or_else(|| trouble::of_words(words));
    let reset = reset.or_else(|| Reset::of_words(words, &ZonedDateTime::now()));
    (words.to_owned(), kind.map(|kind| Incident::new(kind, words).until(reset)))
}
