//! The command line.

mod admin;
mod completions;
mod doctor;
mod eval;
mod init;
mod rls;

use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, Parser, Subcommand, ValueEnum};
use rowgate_author::{Kind, Language};
use rowgate_policy::{Claims, Grants, Role};

pub use admin::{
    AdminArgs, AdminCommand, IdentityArgs, IdentityCommand, KeyCommand, ListArgs, PolicyCommand, RoleCommand,
};
pub use completions::CompletionsArgs;
pub use doctor::DoctorArgs;
pub use eval::{AgentArgs, EvalArgs, PriceArgs, ScoreArgs};
pub use init::InitArgs;
pub use rls::{DiffArgs, MatrixArgs, MatrixFormat, ProbeArgs, RlsCommand, WhyArgs};

/// Rowgate lets an AI agent work on a multi-tenant database as one user.
///
/// Try: host call run_readonly_sql '{"sql": "select title from tickets"}' --demo --user bob@acme.test
#[derive(Parser)]
#[command(name = "host", version, max_term_width = 100)]
#[command(after_help = "Exit status: 0 fine, 1 a check or call failed, 2 could not run.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Log more to standard error
    #[arg(short, long, global = true, help_heading = "Output")]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Check your database, and write the files for a first safe query
    Init(InitArgs),
    /// Serve the tools to an agent: MCP over standard input and output
    Run(RunArgs),
    /// Serve every connector of a config to a team: MCP over HTTP, each caller as themselves
    Serve(ServeArgs),
    /// Call one tool and print its result
    Call(CallArgs),
    /// Find where row-level security is open, and print the SQL that closes it
    Doctor(DoctorArgs),
    /// See who sees which rows, without a model
    #[command(subcommand)]
    Rls(Box<RlsCommand>),
    /// Watch a model answer one question with the tools
    Agent(AgentArgs),
    /// Run an agent on tasks, and score each run
    Eval(Box<EvalArgs>),
    /// Score a saved eval again, without running the agent
    Score(ScoreArgs),
    /// Start, build, test and inspect plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Manage the identities, keys, roles and policies of `host serve`
    Admin(AdminArgs),
    /// Print a script that completes these commands in your shell
    Completions(CompletionsArgs),
}

#[derive(Args)]
pub struct RunArgs {
    /// Reload a plugin when its file changes, and tell the client
    #[arg(long)]
    pub watch: bool,
    #[command(flatten)]
    pub session: SessionArgs,
}

#[derive(Args)]
pub struct ServeArgs {
    /// The config, with the connectors to serve. SIGHUP reloads it
    #[arg(long, value_name = "FILE", default_value = "host.toml")]
    pub config: PathBuf,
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

#[derive(Args)]
pub struct CallArgs {
    /// The tool, such as list_tables
    pub tool: String,
    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    pub arguments: String,
    #[command(flatten)]
    pub session: SessionArgs,
}

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Write a new project, with one example and one test
    New {
        /// Its directory
        name: PathBuf,
        /// rust, python or js
        #[arg(long, value_name = "LANGUAGE", default_value = "rust")]
        lang: Language,
        /// tool, or scorer for `host eval`
        #[arg(long, default_value = "tool")]
        kind: Kind,
    },
    /// Build a project into DIR/plugin.wasm
    Build {
        /// The project
        #[arg(value_name = "DIR", default_value = ".")]
        directory: PathBuf,
    },
    /// Run the cases in DIR/tests.toml against the demo world, or against --db or --config
    Test {
        /// The project
        #[arg(value_name = "DIR", default_value = ".")]
        directory: PathBuf,
        #[command(flatten)]
        session: Box<SessionArgs>,
    },
    /// Show a plugin's contract, tools, capabilities, size and sha256. Needs no database
    Inspect {
        /// The plugin
        #[arg(value_name = "FILE|builtin:NAME")]
        file: String,
        /// How to print it
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Write a built-in plugin to NAME.wasm
    Export {
        /// The plugin, such as tools
        name: String,
        /// Where to write it instead
        #[arg(long, short, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// Which database, as whom, with which plugins.
#[derive(Args, Clone, Default)]
pub struct SessionArgs {
    /// postgres://… or whatever else psql takes, mysql://…, sqlserver://… or sqlite:PATH [default: DATABASE_URL, also from .env]
    #[arg(long, value_name = "URL", group = "database", help_heading = "Database")]
    pub db: Option<String>,
    /// Start a private Postgres with a sample support desk, and remove it afterwards
    #[arg(long, group = "database", help_heading = "Database")]
    pub demo: bool,
    /// Start a private Postgres with DIR/migrations and DIR/seed.sql, and remove it afterwards
    #[arg(long, value_name = "DIR", group = "database", help_heading = "Database")]
    pub world: Option<PathBuf>,
    /// Take the database, its plugins and its policy from a host.toml; --demo or --world replaces its url
    #[arg(long, value_name = "FILE", conflicts_with = "db", help_heading = "Database")]
    pub config: Option<PathBuf>,
    /// Which of that file's connectors, if it has several
    #[arg(long, value_name = "ID", conflicts_with = "db", help_heading = "Database")]
    pub connector: Option<String>,
    /// For the children of an eval, whose database it has chosen
    #[arg(long, hide = true, group = "database")]
    pub url_from_env: bool,
    /// For an eval of the demo world and its children: the built-in supabase/host.toml
    #[arg(long, hide = true, conflicts_with = "config")]
    pub demo_config: bool,

    /// Act as this user: an email or a UUID [default: ACTING_USER, also from .env; else logged out]
    #[arg(long, value_name = "USER", help_heading = "Identity")]
    pub user: Option<String>,
    /// Act with these JWT claims; beside --user, they add to that user's
    #[arg(long, value_name = "JSON", help_heading = "Identity")]
    pub claims: Option<Claims>,
    /// Run statements as this database role
    #[arg(long, value_name = "NAME", help_heading = "Identity")]
    pub db_role: Option<String>,
    /// Rowgate's own role: reader, writer, admin, or one that the policy defines
    #[arg(long, value_name = "ROLE", default_value = "writer", help_heading = "Identity")]
    pub role: Role,
    /// Allow no write, whatever the role and the policy
    #[arg(long, help_heading = "Identity")]
    pub read_only: bool,

    /// Load this plugin; may be repeated [default: the config's, or builtin:tools]
    #[arg(long = "plugin", value_name = "FILE|builtin:NAME", help_heading = "Plugins")]
    pub plugins: Vec<String>,
    /// Add to a plugin's grants, which are catalog, sql and read unless the config lists them
    #[arg(long = "grant", value_name = "FILE=GRANT,…", help_heading = "Plugins")]
    pub grants: Vec<ExtraGrants>,
}

impl SessionArgs {
    pub fn is_scratch(&self) -> bool {
        self.demo || self.world.is_some()
    }

    pub fn names_database(&self) -> bool {
        self.is_scratch() || self.db.is_some() || self.config.is_some()
    }
}

#[derive(Clone)]
pub struct ExtraGrants {
    pub plugin: String,
    pub grants: Grants,
}

impl FromStr for ExtraGrants {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (plugin, grants) =
            text.rsplit_once('=').ok_or("name the plugin and its grants, as in report.wasm=write,judge")?;
        let grants = grants.split(',').map(|grant| grant.trim().parse()).collect::<Result<_, _>>()?;
        Ok(Self { plugin: plugin.to_owned(), grants })
    }
}
