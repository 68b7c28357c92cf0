//! An application that is built on functions: the one of the guide.

use rowgate_world::SUPABASE_STAND_IN;

use super::*;

const TEAMS: &str = include_str!("../../demo/teams/migrations/0001_teams.sql");
const SEED: &str = include_str!("../../demo/teams/seed.sql");
const ADA: &str = "ada@acme.test";

fn teams(more: &str) -> Database {
    Database::with(&[SUPABASE_STAND_IN.sql, TEAMS, SEED, more])
}

#[test]
fn a_yes_or_no_helper_of_a_policy_passes_where_the_api_has_it() {
    let database = teams(
        "create function is_unused() returns bool language sql security definer as 'select true';
         create function is_noted() returns bool language sql security definer as 'delete from notes returning true';
         create function is_revoked() returns bool language sql security definer as 'select true';
         revoke execute on function is_revoked from public, authenticated;
         create function private.is_private() returns bool language sql security definer as 'select true';
         create policy more on notes for delete using (is_noted() and is_revoked() and private.is_private())",
    );
    let mut ada = database.configured("").user(ADA).agent();
    assert_eq!(
        ada.sql("select is_member(1), is_member(2)").rows(),
        json!([[true, false]])
    );
    for function in ["is_unused", "is_noted", "is_revoked", "private.is_private"] {
        ada.sql(&format!("select {function}()"))
            .fails("function-denied");
    }
    assert_contains(
        ada.sql("select is_unused()").text,
        r#"functions = [\"public.is_unused\"]"#,
    );

    database.psql("create or replace function is_member(team int) returns bool language sql security definer as $$ select set_config('a.b', 'c', true) = '' $$");
    ada.sql("select is_member(1)").fails("function-denied");

    let hidden = "policy.tables.'private.members'.access = 'hidden'";
    teams("")
        .configured(hidden)
        .user(ADA)
        .agent()
        .sql("select is_member(1)")
        .fails("function-denied");
}

#[test]
fn init_switches_on_only_the_reads_that_look_at_the_caller() {
    let database = teams("");
    let host = host().args(["--db", &database.url()]).user(ADA);
    host.run(&["init", "--yes"]).exits(0);
    let config = std::fs::read_to_string(host.directory().join("host.toml")).unwrap();
    let start = config.find("functions = [").unwrap();
    let proposed = &config[start..config.find("\n# Masks").unwrap()];
    insta::assert_snapshot!(proposed);

    let mut ada = host
        .clone()
        .without_args()
        .args(["--config", "host.toml"])
        .user(ADA)
        .agent();
    assert_eq!(
        ada.sql("select name from my_teams()").rows(),
        json!([["Acme"]])
    );
    ada.sql("select team_size(2)").fails("function-denied");
}

#[test]
fn init_switches_on_a_view_around_the_policies_only_if_it_is_public_by_name_and_grant() {
    let views = [
        ("public_notes", true),
        ("notes_public", true),
        ("notes_non_public", false),
        ("publications", false),
        ("public_drafts", false),
    ];
    let create = |(name, _)| format!("create view {name} as select team from notes;");
    let database = teams(&views.map(create).concat());
    database.psql("revoke all on public_drafts from anon");
    let host = host().args(["--db", &database.url()]).user(ADA);
    host.run(&["init", "--yes"]).exits(0);
    let configured = host.clone().without_args().args(["--config", "host.toml"]);
    let mut ada = configured.user(ADA).agent();
    for (name, is_on) in views {
        let answer = ada.sql(&format!("select * from {name}"));
        assert_eq!(!answer.is_error, is_on, "{name}: {}", answer.text);
    }
}

