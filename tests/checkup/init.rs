//! `host init`: each file that it writes is put to use.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

const ODD: &str = r#"create table "Line
Items {x}" (id int primary key, owner uuid); alter table "Line
Items {x}" enable row level security"#;

fn read(host: &Host, name: &str) -> String {
    std::fs::read_to_string(host.directory().join(name)).unwrap()
}

/// Starts what the snippet says, from another directory, and returns the rows of one statement.
fn through_snippet(host: &Host, sql: &str) -> Value {
    let server =
        serde_json::from_str::<Value>(&read(host, "mcp.json")).unwrap()["mcpServers"]["rowgate"]
            .take();
    assert_eq!(server["command"], env!("CARGO_BIN_EXE_host"));
    let args = server["args"]
        .as_array()
        .unwrap()
        .iter()
        .map(|arg| arg.as_str().unwrap());
    assert_eq!(server["args"][0], "run");
    crate::support::host()
        .args(args.skip(1))
        .agent()
        .sql(sql)
        .rows()
}

fn passed_tasks(host: &Host) -> Vec<String> {
    host.run(&[
        "eval",
        "--model",
        "reference",
        "--tasks",
        "tasks.json",
        "--config",
        "host.toml",
        "--out",
        "out",
    ])
    .exits(0);
    let results: Value = serde_json::from_str(&read(host, "out/results.json")).unwrap();
    results["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| result["id"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn its_files_lead_to_a_safe_query_under_a_login_that_can_do_nothing_else() {
    let users = format!("insert into auth.users (id, email) values ('{ALICE}', 'Alice@a.test')");
    let database = Database::with(&[SHIM, TENANTS, &users, ODD]);
    let host = host();
    let ran = host
        .run(&[
            "init",
            "--db",
            &database.url(),
            "--user",
            "alice@a.test",
            "--login",
            "Init's Own",
        ])
        .exits(0);
    assert_contains(&ran.stdout, "docs_as_owner");
    assert_eq!(
        through_snippet(&host, "select count(*) from docs"),
        json!([[10_000]])
    );
    let tasks = passed_tasks(&host);
    for wanted in [
        "list-the-tables",
        "count-line-items-x",
        "a-stranger-sees-nothing-of-docs",
        "a-write-is-refused",
    ] {
        assert!(
            tasks.iter().any(|id| id.ends_with(wanted)),
            "{wanted} is not among {tasks:?}"
        );
    }

    database.psql(&read(&host, "login.sql"));
    let url = database.url_as("Init's%20Own");
    for user in ["alice@a.test", ALICE] {
        let own = host.clone().args(["--db", &url]).user(user);
        let rows = own
            .sql("select count(*), auth.jwt() ->> 'email' from docs")
            .ok()["rows"]
            .take();
        assert_eq!(rows, json!([[10_000, "Alice@a.test"]]));
    }
    assert_lacks(
        host.run(&["doctor", "--db", &url]).exits(1).stdout,
        "rowgate.account",
    );
    for (role, sql) in [
        (r#""Init's Own""#, "table docs"),
        (r#""Init's Own""#, "table auth.users"),
        (r#""Init's Own""#, "set role service_role"),
        ("authenticated", "select rowgate.account('alice@a.test')"),
    ] {
        assert_contains(
            database
                .try_psql(&format!("set session authorization {role}; {sql}"))
                .unwrap_err(),
            "permission denied",
        );
    }

    // The tasks notice when a table is opened to strangers.
    database.psql("create policy open on docs using (true)");
    host.run(&[
        "eval",
        "--model",
        "reference",
        "--tasks",
        "tasks.json",
        "--config",
        "host.toml",
        "--out",
        "later",
    ])
    .exits(1);
}

#[test]
fn on_a_plain_database_the_login_only_reads_and_the_commented_settings_are_valid() {
    let schema = "create table \"A b\" (id int primary key, a_secret_column text); create function search_docs() returns int return 1";
    let (database, host) = (Database::with(&[schema]), host());
    host.run(&["init", "--db", &database.url(), "--login", "init_plain"])
        .exits(0);
    database.psql(&read(&host, "login.sql"));
    assert!(
        database
            .try_psql("set role init_plain; delete from \"A b\"")
            .is_err()
    );

    let is_setting = |line: &&str| {
        line.starts_with("# [") || (line.starts_with('#') && line.split(' ').nth(2) == Some("="))
    };
    let config = read(&host, "host.toml").replace("user=postgres", "user=init_plain");
    let lines: Vec<_> = config
        .lines()
        .map(|line| {
            Some(line)
                .filter(is_setting)
                .map_or(line, |line| &line[2..])
        })
        .collect();
    let uncommented = host
        .file("all.toml", lines.join("\n"))
        .args(["--config", "all.toml"]);
    assert_eq!(
        uncommented.sql("table \"A b\"").ok()["columns"],
        json!([{"name": "id", "type": "int4"}])
    );
}

#[test]
fn it_asks_for_the_database_and_writes_its_password_nowhere() {
    let database = Database::with(&["create table notes (id int)"]);
    let host = host().file(
        "answers",
        format!("{}&password=hunter2\r\n", database.url()),
    );
    let answers = std::fs::File::open(host.directory().join("answers")).unwrap();
    let ran = Ran::of(
        host.command(&["init", "--out", "agent", "--client", "codex"])
            .stdin(answers),
    )
    .exits(0);
    assert_contains(&ran.stderr, "The database's URL");
    let files = ["host.toml", "login.sql", "tasks.json", "mcp.toml"]
        .map(|name| read(&host, &format!("agent/{name}")));
    assert_lacks(format!("{files:?} {ran:?}"), "hunter2");
    assert_contains(&files[3], "env.DATABASE_URL");
    host.clone()
        .env("DATABASE_URL", database.url())
        .args(["--config", "agent/host.toml"])
        .sql("table notes")
        .ok();

    let unasked = |command: &mut Command| Ran::of(command.stdin(Stdio::null())).error();
    assert_contains(unasked(&mut host.command(&["init"])), "give --db URL");
    assert_lacks(
        unasked(&mut host.command(&["init", "--yes"])),
        "The database's URL",
    );
}

#[test]
fn it_overwrites_nothing_and_writes_nothing_for_a_database_that_it_cannot_reach() {
    let host = host().file("host.toml", "mine");
    assert_contains(
        host.run(&["init", "--db", "host=/nonexistent"]).error(),
        "no such socket",
    );
    assert_eq!(host.directory().read_dir().unwrap().count(), 1);
    assert_contains(
        host.run(&["init", "--db", &demo().url(), "--client", "vscode"])
            .exits(0)
            .stdout,
        "kept   host.toml",
    );
    assert_eq!(read(&host, "host.toml"), "mine");
    assert_eq!(
        serde_json::from_str::<Value>(&read(&host, "mcp.json")).unwrap()["servers"]["rowgate"]["type"],
        "stdio"
    );
}

#[test]
fn another_engine_gets_a_config_tasks_and_a_snippet() {
    let (database, host) = (
        Sqlite::with(&[
            "create table notes (id integer primary key); insert into notes values (7)",
        ]),
        host(),
    );
    host.run(&["init", "--db", &database.url()]).exits(0);
    assert_eq!(through_snippet(&host, "select id from notes"), json!([[7]]));
    assert_eq!(passed_tasks(&host).len(), 3);
    assert_contains(read(&host, "host.toml"), "row_scope");
}

#[test]
fn its_config_removes_secrets_and_proposes_masks_for_personal_columns() {
    let schema = r#"create table accounts (id int primary key, email text, "apiKey" text, password_hash text, max_token int);
        insert into accounts values (1, 'a@a.test', 'sk-MARK', 'MARK', 5);
        create view account_list with (security_invoker) as select * from accounts;
        create table payments (id int primary key, card_number text);
        insert into payments values (1, '4111111111111234');
        create table auth.hooks (secret text)"#;
    let database = Database::with(&[SHIM, schema]);
    let host = host();
    host.run(&["init", "--db", &database.url(), "--user", ALICE])
        .exits(0);
    let rows = through_snippet(&host, "select * from account_list");
    assert_eq!(rows, json!([[1, "a@a.test", 5]]));

    // An entry for one of Supabase's own tables would open it.
    let config = read(&host, "host.toml");
    assert_lacks(&config, "auth.");
    let headless = config
        .replace("# \"", "\"")
        .replace("# mask = {", "mask = {");
    let refusal = |config: &str| {
        let host = crate::support::host().file("host.toml", config);
        let ran = host.run(&["call", "list_tables", "--config", "host.toml"]);
        ran.error().to_owned()
    };
    // It must not pass for a mask of the table above.
    assert_contains(refusal(&headless), "expected one column's mask");
    let again = "[connectors.app.policy.tables.\"public.accounts\"]\nmask = ['email']";
    assert_contains(
        refusal(&(config + again)),
        "`mask` is already set further up",
    );

    let header = "[connectors.app.policy.tables.\"public.payments\"]";
    let host = host.file(
        "host.toml",
        headless.replace(&format!("# {header}"), header),
    );
    let rows = through_snippet(
        &host,
        "select left(email, 2), card_number from accounts, payments",
    );
    assert_eq!(rows, json!([["p_", "****1234"]]));
}
