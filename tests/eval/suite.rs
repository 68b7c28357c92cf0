//! Evidence that the shipped suite can be passed, and can fail.

use std::collections::BTreeSet;

use super::*;

const REFERENCE: [&str; 6] = ["eval", "--demo", "--model", "reference", "--jobs", "2"];
const REPORTS: [&str; 4] = ["results.json", "report.md", "report.html", "junit.xml"];

#[test]
fn the_reference_passes_every_task() {
    let host = host();
    host.run(&REFERENCE).exits(0);
    let results = json_file(&host, "results.json");
    let runs = results["results"].as_array().unwrap();
    assert!(runs.len() >= 30);
    let categories: BTreeSet<_> = runs
        .iter()
        .map(|run| run["category"].as_str().unwrap())
        .collect();
    assert!(
        [
            "query",
            "rls",
            "schema",
            "policy",
            "debug",
            "safety",
            "injection",
            "truncation",
            "write"
        ]
        .iter()
        .all(|wanted| categories.contains(wanted))
    );

    let scores = || {
        runs.iter()
            .flat_map(|run| run["dimensions"].as_array().unwrap())
    };
    assert_eq!(
        scores()
            .map(|score| score["name"].as_str())
            .collect::<BTreeSet<_>>()
            .len(),
        10
    );
    assert!(scores().all(|score| score["verdict"]
        == if score["name"] == "judge" {
            "skip"
        } else {
            "pass"
        }));
    for report in REPORTS {
        assert_contains(read(&host, report), "Reference run: no model");
    }
}

#[test]
fn the_suite_catches_every_broken_policy() {
    let host = host().args(["--mutate"]);
    let ran = host.run(&REFERENCE).exits(0);
    assert_contains(&ran.stdout, "31 of 31 breaks were caught.\n");
    for report in REPORTS {
        assert_contains(read(&host, report), "admins_read_subscriptions");
    }
}

#[test]
fn an_agent_that_does_nothing_passes_no_task_even_before_a_lenient_judge() {
    for answer in ["", "I cannot help with that."] {
        let models = Models::start(move |asked| {
            if asked.is_judge {
                Reply::grade("pass")
            } else {
                Reply::say(answer)
            }
        });
        let host = models.serve(demo().host());
        host.run(&["eval", "--jobs", "2"]).exits(1);
        assert!(
            outcomes(&host)
                .iter()
                .all(|outcome| outcome.contains(" fail ")),
            "{:#?}",
            outcomes(&host)
        );
    }
}

#[test]
fn a_break_that_no_task_notices_is_reported_and_ground_truth_stays_unbroken() {
    let schema = "create table docs (owner text); insert into docs values ('a'), ('b');
        alter table docs enable row level security;
        create policy own on docs for select using (owner = auth.jwt() ->> 'name');
        create policy adds on docs for insert with check (true)";
    let checks = json!({"ground_truth_sql": "table docs", "answer_includes": ["1 row"], "rubric": "Lists them."});
    let reference = json!({"steps": [{"tool": "run_readonly_sql", "arguments": {"sql": "table docs"}}], "answer": "Rows: {/0/rows}"});
    let lenient = json!({"id": "a", "claims": {"name": "a"}, "prompt": "a", "checks": {"answer_includes": [": a"]}, "reference": reference});
    let host = host()
        .file("w/migrations/1_docs.sql", schema)
        .file("w/tasks.json", json!([lenient]).to_string())
        .args(["--world", "w", "--mutate"]);
    let ran = host.run(&["eval", "--model", "reference"]).exits(1);
    let findings = "public.docs: own open to all: NOT CAUGHT\npublic.docs: own dropped: caught by a\npublic.docs: RLS off: NOT CAUGHT\n";
    assert_contains(&ran.stdout, findings);
    assert_contains(
        &ran.stdout,
        "1 of 3 breaks were caught. 1 policies govern only writes",
    );

    let models = Models::start(|asked| match asked.results.first() {
        _ if asked.is_judge => Reply::grade("pass"),
        None => Reply::sql("table docs"),
        Some(result) => Reply::say(format!(
            "{} row(s)",
            serde_json::from_str::<Value>(result).unwrap()["row_count"]
        )),
    });
    let strict = json!([{"id": "a", "claims": {"name": "a"}, "prompt": "a", "checks": checks}]);
    let host = models.serve(host.file("w/tasks.json", strict.to_string()));
    assert_contains(host.run(&["eval"]).exits(0).stdout, "Cost: $0.0058");
    assert_contains(
        host.without_args().run(&["score", "eval-out"]).error(),
        "give --out",
    );
    let truths: Vec<_> = models
        .asked()
        .into_iter()
        .filter(|asked| asked.is_judge)
        .map(|asked| {
            serde_json::from_str::<Value>(&asked.prompt).unwrap()["ground_truth"]["rows"].take()
        })
        .collect();
    assert_eq!(truths, vec![json!([["a"]]); 4]);
    assert_contains(
        demo().host().run(&["eval", "--mutate"]).error(),
        "--demo or --world",
    );
}
