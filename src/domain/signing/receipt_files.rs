//! A receipt as a set of files.

use std::collections::BTreeMap;

use super::{
    account::Account,
    checked::{Checked, MOST_STATEMENTS},
    objections, remarks,
    signers::Signers,
    statement::{EventText, Statement, StatementRecord},
};

pub const PATCH: &str = "change.patch";
pub const TEXTS: &str = "texts";
/// It stands in for a patch that was redacted, so that one which is merely missing is noticed.
const NO_PATCH: &str = "change.patch.redacted";
const REDACTED: &str = "redacted\n";

/// Each file's bytes, by its path from the receipt's top.
#[derive(Default)]
pub struct ReceiptFiles(pub BTreeMap<String, Vec<u8>>);

/// What a receipt says, if it can be read, and the reasons not to believe it.
pub struct Reading {
    pub account: Option<Account>,
    pub problems: Vec<String>,
}

impl ReceiptFiles {
    /// `patch` is `Some(None)` if there was one, and it was redacted.
    pub fn of(records: Vec<StatementRecord>, patch: Option<Option<Vec<u8>>>) -> Self {
        let (mut files, digits) = (BTreeMap::new(), records.len().to_string().len().max(2));
        for (StatementRecord { statement, signature, text, .. }, number) in
            records.into_iter().zip(1..)
        {
            let kind = serde_json::from_str(&statement)
                .map_or("unknown", |it: Statement| it.kind.as_str());
            let name = format!("{number:0digits$}-{kind}");
            let text = text
                .map(|EventText { salt, body, metadata }| format!("{salt}\n{metadata}\n{body}"));
            files.insert(
                format!("{TEXTS}/{name}.txt"),
                text.unwrap_or_else(|| REDACTED.into()).into(),
            );
            files.extend(signature.map(|signature| (format!("{name}.json.sig"), signature.into())));
            files.insert(format!("{name}.json"), statement.into());
        }
        files.extend(patch.map(|patch| match patch {
            Some(patch) => (PATCH.to_owned(), patch),
            None => (NO_PATCH.to_owned(), REDACTED.into()),
        }));
        Self(files)
    }

    /// Whether a file at this path belongs to a receipt. Others, such as a file manager's, are ignored.
    pub fn may_have(path: &str) -> bool {
        let is_hidden = path.rsplit('/').next().is_some_and(|name| name.starts_with('.'));
        !is_hidden
            && ([PATCH, NO_PATCH].contains(&path)
                || [".json", ".json.sig", ".txt"].iter().any(|end| path.ends_with(end)))
    }

    pub fn patch(&self) -> Option<&[u8]> {
        self.0.get(PATCH).map(Vec::as_slice)
    }

    /// With no `signers`, it does not ask whose the keys are.
    pub fn read(&self, signers: Option<&Signers>) -> Reading {
        let is_patch_redacted = self.patch().is_none() && self.0.contains_key(NO_PATCH);
        let checked = self.records().and_then(|records| Checked::all(records, signers));
        match checked.and_then(|all| Ok((Account::of(&all, is_patch_redacted)?, all))) {
            Ok((mut account, all)) => {
                account.remarks = remarks::on(&account, &all);
                let problems = objections::to(&account, &all, self.patch());
                Reading { account: Some(account), problems }
            }
            Err(problem) => Reading { account: None, problems: vec![problem] },
        }
    }

    fn records(&self) -> Result<Vec<(String, StatementRecord)>, String> {
        let file = |path: &str| {
            let bytes = self.0.get(path).map(|bytes| String::from_utf8(bytes.clone()));
            bytes.transpose().map_err(|_| format!("{path} is not UTF-8, so it was changed"))
        };
        let names: Vec<_> = self
            .0
            .keys()
            .filter(|it| !it.contains('/'))
            .filter_map(|it| it.strip_suffix(".json"))
            .collect();
        if names.len() > MOST_STATEMENTS {
            return Err(format!("there are more than {MOST_STATEMENTS} statements"));
        }
        let record = |name: &str| {
            let (path, text_path) = (format!("{name}.json"), format!("{TEXTS}/{name}.txt"));
            let text = file(&text_path)?.ok_or_else(|| {
                format!("{text_path} is missing, or {path} does not belong to the receipt")
            })?;
            let mut parts = text.splitn(3, '\n').map(str::to_owned);
            let mut part = || parts.next().unwrap_or_default();
            let text = (text != REDACTED).then(|| EventText {
                salt: part(),
                metadata: part(),
                body: part(),
            });
            let (statement, signature) =
                (file(&path)?.unwrap_or_default(), file(&format!("{path}.sig"))?);
            Ok((path, StatementRecord { statement, signature, text, seq: 0 }))
        };
        names.into_iter().map(record).collect()
    }
}
