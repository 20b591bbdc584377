//! Finding likely keys in text, with the rules of Gitleaks.
//!
//! A rule's pattern is compiled only when one of its keywords appears, and is tried only near that
//! keyword. The libraries that bundle these rules compile them all, which takes over a second.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use aho_corasick::AhoCorasick;
use regex_lite::Regex;
use serde::Deserialize;

/// How far a match may reach around its keyword.
const BYTES_BEFORE: usize = 200;
const BYTES_AFTER: usize = 8 << 10;
/// One warning is enough to make a person look at a file.
const KEYS_PER_FILE: usize = 10;
/// The comment with which a person marks a line as harmless.
const ALLOW_COMMENT: &str = "gitleaks:allow";

static RULES: LazyLock<Rules> = LazyLock::new(Rules::load);

pub struct LikelyKey {
    /// Where its match begins in the text.
    pub at: usize,
    /// The rule's id, such as `github-pat`.
    pub kind: &'static str,
}

struct Rules {
    file: RuleFile,
    keywords: AhoCorasick,
    /// For each keyword, the index of its rule.
    rule_of_keyword: Vec<usize>,
}

#[derive(Deserialize)]
struct RuleFile {
    #[serde(default)]
    allowlist: Allowlist,
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    id: String,
    regex: Option<Pattern>,
    #[serde(default)]
    keywords: Vec<String>,
    /// The files that the rule is limited to.
    path: Option<Pattern>,
    /// A key has more bits of entropy for each character than this.
    entropy: Option<f64>,
    secret_group: Option<usize>,
    #[serde(default)]
    allowlists: Vec<Allowlist>,
}

/// Exceptions to a rule.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Allowlist {
    /// `AND` if both a path and a pattern must match. Otherwise either is enough.
    condition: String,
    paths: Vec<Pattern>,
    regexes: Vec<Pattern>,
    /// What `regexes` are tried on: `match`, `line`, or by default the key.
    regex_target: String,
    stopwords: Vec<String>,
}

#[derive(Deserialize)]
#[serde(from = "String")]
struct Pattern {
    source: String,
    compiled: OnceLock<Regex>,
}

/// A match of a rule's pattern.
struct Candidate<'a> {
    path: &'a str,
    line: &'a str,
    whole: &'a str,
    key: &'a str,
}

/// The likely keys in `text`, which is from the file at `path`. They are in the text's order.
pub fn find(path: &str, text: &str) -> Vec<LikelyKey> {
    let Rules { file, keywords, rule_of_keyword } = &*RULES;
    let (mut found, mut searched_to) = (BTreeMap::new(), vec![0; file.rules.len()]);
    for keyword in keywords.find_overlapping_iter(text) {
        let index = rule_of_keyword[keyword.pattern()];
        if keyword.end() <= searched_to[index] {
            continue;
        }
        let rule = &file.rules[index];
        let window = rule.window(text, keyword.start());
        searched_to[index] = window.end;
        for at in rule.find(path, &text[window.clone()], &file.allowlist) {
            // Several rules may find one key. The line is reported once, by the first.
            let at = window.start + at;
            let line_start = text[..at].rfind('\n').map_or(0, |end| end + 1);
            found.entry(line_start).or_insert(LikelyKey { at, kind: &rule.id });
        }
        if found.len() >= KEYS_PER_FILE {
            break;
        }
    }
    found.into_values().collect()
}

impl Rules {
    fn load() -> Self {
        let parse =
            |toml| toml_edit::de::from_str::<RuleFile>(toml).expect("a test reads the rules");
        let mut file = parse(include_str!("gitleaks.toml"));
        file.rules.extend(parse(include_str!("own.toml")).rules);
        let numbered = file.rules.iter().enumerate();
        let (rule_of_keyword, keywords): (Vec<_>, Vec<_>) = numbered
            .flat_map(|(index, it)| it.keywords.iter().map(move |word| (index, word)))
            .unzip();
        let keywords = AhoCorasick::builder().ascii_case_insensitive(true).build(keywords);
        Self { keywords: keywords.expect("a test reads the rules"), file, rule_of_keyword }
    }
}

impl Rule {
    /// The part of `text` to search for the keyword at `at`: its line, or for a pattern that spans
    /// lines, the lines around it too.
    fn window(&self, text: &str, at: usize) -> Range<usize> {
        let start = text.floor_char_boundary(at.saturating_sub(BYTES_BEFORE));
        let end = text.floor_char_boundary(at + BYTES_AFTER);
        let spans_lines = |it: &Pattern| it.source.contains(r"\s\S") || it.source.contains("(?s:");
        if self.regex.as_ref().is_some_and(spans_lines) {
            return start..end;
        }
        let line = line_around(&text[start..end], at - start);
        start + line.start..start + line.end
    }

