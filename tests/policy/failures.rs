//! Whether a view or a function fails tells nothing of a masked value.

use super::composed::{MASK, TABLES, member};
use super::*;

/// `tax::int` fails for every row. Postgres works it out in each of these, although nobody reads it.
const WORKED_OUT: &[&str] = &[
    "with w as materialized (select id, tax::int as n from shop) select id, n from w",
    "with w as (select id, tax::int from shop) select a.id from w a join w b using (id)",
    "select id, parsed(tax) from shop",
    "select id, tax::int + random() from shop",
    "select id, first_tax() from shop",
    "select id, (select max(i.tax::int) + random() from shop i) as n from shop",
    "select id, parsed(tax) from shop where id < 3 union all select id, parsed(tax) from shop where id > 2",
    "select id from shop s, lateral (select parsed(s.tax)) l",
    "with w as materialized (select * from skipped) select id from w",
    "with w as materialized (select id, tax::int from shops()) select id from w",
    "with w as materialized (select id, json_build_object(tax, tax::int) from shop) select id from w",
    "select id, parsed(max(tax)) from shop group by id",
    "select id from v2",
    "with w as materialized (table picking) select id from w",
    "select id, (select max(tax::int) from shop, watched) from shop limit 9",
    "with recursive r as (select id, (tax || '')::varchar(9) as path, 0 as depth from shop
        union all select id, path::int::varchar(9), 1 from r where depth = 0) select id from r where depth = 0",
    "select id, case when id > 0 then parsed(tax)::numeric(5, 2) end as n, parsed(tax)::numeric(5, 2) from shop",
];

const BENEATH: &str = "
create function parsed(text) returns int language plpgsql as 'begin return $1::int; end';
create function first_tax() returns int language plpgsql as 'begin return min(tax::int) from shop; end';
create function shops() returns setof shop language sql as 'select * from shop';
create table watched as select 1 as n;
alter table watched enable row level security, force row level security;
create policy volatile on watched using (random() < 2);
create view picking as select id, (select x.tax from
    (select tax, tax::int as n from shop union all select 'b', 2.5) x limit 1) from shop;
create view skipped as select id, tax::int as n from shop;";

#[test]
fn a_view_does_not_work_out_a_removed_column_that_could_fail() {
    let views = WORKED_OUT.iter().enumerate();
    let views =
        views.map(|(n, query)| format!("create view v{n} with (security_invoker) as {query};"));
    let database = Database::with(&[
        TABLES,
        BENEATH,
        &String::from_iter(views),
        "create view unpivoted as select id from shop, lateral (values (parsed(tax)), (1)) v;
         create view spread as select id, unnest(array[1, 2]) + parsed(tax) as n from shop;
         create function total() returns bigint language sql as 'select sum(id) from v2';
         create view with_last4 as select id, tax, parsed(tax) from shop;
         create function counted() returns bigint language plpgsql
            as 'declare n bigint; begin select count(*) into n from v2; return n; end';
         create function listed() returns setof int language sql security definer as 'select id from v2';
         create function ids() returns table (id int, twice int) language sql as 'select id, 2 * id from v2';",
    ]);
    let mut unmasked = member(&database, "");
    let mut agent = member(&database, &format!("{MASK}policy.functions = ['listed']"));
    for (n, query) in WORKED_OUT.iter().enumerate() {
        let sql = format!("select sum(id) from (select id from v{n}) s");
        assert_contains(unmasked.sql(&sql).text, "invalid input syntax");
        assert_eq!(agent.sql(&sql).rows(), json!([[10]]), "{query}");
    }
    assert_eq!(agent.sql("select sum(id) from ids()").rows(), json!([[10]]));
    assert_eq!(agent.sql("select total()").rows(), json!([[10]]));
    agent.sql("select id from unpivoted").fails("column-denied");
    agent.sql("select id from spread").fails("column-denied");
    agent.sql("select counted()").fails("function-denied");
    agent.sql("select listed()").fails("function-denied");
    for name in ["unpivoted", "spread", "counted", "listed"] {
        let why = format!("{name} is closed: it could fail for some values of the masked column");
        assert_contains(agent.log(), &why);
    }
    let mut disguising = member(&database, "policy.tables.shop.mask.tax = 'last4'");
    let shown = disguising.sql("select * from with_last4 where id = 1").ok();
    assert_eq!(column_names(&shown), ["id", "tax"]);
}

