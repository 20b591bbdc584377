//! What a receipt says, for a terminal and as a page.

use anstyle::Style;
use serde::Serialize;

use super::{
    nouns::counted,
    style::{BAD, DIM, GOOD, PLAIN, WARN},
    text::Text,
};
use crate::domain::{
    CommitId,
    criteria::{Grade, Sandbox},
    signing::account::{Account, Criterion, Finding, Party},
    text::{escape, indented},
};

pub const PAGE: &str = "index.html";
pub const CANNOT_SHOW: &[&str] = &[
    "A signature shows that the holder of a key made a statement. It does not show that the statement is true: that a check was really run, that a reviewer read the change, or which model wrote it.",
    "Anybody who can read a key can sign with it, and so can an agent that runs with no sandbox.",
    "The requester or the lander, who signs the apply, could have left out the verdicts just before it.",
    "The times are the log's. A signer and the log's keeper together could choose another.",
    "It does not show that the commit is still on a branch, or that nothing has undone it.",
];

const STYLE: &str = "body{font:16px/1.5 system-ui,sans-serif;max-width:50rem;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}\
    :root{color-scheme:light dark}p,pre{margin:.4rem 0}pre{white-space:pre-wrap;border-left:3px solid #888;padding-left:1rem}";

#[derive(Serialize)]
pub struct Verified {
    pub ok: bool,
    pub problems: Vec<String>,
    /// Absent if the statements cannot be read together. Unless `ok` is true, it is only what they claim.
    #[serde(flatten)]
    pub account: Option<Account>,
    /// The repository's commits that make exactly the patch's change, or with no patch the one that was
    /// applied. Null if none was looked at.
    pub commits: Option<Vec<CommitId>>,
    pub cannot_show: &'static [&'static str],
}

enum Part {
    Heading(String),
    Line(Style, String),
    /// A text that somebody wrote. `None` if it was redacted.
    Quote(Option<String>),
}

pub fn verified(Verified { ok, problems, account: said, commits, .. }: &Verified, text: &mut Text) {
    if !ok {
        text.styled(BAD, "The receipt does not verify.");
        problems.iter().for_each(|problem| text.line(format!("  {problem}")));
        return text.line("Do not rely on this receipt. If you gave the right signers and the right commit, ask whoever sent it for a new copy.");
    }
    text.styled(GOOD, "The receipt verifies.");
    let (style, claim) = match said.as_ref().is_some_and(|it| it.patch_redacted) {
        true => (WARN, "is the one that was applied. There is no patch to compare it with"),
        false => (GOOD, "makes exactly its change"),
    };
    match commits {
        Some(commits) => commits
            .iter()
            .for_each(|commit| text.styled(style, format!("Commit {commit} {claim}."))),
        None => text.styled(WARN, "It was not compared with any commit. --repo does that."),
    }
    said.iter().for_each(|said| account(said, text));
}

pub fn account(account: &Account, text: &mut Text) {
    for part in parts(account) {
        match part {
            Part::Heading(heading) => text.heading(heading),
            Part::Line(style, line) => text.styled(style, format!("  {line}")),
            Part::Quote(Some(quote)) => text.quote(&quote, "    | "),
            Part::Quote(None) => text.styled(DIM, "    (redacted)"),
        }
    }
}

/// A page that loads nothing, and can run no script.
pub fn page(account: &Account) -> String {
    let safe = |text: &str| html_escape::encode_safe(text).into_owned();
    let part = |part| match part {
        Part::Heading(heading) => format!("<h2>{}</h2>\n", safe(&escape(&heading))),
        Part::Line(style, line) if [WARN, BAD].contains(&style) => {
            format!("<p><strong>{}</strong></p>\n", safe(&escape(&line)))
        }
        Part::Line(_, line) => format!("<p>{}</p>\n", safe(&escape(&line))),
        Part::Quote(Some(quote)) => {
            format!("<pre dir=\"auto\">{}</pre>\n", safe(&indented(&quote, "")))
        }
        Part::Quote(None) => "<p><em>(redacted)</em></p>\n".to_owned(),
    };
    let (task, body) =
        (safe(&escape(&account.task)), parts(account).into_iter().map(part).collect::<String>());
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>Receipt of {task}</title>\n<style>{STYLE}</style>\n\
         <h1>Receipt of {task}</h1>\n<p><strong>This page is not signed, and proves nothing by itself.</strong> To check the files beside \
         it, get the list of keys from somebody you trust, and run:</p>\n\
         <pre>batonlog receipt verify THIS_DIRECTORY --signers FILE --repo REPOSITORY</pre>\n{body}</html>\n"
    )
}

