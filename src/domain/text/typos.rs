//! Finding the word that a typo was meant to be.

/// The one of the `known` words that differs least from `word`, if it differs by no more than a typo
/// would. Letter case does not count.
pub fn nearest_word<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let distance = |known: &'a str| {
        let most_typos = match known.len() {
            ..3 => 0,
            3..7 => 1,
            _ => 2,
        };
        let could_be_near = known.len().abs_diff(word.len()) <= most_typos;
        let typos = could_be_near.then(|| strsim::damerau_levenshtein(&word, known))?;
        (typos <= most_typos).then_some((typos, known))
    };
    known.into_iter().filter_map(distance).min().map(|(_, known)| known)
}
