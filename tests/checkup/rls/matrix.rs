//! `host rls matrix`.

use serde_json::json;

use super::{USERS, cells, matrix_of, shapes, shapes_with, table};
use crate::support::{ALICE, Database, OTHER, SHIM, Store, assert_contains, assert_lacks, tenants};

#[test]
fn the_table_shows_counts_denials_partial_grants_and_overlaps() {
    insta::assert_snapshot!(shapes().host().run(&["rls", "matrix", "--users", USERS]).exits(0).stdout);
}

#[test]
fn overlaps_are_exact_over_many_batches() {
    let database = Database::with(&[
        SHIM,
        "create table numbers as select generate_series(1, 60000) as n; alter table numbers add primary key (n);
         alter table numbers enable row level security;
         create policy halves on numbers to authenticated using (n % 2 = 0);
         create policy thirds on numbers to anon using (n % 3 = 0);
         create view constant with (security_invoker) as select 1 as one from numbers;",
    ]);
    let matrix = matrix_of(&database.host().args(["--timeout-ms", "60000"]), &format!("{ALICE},anon"));
    assert_eq!(cells(&matrix, "public.numbers"), json!([30000, 20000]));
    assert_eq!(table(&matrix, "public.numbers")["overlaps"], json!([{"users": [ALICE, "anon"], "rows": 10000}]));
    assert_eq!(table(&matrix, "public.constant")["overlaps"][0]["rows"], 20000);
}

#[test]
fn a_route_around_row_level_security_shows_as_an_overlap() {
    let matrix = matrix_of(&tenants().host().args(["--timeout-ms", "60000"]), &format!("{ALICE},{OTHER}"));
    let every_doc: u64 = tenants().psql("select count(*) from docs").parse().unwrap();
    for (name, shared) in [
        ("public.docs", json!(null)),
        ("public.docs_as_caller", json!(null)),
        ("public.docs_nested", json!(every_doc)),
        ("public.docs_snapshot", json!(9)),
        ("public.events_2026", json!(9)),
    ] {
        assert_eq!(table(&matrix, name)["overlaps"][0]["rows"], shared, "{name}");
    }
}

#[test]
fn a_slow_locked_or_broken_table_is_reported_while_the_rest_finish() {
    let database = shapes_with(
        "create view asleep as select 1 as one from pg_sleep(600); create table locked (id int);
         create table circular (id int); alter table circular enable row level security;
         create policy again on circular using (exists (select from circular));
         create table prying (id int); alter table prying enable row level security;
         create policy p on prying using (exists (select from auth.users));",
    );
    let _lock = database.hold("lock table locked");
    let ran = database.host().run(&["rls", "matrix", "--users", "anon", "--timeout-ms", "2000", "--format", "json"]);
    assert_contains(&ran.stderr, "3 tables could not be counted");
    let matrix = ran.ok();
    for (name, cell) in [
        ("asleep", json!("too-slow")),
        ("locked", json!("too-slow")),
        ("circular", json!("failed")),
        ("notes", json!(2)),
    ] {
        assert_eq!(cells(&matrix, &format!("public.{name}")), json!([cell]), "{name}");
    }
    assert_contains(&table(&matrix, "public.circular")["seen"][0]["reason"], "infinite recursion");
    assert_eq!(table(&matrix, "public.prying")["seen"][0]["granted"], true);
}

#[test]
fn the_policy_and_the_identity_flags_apply() {
    let host = shapes().configured("[connectors.app.policy.tables.readings]\naccess = \"hidden\"");
    let claims = json!({"sub": OTHER}).to_string();
    let matrix = host.run(&["rls", "matrix", "--claims", &claims, "--format", "json"]).ok();
    assert_eq!(cells(&matrix, "public.notes"), json!([4]));
    assert_lacks(&matrix, "readings");
    assert_lacks(&matrix, "auth.users");

    let bypassing = matrix_of(&host.args(["--db-role", "service_role"]), &format!("{ALICE}, ANON,{ALICE}"));
    assert_eq!(cells(&bypassing, "public.notes"), json!([6, 2]));
}

#[test]
fn a_mistake_names_its_cause() {
    for (words, message) in [
        (&["--users", "ann"][..], "neither a UUID nor an email"),
        (&["--users", "no@example.test"], "No user has the email no@example.test"),
        (&["--users", ","], "names no one"),
        (&["--out", "missing/matrix.html"], "cannot write missing/matrix.html"),
    ] {
        assert_contains(shapes().host().args(words).run(&["rls", "matrix"]).error(), message);
    }
}

#[test]
fn the_heat_map_is_one_page_in_which_names_stay_text() {
    let host = shapes().host();
    host.run(&["rls", "matrix", "--users", USERS, "--out", "map.html"]).exits(0);
    let page = std::fs::read_to_string(host.directory().join("map.html")).unwrap();
    for part in ["Größe &#60;b&#62;", "cell denied", "cell heat-0", "cell heat-4", "ann &#38; ben: 2"] {
        assert_contains(&page, part);
    }
    ["<b>", "<script", "src=", "href="].iter().for_each(|part| assert_lacks(&page, part));
}

#[test]
fn only_a_terminal_gets_a_progress_bar() {
    let words = ["rls", "matrix", "--users", "anon"];
    assert_contains(shapes().host().run_on_terminal(&words).exits(0).stdout, "tables counted");
    assert_eq!(shapes().host().run(&words).exits(0).stderr, "");
}
