//! The arguments of `host serve`.

use std::path::PathBuf;

use clap::Args;
use rowgate_policy::{Claims, Role};

#[derive(Args)]
pub struct ServeArgs {
    /// The config, with the connectors to serve. SIGHUP reloads it [default: host.toml, which --demo can do without]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Where to listen. Anything but loopback needs [server.auth]
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub listen: String,
    /// Put a private Postgres with a sample support desk in place of each connector's database
    #[arg(long)]
    pub demo: bool,

    /// Callers act as this user: an email or a UUID [default: ACTING_USER; else logged out]
    #[arg(long, value_name = "USER", help_heading = "Without [server.auth]")]
    pub user: Option<String>,
    /// Callers act with these JWT claims
    #[arg(long, value_name = "JSON", help_heading = "Without [server.auth]")]
    pub claims: Option<Claims>,
    /// Run statements as this database role
    #[arg(long, value_name = "NAME", help_heading = "Without [server.auth]")]
    pub db_role: Option<String>,
    /// Rowgate's own role [default: writer]
    #[arg(long, value_name = "ROLE", help_heading = "Without [server.auth]")]
    pub role: Option<Role>,
}
