//! Sharing a limited amount of text among the parts of one reply.

/// How much is kept of a text that does not fit.
const START_BYTES: usize = 200;

pub struct TextBudget {
    room_bytes: usize,
}

impl TextBudget {
    pub fn new(room_bytes: usize) -> Self {
        Self { room_bytes }
    }

    /// For the one task that a reply is about, whose texts have limits of their own.
    pub fn unlimited() -> Self {
        Self::new(usize::MAX)
    }

    /// Takes room for a text of this size, if there is enough.
    pub fn take(&mut self, size_bytes: usize) -> bool {
        let left = self.room_bytes.checked_sub(size_bytes);
        self.room_bytes = left.unwrap_or(self.room_bytes);
        left.is_some()
    }

    /// Takes room for `text`, or else cuts it to its start and an ellipsis. Returns whether it was cut.
    pub fn fit(&mut self, text: &mut String) -> bool {
        let is_cut = !self.take(text.len()) && text.len() > START_BYTES;
        if is_cut {
            *text = format!("{}…", &text[..text.floor_char_boundary(START_BYTES)]);
        }
        is_cut
    }
}
