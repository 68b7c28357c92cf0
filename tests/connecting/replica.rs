//! A streaming read replica, under a least-privilege login.

use serde_json::json;

use super::server::Server;
use super::*;

fn replica_of(primary: &Server) -> Server {
    let replica = Server::start("");
    let source = format!("host={} port={} user=postgres", primary.directory().display(), primary.port);
    replica.run("pg_ctl", &["stop", "--wait"]);
    replica.run("/bin/rm", &["-r", "data"]);
    replica.run("pg_basebackup", &["--pgdata=data", "--checkpoint=fast", "--no-sync", "--dbname", &source]);
    replica.write("data/postmaster.opts", "postgres");
    replica.write("data/standby.signal", "");
    replica.configure(&format!("primary_conninfo = '{source}'"));
    replica
}

#[test]
fn a_replica_answers_reads_follows_the_schema_and_refuses_writes() {
    let primary = Server::with_tenants();
    let replica = replica_of(&primary);
    let config = |wanted: &str| {
        let url = format!(
            "postgres://agent:hunter2@127.0.0.1:{},127.0.0.1:{}/postgres?target_session_attrs={wanted}",
            primary.port, replica.port
        );
        let config = format!(
            "[connectors.app]\nurl = '{url}'\nplugins = ['builtin:tools', 'builtin:typed']\npolicy.tables.docs.access = 'read-write'"
        );
        host().file("host.toml", config).args(["--config", "host.toml"]).user(ALICE)
    };
    let update = json!({"key": {"id": 1}, "values": {"body": "new"}});

    let mut agent = config("standby").agent();
    assert_eq!(agent.sql("select count(*) from docs").rows(), json!([[10_000]]));
    agent.call("explain_query_result", json!({"sql": "select * from docs where id = 1"})).ok();
    primary.psql("create table later as select 7 as n");
    eventually("the new table is seen", || !agent.sql("select n from later").is_error);

    for (wanted, writes) in
        [("any", true), ("primary", true), ("read-write", true), ("read-only", false), ("prefer-standby", false)]
    {
        let ran = config(wanted).call("update_docs_by_pk", update.clone());
        match writes {
            true => drop(ran.ok()),
            false => assert_contains(ran.failure(), "Is it a replica?"),
        }
    }
    replica.run("pg_ctl", &["stop", "--wait"]);
    config("prefer-standby").call("update_docs_by_pk", update).ok();
}
