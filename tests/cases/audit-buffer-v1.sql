-- An audit buffer as version 1 left it, for SQLite and Postgres alike. Never change this file.
create table rowgate_versions (store text not null, version bigint not null, primary key (store, version));
insert into rowgate_versions values ('audit buffer', 1);
create table rowgate_audit (
  id text primary key, began_us bigint not null, connector text not null, who text not null,
  tool text not null, decision text not null, code text, latency_ms double precision not null,
  intent bigint not null, entry text not null, due_ms bigint, claim text);
create index rowgate_audit_by_time on rowgate_audit (began_us, id);
create index rowgate_audit_by_connector on rowgate_audit (connector, began_us);
create index rowgate_audit_by_who on rowgate_audit (who, began_us);
create index rowgate_audit_by_tool on rowgate_audit (tool, began_us);
create index rowgate_audit_by_decision on rowgate_audit (decision, began_us);
create index rowgate_audit_unshipped on rowgate_audit (due_ms) where due_ms is not null;
insert into rowgate_audit values ('00000000-0000-4000-8000-000000000001', 1577872800000000, 'app', 'ann', 'run_readonly_sql', 'allowed', null, 2.0, 0,
  '{"audit":1,"id":"00000000-0000-4000-8000-000000000001","time":"2020-01-01T10:00:00Z","connector":"app","identity":{"user":"ann","sub":null,"db_role":"authenticated","role":"writer"},"plugin":"builtin:tools","plugin_sha256":"0000000000000000000000000000000000000000000000000000000000000000","tool":"run_readonly_sql","decision":"allowed","code":null,"reason":null,"operations":[{"kind":"query","outcome":"ok","sql":"select \"a_b\" from t"}],"row_count":0,"latency_ms":2.0}',
  null, null);
insert into rowgate_audit values ('00000000-0000-4000-8000-000000000002', 1577872800000000, 'app', 'bob', 'run_readonly_sql', 'blocked', 'write-detected', 4.0, 0,
  '{"audit":1,"id":"00000000-0000-4000-8000-000000000002","time":"2020-01-01T10:00:00Z","connector":"app","identity":{"user":"bob","sub":null,"db_role":"authenticated","role":"writer"},"plugin":"builtin:tools","plugin_sha256":"0000000000000000000000000000000000000000000000000000000000000000","tool":"run_readonly_sql","decision":"blocked","code":"write-detected","reason":null,"operations":[{"kind":"query","outcome":"blocked","sql":"drop table axb"}],"row_count":0,"latency_ms":4.0}',
  null, null);
insert into rowgate_audit values ('00000000-0000-4000-8000-000000000003', 1577881800000000, 'crm', 'ann', 'search_notes', 'failed', 'timeout', 9.0, 0,
  '{"audit":1,"id":"00000000-0000-4000-8000-000000000003","time":"2020-01-01T12:30:00Z","connector":"crm","identity":{"user":"ann","sub":null,"db_role":"authenticated","role":"writer"},"plugin":"builtin:tools","plugin_sha256":"0000000000000000000000000000000000000000000000000000000000000000","tool":"search_notes","decision":"failed","code":"timeout","reason":null,"operations":[{"kind":"read","outcome":"failed"}],"row_count":0,"latency_ms":9.0}',
  1577881800000, null);
insert into rowgate_audit values ('00000000-0000-4000-8000-000000000004', 1577882700000000, 'app', 'ann', 'mutate_db', 'unknown', null, 1.0, 1,
  '{"audit":1,"id":"00000000-0000-4000-8000-000000000004","intent":true,"time":"2020-01-01T12:45:00Z","connector":"app","identity":{"user":"ann","sub":null,"db_role":"authenticated","role":"writer"},"plugin":"builtin:tools","plugin_sha256":"0000000000000000000000000000000000000000000000000000000000000000","tool":"mutate_db","decision":"unknown","code":null,"reason":null,"operations":[{"kind":"write","outcome":"unknown"}],"row_count":0,"latency_ms":1.0}',
  1577883600000, null);
