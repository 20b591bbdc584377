//! A receipt, and a signers' file. The input is their files, each after a line `=== PATH`.

use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::log::assert_blames_input;
use crate::{
    domain::signing::{
        receipt_files::{ReceiptFiles, TEXTS},
        signers::Signers,
        statement::{Chain, EventText, Statement, StatementRecord},
    },
    frontend::view,
};

const SOUND: &str = include_str!("../seeds/receipt/sound");
const SIGNERS: &str = "allowed_signers";

/// What verifies under the seed's keys must say what the seed says, unless it admits to a redaction.
pub fn receipt(input: &[u8]) -> bool {
    let (files, sound) = (split(&String::from_utf8_lossy(input)), split(SOUND));
    if let Some(signers) = signers_in(&files) {
        sound.read(Some(&signers));
    }
    if let Some(account) = relinked(&files).read(None).account {
        assert!(!view::receipt::page(&account).contains("<script"));
    }
    let signers = signers_in(&sound);
    let reading = files.read(signers.as_ref());
    let Some(account) = reading.account.filter(|_| reading.problems.is_empty()) else {
        return false;
    };
    let is_redacted = account.remarks.iter().any(|remark| remark.contains("as redacted"));
    let original = sound.read(signers.as_ref()).account;
    assert!(
        is_redacted || without_file_names(json!(account)) == without_file_names(json!(original))
    );
    true
}

fn split(text: &str) -> ReceiptFiles {
    let files = text.split("\n=== ").filter_map(|file| file.split_once('\n'));
    ReceiptFiles(files.map(|(path, content)| (path.to_owned(), content.into())).collect())
}

fn signers_in(files: &ReceiptFiles) -> Option<Signers> {
    let text = String::from_utf8_lossy(files.0.get(SIGNERS)?);
    Signers::parse(&text, || TimeZone::UTC).inspect_err(assert_blames_input).ok()
}

/// The same statements with no signatures, and with their digests made right. So a changed one reaches
/// the code behind those checks.
fn relinked(files: &ReceiptFiles) -> ReceiptFiles {
    let mut chain = Chain::default();
    let relink = |(path, bytes): (&String, &Vec<u8>)| {
        let mut it: Statement = serde_json::from_slice(bytes).ok()?;
        let file = files.0.get(&format!("{TEXTS}/{}", path.replace(".json", ".txt")))?;
        let body = String::from_utf8_lossy(file).splitn(3, '\n').last()?.to_owned();
        let text = EventText { salt: String::new(), metadata: String::new(), body };
        (it.key, it.text_sha256, it.facts.verdicts) =
            (None, text.digest(), chain.verdicts_for(it.kind));
        (it.previous, it.answers) = (chain.previous.clone(), chain.answered_by(it.kind).cloned());
        let statement = json!(it).to_string();
        chain.add(it.kind, &statement);
        Some(StatementRecord { statement, signature: None, text: Some(text), seq: 0 })
    };
    ReceiptFiles::of(files.0.iter().filter_map(relink).collect(), None)
}

fn without_file_names(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_file_names).collect(),
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(name, _)| name != "statement");
            kept.map(|(name, value)| (name, without_file_names(value))).collect()
        }
        other => other,
    }
}
