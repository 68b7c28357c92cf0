//! `host init`: from a database's URL to a check-up, and the files for a first safe query.

use std::fs::{self, File};
use std::io::{self, BufRead, ErrorKind, IsTerminal, Write};
use std::path::{self, Path};

use anyhow::{Context, Result, anyhow, ensure};
use console::Term;
use rowgate_checkup::starter::{self, Launch, Location, STRANGER};
use rowgate_gateway::Who;
use rowgate_policy::{Claims, Engine};
use serde_json::{Map, Value, json};

use crate::args::InitArgs;
use crate::environment::Environment;
use crate::examination::{Examination, Subject};
use crate::{Status, session, terminal};

const CONFIG: &str = "host.toml";
const LOGIN: &str = "login.sql";
const TASKS: &str = "tasks.json";

pub async fn init(mut args: InitArgs) -> Result<Status> {
    let (subject, user) = ask_and_connect(&mut args).await?;
    let location = args.db.as_deref().map(portable).transpose()?.as_deref().map(Location::of);
    let (is_postgres, is_supabase) = (subject.engine() == Engine::Postgres, subject.policy.catalog().is_supabase());
    // Logged out, most of a Supabase project is closed, and there would be little to ask about.
    let task_user = if user.is_empty() && args.claims.is_none() && is_supabase { STRANGER } else { &user };
    let actor = subject.actor(&who(task_user, args.claims.clone())?).await?;
    let identity = task_identity(task_user, &args)?;

    let mut files = vec![(CONFIG, starter::config(&actor, location.as_ref().unwrap_or(&Location::Variable)))];
    if is_postgres {
        let stranger = if is_supabase { Some(subject.actor(&who(STRANGER, None)?).await?) } else { None };
        let examination = Examination::of("init", subject)?;
        let report = super::doctor::check_up(&examination, None).await?;
        terminal::print(&format!("{report}\n"))?;
        let stranger = stranger.as_ref().map(|stranger| (&examination.prober, stranger));
        files.push((LOGIN, starter::login(&actor, &args.login, args.db_role.as_deref())));
        files.push((TASKS, starter::tasks(&actor, &identity, stranger).await?));
        examination.close().await;
    } else {
        terminal::print("The check-up and the login's SQL are for Postgres, so there are none.\n")?;
        files.push((TASKS, starter::tasks(&actor, &identity, None).await?));
    }
    let launch = launch(&args, &user, location)?;
    files.push((args.client.file_name(), args.client.snippet(&launch)));

    for (name, text) in &files {
        write_new(&args.out.join(name), text)?;
    }
    let lacks_login = is_postgres && actor.policy().catalog().role(&args.login).is_none();
    terminal::print(&next_steps(&args, &launch, lacks_login))?;
    Ok(Status::Fine)
}

/// Fills in the database and the user from the environment, or else by asking, and returns them.
async fn ask_and_connect(args: &mut InitArgs) -> Result<(Subject, String)> {
    let environment = Environment::load();
    let on_terminal = !args.yes && io::stdin().is_terminal() && Term::stderr().is_term();
    if !args.session().names_database() {
        args.db = session::ambient_url(&environment)?;
        if args.db.is_some() {
            terminal::explain("Using the database that the environment or .env names. --db picks another.");
        }
    }
    let must_ask = !args.yes && !args.session().names_database();
    let mut subject = loop {
        if must_ask {
            args.db =
                Some(ask("The database's URL (not shown as you type): ", on_terminal)?).filter(|url| !url.is_empty());
        }
        ensure!(args.session().names_database(), "no database: give --db URL, set DATABASE_URL, or try --demo");
        match Subject::open(&args.session()).await {
            Err(error) if must_ask && on_terminal => {
                terminal::explain(&format!("{error:#}\nTry again, or press Enter to stop."))
            }
            opened => break opened?,
        }
    };
    let mut user = session::user(args.user.as_deref(), args.claims.as_ref(), &environment)?;
    if on_terminal && user.is_empty() && args.user.is_none() && args.claims.is_none() {
        user = ask("Whom should the agent act as? An email or a UUID, or nothing for logged out: ", false)?;
        subject.who = who(&user, None)?;
    }
    Ok((subject, user.trim().to_owned()))
}

