//! A function that builds JSON loses the members that derive from a masked column.

use super::composed::{FILTERS, MASK, TABLES, member};
use super::*;

const BENEATH: &str = "
create table options as select '{\"on\": true}'::jsonb as extra, '{\"in\": ' as opening;
create function card(wanted int) returns jsonb language sql
    as $$ select jsonb_build_object('name', name, 'tax', tax) from shop where id = wanted $$;
create function cards() returns setof json language sql
    as $$ select json_build_object('name', name, 'id', id, 'tax', tax) from shop order by id $$;
create function extra() returns jsonb language sql as $$ select '{\"role\": \"owner\"}'::jsonb $$;
create function lonely(out held json) language sql as $$ select to_json(tax) from shop $$;";

/// Each is a function's type and its statements, with what it gives unless it is closed.
fn cases() -> Vec<(&'static str, String, Option<Value>)> {
    let of_first = |value: &str| format!("return (select {value} from shop s where id = 1);");
    let of_two = |value: &str| {
        format!(
            "return (select {value} from (select id, tax from shop where id < 3 order by id) s);"
        )
    };
    let (a, ids) = (json!({"name": "a"}), json!([{"id": 1}, {"id": 2}]));
    let open = [
        ("json", of_first("json_build_object('name', name, 'mail', coalesce(tax, name))"), a.clone()),
        ("json", of_first("jsonb_build_object('name', name, 'it''s\\', 'x' || tax)"), a.clone()),
        ("jsonb", of_first("jsonb_strip_nulls(jsonb_build_object('name', name, 't', tax, 'n', null))"), a.clone()),
        ("json", of_first("json_build_object('t', tax)"), json!({})),
        ("json", of_first("row_to_json(s)"), json!({"id": 1, "org": 1, "name": "a", "gone": 0})),
        ("json", of_first("json_build_object('all', json_build_array(id, tax), 'id', id)"), json!({"id": 1})),
        ("json", of_two("json_agg(s)"), ids.clone()),
        ("jsonb", of_two("coalesce(json_agg(s.* order by id) filter (where id > 0), '[]')::jsonb"), ids.clone()),
        ("json", of_two("coalesce(json_agg(s) filter (where id > 5), '[]')"), json!([])),
        ("json", of_two("json_build_object('tax', 7, 'shops', json_agg(s))"), json!({"tax": 7, "shops": ids})),
        ("json", of_two("json_build_object('n', count(*), 'shops', json_agg(s order by tax))"), json!({"n": 2})),
        ("jsonb", "return card(1);".into(), a.clone()),
        ("jsonb", "return card(9);".into(), Value::Null),
        ("jsonb", "return card(1) -> 'name';".into(), json!("a")),
        ("jsonb", of_first("to_jsonb(s) - 'tax' - 'org' - 'gone'"), json!({"id": 1, "name": "a"})),
        ("jsonb", "return (select o.extra || card(1) from options o);".into(), json!({"name": "a", "on": true})),
        ("json", of_first("json_build_object('name', name, 'part', nullif(split_part(tax, '@', 2), ''))"), a.clone()),
        (
            "json",
            "declare first shop := s from shop s where id = 1; begin
                if first.org <> 1 then return null; end if; return to_json(first); end;".into(),
            json!({"id": 1, "org": 1, "name": "a", "gone": 0}),
        ),
        ("jsonb", "return card(1) || '[1]';".into(), json!([a, 1])),
        ("jsonb", format!("return card(1){};", " || '{}'".repeat(60)), a.clone()),
        (
            "jsonb",
            "declare one jsonb; more jsonb := extra(); begin select card(1) into one;
                if one is null then raise 'none'; end if; return one || more; end;".into(),
            json!({"name": "a", "role": "owner"}),
        ),
        (
            "jsonb",
            "declare r record; list jsonb := '[]'; begin
                for r in select id, tax from shop where id < 3 order by id loop list := list || to_jsonb(r); end loop;
                return list; end;".into(),
            json!([{"id": 1}, {"id": 2}]),
        ),
        ("jsonb", "if guess = '' then return '\"none\"'; end if; return card(1);".into(), json!("none")),
    ];
    let closed = [
        ("json", of_first("to_json(tax)")),
        ("json", of_first("json_build_array(name, tax)")),
        ("json", of_first("json_build_object(tax, name)")),
        ("json", of_first("json_build_object(name, tax)")),
        ("json", of_first("json_build_object('n', tax::int)")),
        ("json", of_first("case when tax = guess then json_build_object('t', tax) end")),
        ("json", of_two("json_agg(s order by tax)")),
        ("json", of_two("json_agg(s) filter (where tax = guess)")),
        ("jsonb", of_two("jsonb_agg(distinct jsonb_build_object('t', tax))")),
        ("json", "return (select to_json(l) from lonely() l);".into()),
        ("json", "return (select to_json(s) from (select card(1) as c) s);".into()),
        ("text", "return card(1);".into()),
        ("json", "return (select json_agg(s) from shop s (a, b, c, d));".into()),
        ("json", "return (select to_json(t) from (select id, s.*::text from shop s limit 1) t);".into()),
        (
            "json",
            "declare r record; q record; begin select name, tax into r from shop; select r as held into q; return to_json(q); end;".into(),
        ),
        (
            "json",
            "declare r record := s from shop s (tax, b, c, id) limit 1; begin return to_json(r.tax); end;".into(),
        ),
        ("jsonb", "return (select o.opening || card(1) || '}' from options o);".into()),
        ("jsonb", "return '{\"in\": '::text || card(1) || '}';".into()),
        ("jsonb", "return card(1) -> 'tax';".into()),
        ("jsonb", "return to_jsonb(card(1)::text);".into()),
        ("jsonb", "return guess || card(1) || guess;".into()),
        ("jsonb", "declare t text := card(1); begin return to_jsonb(t); end;".into()),
        ("jsonb", "if card(1) = guess::jsonb then return null; end if; return card(1);".into()),
        (
            "jsonb",
            "declare v jsonb := card(1); begin for i in 1..20 loop v := jsonb_build_object('in', v); end loop; return v; end;".into(),
        ),
    ];
    let open = open.map(|(ty, body, value)| (ty, body, Some(value)));
    let closed = closed.map(|(ty, body)| (ty, body, None));
    open.into_iter().chain(closed).collect()
}

