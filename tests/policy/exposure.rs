//! Listed functions and procedures that read what the policy masks or scopes.

use super::*;

const SCHEMA: &str = "
    create table shop (id int primary key, name text, tax text);
    create table rates (id int, tax text);
    insert into shop values (1, 'a', 'MARK');
    insert into rates values (1, 'open');
    create view taxes as select id, tax as amount from shop;
    create function listing() returns table (id int, tax text) language sql stable as 'select s.id, s.tax from shop s';
    create function starred() returns table (id int, name text, tax text) language plpgsql stable as 'begin return query select * from shop; end';
    create procedure fetch_one(out id int, out tax text) language plpgsql as 'begin select s.id, s.tax into id, tax from shop s; end';
    create function raised() returns table (id int, tax text) language sql as $$ update shop set tax = tax || '!' returning id, tax $$;
    create function others() returns table (id int, tax text) language sql stable as 'select s.id, r.tax from shop s join rates r using (id)';
    create function counted() returns bigint language sql stable as 'select count(*) * 2 from shop';
    create procedure complain() language plpgsql as $$ begin raise 'tax is %', (select tax from shop); end $$;

    create function as_json() returns jsonb language sql stable as 'select to_jsonb(s) from shop s';
    create function built() returns json language sql stable as $$ select json_build_object('tax', tax) from shop $$;
    create function renamed() returns table (tax text, amount text) language sql stable as 'select name, tax from shop';
    create function scalar() returns text language sql stable as 'select tax from shop';
    create function by_view() returns text language sql stable as 'select amount from taxes';
    create function by_call() returns text language sql stable as 'select scalar()';
    create function by_record() returns jsonb language plpgsql stable as 'declare r record; begin select * into r from shop; return to_jsonb(r); end';
    create function by_position() returns text language sql stable as 'select c from shop s (a, b, c)';
    create function by_string(name text) returns text language plpgsql stable as $$ declare v text; begin execute 'select tax from ' || name into v; return v; end $$";

fn masked(database: &impl Store, rest: &str) -> Host {
    database.configured(&format!(
        "plugins = ['builtin:tools', 'builtin:typed']\npolicy.tables.shop.mask = ['tax']\n{rest}"
    ))
}

#[test]
fn a_masked_column_is_left_out_of_what_a_listed_routine_returns() {
    let database = Database::with(&[SHIM, SCHEMA]);
    let listed = "policy.procedures = ['listing', 'starred', 'fetch_one', 'raised', 'others', 'renamed', 'counted', 'complain']";
    let mut agent = masked(&database, listed).user(ALICE).agent();
    for (routine, rows) in [
        ("listing", json!([[1]])),
        ("starred", json!([[1, "a"]])),
        ("fetch_one", json!([[1]])),
        ("raised", json!([[1]])),
        ("others", json!([[1, "open"]])),
        ("renamed", json!([["a"]])),
        ("counted", json!([[2]])),
    ] {
        assert_eq!(
            agent.call(&format!("call_{routine}"), json!({})).rows(),
            rows,
            "{routine}"
        );
    }
    assert_lacks(
        agent
            .call("call_complain", json!({}))
            .fails("invalid-arguments"),
        "MARK",
    );
}

#[test]
fn a_masked_member_is_left_out_of_its_json() {
    let database = Database::with(&[SHIM, SCHEMA]);
    let row = json!({"id": 1, "name": "a"});
    for (routine, value) in [
        ("as_json", &row),
        ("built", &json!({})),
        ("by_record", &row),
    ] {
        let listed = format!("policy.procedures = ['{routine}']\npolicy.functions = ['{routine}']");
        let mut agent = masked(&database, &listed).user(ALICE).agent();
        let by_tool = agent.call(&format!("call_{routine}"), json!({}));
        assert_eq!(by_tool.rows(), json!([[value]]), "{routine}");
        let by_sql = agent.sql(&format!("select * from {routine}()"));
        assert_eq!(by_sql.rows(), json!([[value]]), "{routine}");
    }
}