#[test]
fn a_view_with_its_owners_rights_is_closed_only_if_postgres_would_work_that_column_out() {
    let database = Database::with(&[
        TABLES,
        BENEATH,
        "create view barrier with (security_barrier) as select id, tax::int * 2 as n from shop;
         create view summed as select id, sum(tax::int) from shop group by id limit 9;
         create view looked_up as select id, exists (select from shop i where i.tax::int = s.id),
            (select max(tax::int) from shop) from shop s limit 9;
         create view harmless as with w as materialized (
            select id, nullif(tax, '') a, split_part(tax, '@', 1) b, array_agg(tax) over () c from shop) table w;
         create view volatile as select id, parsed(tax) from shop;
         alter table shop enable row level security;
         create policy any_row on shop using (random() < 2);
         create view invoking with (security_invoker) as table shop;
         create view guarded as select id, (select max(tax::int) from invoking) from shop;",
    ]);
    let excused = [
        "skipped",
        "barrier",
        "summed",
        "looked_up",
        "harmless",
        "volatile",
        "guarded",
    ]
    .map(|view| format!("policy.tables.{view}.bypass_rls = true\n"));
    let mut agent = member(&database, &[MASK, &excused.concat()].concat());
    for view in ["skipped", "barrier", "summed", "looked_up", "harmless"] {
        let sql = format!("select sum(id) from {view}");
        assert_eq!(agent.sql(&sql).rows(), json!([[10]]), "{view}");
    }
    for view in ["volatile", "guarded"] {
        let sql = format!("select id from {view}");
        agent.sql(&sql).fails("column-denied");
        assert_contains(agent.log(), &format!("{view} is closed: it could fail"));
    }
}

#[test]
fn a_policy_that_fails_quotes_no_masked_value() {
    let database = Database::with(&[
        TABLES,
        BENEATH,
        "create table direct as select 1 as id;
         create table by_call as select 1 as id;
         alter table direct enable row level security;
         alter table by_call enable row level security;
         create policy p on direct using (id in (select tax::int from shop));
         create policy p on by_call using (id = first_tax());
         create view above with (security_invoker) as table direct;",
    ]);
    let mut agent = member(&database, MASK);
    for relation in ["direct", "by_call", "above"] {
        let answer = agent.sql(&format!("table {relation}"));
        assert_contains(&answer.text, "Its message is withheld");
        assert_lacks(answer.text, "MARK");
    }
    assert_contains(
        agent.sql("select 1 / gone from shop").text,
        "division by zero",
    );
}

