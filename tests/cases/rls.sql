-- Tables of every shape for `host rls`. Load after supabase-shim.sql. Each value that must never be
-- printed holds the word CANARY.
insert into auth.users (id, email) values
    ('00000000-0000-4000-8000-00000000000a', 'ann@example.test'),
    ('00000000-0000-4000-8000-00000000000b', 'ben@example.test');

-- Ann owns 1, 3 and 5, and Ben 2, 4 and 6. Everyone may read 1 and 2, and no one the archived 5.
create table notes (id int primary key, owner uuid, is_public bool, is_archived bool, body text);
insert into notes
select n, id, n < 3, n = 5, 'CANARY ' || n from generate_series(1, 6) n
join auth.users on (email = 'ann@example.test') = (n % 2 = 1);
alter table notes enable row level security;
create policy own on notes to authenticated using (owner = (select auth.uid()));
create policy published on notes for select using (is_public);
create policy unarchived on notes as restrictive using (not is_archived);
create policy anyone_writes on notes for insert with check (true);
create view my_notes with (security_invoker) as select id as note, body from notes;
create materialized view copied_notes as select * from notes;

-- No key, a row that is there twice, and types without equality.
create table readings (owner uuid, at timestamptz default now(), place point, extra json, body text);
insert into readings (owner, place, extra, body)
select owner, point(id, id), '{"a": 1}', body from notes, generate_series(1, 2) copy where copy = 1 or id = 1;
alter table readings enable row level security;
create policy own on readings to authenticated using (owner = auth.uid() or body = 'CANARY 1');

-- A composite key, and a helper in a schema that its callers may not name.
create schema private;
create function private.is_me(uuid) returns bool language sql stable as 'select $1 = auth.uid()';
create table private.secrets (id int primary key);
insert into private.secrets values (1);
create schema "Sales";
create table "Sales"."Größe <b>" (region text, number int, owner uuid, primary key (region, number));
insert into "Sales"."Größe <b>" select 'north', id, owner from notes;
alter table "Sales"."Größe <b>" enable row level security;
create policy mine on "Sales"."Größe <b>" using (private.is_me(owner));
create policy sixth on "Sales"."Größe <b>" using (number = 6);
grant usage on schema "Sales" to authenticated;
grant select on "Sales"."Größe <b>" to authenticated;

create table people (id int primary key, name text, salary int);
insert into people values (1, 'CANARY one', 1), (2, 'CANARY two', 2);
revoke all on people from anon, authenticated;
grant select (id, name) on people to authenticated;
grant select (name) on people to anon;

create table events (id int, owner uuid) partition by range (id);
create table events_open partition of events for values from (1) to (4);
create table events_shut partition of events default;
insert into events select id, owner from notes;
alter table events enable row level security;
create policy own on events using (exists (select from notes n where n.id = events.id and n.owner = auth.uid()));
revoke all on events_shut from anon, authenticated;
