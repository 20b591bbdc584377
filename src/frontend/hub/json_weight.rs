//! Estimating the memory that JSON will take once it is parsed, as its bytes arrive.
//!
//! Its length alone does not tell. A file of control characters is six times as long in JSON as in
//! memory, and a list of one-letter names is ten times as short.

/// What a list or an object costs, what each of its items costs beyond its text, and each name.
const CONTAINER_BYTES: usize = 320;
const ITEM_BYTES: usize = 64;
const NAME_BYTES: usize = 32;
/// An event's metadata is kept as it was written, with its escapes.
const KEPT_RAW: &[u8] = b"metadata";

#[derive(Default)]
pub struct JsonWeight {
    pub total_bytes: usize,
    /// The part of the total that is not text.
    pub structure_bytes: usize,
    /// The weight of the longest string so far, which the parser holds twice.
    pub longest_bytes: usize,
    string: Option<InString>,
    /// How much of `KEPT_RAW` the last string could spell, or `None` if it is another.
    spelled: Option<usize>,
    depth: usize,
    /// The depth of the object that has the field `KEPT_RAW`, while inside that field.
    raw_at: Option<usize>,
}

struct InString {
    began_at: usize,
    is_escaping: bool,
    /// How many more bytes belong to an escape that has been counted.
    free_bytes: u8,
}

impl JsonWeight {
    pub fn add(&mut self, chunk: &[u8]) {
        for &byte in chunk {
            match self.string {
                Some(_) => self.add_to_string(byte),
                None => self.add_outside_string(byte),
            }
        }
        if let Some(string) = &self.string {
            self.longest_bytes = self.longest_bytes.max(self.total_bytes - string.began_at);
        }
    }

    fn add_to_string(&mut self, byte: u8) {
        let Some(string) = &mut self.string else { return };
        let is_free = string.is_escaping || string.free_bytes > 0;
        self.total_bytes += usize::from(!is_free || self.raw_at.is_some());
        string.free_bytes = string.free_bytes.saturating_sub(1);
        match byte {
            _ if std::mem::take(&mut string.is_escaping) => {
                string.free_bytes = if byte == b'u' { 4 } else { 0 }
            }
            b'"' => {
                self.longest_bytes = self.longest_bytes.max(self.total_bytes - string.began_at);
                self.string = None;
            }
            b'\\' => string.is_escaping = true,
            // Each of the first two digits of `\uXXXX` that is not zero can add a byte to the character.
            _ if is_free => self.total_bytes += usize::from(string.free_bytes >= 2 && byte != b'0'),
            // An escape could stand for any letter, so only the plain ones are compared, in order.
            _ => {
                let next = |at: usize| {
                    KEPT_RAW[at..].iter().position(|it| *it == byte).map(|it| at + it + 1)
                };
                self.spelled = self.spelled.and_then(next);
            }
        }
    }

    fn add_outside_string(&mut self, byte: u8) {
        let structure_bytes = match byte {
            b'[' | b'{' => CONTAINER_BYTES,
            b',' => ITEM_BYTES,
            b':' => NAME_BYTES,
            _ => 0,
        };
        self.structure_bytes += structure_bytes;
        self.total_bytes += structure_bytes + 1;
        match byte {
            b'"' => {
                let began_at = self.total_bytes;
                self.string = Some(InString { began_at, is_escaping: false, free_bytes: 0 });
                self.spelled = Some(0);
            }
            b':' if self.spelled.is_some() => drop(self.raw_at.get_or_insert(self.depth)),
            b'[' | b'{' => self.depth += 1,
            b',' | b']' | b'}' => {
                self.raw_at.take_if(|at| *at == self.depth);
                self.depth = self.depth.saturating_sub(usize::from(byte != b','));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::JsonWeight;

    /// What each repeat of `unit` adds, between `before` and `after`.
    fn weight_of(before: &str, unit: &str, after: &str) -> usize {
        let [once, twice] = [1, 2].map(|count| {
            let mut weight = JsonWeight::default();
            [before, &unit.repeat(count), after].concat().bytes().for_each(|it| weight.add(&[it]));
            weight.total_bytes
        });
        twice - once
    }

    #[test]
    fn text_weighs_what_it_will_take_in_memory() {
        for (before, unit, after, expected) in [
            (r#"{"content":""#, "a", r#""}"#, 1),
            (r#"{"content":""#, r#"\""#, r#""}"#, 1),
            (r#"{"content":""#, r"\u0001", r#""}"#, 1),
            (r#"{"content":""#, r"\u65e5", r#""}"#, 3),
            (r#"{"topic":["#, r#""a","#, "0]}", 68),
            (r#"{"run":["#, "[[]],", "0]}", 709),
            (r#"{"metadata":{"a":1,"content":""#, r"\u0001", r#""}}"#, 6),
            (r#"{"\u006detadata":{"content":""#, r"\u0001", r#""}}"#, 6),
            (r#"{"metadata":{"a":[1]},"content":""#, r"\u0001", r#""}"#, 1),
        ] {
            assert_eq!(weight_of(before, unit, after), expected, "{before}{unit}{after}");
        }
    }
}