#[test]
fn an_applications_views_may_read_supabases_users_and_files_as_they_do_through_the_api() {
    let database = teams(
        "create schema vault;
         create table storage.objects as select * from (values ('logo', true), ('payroll', false)) o (name, is_open);
         alter table storage.objects enable row level security;
         create policy open on storage.objects using (is_open);
         create table vault.secrets as select 'key' as secret;
         grant usage on schema vault to authenticated;
         grant select on storage.objects, vault.secrets to authenticated;
         create view files with (security_invoker) as select name from storage.objects;
         create view all_files as select name from storage.objects;
         create view me as select email from auth.users where id = auth.uid();
         create view everyone as select email from auth.users;
         create view secrets with (security_invoker) as table vault.secrets;",
    );
    let host = host().args(["--db", &database.url()]).user(ADA);
    let mut unconfigured = host.agent();
    assert_eq!(unconfigured.sql("table files").rows(), json!([["logo"]]));
    unconfigured.sql("table me").fails("table-denied");
    // It must not be sent to a table that is closed too.
    let refusal = unconfigured.sql("table all_files");
    assert_contains(refusal.fails("table-denied"), "that list_tables shows");

    host.run(&["init", "--yes"]).exits(0);
    let configured = host.clone().without_args().args(["--config", "host.toml"]);
    let mut ada = configured.user(ADA).agent();
    assert_eq!(ada.sql("table me").rows(), json!([[ADA]]));
    for closed in [
        "all_files",
        "everyone",
        "secrets",
        "storage.objects",
        "auth.users",
    ] {
        ada.sql(&format!("table {closed}")).fails("table-denied");
    }
    let only_listed = "policy = { default_access = 'hidden', tables.files.access = 'read-only' }";
    let mut ada = database.configured(only_listed).user(ADA).agent();
    ada.sql("table files").fails("table-denied");
}

#[test]
fn a_type_may_call_private_functions_but_not_read_private_tables() {
    let database = teams(
        "create function private.is_even(int) returns bool language sql immutable as 'select $1 % 2 = 0';
         create function private.is_team(n int) returns bool language sql as 'select n in (select id from private.teams)';
         create domain private.even as int check (private.is_even(value));
         create domain private.team as int check (private.is_team(value));
         create type private.request as (n int);
         create function private.answer(private.request) returns bool language sql as 'select private.is_even($1.n)';
         create cast (private.request as bool) with function private.answer;
         create domain team as private.team;
         create domain whole as private.even;
         create view evens with (security_invoker) as select 2::private.even as n;
         grant usage on schema private to authenticated;
         grant select on private.teams to authenticated;
         create function doubled(n int) returns private.even language sql as 'select 2 * n';",
    );
    let mut ada = database.configured("").user(ADA).agent();
    assert_eq!(ada.sql("select doubled('2')").rows(), json!([[4]]));
    assert_eq!(ada.sql("select 2::whole from evens").rows(), json!([[2]]));
    for sql in [
        "select private.is_even(2)",
        "select 2::private.even",
        "select doubled('2'), 2::private.even",
        "select 2::private.even from evens",
        "select 2::whole, 2::private.even",
        "select row(2)::private.request::bool",
        "select 2::team",
    ] {
        ada.sql(sql).fails("function-denied");
    }
}

#[test]
fn the_guides_config_gives_functions_tools_and_pages() {
    let database = teams("");
    let config = include_str!("../../demo/teams/host.toml");
    let host = host()
        .file("host.toml", config)
        .env("DATABASE_URL", database.url());
    let host = host.args(["--config", "host.toml"]).user(ADA);
    let mut ada = host.agent();

    let schema = ada.call("get_db_schema", json!({})).text;
    for part in [
        "is_member(team integer)",
        "team_members(team integer)",
        "The members of one of your teams.",
    ] {
        assert_contains(&schema, part);
    }
    assert_lacks(&schema, "team_size");
    assert_lacks(&schema, "phone");
    let members = ada.sql("select * from team_members(1) order by name").ok();
    assert_eq!(column_names(&members), ["name", "role"]);

    let tools = ada.tools();
    assert!(
        tools.contains(&"add_note".to_owned()) && !tools.contains(&"search_notes".to_owned()),
        "{tools:?}"
    );
    ada.call("add_note", json!({"team": 1, "body": "Hello"}))
        .ok();
    assert_eq!(
        database.psql("select count(*) from notes where body = 'Hello'"),
        "1"
    );
    assert!(
        ada.call("add_note", json!({"team": 2, "body": "Hello"}))
            .is_error
    );

    // `team_report` is declared volatile, as a function is unless its author says otherwise.
    let mut reader = host.args(["--role", "reader"]).agent();
    assert!(!reader.tools().contains(&"add_note".to_owned()));
    assert_eq!(
        reader.call("team_report", json!({"team": 1})).rows(),
        json!([[{"members": 2, "notes": 2}]])
    );
}

