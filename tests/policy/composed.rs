//! Masks, row scopes and soft deletes, as they hold through views and functions.

use super::*;

pub const TABLES: &str = "
create table shop (id int primary key, org int not null, name varchar(20), tax varchar(20), gone int not null default 0);
insert into shop values (1, 1, 'a', 'MARK', 0), (2, 1, 'b', 'MARK', 0), (3, 1, 'deleted', 'MARK', 1), (4, 2, 'theirs', 'MARK', 0);";

const VIEWS: &str = "
create view plain as select id, name, tax from shop;
create view starred as select * from shop;
create view derived as select id, upper(tax) as loud, name from plain;
create view stacked as select id, name as label from shop union all select id + 10, tax from shop;
create view filtered as select id from shop where tax = 'MARK';
create view joined as select a.id from shop a join plain b on a.name = b.tax;
create view grouped as select count(*) as n from shop group by tax;
create view sorted as select id, tax from shop order by 2;
create view only_tax as select tax from shop;
create view above as select id from filtered;";

pub const MASK: &str = "policy.tables.shop.mask = ['tax']\n";

pub const FILTERS: &str =
    "policy.tables.shop.row_scope.org = 'org'\npolicy.tables.shop.soft_delete = 'gone'\n";

pub fn member(store: &impl Store, policy: &str) -> Agent {
    store
        .configured(policy)
        .args(["--claims", r#"{"org": 1}"#])
        .agent()
}

fn views_lose_only_what_derives_from_a_mask<S: Store>() {
    let store = S::with(&[TABLES, VIEWS]);
    for (policy, count) in [(MASK.to_owned(), 4), ([MASK, FILTERS].concat(), 2)] {
        let mut agent = member(&store, &policy);
        for (view, columns, rows) in [
            ("plain", "id name", count),
            ("starred", "id org name gone", count),
            ("derived", "id name", count),
            ("stacked", "id", 2 * count),
        ] {
            let result = agent.sql(&format!("select * from {view}")).ok();
            assert_eq!(column_names(&result).join(" "), columns, "{view}");
            assert_eq!(result["rows"].as_array().unwrap().len(), rows, "{view}");
        }
        agent.sql("select loud from derived").fails("column-denied");
        agent
            .sql("select id from plain where tax = 'MARK'")
            .fails("column-denied");
        for (view, why) in [
            ("filtered", "it filters by the masked column"),
            ("joined", "it joins by the masked column"),
            ("grouped", "it groups by the masked column"),
            ("sorted", "it sorts by the masked column"),
            (
                "only_tax",
                "it returns nothing but what derives from the masked column",
            ),
            ("above", "it filters by the masked column"),
        ] {
            let refusal = agent
                .sql(&format!("select * from {view}"))
                .fails("column-denied");
            assert_lacks(refusal, "masked column");
            assert_contains(agent.log(), &format!("{view} is closed: {why}"));
        }
    }
}

#[test]
fn a_view_loses_only_what_derives_from_a_mask() {
    views_lose_only_what_derives_from_a_mask::<Database>();
}

#[test]
fn a_view_does_on_sqlite() {
    views_lose_only_what_derives_from_a_mask::<Sqlite>();
}

#[test]
fn a_view_does_on_mysql() {
    views_lose_only_what_derives_from_a_mask::<MySql>();
}

const OVER_MASKS: &str = "
create function names() returns setof text language sql as 'select name from shop where id < 3 order by id';
create function counted() returns bigint language plpgsql as 'declare n bigint; begin select count(*) into n from shop; return n; end';
create function shops(last int) returns setof shop language sql as 'select * from shop where id <= last';
create function labelled() returns table (id int, label text, card json) language sql security definer
    as $$ select id, coalesce(tax, name), json_build_object('name', name, 'tax', tax) from shop where id = 1 $$;
create function numbered() returns table (id int, number int) language plpgsql as 'begin return query select s.id, s.tax::int from shop s; end';
create function has_tax(guess text) returns bool language sql as 'select exists (select from shop where tax = guess)';
create function probe(guess text) returns table (id int, hit int) language sql as 'select id, 1 / (tax <> guess)::int from shop';
create function mixed(guess text) returns table (id int, hit int) language sql as 'select id, concat(tax, guess)::int from shop';
create function careful() returns int language plpgsql
    as 'declare n int; begin select tax::int into n from shop; return 1; exception when others then return 0; end';
create function tax_of(shop) returns text language sql as 'select $1.tax';
create view through as select id, name, tax from shops(1);
create view flagged as select id, has_tax(name) as is_taxed from shop where id = 1;";

#[test]
fn a_function_passes_with_the_columns_that_no_mask_reaches() {
    let database = Database::with(&[TABLES, OVER_MASKS]);
    let mut agent = member(&database, &format!("{MASK}policy.functions = ['labelled']"));
    for (sql, rows) in [
        ("select names()", json!([["a"], ["b"]])),
        ("select counted()", json!([[4]])),
        ("select * from shops(1)", json!([[1, 1, "a", 0]])),
        (
            "select to_jsonb(s) from shop t, lateral shops(t.id) s where t.id = 1",
            json!([[{"id": 1, "org": 1, "name": "a", "gone": 0}]]),
        ),
        ("select * from labelled()", json!([[1]])),
        ("select * from through", json!([[1, "a"]])),
        ("select * from flagged", json!([[1]])),
        ("select count(*) from numbered()", json!([[4]])),
        ("select count(*) from probe('MARK')", json!([[4]])),
        ("select count(*) from mixed('')", json!([[4]])),
    ] {
        assert_eq!(agent.sql(sql).rows(), rows, "{sql}");
    }
    for (sql, code) in [
        ("select shops(1)", "column-denied"),
        ("select * from shops(1) with ordinality", "column-denied"),
        (
            "select * from rows from (shops(1), names())",
            "column-denied",
        ),
        ("select has_tax('MARK')", "function-denied"),
        ("select careful()", "function-denied"),
        ("select s.tax_of from shop s", "column-denied"),
        ("select * from numbered() with ordinality", "column-denied"),
    ] {
        assert_lacks(agent.sql(sql).fails(code), "MARK");
    }
    assert_contains(
        agent.log(),
        "the function public.has_tax is closed: it filters by the masked column public.shop.tax",
    );
    assert_contains(
        agent.sql("select has_tax('')").text,
        r#"trusted = [\"public.has_tax\"]"#,
    );
    let mut trusting = member(&database, &format!("{MASK}policy.trusted = ['has_tax']"));
    assert_eq!(
        trusting.sql("select has_tax('MARK')").rows(),
        json!([[true]])
    );
}

#[test]
fn a_branch_that_a_null_argument_rules_out_closes_no_caller() {
    let look_up = "return exists (select from shop where tax = coalesce(key, 'MARK'));";
    let guarded = format!("if key is not null then {look_up} end if;");
    let cases = [
        ("null", guarded.clone(), true),
        ("", guarded.clone(), true),
        (
            "null::text",
            format!("if key is not null then if true then null; else {look_up} end if; end if;"),
            true,
        ),
        (
            "null",
            format!("if key is not null and key <> '' then {look_up} end if;"),
            true,
        ),
        (
            "null",
            format!("if key is not null and true or true then {look_up} end if;"),
            false,
        ),
        (
            "null, null",
            format!("if found is not null then {look_up} end if;"),
            false,
        ),
        ("guess", guarded.clone(), false),
        ("key => guess", guarded.clone(), false),
        (
            "null",
            format!("if key is not null then null; else {look_up} end if;"),
            false,
        ),
        (
            "null",
            format!("if key is not null then null; elsif true then {look_up} end if;"),
            false,
        ),
        (
            "null",
            format!("if key is not null then null; end if; {look_up}"),
            false,
        ),
        (
            "null",
            format!("if key is not null or true then {look_up} end if;"),
            false,
        ),
        ("null", format!("key := 'MARK'; {guarded}"), false),
        ("null", format!("$1 := 'MARK'; {guarded}"), false),
        ("null", format!("select 'MARK' into key; {guarded}"), false),
        (
            "null",
            format!("foreach key in array array['MARK'] loop {guarded} end loop;"),
            false,
        ),
        (
            "null",
            format!("declare key text := 'MARK'; begin {guarded} end;"),
            false,
        ),
        (
            "null",
            format!("declare k alias for key; begin k := 'MARK'; {guarded} end;"),
            false,
        ),
    ];
    let functions = cases.iter().enumerate().map(|(n, (argument, body, _))| {
        format!(
            "create function inner{n}(key text default null, found text default null) returns bool language plpgsql
                as $body$ begin {body} return false; end $body$;
             create function outer{n}(guess text) returns bool language sql as 'select inner{n}({argument})';"
        )
    });
    let database = Database::with(&[TABLES, &String::from_iter(functions)]);
    let mut agent = member(&database, MASK);
    for (n, (argument, body, passes)) in cases.iter().enumerate() {
        let answer = agent.sql(&format!("select outer{n}('MARK')"));
        assert_eq!(!answer.is_error, *passes, "({argument}) {body}");
        match passes {
            true => assert_eq!(answer.rows(), json!([[false]])),
            false => drop(answer.fails("function-denied")),
        }
    }
}

const OVER_ROWS: &str = "
create function counted() returns bigint language sql as 'select count(*) from shop';
create function name_of(id int) returns text language sql strict as 'select name from shop where id = $1 or $1 is null';
create function named(name text, first int default 2) returns setof shop language sql set search_path = ''
    as 'select * from public.shop where name <> named.name and id >= first order by id desc';
create function ids() returns setof int language plpgsql as 'begin return query select id from shop order by id; end';
create function summary(out n bigint, out last text) language sql begin atomic select counted(), max(name) from shop; end;
create function looped() returns int language plpgsql as 'declare n int; begin select count(*) into n from shop; return n; end';
create function endless(n int) returns int language sql as 'select endless(id) from shop';
create function as_owner() returns bigint language sql security definer as 'select count(*) from shop';
create function id_list() returns int[] language sql as 'select array_agg(id) from shop';
create function after(s shop) returns bigint language sql as 'select count(*) from shop where id > s.id or id > $1.id';
create function whole(wanted int) returns shop language sql as 'select s from shop s where id = wanted';
create function numbers() returns table (n int) language sql as 'select id from shop order by id';
create function lucky() returns float language sql as 'select random() from shop';
create function single() returns int language plpgsql as 'begin return id from shop; end';
create view listed as select g from generate_series(1, 4) g where g = any(id_list());
create view totals as select counted() as n;";

#[test]
fn a_function_of_one_query_reads_only_the_callers_rows() {
    let (all, own) = (
        Database::with(&[TABLES, OVER_ROWS]),
        Database::with(&[TABLES, OVER_ROWS]),
    );
    own.psql("delete from shop where id > 2");
    let mut agent = member(&all, &format!("{FILTERS}policy.functions = ['as_owner']"));
    let mut unfiltered = member(&own, "");
    for sql in [
        "select counted()",
        "select * from counted() c",
        "with shop as (select 1) select counted() from shop",
        "select name_of(id), name_of(4), name_of(null) from shop order by id",
        "select name_of(length(name_of(1)) + 1)",
        "select name_of((select max(id) from shop))",
        "select * from named('x')",
        "select n.id from named(first => 1, name := 'x') as n",
        "select s.id, n.name from shop s left join lateral named(s.name) n on true order by 1",
        "select * from ids()",
        "select 4 in (select ids()) as is_there",
        "select * from summary()",
        "select * from totals",
        "select * from listed",
        "select after(shop) from shop order by id",
        "select * from whole(2)",
        "select json_agg(z), sum(z), max(z.n) from numbers() z",
        "select n, numbers from numbers()",
        "select * from numbers() as z (m)",
        "select ids from (select ids()) s",
    ] {
        let (answer, wanted) = (agent.sql(sql), unfiltered.sql(sql).ok());
        assert_eq!(answer.ok(), wanted, "{sql}");
    }
    let bound = json!({"sql": "select name_of($2), $1::int as first", "params": [7, 2]});
    assert_eq!(
        agent.call("run_readonly_sql", bound).rows(),
        json!([["b", 7]])
    );
    assert_contains(agent.sql("select single()").text, "more than one row");
    assert!(
        agent
            .sql("select name_of(count(*)::int) from shop")
            .is_error
    );
    for sql in [
        "select looped()",
        "select endless(1)",
        "select summary()",
        "select as_owner()",
        "select lucky() from shop",
        "select * from ids() with ordinality",
    ] {
        agent.sql(sql).fails("function-denied");
    }
    assert_contains(
        agent.log(),
        "public.looped is closed: it reads public.shop, whose rows can be filtered only",
    );
    assert_contains(
        agent.log(),
        "the function public.as_owner is closed: it uses public.shop, and no row scope holds",
    );
}

#[test]
fn doctor_lists_what_is_closed_and_the_start_names_what_has_no_effect() {
    let database = Database::with(&[
        TABLES,
        VIEWS,
        "create function wipe() returns void language sql as 'delete from shop'",
    ]);
    let report = database
        .configured(MASK)
        .run(&["doctor", "--format", "json"])
        .stdout;
    let closed = serde_json::from_str::<Value>(&report).unwrap()["closed"].take();
    let why = "it filters by the masked column public.shop.tax";
    assert_eq!(
        closed[1],
        json!({"kind": "view", "name": "public.filtered", "why": why})
    );
    assert_contains(
        database.configured(MASK).run(&["doctor"]).stdout,
        &format!("It is closed because {why}."),
    );

    let idle = "policy = { functions = ['wipe'], trusted = ['wipe'], tables.shop.shared = true }";
    let log = member(&database, idle).log();
    for warning in [
        "list it in `policy.procedures`",
        "`policy.trusted` changes nothing",
        "`shared` changes nothing for public.shop",
    ] {
        assert_contains(&log, warning);
    }
}
