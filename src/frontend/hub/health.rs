//! Whether the hub's store is well: looking at it when the hub starts, and answering `/healthz`.

use std::{thread, time::Duration};

use serde_json::{Value, json};
use tokio::time::timeout;

use super::state::Hub;
use crate::{
    client::Client,
    domain::{
        error::{Code, Error, Result},
        offset_warning,
    },
    engine::{
        ops::log::{Examine, UNFINISHED_REDACTION},
        service::clock_offset_ms,
    },
};

const ANSWER_LIMIT: Duration = Duration::from_secs(3);

/// Logs what is wrong, and finishes a redaction that an earlier process left unfinished.
pub fn examine_at_start(hub: &Hub) {
    let (location, logger) = (hub.settings.location.clone(), hub.logger.clone());
    if let Some(shifted) = offset_warning("the hub's", clock_offset_ms()) {
        logger.write("warning", &shifted, Value::Null);
    }
    thread::spawn(move || {
        let client = Client::new(location, None);
        let found = client.get(&Examine {}).unwrap_or_default();
        found.flaws.iter().for_each(|flaw| logger.write("error", flaw, Value::Null));
        match found.unfinished_redaction.then(|| client.finish_redaction()) {
            None => {}
            Some(Ok(())) => logger.write("info", "finished an interrupted redaction", Value::Null),
            Some(Err(error)) => {
                logger.write("error", UNFINISHED_REDACTION, json!({"error": error.to_string()}))
            }
        }
    });
}

/// Fails unless the store answers a read now. The error gives no details, because `/healthz` needs no
/// token.
pub async fn check(hub: &Hub) -> Result<()> {
    let read = || hub.readers.run(|client| client.service(false)?.seq_of_or_tip(None));
    match !hub.tail.has_fault() && matches!(timeout(ANSWER_LIMIT, read()).await, Ok(Ok(_))) {
        true => Ok(()),
        false => Err(Error::new(
            Code::Unreachable,
            "the hub cannot read its store",
            "See the hub's log.",
        )),
    }
}
