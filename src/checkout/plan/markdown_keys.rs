//! The keys that nested items set in a Markdown plan, and the words that are nearly one.

use super::fields::key_meant_by;
use crate::domain::text::nearest_word;

const KEYS: [&str; 8] =
    ["name", "done", "to", "needs", "check", "criterion", "reviewer", "priority"];
const EMPHASIS: [char; 3] = ['*', '_', '`'];
/// A longer phrase before a colon is prose.
const LONGEST_KEY_BYTES: usize = 24;

pub enum Start<'a> {
    /// A key, and the text that follows it.
    Key(&'static str, &'a str),
    /// Something that was probably meant to be this key.
    Nearly(&'static str),
    Prose,
}

/// How `text` begins. A key may be in any letter case, and in bold, italics or code.
pub fn start_of(text: &str) -> Start<'_> {
    let words = text.trim_start_matches(EMPHASIS);
    let opening = &text[..text.len() - words.len()];
    let mut signs = words.char_indices().take_while(|(at, _)| *at <= LONGEST_KEY_BYTES);
    let Some((at, sign)) = signs.find(|(_, c)| [':', '=', '：', '\n'].contains(c)) else {
        return Start::Prose;
    };
    let (word, rest) = (words[..at].trim_end(), &words[at + sign.len_utf8()..]);
    let bare = word.trim_end_matches(EMPHASIS);
    // The emphasis ends before the colon, after it, or at the end of the line.
    let rest = match rest.strip_prefix(opening) {
        _ if bare.len() < word.len() => rest,
        Some(rest) => rest,
        None => rest.trim_end().strip_suffix(opening).unwrap_or(rest),
    };
    match KEYS.iter().find(|key| key.eq_ignore_ascii_case(bare)) {
        _ if sign == '\n' => Start::Prose,
        Some(key) if sign == ':' => Start::Key(key, rest),
        Some(key) => Start::Nearly(key),
        None => nearly(bare).map_or(Start::Prose, Start::Nearly),
    }
}

/// `text` without the backticks that make all of it code.
pub fn without_backticks(text: &str) -> &str {
    let text = text.trim();
    let ticks = &text[..text.len() - text.trim_start_matches('`').len()];
    let inner = text[ticks.len()..].strip_suffix(ticks).filter(|inner| !inner.contains(ticks));
    inner.map_or(text, str::trim)
}

fn nearly(word: &str) -> Option<&'static str> {
    match key_meant_by(word).or_else(|| nearest_word(word, KEYS))? {
        "checks" => Some("check"),
        "criteria" => Some("criterion"),
        // What is said of the goal belongs in the goal.
        "goal" => None,
        key => Some(key),
    }
}