#[test]
fn an_entry_can_pick_an_overload_and_a_wrong_one_stops_the_start() {
    let database = Database::with(&[
        "create function f(n int) returns int return 1; create function f(t text) returns int return 2",
    ]);
    let with = |entries: &str| database.configured(&format!("policy.procedures = [{entries}]"));
    let picked = with("{ name = 'f(text)', tool = 'second', description = 'The second.' }");
    assert_eq!(
        picked.call("second", json!({"t": "x"})).ok()["rows"],
        json!([[2]])
    );
    assert_contains(
        picked.agent().request("tools/list", json!({})),
        "The second.",
    );
    for (entries, message) in [
        (
            "{ name = 'f', tool = 'both' }",
            "Name one of `public.f(integer)`, `public.f(text)`",
        ),
        ("'f(date)'", "no overload has those arguments"),
        ("{ name = 'f(text)', tool = 'a b' }", "ASCII letters"),
        (
            "{ name = 'f(text)', tool = 'g' }, { name = 'f(integer)', tool = 'g' }",
            "two procedures with the tool `g`",
        ),
        (
            "{ name = 'f(text)', tool = 'list_tables' }",
            "both have a tool named list_tables",
        ),
        ("{ name = 'f', tol = 'g' }", "tol"),
    ] {
        assert_contains(with(entries).sql("select 1").error(), message);
    }
}

#[test]
fn a_table_that_no_policy_opens_to_the_user_says_so() {
    let database = teams(
        "create table unread (id int); create table for_service (id int); create table scoped (org int);
         alter table unread enable row level security; alter table for_service enable row level security;
         create policy only_service on for_service using (auth.role() = 'service_role')",
    );
    let mut ada = database
        .configured("policy.tables.scoped.row_scope.org = 'org'")
        .user(ADA)
        .agent();
    let mut notice =
        |table: &str| ada.sql(&format!("select count(*) from {table}")).ok()["notice"].take();
    assert_contains(
        notice("unread"),
        "No row-level security policy lets the role authenticated read unread",
    );
    assert_contains(notice("for_service"), "read for_service");
    assert_contains(notice("scoped"), "lacks the claim `org`");
    assert_eq!(notice("notes"), Value::Null);
}

#[test]
fn an_sql_write_is_answered_with_the_tool_that_can_make_it() {
    let database = teams("");
    let open = "policy.tables.notes.access = 'read-write'";
    let hint = |host: Host, sql: &str| host.user(ADA).sql(sql).failure()["hint"].to_string();
    let update = "update public.notes set body = ''";
    assert_contains(
        hint(database.configured(open), update),
        "use the tool mutate_db",
    );
    assert_contains(
        hint(
            database.configured(open),
            "insert into notes (body) values ('')",
        ),
        "mutate_db",
    );
    assert_lacks(
        hint(database.configured(open), "delete from notes"),
        "mutate_db",
    );
    assert_lacks(
        hint(database.configured(open).args(["--read-only"]), update),
        "mutate_db",
    );
    assert_lacks(hint(database.configured(""), update), "mutate_db");
}
