//! Each failure to connect names its cause and the next step, and never the password.

use std::io::Write;
use std::net::TcpListener;

use super::server::{Server, free_port};
use super::*;

#[test]
fn each_failure_names_its_cause_and_the_next_step() {
    let server = Server::start("host all barred all reject\nhost all ghost all trust\nhost all all all scram-sha-256");
    server.psql("create role u login password 'hunter2'; create role busy login password 'hunter2' connection limit 0");
    let listen = || TcpListener::bind("127.0.0.1:0").unwrap();
    let (silent, web, dead) = (listen(), listen(), free_port());
    let [silent_port, web_port] = [&silent, &web].map(|listener| listener.local_addr().unwrap().port());
    std::thread::spawn(move || {
        web.incoming().flatten().for_each(|mut socket| drop(socket.write_all(b"HTTP/1.1 400 Bad\r\n\r\n")))
    });
    for (options, words) in [
        // No resolver is asked about a label of this length.
        (format!("host={}.invalid", "x".repeat(70)), &["host name was not found", "spelling"][..]),
        (format!("port={dead}"), &["refused", "is running"]),
        (format!("host=127.0.0.1,::1 port={dead}"), &["at 127.0.0.1:", "nor at [::1]:"]),
        ("host=/nonexistent".to_owned(), &["/nonexistent/.s.PGSQL.", "no such socket"]),
        (format!("port={silent_port} connect_timeout=1"), &["timed out", "within 1s", "firewall"]),
        (format!("port={web_port}"), &["port of a Postgres server"]),
        ("password=not-hunter2".to_owned(), &["password authentication failed", "percent-encode"]),
        ("password=''".to_owned(), &["none was given", "PGPASSWORD"]),
        ("dbname=nope".to_owned(), &["nope", "does not exist", "database's name"]),
        ("user=ghost".to_owned(), &["ghost", "does not exist", "create role"]),
        ("user=barred".to_owned(), &["pg_hba.conf"]),
        ("user=busy".to_owned(), &["too many connections", "pool_size"]),
        ("target_session_attrs=standby".to_owned(), &["not a standby", "target_session_attrs"]),
        ("port=99999".to_owned(), &["PGPORT", "65535"]),
        ("host=a,b port=1,2,3".to_owned(), &["differ in length"]),
        ("require_auth=md5".to_owned(), &["cannot honour", "require_auth"]),
    ] {
        let text = format!("host=127.0.0.1 port={} user=u password=hunter2 dbname=postgres {options}", server.port);
        assert_outcome(&options, ask(&Server::host(&text).args(["--verbose"]), "select 1"), Err(words));
    }
}
