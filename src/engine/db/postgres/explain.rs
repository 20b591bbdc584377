//! Turning PostgreSQL's failures into errors that say what to do.

use crate::domain::error::{Code, Error};

pub fn explain(cause: &tokio_postgres::Error, store: &str) -> Error {
    // The server's detail is left out, since it can quote a whole row.
    let (state, reason) = match cause.as_db_error() {
        Some(error) => (error.code().code(), error.message().to_owned()),
        None => ("", causes(cause)),
    };
    let (code, hint) = match state {
        "" if reason.contains("password missing") => {
            (Code::Unauthorized, "Put the password in the URL, or in PGPASSWORD.")
        }
        "" if reason.contains("TLS") => (
            Code::Storage,
            "Check the URL's sslmode and sslrootcert, and the server's certificate. One that is \
             checked must name the host as an alternative name, and not be an authority itself.",
        ),
        _ if state.starts_with("28") => {
            (Code::Unauthorized, "Check the URL's user, and its password or PGPASSWORD.")
        }
        "3D000" => (Code::StoreNotFound, "Check the URL, or create the database."),
        "25006" | "42501" => (
            Code::ReadOnly,
            "Connect to the primary, as a role that owns the log's schema or may create it.",
        ),
        "53100" => {
            (Code::DiskFull, "Free some disk space on the server, and run the command again.")
        }
        "55P03" => {
            (Code::Storage, "End the session that holds the log's lock, and run the command again.")
        }
        "" | "53300" | "25P03" => (Code::Unreachable, UNREACHABLE),
        _ if state.starts_with("08") || state.starts_with("57P") => {
            (Code::Unreachable, UNREACHABLE)
        }
        // A prepared statement already exists, or does not exist.
        "42P05" | "26000" => (
            Code::Storage,
            "A pooler shares its sessions between clients. Leave pool_mode=session out of the URL, and \
             have the pooler open new connections to the server.",
        ),
        _ if state.starts_with("54") => (Code::TooLarge, "Ask for less in one command."),
        _ if DAMAGE.iter().any(|damage| state.starts_with(damage)) => {
            return Error::damaged(format!("{store}: {reason}"));
        }
        _ => (Code::Storage, "See the server's log, and run the command again."),
    };
    Error::new(code, format!("could not use the store {store}: {reason}"), hint)
}

/// The states that mean that the tables are damaged, or were changed by another program: a broken
/// constraint, a refusal by one of our triggers, a table or column that is missing, is there twice or has
/// another type, and a corrupt page of a table or an index.
const DAMAGE: [&str; 9] =
    ["23", "P0001", "42P01", "42703", "42P07", "42P10", "42804", "XX001", "XX002"];

const UNREACHABLE: &str =
    "Check that the server runs and that the URL is right, and run the command again.";

pub fn causes(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(source) => format!("{error}: {}", causes(source)),
        None => error.to_string(),
    }
}
