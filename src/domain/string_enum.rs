//! Fixed vocabularies: written one way, read in any letter case and with `-` or `_`.

use std::cell::Cell;

use serde::de::DeserializeOwned;

use super::{
    error::{Error, Result},
    format,
    names::excerpt,
};

pub trait StringEnum: Sized {
    /// How messages describe a value of this enum, such as "a status".
    const WHAT: &'static str;

    /// Reads the stored spelling, and no other.
    fn exact(word: &str) -> Option<Self>;

    /// Like `exact`, but an unknown word is a `newer_format` error. `subject` says where the word
    /// was found.
    fn known(subject: impl Fn() -> String, word: &str) -> Result<Self> {
        Self::exact(word).ok_or_else(|| format::unknown_word(&subject(), word, Self::WHAT))
    }
}

thread_local! {
    /// The last word that failed to deserialise, and its enum's `WHAT`. They are kept here because
    /// serde's errors carry only text.
    static UNKNOWN_WORD: Cell<Option<(String, &'static str)>> = const { Cell::new(None) };
}

/// Parses JSON that some version of batonlog wrote.
///
/// A word that this version does not know, such as a new state, is `newer_format`. Any other
/// failure is passed to `malformed`, which builds the error.
pub fn parse_versioned<T: DeserializeOwned>(
    json: &[u8],
    subject: impl Fn() -> String,
    malformed: impl FnOnce(serde_json::Error) -> Error,
) -> Result<T> {
    UNKNOWN_WORD.set(None);
    serde_json::from_slice(json).map_err(|cause| match UNKNOWN_WORD.take() {
        Some((word, what)) => format::unknown_word(&subject(), &word, what),
        None => malformed(cause),
    })
}

/// The error for `text` that is none of an enum's `words`.
pub fn not_one_of(text: &str, what: &str, words: &[&str]) -> Error {
    Error::invalid(
        format!("{} is not {what}", excerpt(text)),
        format!("Use one of: {}.", words.join(", ")),
    )
}

/// The shared body of each string enum's `Deserialize`.
pub fn deserialize_word<'de, D, T>(from: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: StringEnum + std::str::FromStr<Err = Error>,
{
    let word: String = serde::Deserialize::deserialize(from)?;
    word.parse().map_err(|error| {
        UNKNOWN_WORD.set(Some((word, T::WHAT)));
        serde::de::Error::custom(error)
    })
}

/// Declares an enum whose variants are fixed words.
macro_rules! string_enum {
    (
        $(#[$doc:meta])*
        $name:ident ($what:literal) { $($(#[$variant_doc:meta])* $variant:ident = $word:literal),+ $(,)? }
    ) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
        $(#[$doc])*
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }

        }

        impl $crate::domain::string_enum::StringEnum for $name {
            const WHAT: &'static str = $what;

            fn exact(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.as_str() == word)
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::domain::error::Error;

            fn from_str(text: &str) -> $crate::domain::error::Result<Self> {
                let word = text.trim().replace('-', "_");
                Self::ALL.iter().copied().find(|known| known.as_str().eq_ignore_ascii_case(&word)).ok_or_else(|| {
                    $crate::domain::string_enum::not_one_of(text, $what, &[$($word),+])
                })
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                $crate::domain::string_enum::deserialize_word(from)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

pub(crate) use string_enum;
