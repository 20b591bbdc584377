//! Building queries and reading their rows.

use std::ops::ControlFlow;

use super::read_only::ReadOnly;
use crate::{
    domain::{
        Timestamp,
        error::{Error, Result},
        limits::PAGE_BYTES,
    },
    engine::db::{Row, Value},
};

/// The first items of a list, and whether there are more.
#[derive(Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub has_more: bool,
    limit: usize,
    size_bytes: usize,
}

impl<T> Page<T> {
    pub fn new(limit: usize) -> Self {
        Self { items: Vec::new(), has_more: false, limit, size_bytes: 0 }
    }

    /// Adds an item if the page has room for it, and otherwise notes that there are more.
    pub fn offer(&mut self, item: T, size_bytes: usize) -> ControlFlow<()> {
        if self.items.len() >= self.limit || self.size_bytes >= PAGE_BYTES {
            self.has_more = true;
            return ControlFlow::Break(());
        }
        self.size_bytes += size_bytes;
        self.items.push(item);
        ControlFlow::Continue(())
    }
}

/// A query's conditions and their parameters.
#[derive(Default)]
pub struct Conditions<'a> {
    terms: Vec<String>,
    pub params: Vec<Value<'a>>,
}

impl<'a> Conditions<'a> {
    /// Adds a parameter, and returns its placeholder.
    pub fn bind(&mut self, value: impl Into<Value<'a>>) -> String {
        self.params.push(value.into());
        format!("?{}", self.params.len())
    }

    pub fn bind_all(&mut self, values: impl IntoIterator<Item = impl Into<Value<'a>>>) -> String {
        values.into_iter().map(|value| self.bind(value)).collect::<Vec<_>>().join(", ")
    }

    pub fn and(&mut self, term: String) {
        self.terms.push(term);
    }

    /// Adds `<left> <value>` if there is a value. `left` ends in an operator.
    pub fn compare(&mut self, left: &str, value: Option<impl Into<Value<'a>>>) {
        if let Some(value) = value {
            let place = self.bind(value);
            self.and(format!("{left} {place}"));
        }
    }

    /// Adds `<left> (<values>)` if there are any. `left` ends in `IN`.
    pub fn among(&mut self, left: &str, values: impl IntoIterator<Item = impl Into<Value<'a>>>) {
        let places = self.bind_all(values);
        if !places.is_empty() {
            self.and(format!("{left} ({places})"));
        }
    }

    /// Replaces the conditions so far by `(conditions) OR term`.
    pub fn or(&mut self, term: String) {
        if !self.terms.is_empty() {
            self.terms = vec![format!("(({}) OR {term})", self.terms.join(" AND "))];
        }
    }

    pub fn clause(&self) -> String {
        if self.terms.is_empty() {
            String::new()
        } else {
            format!("WHERE {}", self.terms.join(" AND "))
        }
    }
}

pub fn one<T>(
    db: ReadOnly,
    sql: &str,
    params: &[Value],
    read: impl Fn(&dyn Row) -> Result<T>,
) -> Result<Option<T>> {
    let mut found = None;
    db.query(sql, params, &mut |row| {
        found = Some(read(row)?);
        Ok(ControlFlow::Break(()))
    })?;
    Ok(found)
}

pub fn all<T>(
    db: ReadOnly,
    sql: &str,
    params: &[Value],
    read: impl Fn(&dyn Row) -> Result<T>,
) -> Result<Vec<T>> {
    let mut found = Vec::new();
    db.query(sql, params, &mut |row| {
        found.push(read(row)?);
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(found)
}

/// Typed columns. A value of another type is damage, not a bug.
pub trait Columns: Row {
    fn maybe_text(&self, column: usize) -> Result<Option<&str>> {
        match self.value(column)? {
            Value::Text(text) => Ok(Some(text)),
            Value::Null => Ok(None),
            _ => Err(wrong_type("text")),
        }
    }

    fn text(&self, column: usize) -> Result<&str> {
        self.maybe_text(column)?.ok_or_else(|| wrong_type("text"))
    }

    fn string(&self, column: usize) -> Result<String> {
        self.text(column).map(str::to_owned)
    }

    fn number(&self, column: usize) -> Result<u64> {
        match self.value(column)? {
            Value::Int(number) => u64::try_from(number).map_err(|_| wrong_type("a count")),
            _ => Err(wrong_type("a number")),
        }
    }

    fn maybe_time(&self, column: usize) -> Result<Option<Timestamp>> {
        match self.value(column)? {
            Value::Int(ms) => Timestamp::from_ms(ms).map(Some).ok_or_else(|| wrong_type("a time")),
            Value::Null => Ok(None),
            _ => Err(wrong_type("a time")),
        }
    }

    fn time(&self, column: usize) -> Result<Timestamp> {
        self.maybe_time(column)?.ok_or_else(|| wrong_type("a time"))
    }
}

impl<R: Row + ?Sized> Columns for R {}

pub fn wrong_type(expected: &str) -> Error {
    Error::damaged(format!("a row holds something else where {expected} should be"))
}

/// The names as strings, for binding.
pub fn texts<T: std::ops::Deref<Target = str>>(names: &[T]) -> impl Iterator<Item = &str> {
    names.iter().map(|name| &**name)
}

/// The statement that inserts one row. It names its columns, since a table may gain more.
pub fn insert<'a>(table: &str, columns: impl Iterator<Item = &'a str>) -> String {
    let columns: Vec<_> = columns.collect();
    let places: Vec<_> = (1..=columns.len()).map(|place| format!("?{place}")).collect();
    format!("INSERT INTO {table} ({}) VALUES ({})", columns.join(", "), places.join(", "))
}
