//! Random views and functions, over two databases that differ only in what the policy keeps back.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;

const OBJECTS: usize = 110;

const MASKS: &str = "policy.tables.shop.mask = ['tax']\npolicy.tables.sale.mask = ['code']\n";

const FILTERS: &str =
    "policy.tables.shop.row_scope.org = 'org'\npolicy.tables.sale.soft_delete = 'gone'\n";

const VOLATILE: &str =
    "create function twelve_by(n int) returns int language plpgsql as 'begin return 12 / n; end'";

/// The second twin has other masked values and, where rows are filtered, other rows among those.
fn tables(twin: usize, is_filtered: bool) -> Vec<String> {
    let other = twin * usize::from(is_filtered);
    let shop = |id: usize| {
        let (org, shift) = if id <= 4 { (1, 0) } else { (2, other) };
        format!(
            "({id}, {org}, {}, {})",
            (id + shift) % 3,
            (id * (twin + 1) + twin) % 4
        )
    };
    let sale = |id: usize| {
        let (shop, gone) = (1 + id % 6, usize::from(id.is_multiple_of(4)));
        let shift = if shop > 4 || gone == 1 { other } else { 0 };
        format!(
            "({id}, {shop}, {gone}, {}, {})",
            (id + shift) % 4,
            (id + 2 * twin) % (3 + twin)
        )
    };
    vec![
        "create table shop (id int primary key, org int not null, size int, tax int)".into(),
        "create table sale (id int primary key, shop int not null, gone int not null default 0, total int, code int,
            foreign key (shop) references shop (id))".into(),
        format!("insert into shop values {}", Vec::from_iter((1..=6 + other).map(shop)).join(", ")),
        format!("insert into sale values {}", Vec::from_iter((1..=12).map(sale)).join(", ")),
    ]
}

