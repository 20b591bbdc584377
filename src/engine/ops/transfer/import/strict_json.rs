//! Reading JSON as a strict parser does, without keeping any of it.
//!
//! serde's `IgnoredAny` would accept lone surrogates and infinite numbers, and building a `Value`
//! is slow.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::domain::limits::METADATA_DEPTH;

pub fn check(json: &str) -> serde_json::Result<()> {
    Within { levels: METADATA_DEPTH }.deserialize(&mut serde_json::Deserializer::from_str(json))
}

/// Any value that is nested no deeper than this.
#[derive(Clone, Copy)]
struct Within {
    levels: usize,
}

impl Within {
    fn inner<E: Error>(self) -> Result<Self, E> {
        let too_deep = || E::custom(format!("it is nested deeper than {METADATA_DEPTH} levels"));
        self.levels.checked_sub(1).map(|levels| Self { levels }).ok_or_else(too_deep)
    }
}

impl<'de> DeserializeSeed<'de> for Within {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($visit:ident($($kind:ty)?))+) => {$(
        fn $visit<E>(self $(, _: $kind)?) -> Result<(), E> {
            Ok(())
        }
    )+};
}

impl<'de> Visitor<'de> for Within {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept! { visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let inner = self.inner()?;
        while items.next_element_seed(inner)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let inner = self.inner()?;
        while fields.next_entry_seed(inner, inner)?.is_some() {}
        Ok(())
    }
}
