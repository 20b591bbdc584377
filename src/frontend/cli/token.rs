//! `batonlog token`.

use super::{exit::Exit, session::Session};
use crate::{
    domain::{
        Agent, Name, Role,
        error::{Code, Error, Result},
        parse_duration_ms,
    },
    engine::{
        ops::token::Token,
        ops::token::{self, Issued, Tokens},
    },
    frontend::view::{BAD, BOLD, DIM, PLAIN, Text, cell, header},
};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make a token for one agent; it is shown once
    #[command(
        after_help = "Example:\n  batonlog token create --for box-codex --json | jq -r .token > codex.token"
    )]
    Create {
        /// The agent that the token acts as
        #[arg(long = "for", value_name = "AGENT")]
        holder: Agent,
        /// reader, agent or admin
        #[arg(long, default_value = "agent")]
        role: Role,
        /// How long it works, such as 30d [default: until it is revoked]
        #[arg(long, value_name = "DURATION", value_parser = parse_duration_ms)]
        expires_in: Option<i64>,
    },
    /// List tokens, without their secrets
    #[command(after_help = "Example:\n  batonlog token list")]
    List,
    /// Revoke a token, and close its open streams
    #[command(after_help = "Example:\n  batonlog token revoke tok_01JQ3V8Z6K4T9W2X5Y7B1C0DEF")]
    Revoke {
        /// The token's id, from `token list`
        id: Name,
    },
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Create { .. } if session.key().is_some() => Err(Error::new(
                Code::Usage,
                "a token is shown once, so its creation cannot be replayed",
                "Leave out --key.",
            )),
            Self::Create { holder, role, expires_in } => session.show(
                session.client.administer(&token::Create {
                    agent: holder,
                    role: Some(role),
                    expires_in_ms: expires_in,
                })?,
                issued,
            ),
            Self::List => session.show(session.read(&token::List {})?, list),
            Self::Revoke { id } => session.show(
                session.client.administer(&token::Revoke { id })?,
                |token: &Token, text| {
                    text.line(format!(
                        "Revoked {}, which was {}'s.",
                        token.grant.id, token.grant.agent
                    ));
                    text.next_in_shell("token list");
                },
            ),
        }
    }
}

fn issued(Issued { about: Token { grant, .. }, token }: &Issued, text: &mut Text) {
    text.line(format!("Created {} for {}, with the role {}.", grant.id, grant.agent, grant.role));
    if let Some(at) = grant.expires_at {
        text.line(format!("It expires at {at}."));
    }
    text.heading(
        "It is shown only this once. Give it to the agent as BATONLOG_TOKEN, or in a --token-file:",
    );
    text.line(token);
    text.next_in_shell("token list");
}

fn list(Tokens { tokens, .. }: &Tokens, text: &mut Text) {
    let row = |Token { grant, created_at, revoked_at }: &Token| {
        let revoked = revoked_at.map(|at| text.ago(at)).unwrap_or_default();
        vec![
            cell(PLAIN, &grant.id),
            cell(BOLD, &grant.agent),
            cell(PLAIN, grant.role),
            cell(DIM, text.ago(*created_at)),
            cell(BAD, revoked),
            cell(DIM, grant.expires_at.map(|at| at.to_string()).unwrap_or_default()),
        ]
    };
    let rows: Vec<_> = [header(&["ID", "AGENT", "ROLE", "CREATED", "REVOKED", "EXPIRES"])]
        .into_iter()
        .chain(tokens.iter().map(row))
        .collect();
    if tokens.is_empty() {
        text.line("No tokens.")
    } else {
        text.table(&rows, |_, _| ())
    }
    text.next_in_shell("token create --for AGENT");
}