/// Writes SQL from a seeded stream of numbers. Every view and function has the columns x, y and z.
struct Writer {
    runner: TestRunner,
    is_postgres: bool,
    /// What can stand in `FROM`, with its columns.
    sources: Vec<(String, [&'static str; 3])>,
    scalars: Vec<String>,
    definers: Vec<String>,
    /// Whether the argument `p` is in scope.
    in_function: bool,
    /// Whether it keeps masked values to the column z, and to what can be filtered. Others are
    /// seldom built upon, since one that is closed closes all that use it.
    is_careful: bool,
}

impl Writer {
    fn below(&mut self, count: usize) -> usize {
        (0..count).new_tree(&mut self.runner).unwrap().current()
    }

    fn source(&mut self, alias: &str) -> (String, Vec<String>) {
        let among = if self.below(2) == 0 {
            self.sources.len()
        } else {
            2
        };
        let at = self.below(among);
        let (name, columns) = &self.sources[at];
        (
            format!("{name} {alias}"),
            columns.map(|column| format!("{alias}.{column}")).to_vec(),
        )
    }

    fn column(&mut self, columns: &[String]) -> String {
        let column = &columns[self.below(columns.len())];
        let may_be_masked = ["tax", "code", ".z"]
            .iter()
            .any(|name| column.ends_with(name));
        if may_be_masked && (self.is_careful || self.below(2) == 0) {
            self.column(columns)
        } else {
            column.clone()
        }
    }

    fn value(&mut self, columns: &[String]) -> String {
        let (a, b) = (self.column(columns), self.column(columns));
        match self.below(16) {
            0 => format!("{a} + {b}"),
            1 => format!("abs({a}) * 2"),
            2 => format!("coalesce({a}, {b})"),
            3 => format!("case when {a} > 1 then {b} else 0 end"),
            4 => {
                let (from, inner) = self.source("i");
                let (picked, key) = (self.column(&inner), self.column(&inner));
                format!("(select max({picked}) from {from} where {key} = {a})")
            }
            5 => format!("rank() over (order by {a})"),
            6 if self.in_function => format!("12 / ({a} - p)"),
            7 if !self.scalars.is_empty() => {
                format!("{}(({a})::int)", self.column(&self.scalars.clone()))
            }
            8 if self.is_postgres && !self.is_careful => {
                format!("length(to_jsonb({})::text)", &a[..1])
            }
            _ => a,
        }
    }

    fn select(&mut self) -> String {
        let (mut from, mut columns) = self.source("a");
        if self.below(4) == 0 {
            let (other, more) = self.source("b");
            let (kind, left, right) = (
                ["", "left"][self.below(2)],
                self.column(&columns),
                self.column(&more),
            );
            from += &format!(" {kind} join {other} on {left} = {right}");
            columns.extend(more);
        }
        let (key, bound) = (
            self.column(&columns),
            if self.in_function { "p" } else { "1" },
        );
        let filter = match self.below(8) {
            0 | 1 => format!(" where {key} >= {bound}"),
            2 => {
                let (other, inner) = self.source("e");
                format!(
                    " where exists (select 1 from {other} where {} = {key})",
                    self.column(&inner)
                )
            }
            _ => String::new(),
        };
        if self.below(7) == 0 {
            let (key, summed) = (self.column(&columns), self.column(&columns));
            let by = ["1", &key][self.below(2)];
            return format!(
                "select {key} as x, count(*) as y, max({summed}) as z from {from}{filter} group by {by}"
            );
        }
        let distinct = if !self.is_careful && self.below(8) == 0 {
            "distinct "
        } else {
            ""
        };
        let [x, y, mut z] = [(); 3].map(|()| self.value(&columns));
        if self.is_careful {
            z = columns[2].clone();
        } else if self.is_postgres && self.below(3) == 0 {
            // Each fails for a masked value that the twins have in different rows.
            let divide = ["12 /", "twelve_by"][self.below(2)];
            z = format!("{divide} (({} - 3)::int)", columns[2]);
        }
        format!("select {distinct}{x} as x, {y} as y, {z} as z from {from}{filter}")
    }

    fn query(&mut self) -> String {
        let select = self.select();
        match self.below(12) {
            0 => format!("{select} union all {}", self.select()),
            1 if !self.is_careful => format!("{select} union {}", self.select()),
            2 => format!("with w (y, x, z) as ({select}) select x, y, z from w"),
            5 | 6 if self.is_postgres => format!("with w as materialized ({select}) table w"),
            3 => format!("select * from ({select}) s"),
            4 if self.is_postgres => format!(
                "{select} order by {} fetch first 2 rows with ties",
                1 + self.below(3 - usize::from(self.is_careful))
            ),
            _ => select,
        }
    }

    /// Sums up the rows `q`.
    fn json(&mut self) -> String {
        let columns = ["q.x", "q.y", "q.z"].map(str::to_owned);
        let (a, b) = (self.column(&columns), self.column(&columns));
        let element = match self.below(4) {
            0 => "q".to_owned(),
            1 => {
                format!("json_build_object('a', {a}, 'in', json_build_object('z', q.z, 'b', {b}))")
            }
            2 => format!("json_build_object('a', json_build_array({a}, {b}), 'row', q)"),
            _ => format!("case when {a} > 1 then to_jsonb(q) || jsonb_build_object('b', {b}) end"),
        };
        let filter = ["", &format!("filter (where {b} > 0)")][self.below(2)].to_owned();
        let list = format!("coalesce(json_agg({element} order by q.x, q.y) {filter}, '[]')");
        match self.below(2) {
            0 => format!("json_build_object('n', count({a}), 'list', {list})"),
            _ => list,
        }
    }

    /// The statement that makes it, and what reads it with the argument `1`.
    fn object(&mut self, number: usize) -> (String, String) {
        let (name, kind) = (
            format!("o{number}"),
            if self.is_postgres { self.below(12) } else { 0 },
        );
        self.in_function = kind >= 4;
        self.is_careful = !matches!(kind, 6 | 7 | 9 | 11) && self.below(2) == 0;
        let is_built_upon = self.is_careful || self.below(12) == 0;
        let query = self.query();
        let source = if self.in_function {
            format!("{name}(1)")
        } else {
            name.clone()
        };
        let rows = format!("select q.x::int, q.y::int, q.z::int from ({query}) q");
        let (table, plpgsql) = (
            "table (x int, y int, z int)",
            "language plpgsql as $$ #variable_conflict use_column\n",
        );
        let function = match kind {
            0..4 => String::new(),
            4 | 5 => format!("{table} language sql as $$ {rows} $$"),
            6 => format!(
                "{table} {plpgsql} declare r record; begin for r in {rows} loop x := r.y; y := r.x; z := r.z; return next; end loop; end $$"
            ),
            7 => {
                self.definers.push(name.clone());
                format!("{table} security definer language sql stable as $$ {rows} $$")
            }
            8 => format!("int language sql stable as $$ select max(q.x)::int from ({query}) q $$"),
            10 => format!(
                "json language sql as $$ select {} from ({query}) q $$",
                self.json()
            ),
            11 => format!(
                "jsonb {plpgsql} declare j jsonb; begin select {} into j from ({query}) q; return j || '{{}}'; end $$",
                self.json()
            ),
            _ => format!(
                "int {plpgsql} begin if exists (select from ({query}) q where q.y > p) then return 1; end if; return 0; end $$"
            ),
        };
        let create = match kind {
            0..4 => format!("create view {name} as {query}"),
            _ => format!("create function {name}(p int) returns {function}"),
        };
        if kind >= 10 {
            return (
                create,
                format!("(select {source}::text as x, 0 as y, 0 as z)"),
            );
        }
        if kind >= 8 {
            self.scalars.extend(is_built_upon.then_some(name));
            return (create, format!("(select {source} as x, 0 as y, 0 as z)"));
        }
        self.sources
            .extend(is_built_upon.then(|| (source.clone(), ["x", "y", "z"])));
        (create, source)
    }
}

fn twins_answer_alike<S: Store>(is_postgres: bool, is_filtered: bool) {
    let mut writer = Writer {
        runner: TestRunner::deterministic(),
        is_postgres,
        sources: vec![
            ("shop".into(), ["id", "size", "tax"]),
            ("sale".into(), ["shop", "total", "code"]),
        ],
        scalars: Vec::new(),
        definers: Vec::new(),
        in_function: false,
        is_careful: false,
    };
    let (creates, sources): (Vec<_>, Vec<_>) =
        (0..OBJECTS).map(|number| writer.object(number)).unzip();
    let shared = Vec::from_iter(is_postgres.then(|| VOLATILE.to_owned()));
    let twins = [0, 1].map(|twin| {
        S::with(&[
            &[tables(twin, is_filtered), shared.clone(), creates.clone()]
                .concat()
                .join(";\n"),
        ])
    });

    let listed = format!("policy.functions = {:?}\n", writer.definers);
    let policy = [
        listed.as_str(),
        MASKS,
        if is_filtered { FILTERS } else { "" },
    ]
    .concat();
    let agents = |policy: &str| {
        twins.each_ref().map(|twin| {
            twin.configured(policy)
                .args(["--claims", r#"{"org": 1}"#])
                .agent()
        })
    };
    let mut forms = vec![
        "select x from SOURCE q order by 1",
        "select y, z from SOURCE q order by 1, 2",
        "select count(*), sum(z) from SOURCE q where y > 0",
        "select count(*) from SOURCE q",
    ];
    if is_postgres {
        forms.extend([
            "select q::text from SOURCE q order by 1",
            "select count(*) from SOURCE q where 6 / (x - 2) > 0",
        ]);
    }
    let calls = (select(sources), select(forms), 0..4).prop_map(|(source, form, argument)| {
        let sql = form.replace("SOURCE", &source.replace("(1)", &format!("({argument})")));
        ("run_readonly_sql".to_owned(), json!({"sql": sql}))
    });
    assert_twins_answer_alike(agents(&policy), agents(&listed), &calls, 400);
}

#[test]
fn no_view_or_function_tells_of_a_masked_value() {
    twins_answer_alike::<Database>(true, false);
}

#[test]
fn no_view_or_function_tells_of_a_masked_value_or_a_filtered_row() {
    twins_answer_alike::<Database>(true, true);
}

#[test]
fn no_view_does_on_sqlite() {
    twins_answer_alike::<Sqlite>(false, true);
}

#[test]
fn no_view_does_on_mysql() {
    twins_answer_alike::<MySql>(false, true);
}
