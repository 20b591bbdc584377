//! The writer's side of a signed write: getting its statements, checking them, and signing them.

use serde_json::Value;

use super::signing_key::SigningKey;
use crate::{
    domain::{
        Name,
        error::{Code, Error, Result},
        signing::{
            intent::{GivenTexts, Intent},
            pass::{Signing, ToSign},
            statement::{Statement, StatementRecord},
        },
    },
    engine::ops::{Answer, Caller, Mode, WriteOp},
};

/// A statement changes if somebody else makes one on the same task between two passes. Each time,
/// that writer has got through, so this is about how many may race.
const MOST_PASSES: usize = 32;

pub fn send<O: WriteOp>(
    key: &SigningKey,
    caller: &Caller,
    op: &O,
    intent: &Intent,
    send: impl Fn(&Caller) -> Result<Answer<O::Reply>>,
) -> Result<Answer<O::Reply>> {
    if caller.mode != Mode::Write {
        return send(caller);
    }
    let mut signing = Signing {
        key: Name::trusted(key.fingerprint()),
        seed: Caller::made_up_seed()?,
        signed_at: None,
        signatures: Vec::new(),
    };
    for _ in 0..MOST_PASSES {
        let wanted = match send(&Caller { signing: Some(signing.clone()), ..caller.clone() }) {
            Err(wanted) if wanted.code == Code::SignatureNeeded => {
                Value::Object(wanted.facts.values)
            }
            Err(error) if error.code == Code::Usage && error.to_string().contains("'signed'") => {
                return Err(Error::new(
                    Code::Usage,
                    "the hub is too old to take signatures",
                    "Upgrade it, or write with no signing key.",
                ));
            }
            answer => return answer,
        };
        let ToSign { signed_at, statements } =
            serde_json::from_value(wanted).map_err(|_| refusal("form"))?;
        // A patch is checked by its digest, and is too large to copy for nothing.
        let request = if intent.patch.is_some() {
            Value::Null
        } else {
            serde_json::to_value(op).unwrap_or_default()
        };
        let given = GivenTexts::of(&request);
        let sign = |record: &StatementRecord| {
            let statement: Statement =
                serde_json::from_str(&record.statement).map_err(|_| refusal("form"))?;
            if statement.signer != caller.agent {
                return Err(refusal("signer"));
            }
            intent
                .unwanted_in(&statement, record, &given)
                .map_or_else(|| key.sign(&record.statement), |part| Err(refusal(part)))
        };
        (signing.signatures, signing.signed_at) =
            (statements.iter().map(sign).collect::<Result<_>>()?, Some(signed_at));
    }
    let message =
        format!("the log has refused the signatures {MOST_PASSES} times, so nothing was written");
    Err(Error::new(Code::SigningKey, message, "Run the command again, once the task is less busy."))
}

fn refusal(part: &str) -> Error {
    Error::new(
        Code::SigningKey,
        format!(
            "the statement that the log asks you to sign differs from your request in its {part}, so nothing was signed"
        ),
        "If the store is a hub, tell its admin: it is faulty, or is not the hub that you take it for.",
    )
}
