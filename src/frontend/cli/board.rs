//! `batonlog board`.

use std::{
    io::{self, IsTerminal},
    net::{Ipv4Addr, TcpListener},
};

use serde_json::{Value, json};

use super::{exit::Exit, output, session::Session};
use crate::{
    domain::{
        Role,
        error::{Error, Result},
    },
    frontend::hub::{self, Owner, OwnerTickets, Settings},
    process,
};

/// The port is fixed where possible, so that links to tasks keep working from run to run.
const USUAL_PORT: u16 = 7462;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog board
  batonlog board --agent claude --no-open     # act as claude, and only print the link
  batonlog board --store https://baton.example.com:7461     # the hub's own board

The link signs one browser in, within ten minutes. The board of a local store runs until Ctrl-C,
and prints another link when you press Enter.")]
pub struct Args {
    /// The port on 127.0.0.1; the default is 7462, or any other if that is taken
    #[arg(long)]
    port: Option<u16>,
    /// Print the link, and start no browser
    #[arg(long)]
    no_open: bool,
    /// Sign in as a reader, who can change nothing
    #[arg(long)]
    read_only: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let location = session.client.location().clone();
        if location.is_hub() {
            if self.port.is_some() || self.read_only {
                let hint =
                    "Leave out --port and --read-only. To change nothing, use a reader's token.";
                return Err(Error::invalid(
                    "a hub serves its own board, under your token's role",
                    hint,
                ));
            }
            let ticket = session.client.board_ticket()?;
            return self.open(session, &location.name(), &ticket).map(|()| Exit::Done);
        }
        let (agent, role) =
            (session.agent()?, if self.read_only { Role::Reader } else { Role::Admin });
        session.client.service(!self.read_only)?;
        let is_free = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok();
        let port = self.port.unwrap_or_else(|| if is_free(USUAL_PORT) { USUAL_PORT } else { 0 });
        let settings = Settings {
            location,
            address: (Ipv4Addr::LOCALHOST, port).into(),
            tls: None,
            origins: Vec::new(),
            logs_requests: false,
            log: output::log,
            owner: Some(Owner { agent, role }),
        };
        let ready = |url: &str, tickets: Option<OwnerTickets>| {
            let (url, tickets) = (url.to_owned(), tickets.expect("the hub has an owner"));
            self.open(session, &url, &tickets.issue()?)?;
            let is_json = session.json;
            process::on_enter(move || {
                let link = link(&url, &tickets.issue()?);
                output::styled(&match is_json {
                    true => format!("{}\n", json!({"url": url, "link": link})),
                    false => format!("  {link}\n"),
                })
            });
            Ok(())
        };
        hub::serve(settings, ready).map(|()| Exit::Done)
    }

    fn open(&self, session: &Session, url: &str, ticket: &str) -> Result<()> {
        let link = link(url, ticket);
        let is_opening = !self.no_open && process::open_in_browser(&link);
        let reply = json!({"url": url, "link": link}).into();
        output::unless_unread(session.deliver(reply, output::json_line, |_: &Value, text| {
            text.line(match is_opening {
                true => "The board is opening in your browser. If it does not, use this link:",
                false => "Open this link to see the board:",
            });
            text.line(format!("  {link}"));
            text.line("It signs one browser in, within ten minutes.");
            if !session.client.location().is_hub() {
                if io::stdin().is_terminal() {
                    text.line("Press Enter for another link.");
                }
                text.line("Ctrl-C stops the board.");
            }
        }))
    }
}

fn link(url: &str, ticket: &str) -> String {
    format!("{}/#ticket={ticket}", url.trim_end_matches('/'))
}