fn parts(account: &Account) -> Vec<Part> {
    let line = |text: String| Part::Line(PLAIN, text);
    let mut parts = Vec::new();
    if !account.remarks.is_empty() {
        parts.push(Part::Heading("Take note".into()));
        parts.extend(account.remarks.iter().map(|remark| Part::Line(WARN, remark.clone())));
    }
    parts.extend([
        Part::Heading(format!("Asked for by {}", account.requested_by.agent)),
        signed(&account.requested_by),
    ]);
    for edit in &account.edits {
        let fields: Vec<_> = edit.fields.iter().map(|field| field.in_words()).collect();
        parts.push(line(format!(
            "{} then edited its {}, {}.",
            edit.by.agent,
            fields.join(", "),
            when(&edit.by)
        )));
    }
    parts.extend([
        line(format!("The goal of {}:", account.task)),
        Part::Quote(account.goal.clone()),
    ]);
    if account.done != account.goal {
        parts.extend([line("Its definition of done:".into()), Part::Quote(account.done.clone())]);
    }
    parts.extend([
        Part::Heading(format!("Written by {}", account.written_by.agent)),
        signed(&account.written_by),
    ]);
    parts.extend(authorship(account).into_iter().map(line));
    parts.extend(
        account
            .summary
            .as_ref()
            .is_none_or(|it| !it.is_empty())
            .then(|| Part::Quote(account.summary.clone())),
    );
    for Criterion { id, text, check, findings } in &account.criteria {
        parts.extend([
            Part::Heading(format!("{id}, {}", if *check { "a check" } else { "for a reviewer" })),
            Part::Quote(text.clone()),
        ]);
        for found in findings {
            parts.push(finding(found, account));
            parts.extend(
                found
                    .reason
                    .clone()
                    .filter(|it| !found.ran && !it.is_empty())
                    .map(|it| Part::Quote(Some(it))),
            );
        }
    }
    let verb = if account.patch_sha256.is_some() { "Applied" } else { "Accepted" };
    parts.extend([
        Part::Heading(format!("{verb} by {}", account.applied_by.agent)),
        signed(&account.applied_by),
    ]);
    parts.extend(
        account.commit.as_ref().map(|commit| line(format!("It became the commit {commit}."))),
    );
    parts.extend(account.tree.as_ref().map(|tree| line(format!("The tree was then {tree}."))));
    parts.push(line(
        if account.forced { "Something was forced." } else { "Nothing was forced." }.into(),
    ));
    parts.push(Part::Heading("What a receipt cannot show".into()));
    parts.extend(CANNOT_SHOW.iter().map(|limit| Part::Line(DIM, (*limit).to_owned())));
    parts
}

fn authorship(account: &Account) -> Vec<String> {
    let contributors: Vec<_> = account.contributors.iter().map(|agent| &**agent).collect();
    let model = account
        .model
        .as_ref()
        .map_or("a model that it did not name".to_owned(), |model| format!("the model {model}"));
    let base = account
        .base_commit
        .as_ref()
        .map(|base| format!(", made on commit {base:.12}"))
        .unwrap_or_default();
    [
        account.runner.as_ref().map(|runner| format!("It ran {runner}, with {model}.")),
        (!contributors.is_empty())
            .then(|| format!("It went on from the work of {}.", contributors.join(", "))),
        (account.earlier_deliveries > 0).then(|| {
            format!(
                "This followed {} that did not land.",
                counted(account.earlier_deliveries, "earlier attempt")
            )
        }),
        account
            .patch_sha256
            .as_ref()
            .map(|digest| format!("The patch has the SHA-256 {digest}{base}.")),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn finding(
    Finding { by, status, ran, tree, sandbox, counts, .. }: &Finding,
    account: &Account,
) -> Part {
    let which = match tree {
        None => "the delivery".to_owned(),
        Some(id) if *tree == account.tree => format!("the tree that landed ({id:.12})"),
        Some(id) if *tree == account.checked_tree => {
            format!("the tree of the batch that landed ({id:.12})")
        }
        Some(id) if *tree == account.delivered_tree => format!("the delivered tree ({id:.12})"),
        Some(id) => format!("another tree ({id:.12})"),
    };
    let what = match sandbox.filter(|it| *it != Sandbox::Absent) {
        _ if !ran => format!("judged {which}"),
        Some(sandbox) => format!("ran it on {which}, in {sandbox}"),
        None => format!("ran it on {which}, with no sandbox"),
    };
    let (style, weight) = match status {
        Grade::Fail => (BAD, ""),
        _ if !counts => (DIM, " That does not count as a verdict."),
        Grade::Pass => (GOOD, ""),
        Grade::Unknown => (PLAIN, ""),
    };
    Part::Line(style, format!("{status}: {} {what}, {}.{weight}", by.agent, when(by)))
}

fn signed(party: &Party) -> Part {
    match &party.key {
        Some(key) => Part::Line(PLAIN, format!("Signed at {} with the key {key}.", party.time)),
        None => Part::Line(WARN, format!("Written at {}, and not signed.", party.time)),
    }
}

fn when(party: &Party) -> String {
    format!(
        "{} at {}",
        if party.key.is_some() { "and signed that" } else { "with no signature," },
        party.time
    )
}