#[test]
fn one_that_may_return_it_in_another_form_must_be_trusted() {
    let database = Database::with(&[SHIM, SCHEMA]);
    let procedures = ["scalar", "by_view", "by_call", "by_position", "by_string"];
    for routine in procedures {
        let error = masked(&database, &format!("policy.procedures = ['{routine}']"))
            .sql("select 1")
            .error();
        assert_contains(
            error,
            &format!("add `public.{routine}` to `policy.trusted`"),
        );
        let in_sql = masked(&database, &format!("policy.functions = ['{routine}']"));
        let arguments = if routine == "by_string" { "'shop'" } else { "" };
        assert_lacks(
            in_sql
                .sql(&format!("select * from {routine}({arguments})"))
                .stdout,
            "MARK",
        );
    }
    let trusted = masked(
        &database,
        "policy.procedures = ['scalar']\npolicy.trusted = ['scalar']",
    );
    assert_eq!(
        trusted.user(ALICE).call("call_scalar", json!({})).ok()["rows"],
        json!([["MARK"]])
    );

    let scoped = database
        .configured("policy = { procedures = ['counted'], tables.shop.row_scope.id = 'shop' }");
    assert_contains(
        scoped.sql("select 1").error(),
        "uses public.shop, and no row scope holds inside it",
    );
}

#[test]
fn the_same_holds_on_mysql() {
    let database = MySql::with(&[
        "create table shop (id int primary key, tax text); insert into shop values (1, 'MARK');",
    ]);
    database.query("create procedure listing() reads sql data select * from shop");
    database.query("create procedure renamed() reads sql data select id, tax as amount from shop");
    assert_eq!(
        masked(&database, "policy.procedures = ['listing']")
            .call("call_listing", json!({}))
            .ok()["rows"],
        json!([[1]])
    );
    assert_contains(
        masked(&database, "policy.procedures = ['renamed']")
            .sql("select 1")
            .error(),
        "masked column `tax`",
    );
}

#[test]
fn one_that_writes_may_return_a_whole_row_only_as_it_is() {
    let bodies = [
        (
            true,
            "shop",
            "sql",
            "update shop set name = 'b' returning *",
        ),
        (
            true,
            "shop",
            "sql",
            "insert into shop (id, name) values (2, 'b') returning shop",
        ),
        (
            true,
            "setof shop",
            "sql",
            "with u as (update shop set name = 'b' returning *) select * from u",
        ),
        (
            true,
            "shop",
            "plpgsql",
            "declare r shop; begin update shop set name = 'b' returning * into r; return r; end",
        ),
        (
            true,
            "shop",
            "plpgsql",
            "declare r public.shop%rowtype; begin insert into shop (id, name) values (2, 'b') returning * into r; return r; end",
        ),
        (
            true,
            "table (id int, name text, tax text)",
            "sql",
            "update shop set name = 'b' returning *",
        ),
        (
            false,
            "shop",
            "sql",
            "update shop s set name = to_jsonb(s)::text returning *",
        ),
        (
            false,
            "shop",
            "sql",
            "update shop s set name = row(s.*)::text returning *",
        ),
        (
            false,
            "shop",
            "plpgsql",
            "declare r shop; begin update shop set id = 1 returning * into r; r.name := r::text; return r; end",
        ),
        (
            false,
            "shop",
            "plpgsql",
            "declare r shop; begin update shop set id = 1 returning * into r.id, r.tax, r.name; return r; end",
        ),
        (
            false,
            "shop",
            "sql",
            "with u as (update shop set id = 1 returning *) select id, u::text, '' from u",
        ),
        (
            false,
            "shop",
            "sql",
            "with u (a, b, c) as (update shop set id = 1 returning *) select a, c, b from u",
        ),
        (
            false,
            "table (id int, tax text, name text)",
            "sql",
            "update shop set name = 'b' returning *",
        ),
    ];
    let database = Database::with(&[SHIM, SCHEMA]);
    for (number, (is_safe, result, language, body)) in bodies.into_iter().enumerate() {
        database.psql(&format!(
            "create function w{number}() returns {result} language {language} as $$ {body} $$"
        ));
        let host = masked(&database, &format!("policy.procedures = ['w{number}']")).user(ALICE);
        let ran = host.call(&format!("call_w{number}"), json!({"dry_run": true}));
        assert_eq!(ran.status, if is_safe { 0 } else { 2 }, "{body}: {ran:?}");
        assert_lacks(ran.stdout, "MARK");
    }
}
