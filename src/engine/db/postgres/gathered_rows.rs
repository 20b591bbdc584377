//! Sending the rows of many inserts into one table as a single statement, with an array for each column.
//! The server takes longer to start and end a statement than to insert a row.

use tokio_postgres::{
    Statement,
    types::{ToSql, Type},
};

use crate::engine::db::interface::Value;

pub type Parameter = Box<dyn ToSql + Sync>;

/// The rows for one statement of the form `INSERT INTO table (columns) VALUES (?1, ?2…)`.
pub struct GatheredRows {
    pub sql: String,
    /// The statement for one row, which gives the columns' types.
    pub single: Statement,
    pub count: usize,
    columns: Vec<Column>,
}

enum Column {
    Ints(Vec<Option<i64>>),
    Texts(Vec<Option<String>>),
    Bytes(Vec<Option<Vec<u8>>>),
}

impl GatheredRows {
    /// Whether a statement has that form. Its rows must not depend on another table's.
    pub fn takes(sql: &str) -> bool {
        sql.starts_with("INSERT INTO ")
            && sql.contains(") VALUES (?1, ")
            && !sql.contains("ON CONFLICT")
    }

    pub fn new(sql: &str, single: Statement) -> Self {
        let columns = single.params().iter().map(Column::of).collect();
        Self { sql: sql.to_owned(), single, count: 0, columns }
    }

    pub fn add(&mut self, row: &[Value]) {
        self.count += 1;
        self.columns.iter_mut().zip(row).for_each(|(column, value)| column.add(*value));
    }

    /// The statement for all the rows.
    pub fn sql_for_arrays(&self) -> String {
        let (start, _) = self.sql.split_once(" VALUES ").expect("it has that form");
        let arrays =
            (1..).zip(self.single.params()).map(|(place, kind)| format!("?{place}::{kind}[]"));
        format!("{start} SELECT * FROM unnest({})", arrays.collect::<Vec<_>>().join(", "))
    }

    /// The parameters for `single` if there is one row, and otherwise for `sql_for_arrays`.
    pub fn into_params(self) -> Vec<Parameter> {
        let convert = if self.count == 1 { Column::into_last } else { Column::into_array };
        self.columns.into_iter().map(convert).collect()
    }
}

/// One value as a parameter of this type.
pub fn parameter((value, kind): (&Value, &Type)) -> Parameter {
    let mut column = Column::of(kind);
    column.add(*value);
    column.into_last()
}

impl Column {
    fn of(kind: &Type) -> Self {
        match *kind {
            Type::INT8 => Self::Ints(Vec::new()),
            Type::BYTEA => Self::Bytes(Vec::new()),
            _ => Self::Texts(Vec::new()),
        }
    }

    /// A value of another type becomes null. That happens only if another program has changed a table.
    fn add(&mut self, value: Value) {
        match (self, value) {
            (Self::Ints(all), Value::Int(number)) => all.push(Some(number)),
            (Self::Bytes(all), Value::Bytes(bytes)) => all.push(Some(bytes.to_vec())),
            (Self::Bytes(all), Value::Text(text)) => all.push(Some(text.as_bytes().to_vec())),
            // PostgreSQL's text cannot hold a NUL. Only a body may contain one, and bodies are stored as
            // bytes. In a name that is searched for, it becomes another control character, which matches
            // nothing.
            (Self::Texts(all), Value::Text(text)) => all.push(Some(text.replace('\0', "\u{1}"))),
            (Self::Ints(all), _) => all.push(None),
            (Self::Texts(all), _) => all.push(None),
            (Self::Bytes(all), _) => all.push(None),
        }
    }

    fn into_last(self) -> Parameter {
        match self {
            Self::Ints(mut all) => Box::new(all.pop().flatten()),
            Self::Texts(mut all) => Box::new(all.pop().flatten()),
            Self::Bytes(mut all) => Box::new(all.pop().flatten()),
        }
    }

    fn into_array(self) -> Parameter {
        match self {
            Self::Ints(all) => Box::new(all),
            Self::Texts(all) => Box::new(all),
            Self::Bytes(all) => Box::new(all),
        }
    }
}
