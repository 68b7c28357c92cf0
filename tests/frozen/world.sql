create table pets (id int primary key, name text not null unique, legs int default 4 check (legs >= 0), mother int references pets);
comment on table pets is 'Animals.';
insert into pets values (1, 'Cat', 4), (2, 'Hen', 2), (3, 'Eel', 0);
create function is_open() returns boolean language sql stable as 'select true';
alter table pets enable row level security;
create policy open on pets using (is_open());
create function twice(n int) returns int language sql immutable as 'select 2 * n';
create table changes (
    id bigint generated always as identity, at timestamp default '2026-01-01',
    actor text, type text, dataset text, item_id jsonb, payload jsonb
);
revoke all on pets from anon, authenticated, service_role;
grant select, update on pets to authenticated;