#[test]
fn json_loses_its_masked_members_or_the_function_is_closed() {
    let cases = cases();
    let functions = cases.iter().enumerate().map(|(n, (ty, body, _))| {
        format!(
            "create function f{n}(guess text) returns {ty} language plpgsql as $f$ begin null; {body} end $f$;"
        )
    });
    let database = Database::with(&[TABLES, BENEATH, &String::from_iter(functions)]);
    let mut agent = member(&database, MASK);
    for (n, (_, body, wanted)) in cases.into_iter().enumerate() {
        let answer = agent.sql(&format!("select f{n}('')"));
        assert_eq!(answer.is_error, wanted.is_none(), "{body}: {}", answer.text);
        match wanted {
            Some(value) => assert_eq!(answer.rows(), json!([[value]]), "{body}"),
            None => assert_contains(agent.log(), &format!("public.f{n} is closed: it")),
        }
    }
}

#[test]
fn such_a_function_answers_as_one_without_those_members_wherever_it_is_called() {
    let more = "
        create function numbered() returns json language sql
            as $$ select json_build_object('id', id, 'tax', tax::int) from shop where id = 1 $$;
        create function tree(at int) returns json language plpgsql as $$ begin null;
            return (select json_build_object('tax', tax, 'next', tree(at + 1)) from shop where id = at); end $$;";
    let masked = Database::with(&[TABLES, BENEATH, more]);
    let without = [BENEATH, more].map(|sql| sql.replace(", 'tax', tax::int", ""));
    let without = without.map(|sql| sql.replace(", 'tax', tax", ""));
    let plain = Database::with(&[TABLES, &without[0], &without[1]]);
    for filters in ["", FILTERS] {
        let (mut agent, mut wanted) = (
            member(&masked, &[MASK, filters].concat()),
            member(&plain, filters),
        );
        for sql in [
            "select card(1)",
            "select public.card(wanted => 2) ->> 'tax' as tax, card(1)::text",
            "select * from card(1)",
            "select c ->> 'name' from card(1) c",
            "select * from card(1) as c (held)",
            "select id, card(id) from shop order by id",
            "select s.id, c from shop s, lateral card(s.id) c order by 1",
            "select card(length(card(1) ->> 'name'))",
            "select count(*) from shop where card(id) ->> 'tax' = 'MARK'",
            "select k from jsonb_object_keys(card(1)) k",
            "select cards()",
            "select json_object_keys(c) from cards() c",
            "select numbered()",
        ] {
            assert_eq!(agent.sql(sql).ok(), wanted.sql(sql).ok(), "{sql}");
        }
        for sql in [
            "select * from cards() with ordinality",
            "select * from rows from (card(1), card(2))",
        ] {
            assert_lacks(agent.sql(sql).fails("function-denied"), "MARK");
        }
        assert_lacks(
            agent.sql("select (1).card").fails("function-denied"),
            "MARK",
        );
    }
    let nested = member(&masked, MASK).sql("select tree(1)");
    assert_eq!(nested.rows(), json!([[{}]]));
}

