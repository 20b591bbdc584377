//! Fixed vocabularies: written one way, read in any letter case and with `-` or `_`.

pub trait StringEnum: Sized {
    /// Reads the stored spelling, and no other.
    fn exact(word: &str) -> Option<Self>;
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

        impl $crate::domain::StringEnum for $name {
            fn exact(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.as_str() == word)
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::domain::error::Error;

            fn from_str(text: &str) -> $crate::domain::error::Result<Self> {
                let word = text.trim().replace('-', "_");
                Self::ALL.iter().copied().find(|known| known.as_str().eq_ignore_ascii_case(&word)).ok_or_else(|| {
                    $crate::domain::error::Error::invalid(
                        format!("{} is not {}", $crate::domain::excerpt(text), $what),
                        format!("Use one of: {}.", [$($word),+].join(", ")),
                    )
                })
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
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
