//! What the head row should say, going by the events.
//!
//! The head's `seq` and `hash` are not worked out here. They are what shows that events were lost, so
//! nothing may set them from the events that are left.

use std::collections::BTreeSet;

use super::{
    head::Head,
    reader::Reader,
    sql::{self, Columns},
};
use crate::domain::{Clock, Detail, Event, Timestamp, error::Result, format};

/// How far the clock may have stepped back since an import, before that import's time is taken for damage.
const CLOCK_STEP_MS: i64 = 24 * 3_600_000;

pub struct HeadReplay {
    head: Head,
    /// An import from another tool sets `written_at` to its own time, which no event records. Less is then
    /// known about that field, and about `ordered_after`, which rests on it.
    has_imports: bool,
}

impl HeadReplay {
    pub fn new(stored: &Head) -> Self {
        let (effects, written_at, ordered_after) = (String::new(), Timestamp::default(), 0);
        let head =
            Head { format: format::FIRST, effects, written_at, ordered_after, ..stored.clone() };
        Self { head, has_imports: false }
    }

    pub fn add(&mut self, event: &Event, detail: &Detail) {
        self.head.advance_over_copy(event, detail);
        self.has_imports |= detail.imported;
    }

    /// `stored`, with each field that contradicts the events put right.
    pub(super) fn mend(self, stored: &Head, clock: Clock) -> Head {
        let Self { head: mut mended, has_imports } = self;
        let is_believable = stored.written_at >= mended.written_at
            && stored.written_at.ms_since(clock.machine()) < CLOCK_STEP_MS;
        if has_imports && is_believable {
            mended.written_at = stored.written_at;
        }
        if has_imports && (mended.ordered_after..=stored.last.seq).contains(&stored.ordered_after) {
            mended.ordered_after = stored.ordered_after;
        }
        Head { last: stored.last.clone(), ..mended }
    }

    /// A sentence for each field of the stored head that contradicts the events.
    pub fn flaws(self, store: &Reader) -> Result<Vec<String>> {
        let (stored, mended) = (&store.head, self.mend(&store.head, store.clock));
        let effects = |head: &Head| {
            head.effects.split_whitespace().map(str::to_owned).collect::<BTreeSet<_>>()
        };
        let fields = [
            ("format", stored.format == mended.format),
            ("effects", effects(stored) == effects(&mended)),
            ("written_at", stored.written_at == mended.written_at),
            ("ordered_after", stored.ordered_after == mended.ordered_after),
        ];
        let wrong = fields.into_iter().filter(|(_, agrees)| !agrees);
        let mut flaws: Vec<_> = wrong
            .map(|(name, _)| format!("the head row's {name} does not match the events"))
            .collect();
        if store.head_rows()? > 1 {
            flaws.push("there is more than one head row".to_owned());
        }
        Ok(flaws)
    }
}

impl Reader<'_> {
    pub(super) fn head_rows(&self) -> Result<u64> {
        Ok(sql::one(self.db, "SELECT count(*) FROM log", &[], |row| row.number(0))?.unwrap_or(0))
    }
}