#[test]
fn an_added_operator_is_not_taken_for_postgress_own() {
    let database = Database::with(&[
        TABLES,
        BENEATH,
        "create function unless_equal(a jsonb, b jsonb) returns jsonb language sql as 'select nullif(a, b)';
         create operator - (function = unless_equal, leftarg = jsonb, rightarg = jsonb);
         create function differs(guess jsonb) returns jsonb language sql as 'select card(1) - guess';",
    ]);
    let mut agent = member(&database, MASK);
    agent.sql("select differs('{}')").fails("function-denied");
}

#[test]
fn masked_json_that_cannot_be_parsed_fails_nothing() {
    for body in ["raw", "array[raw]", "raw::note", "row(raw)::wrapped"] {
        let table = format!(
            r#"create domain note as json;
            create type wrapped as (inside note);
            create table doc as select 1 as id, {body} as body from cast('{{"k": "\u0000"}}' as json) raw;"#
        );
        let database = Database::with(&[
            &table,
            "create function whole() returns jsonb language sql as 'select to_jsonb(d) from doc d';
            create function longer() returns json language plpgsql as 'begin null; return to_json(d) from doc d; end';
            create view picked as select id, json_build_object('id', id, 'body', body) ->> 'id' as n from doc;",
        ]);
        let mut agent = member(&database, "policy.tables.doc.mask = ['body']");
        let whole = agent.sql("select whole()");
        assert!(!whole.is_error, "{body}: {}", whole.text);
        assert_eq!(whole.rows(), json!([[{"id": 1}]]));
        assert_eq!(agent.sql("table picked").rows(), json!([[1]]));
        agent.sql("select longer()").fails("function-denied");
    }
}

#[test]
fn its_tool_and_its_entry_in_the_schema_go_without_them_too() {
    let database = Database::with(&[TABLES, BENEATH]);
    let mut agent = member(&database, &format!("{MASK}policy.procedures = ['card']"));
    let answer = agent.call("call_card", json!({"wanted": 1}));
    assert_contains(&answer.text, r#"{"name":"a"}"#);
    assert_lacks(answer.text, "MARK");
    let schema = agent.call("get_db_schema", json!({})).text;
    assert_contains(schema, "jsonb /* masked: some members are left out */");
}