    /// Where each key's match begins in `text`.
    fn find(&self, path: &str, text: &str, for_all: &Allowlist) -> Vec<usize> {
        let is_for_file = self.path.as_ref().is_none_or(|pattern| pattern.get().is_match(path));
        let Some(regex) = self.regex.as_ref().filter(|_| is_for_file) else { return Vec::new() };
        let check = |groups: regex_lite::Captures| {
            let whole = groups.get(0)?;
            let key = match self.secret_group {
                Some(group) => groups.get(group),
                None => groups.iter().skip(1).flatten().find(|group| !group.is_empty()),
            };
            let (key, line) =
                (key.unwrap_or(whole).as_str(), &text[line_around(text, whole.start())]);
            let candidate = Candidate { path, line, whole: whole.as_str(), key };
            let is_key = self.entropy.is_none_or(|least| entropy(key) > least)
                && !line.contains(ALLOW_COMMENT)
                && !self.allowlists.iter().chain([for_all]).any(|list| list.allows(&candidate));
            is_key.then_some(whole.start())
        };
        regex.get().captures_iter(text).filter_map(check).collect()
    }
}

impl Allowlist {
    fn allows(&self, candidate: &Candidate) -> bool {
        let any = |patterns: &[Pattern], text| patterns.iter().any(|it| it.get().is_match(text));
        let target = match &*self.regex_target {
            "match" => candidate.whole,
            "line" => candidate.line,
            _ => candidate.key,
        };
        let key = candidate.key.to_lowercase();
        let by_text =
            self.stopwords.iter().any(|word| key.contains(word)) || any(&self.regexes, target);
        let by_path = || any(&self.paths, candidate.path);
        if self.condition == "AND" { by_text && by_path() } else { by_text || by_path() }
    }
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self { source, compiled: OnceLock::new() }
    }
}

impl Pattern {
    /// The rules are written for Go, where a brace that begins no count stands for itself.
    fn get(&self) -> &Regex {
        static ESCAPE_OR_BRACE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\\.|\{\d?").expect("it is valid"));
        self.compiled.get_or_init(|| {
            let source =
                ESCAPE_OR_BRACE.replace_all(&self.source, |found: &regex_lite::Captures| {
                    if &found[0] == "{" { r"\{" } else { &found[0] }.to_owned()
                });
            Regex::new(&source).unwrap_or_else(|cause| panic!("{source} is not valid: {cause}"))
        })
    }
}

fn line_around(text: &str, at: usize) -> Range<usize> {
    let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    start..text[at..].find('\n').map_or(text.len(), |end| at + end)
}

/// Shannon's entropy, in bits for each character.
fn entropy(text: &str) -> f64 {
    let mut counts = [0_u32; 256];
    text.bytes().for_each(|byte| counts[usize::from(byte)] += 1);
    let shares =
        counts.iter().filter(|count| **count > 0).map(|it| f64::from(*it) / text.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        let RuleFile { allowlist, rules } = &RULES.file;
        let lists = rules.iter().flat_map(|rule| &rule.allowlists).chain([allowlist]);
        let patterns = lists
            .flat_map(|list| list.paths.iter().chain(&list.regexes))
            .chain(rules.iter().flat_map(|rule| rule.regex.iter().chain(&rule.path)));
        assert!(patterns.map(Pattern::get).count() > 250);
    }

    #[test]
    fn keys_are_found_and_ordinary_code_is_not() {
        let random = "Zq8Xv2Lm9Rt4Wb7Kd1Yh6Np3Gc5Fj0Sa2Ue7";
        let pem =
            format!("-----BEGIN {0}-----\n{random}\n{random}\n-----END {0}-----", "PRIVATE KEY");
        for (text, kind) in [
            (format!("é\nurl = 'ghp_{random}'"), Some("github-pat")),
            (format!("client_secret = \"{random}\""), Some("generic-api-key")),
            (format!("sk-ant-oat01-{random}"), Some("model-vendor-key")),
            ("url = 'pg://me:Zq8Xv2Lm9Rt4@db/x'".to_owned(), Some("password-in-url")),
            ("url = 'pg://me:${PASS}@db/x'".to_owned(), None),
            (pem, Some("private-key")),
            (format!("ghp_{random} # {ALLOW_COMMENT}"), None),
            ("let api_key = read_key_from_environment();".to_owned(), None),
            ("password = \"${DATABASE_PASSWORD}\"".to_owned(), None),
        ] {
            assert_eq!(find("a.py", &text).first().map(|key| key.kind), kind, "{text}");
        }
        assert!(find("package-lock.json", &format!("ghp_{random}")).is_empty());
    }
}