fn who(user: &str, claims: Option<Claims>) -> Result<Who> {
    Who::new(user, claims).map_err(|why| anyhow!(why))
}

fn ask(question: &str, is_hidden: bool) -> Result<String> {
    let terminal = Term::stderr();
    terminal.write_str(question)?;
    let answer = if is_hidden { Some(terminal.read_secure_line()) } else { io::stdin().lock().lines().next() };
    if !io::stdin().is_terminal() {
        terminal.write_line("")?;
    }
    let answer = answer.transpose().context("cannot read the answer")?.unwrap_or_default();
    Ok(answer.trim_start_matches('\u{feff}').trim().trim_matches('"').to_owned())
}

/// The URL as it must stand in a file that may be elsewhere than the working directory.
fn portable(url: &str) -> Result<String> {
    match url.trim().strip_prefix("sqlite:") {
        Some(file) => Ok(format!("sqlite:{}", absolute(Path::new(file.strip_prefix("//").unwrap_or(file)))?)),
        None => Ok(url.to_owned()),
    }
}

fn absolute(path: &Path) -> Result<String> {
    let path = path::absolute(path)?;
    path.to_str().map(str::to_owned).with_context(|| format!("{} is not UTF-8, as a config must be", path.display()))
}

fn task_identity(user: &str, args: &InitArgs) -> Result<Map<String, Value>> {
    let user = (!user.is_empty()).then(|| ("user".to_owned(), json!(user)));
    let claims = args.claims.as_ref().map(|claims| serde_json::from_str(&claims.to_json())).transpose()?;
    Ok(user.into_iter().chain(claims.map(|claims| ("claims".to_owned(), claims))).collect())
}

fn launch(args: &InitArgs, user: &str, location: Option<Location>) -> Result<Launch> {
    let mut words = vec!["run".to_owned(), "--config".to_owned(), absolute(&args.out.join(CONFIG))?];
    words.extend(args.demo.then(|| "--demo".to_owned()));
    let flags = [
        ("--world", args.world.as_deref().map(absolute).transpose()?),
        ("--db-role", args.db_role.clone()),
        ("--user", (!user.is_empty()).then(|| user.to_owned())),
        ("--claims", args.claims.as_ref().map(|claims| claims.to_json())),
    ];
    words.extend(flags.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten());
    Ok(Launch { program: absolute(&std::env::current_exe()?)?, args: words, location })
}

fn write_new(path: &Path, text: &str) -> Result<()> {
    let shown = path.strip_prefix(".").unwrap_or(path).display();
    path.parent().map(fs::create_dir_all).transpose().with_context(|| format!("cannot make the folder for {shown}"))?;
    let line = match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            format!("kept   {shown}, which exists; --out DIR gives new files")
        }
        written => written.map(|()| format!("wrote  {shown}")).with_context(|| format!("cannot write {shown}"))?,
    };
    Ok(terminal::print(&line)?)
}

fn next_steps(args: &InitArgs, launch: &Launch, lacks_login: bool) -> String {
    let flags = |words: &[String]| words.iter().map(|word| for_shell(word)).collect::<Vec<_>>().join(" ");
    // An eval takes its identities from the tasks.
    let identity =
        launch.args.iter().position(|word| word == "--user" || word == "--claims").unwrap_or(launch.args.len());
    let tasks = for_shell(&args.out.join(TASKS).display().to_string());
    let steps = [
        (lacks_login && launch.location.is_some())
            .then(|| format!("Run {LOGIN} as the database's owner, and connect as that login from then on.")),
        (launch.location == Some(Location::Variable)).then(|| {
            format!(
                "Put the URL in DATABASE_URL (or .env) and in {}; no file was given its password.",
                args.client.file_name()
            )
        }),
        Some(format!("Try a tool:     host call list_tables {}", flags(&launch.args[1..]))),
        Some(format!(
            "Try the tasks:  host eval --model reference --tasks {tasks} {}",
            flags(&launch.args[1..identity])
        )),
        Some(format!("Add {} to your client's {}.", args.client.file_name(), args.client.own_config())),
    ];
    (1..)
        .zip(steps.into_iter().flatten())
        .fold("\nNext:".to_owned(), |text, (n, step)| format!("{text}\n  {n}. {step}"))
}

fn for_shell(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_./@:=+".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
