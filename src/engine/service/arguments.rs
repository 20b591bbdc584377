//! The arguments that an idempotency key is tied to.
//!
//! Their text is the JSON `[operation, {fields, sorted}, [local options]]`. Fields that the client worked
//! out are left out. So are unset fields, so that a later version's new options do not change the text.

use std::{cell::RefCell, io, ops::Range};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::{
    domain::hash::ArgumentsHasher,
    engine::ops::{Caller, WriteOp},
};

/// A longer field, such as a patch, is not copied. It is serialised again whenever it is hashed.
const KEPT_BYTES: usize = 1 << 20;

pub struct Arguments {
    before: String,
    fields: Vec<Field>,
    after: String,
}

/// One `"name":value` of a request's JSON.
struct Field {
    /// Where it is in that JSON.
    place: Range<usize>,
    /// Its text, up to `KEPT_BYTES`.
    start: Vec<u8>,
}

/// Splits a request's JSON into its fields, as it is written.
#[derive(Default)]
struct Splitter {
    depth: usize,
    written_bytes: usize,
    open: Option<Field>,
    fields: Vec<Field>,
}

/// The serialiser's formatter, which sees where fields begin and end, and its writer, which sees their text.
#[derive(Clone, Copy)]
struct Splitting<'a>(&'a RefCell<Splitter>);

/// Hashes one part of what is written to it.
struct PartOf<'a> {
    hasher: &'a mut ArgumentsHasher,
    place: &'a Range<usize>,
    written_bytes: usize,
}

impl Arguments {
    pub fn of<O: WriteOp>(caller: &Caller, op: &O) -> Self {
        let splitter = RefCell::default();
        let mut serializer = Serializer::with_formatter(Splitting(&splitter), Splitting(&splitter));
        op.serialize(&mut serializer).expect("a request serialises");
        let mut fields = splitter.into_inner().fields;
        fields.retain(|field| {
            let (name, value) = field.name_and_value();
            !caller.inferred.iter().any(|inferred| inferred.as_bytes() == name)
                && !matches!(value, b"null" | b"false" | b"[]")
        });
        fields.sort_by(|one, other| one.name_and_value().0.cmp(other.name_and_value().0));
        let options = serde_json::to_string(&caller.local_options).expect("strings serialise");
        Self { before: format!(r#"["{}",{{"#, O::NAME), fields, after: format!("}},{options}]") }
    }

    /// `op` is the request that these were made from.
    pub(super) fn digest(&self, op: &impl Serialize, salt: &str) -> String {
        let fields_bytes: usize = self.fields.iter().map(|field| field.place.len()).sum();
        let commas = self.fields.len().saturating_sub(1);
        let mut hasher = ArgumentsHasher::new(
            salt,
            self.before.len() + fields_bytes + commas + self.after.len(),
        );
        hasher.add(self.before.as_bytes());
        for (index, Field { place, start }) in self.fields.iter().enumerate() {
            hasher.add(if index > 0 { b"," } else { b"" });
            if start.len() == place.len() {
                hasher.add(start);
            } else {
                let part = PartOf { hasher: &mut hasher, place, written_bytes: 0 };
                serde_json::to_writer(part, op).expect("a request serialises");
            }
        }
        hasher.add(self.after.as_bytes());
        hasher.finish()
    }
}

impl Field {
    fn name_and_value(&self) -> (&[u8], &[u8]) {
        let colon = self.start.iter().position(|byte| *byte == b':').expect("a field has a value");
        (&self.start[1..colon - 1], &self.start[colon + 1..])
    }
}

impl Formatter for Splitting<'_> {
    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        to: &mut W,
        first: bool,
    ) -> io::Result<()> {
        to.write_all(if first { b"" } else { b"," })?;
        let splitter = &mut *self.0.borrow_mut();
        splitter.depth += 1;
        let place = splitter.written_bytes..splitter.written_bytes;
        splitter.open.get_or_insert_with(|| Field { place, start: Vec::with_capacity(64) });
        Ok(())
    }

    fn end_object_value<W: ?Sized + io::Write>(&mut self, _: &mut W) -> io::Result<()> {
        let splitter = &mut *self.0.borrow_mut();
        splitter.depth -= 1;
        if splitter.depth == 0 {
            splitter.fields.extend(splitter.open.take());
        }
        Ok(())
    }
}

impl io::Write for Splitting<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let splitter = &mut *self.0.borrow_mut();
        splitter.written_bytes += bytes.len();
        if let Some(Field { place, start }) = &mut splitter.open {
            place.end = splitter.written_bytes;
            start.extend_from_slice(&bytes[..bytes.len().min(KEPT_BYTES - start.len())]);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl io::Write for PartOf<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let within = |offset: usize| offset.saturating_sub(self.written_bytes).min(bytes.len());
        self.hasher.add(&bytes[within(self.place.start)..within(self.place.end)]);
        self.written_bytes += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{domain::Agent, engine::ops::task::Reply};

    #[test]
    fn the_digest_is_of_the_sorted_explicit_fields_however_long_they_are() {
        for length in [1, KEPT_BYTES - 9, KEPT_BYTES, 3 * KEPT_BYTES] {
            let note = "\0".to_owned() + &"n".repeat(length);
            let attachments = json!([{"name": "a", "kind": null, "content_base64": "/w=="}]);
            let request =
                json!({"task": "1", "note": note, "claim": "evt_1", "attachments": attachments});
            let op: Reply = serde_json::from_value(request).unwrap();
            let mut caller = Caller::new(Agent::trusted("a"), None);
            caller.exclude_from_key(["claim"]);
            caller.note_option("x", true);

            let fields = json!({"attachments": attachments, "note": note, "task": "1"});
            let text = json!(["task_reply", fields, ["x"]]).to_string();
            let mut whole = ArgumentsHasher::new("salt", text.len());
            whole.add(text.as_bytes());
            assert_eq!(Arguments::of(&caller, &op).digest(&op, "salt"), whole.finish());
        }
    }
}
