//! Searching tasks: what a word is, and which texts are searched.
//!
//! A task matches if each word of the query begins one of its words, in any letter case. The texts
//! are read from the bodies of events, so a redacted one is never found.

use std::iter;

use super::{
    detail::Detail,
    effect::Effect,
    error::{Error, Result},
    limits,
    names::{Agent, excerpt},
    span::Span,
    task_field::TaskField,
};

/// Only this many characters of a word are compared.
const WORD_CHARS: usize = 64;
const QUERY_WORDS: usize = 32;

pub struct Query {
    words: Vec<String>,
}

/// Which of a query's words have been found so far, with one bit for each.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Found(u64);

/// Picks the texts to search from one task's events, which it must be shown newest first. Of the
/// texts that an edit can replace, it picks only the current ones.
#[derive(Clone, Copy, Default)]
pub struct CurrentTexts {
    has_goal: bool,
    has_done: bool,
    has_criteria: bool,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self> {
        limits::check_size("the search", text.len(), limits::METADATA_BYTES)?;
        let mut words: Vec<_> = words_of(&text.to_lowercase()).map(str::to_owned).collect();
        words.sort();
        words.dedup();
        if words.is_empty() {
            let message = format!("the search {} has no word", excerpt(text));
            return Err(Error::invalid(message, "Give letters or digits. Punctuation is ignored."));
        }
        limits::check_count("words to search for", words.len(), QUERY_WORDS)
            .map_err(|error| Error { hint: "Search for fewer.".into(), ..error })?;
        Ok(Self { words })
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// Adds the words that `text` has to `found`.
    pub fn look_in(&self, text: &str, found: &mut Found) {
        let text = text.to_lowercase();
        for (bit, wanted) in self.words.iter().enumerate() {
            if text.contains(wanted) && words_of(&text).any(|word| word.starts_with(wanted)) {
                found.0 |= 1 << bit;
            }
        }
    }

    pub fn is_met(&self, found: Found) -> bool {
        found.0.count_ones() as usize == self.words.len()
    }
}

impl CurrentTexts {
    /// The texts to search in the next older event.
    pub fn of<'a>(
        &mut self,
        effect: Option<Effect>,
        writer: &Agent,
        detail: &Detail,
        body: &'a str,
    ) -> Vec<&'a str> {
        if !matches!(effect, Some(Effect::Requested | Effect::Edited)) {
            return Vec::from_iter((!writer.is_engine()).then_some(body));
        }
        // The rest of such a body is batonlog's own wording, which every task would match.
        let mut spans: Vec<Span> = [detail.label, detail.payload].into_iter().flatten().collect();
        spans.extend(detail.goal.filter(|_| !self.has_goal));
        spans.extend(detail.done.filter(|_| !self.has_done));
        if !self.has_criteria {
            // With reviewers, the definition of done may be a criterion too.
            let texts = detail.criteria.iter().map(|criterion| criterion.text);
            spans.extend(texts.filter(|text| Some(*text) != detail.done));
        }
        self.has_goal |= detail.goal.is_some();
        self.has_done |= detail.done.is_some();
        self.has_criteria |= detail.edited.contains(&TaskField::Criteria);
        spans.into_iter().map(|span| span.of(body)).collect()
    }
}

/// The runs of letters and digits in `text`. In a script that is written without spaces, each
/// character is a word.
pub fn words_of(mut text: &str) -> impl Iterator<Item = &str> {
    let has_no_spaces = |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{9fff}');
    iter::from_fn(move || {
        text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
        let first = text.chars().next()?;
        let end = match has_no_spaces(first) {
            true => Some(first.len_utf8()),
            false => text.find(|c: char| !c.is_alphanumeric() || has_no_spaces(c)),
        };
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        text = rest;
        let is_long = word.len() > WORD_CHARS;
        let cut = is_long.then(|| word.char_indices().nth(WORD_CHARS)).flatten();
        Some(cut.map_or(word, |(at, _)| &word[..at]))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_word_of_a_query_must_begin_a_word() {
        for (query, text, expected) in [
            ("LOGIN redirect", "Fix the redirects of login_page", true),
            ("cart.js", "See src/cart.js:12", true),
            ("direct", "Fix the redirect", false),
            ("login cart", "Fix the login", false),
            ("ÜBER", "Übersetzung prüfen", true),
            ("登录", "修复登录页面", true),
            ("100% \"a\" OR", "a 100 or so", true),
        ] {
            let (query, mut found) = (Query::parse(query).unwrap(), Found::default());
            query.look_in(text, &mut found);
            assert_eq!(query.is_met(found), expected, "{text}");
        }
        assert!(Query::parse(" %_* ").is_err());
    }
}