#[test]
fn a_function_that_a_masked_value_could_make_fail_is_closed() {
    // Each is the last column's type, and the body of a function that is not one query.
    let returning =
        |value| format!("begin null; return query select s.id, {value} from shop s; end");
    let through = |declared| {
        format!(
            "declare v {declared}; begin select s.tax into v from shop s; id := 1; return next; end"
        )
    };
    let with_variable = |value| {
        format!(
            "declare t text; begin select tax into t from shop; return query select s.id, {value} from shop s; end"
        )
    };
    let cases = [
        ("text", with_variable("t || ' ' || s.name || ' ' || t"), true),
        ("text", with_variable("concat(t, 1 / s.org)"), true),
        ("text", with_variable("t || (1 / s.gone)::text"), false),
        ("text", with_variable("left(t, 1 / s.gone)"), false),
        ("bool", with_variable("1 / s.gone > 0 or t = guess"), false),
        ("text", with_variable("case when t = guess then (1 / 0)::text end"), false),
        ("text", returning("nullif(s.tax, '') || 'x'"), true),
        ("varchar", returning("s.tax"), true),
        ("text", returning("lower(s.tax::text)"), true),
        ("text", returning("coalesce(s.tax, guess)::text"), true),
        ("bool", returning("s.tax is not null"), true),
        ("jsonb", returning("jsonb_build_object('tax', s.tax)"), true),
        (
            "varchar",
            returning("(select max(tax) from shop)::varchar"),
            true,
        ),
        ("bool", returning("not (s.tax is null) and s.tax <> guess"), true),
        ("text", returning("s.name || ' ' || s.tax || s.id"), true),
        ("text", returning("case s.id when 1 then s.tax else 'none' end::text"), true),
        ("jsonb", returning("(select jsonb_agg(tax order by org + 1) filter (where org > 1) from shop)"), true),
        ("bool", returning("s.tax = guess and 1 / s.gone = 1"), false),
        ("text", returning("case s.tax when guess then 'x' end"), false),
        ("bigint", returning("(select count(1 / gone) filter (where tax = guess) from shop)"), false),
        ("bool", returning("s.tax = guess or exists (select where 1 / s.gone = 1)"), false),
        ("bool", returning("json_build_object('n', s.tax::int) is null"), false),
        ("bool", returning("s.tax ~ guess"), false),
        ("jsonb", returning("s.tax::jsonb"), false),
        ("int", through("text"), true),
        ("int", through("shop.tax%type"), true),
        ("int", returning("s.tax::int"), false),
        ("bool", returning("s.tax::int is null"), false),
        ("int", returning("1 / (s.tax <> guess)::int"), false),
        (
            "int",
            returning("case when s.tax is null then 1 / s.gone end"),
            false,
        ),
        ("jsonb", returning("jsonb_build_object(s.tax, 1)"), false),
        ("int", returning("parsed(s.tax)"), false),
        ("int", returning("(select n from parsing)"), false),
        ("int", through("int"), false),
        ("int", through("text not null := ''"), false),
        ("int", through("character varying"), true),
        ("text", returning("coalesce(s.tax, lower(s.name))::text"), true),
        ("text", returning("coalesce(s.tax, parsed('x')::text)::text"), false),
        ("text", returning("case when s.tax is null then concat(s.tax, 1 / s.gone) end"), false),
        ("text", returning("(select coalesce(s.tax, q.x) from (select (1 / s.gone)::text x) q)::text"), false),
        ("int", "declare v bool; begin select case when s.tax is null then 'x' end into v from shop s; end".into(), false),
        ("int", through("varchar(2)"), false),
        (
            "int",
            "begin for id, last in select s.id, s.tax from shop s loop return next; end loop; end"
                .into(),
            false,
        ),
    ];
    let functions = cases.iter().enumerate().map(|(n, (last, body, _))| {
        format!(
            "create function f{n}(guess text) returns table (id int, last {last})
                language plpgsql as $$ {body} $$;"
        )
    });
    let database = Database::with(&[
        TABLES,
        "create function parsed(text) returns int language sql as 'select $1::int';
         create view parsing as select id, tax::int as n from shop;
         create function shops() returns setof shop language sql as 'select * from shop';
         create function fed() returns table (id int, n int) language sql as 'select id, tax::int from shops()';
         create function own() returns table (id int, n int) language sql as 'select id, tax::int * 2 from shop order by id';
         create function above() returns table (id int, n int) language sql as 'select id, 1 from own()';",
        &String::from_iter(functions),
    ]);
    let mut agent = member(&database, MASK);
    for (n, (_, body, passes)) in cases.iter().enumerate() {
        let answer = agent.sql(&format!("select min(id) from f{n}('MARK')"));
        assert_eq!(!answer.is_error, *passes, "{body}: {}", answer.text);
        match passes {
            true => assert_eq!(answer.rows(), json!([[1]])),
            false => assert_contains(
                agent.log(),
                &format!(
                    "public.f{n} is closed: it could fail for some values of the masked column"
                ),
            ),
        }
    }
    assert_eq!(agent.sql("select min(id) from own()").rows(), json!([[1]]));
    for function in ["fed", "above"] {
        agent
            .sql(&format!("select id from {function}()"))
            .fails("function-denied");
    }
    let as_tool = format!("{MASK}policy.procedures = ['own']");
    let refusal = database.configured(&as_tool).run(&["call", "list_tables"]);
    assert_contains(refusal.stderr, "lists public.own, but it could fail");
}
