create table notes (id int primary key, owner uuid not null);
insert into notes values (1, '00000000-0000-4000-8000-00000000000a'), (2, gen_random_uuid());
create index on notes (owner);
alter table notes enable row level security;
create policy own on notes using (owner = (select auth.uid()));
create schema hidden;
create procedure definer(head text, body text, language text default 'sql') language plpgsql as $$
begin
  execute format('create function hidden.%s language %s security definer set search_path = public as %L', head, language, body);
end $$;

call definer('every() returns setof notes', 'select * from notes');
-- error view_calls_security_definer public.as_owner
create view as_owner as select * from hidden.every();
-- error view_calls_security_definer public.as_caller
create view as_caller with (security_invoker) as select id from notes union select id from hidden.every();
-- error view_calls_security_definer public.wrapped
create function wrapper() returns setof int language sql begin atomic select id from hidden.every(); end;
create view wrapped as select wrapper() as id;
-- error view_calls_security_definer public.by_value
call definer('id_of(int) returns int', 'select id from notes where id = $1');
create view by_value as select hidden.id_of(n) as id from generate_series(1, 2) n;
-- error view_calls_security_definer public.built
call definer('built() returns setof notes', $$begin return query execute format('table %I', 'notes'); end$$, 'plpgsql');
create view built as select * from hidden.built();
-- error security_definer_view public.both_ways
create view both_ways as select id from notes union select id from hidden.every();
-- error view_calls_security_definer public.badly_checked
call definer('if_asked() returns setof notes', $$select * from notes where auth.role() is distinct from 'x'$$);
create view badly_checked as select * from hidden.if_asked();
-- warning view_calls_security_definer public.checked
call definer('mine() returns setof notes', 'select * from notes where owner = auth.uid()');
create view checked as select * from hidden.mine();

-- As a security invoker, this function would make its policy recurse.
-- error view_calls_security_definer public.of_a_policy
create table teams as select 1 as id;
create index on teams (id);
alter table teams enable row level security;
call definer('teams() returns setof int', 'select id from teams');
create policy listed on teams using (id in (select hidden.teams()));
create view of_a_policy as select * from hidden.teams();

create function own_notes() returns setof notes language sql as 'select * from public.notes';
create view of_an_invoker as select * from own_notes();
create view only_picks with (security_invoker) as select a.* from notes a join notes b on hidden.id_of(a.id) = b.id
  where (select hidden.id_of(1)) = 1;
call definer('withheld() returns setof notes', 'select * from notes');
revoke all on function hidden.withheld from public;
create view not_callable as select * from hidden.withheld();
drop procedure definer;

create schema vault;
create table vault.secrets as select 1 as id;
create view vault.decrypted_secrets as table vault.secrets;
-- error security_definer_view public.secrets
create view secrets as table vault.decrypted_secrets;
-- error materialized_view_in_api public.copied_secrets
create materialized view copied_secrets as table vault.decrypted_secrets;
-- error security_definer_view public.granted_secrets
create table vault.granted as select 1 as id;
grant select on vault.granted to authenticated;
create view granted_secrets with (security_invoker) as table vault.granted;
create view denied_secrets with (security_invoker) as table vault.decrypted_secrets;
