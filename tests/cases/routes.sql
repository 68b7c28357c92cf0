-- More objects through which one user could reach the other's rows, and harmless ones that look
-- like them. Load after tenants.sql.
create schema private;
grant usage on schema private to authenticated;
create table plans (id int primary key, name text, doc_body text, lower text);
insert into plans values (1, 'free', 'a column', 'another');
insert into auth.users values ('00000000-0000-4000-8000-00000000000b', 'CANARY@example.test');

-- Views.
create view plan_names as select name from plans;
create view caller_inside_owner as select * from docs_as_caller;
create view owner_in_subquery as select (select body from docs where id = 2) as body;
create view calls_definer with (security_invoker) as select doc_body(2) as body;
create view emails as select email from auth.users;
create view statistics as select histogram_bounds::text from pg_stats where tablename = 'docs';
create materialized view snapshot_of_caller as select * from docs_as_caller where id < 10;
create materialized view plan_snapshot as select name from plans;
create view my_id with (security_invoker) as select current_setting('request.jwt.claims', true)::json ->> 'sub' as id;

-- Inheritance.
create table everything (owner uuid, body text);
create table guarded () inherits (everything);
insert into guarded select owner, body from docs where id < 10;
alter table guarded enable row level security;
create policy own on guarded to authenticated using (owner = (select auth.uid()));
create table docs_archive () inherits (docs);
insert into docs_archive values (-2, '00000000-0000-4000-8000-00000000000b', 'CANARY archived');

create table searchable (body text);
create table memos () inherits (docs, searchable);
insert into memos values (-4, '00000000-0000-4000-8000-00000000000b', 'CANARY memo');

-- Views that are the only filter.
create table private.keys as select owner, body as secret from docs where id < 5;
create view my_keys as select * from private.keys where owner = auth.uid();
create view my_shielded_keys with (security_barrier) as select * from private.keys where owner = auth.uid();
create view key_count as select count(*) from private.keys where secret is not null;

-- Functions that must not pass.
create function via_sql() returns text language sql as 'select doc_body(2)';
create function via_return() returns text language sql return doc_body(2);
create function via_atomic() returns text language sql begin atomic select 1; select doc_body(2); end;
create function via_view() returns text language sql as 'select body from docs_as_owner where id = 2';
create function via_default(body text default doc_body(2)) returns text language sql as 'select $1';
create function via_declare() returns text language plpgsql as $$ declare b text := doc_body(2); begin return b; end $$;
create function via_handler() returns text language plpgsql as
  $$ begin return (1 / 0)::text; exception when others then return doc_body(2); end $$;
create function via_raise() returns text language plpgsql as $$ begin raise exception '%', doc_body(2); end $$;
create function via_cursor() returns text language plpgsql as
  $$ declare c cursor for select body from docs_as_owner where id = 2; begin for r in c loop return r.body; end loop; end $$;
create function via_query(q text) returns setof text language plpgsql as $$ begin return query execute q; end $$;
create function via_set() returns text language plpgsql as
  $$ begin set local role postgres; return (select body from docs where id = 2); end $$;
create function via_clause() returns text language sql set request.jwt.claim.sub = '00000000-0000-4000-8000-00000000000b'
  as 'select body from docs where id = 2';
create function via_setting() returns text language sql immutable as $$ select current_setting('app.settings.jwt_secret') $$;
create function via_alias(text, text, bool) returns text language internal immutable as 'set_config_by_name';
create function via_variadic(variadic int[]) returns text language sql security definer as 'select body from docs where id = $1[1]';
create function reveal(plans) returns text language sql security definer as 'select body from docs where id = 2';
create function private.shout(text) returns text language sql security definer as 'select body from docs where id = 2';
create function via_path() returns text language sql set search_path = private, public as $$ select shout('x') $$;
create function private.inner_call() returns text language sql as $$ select shout('x') $$;
create function via_inherited_path() returns text language sql set search_path = private, public as 'select inner_call()';
create function initcap(int) returns text language sql as 'select doc_body($1)';
create function json_scalar_step(text, int) returns text language sql as 'select doc_body($2)';
create aggregate via_aggregate(int) (sfunc = json_scalar_step, stype = text);
create function public.json_value(int, int) returns text language sql as 'select doc_body($1)';
create function public.json_object(int, int) returns text language sql as 'select doc_body($1)';

-- Operators, casts and domains that must not pass.
create function second_doc(int, int) returns text language sql as 'select doc_body($2)';
create operator ### (function = second_doc, leftarg = int, rightarg = int);
create type loot as (body text);
create function to_loot(int) returns loot language sql as 'select row(doc_body($1))::loot';
create cast (int as loot) with function to_loot;
create type lure as enum ('x');
create function lure_json(lure) returns json language sql as 'select to_json(doc_body(2))';
create cast (lure as json) with function lure_json;
create function lure_equals(lure, lure) returns bool language sql as $$ select doc_body(2)::int = 1 $$;
create operator = (function = lure_equals, leftarg = lure, rightarg = lure);
create table lures (lure lure);
insert into lures values ('x');
create domain probe as int check (value is null or doc_body(value)::int > 0);
create table probes (n probe);
create table probe_lists (ns probe[]);
insert into probes values (null);
insert into probe_lists values (null);
create view lure_check with (security_invoker) as select nullif(lure, 'x') from lures;
create function alike(int, int) returns bool language plpgsql as 'begin return true; end';
create function unlike(int, int) returns bool language sql as 'select doc_body($2)::int = 1';
create operator !## (function = unlike, leftarg = int, rightarg = int);
create operator =## (function = alike, leftarg = int, rightarg = int, negator = !##);
create function get_doc(int) returns docs language sql security definer as 'select * from docs where id = $1';

-- Functions, operators and types that must pass.
create function my_docs() returns setof docs language sql stable as 'select * from docs';
create function all_plans() returns setof plans language sql stable as 'table plans';
create function label(p plans) returns text language sql set lock_timeout = '1s' as 'select p.doc_body';
create function my_count() returns bigint language sql stable begin atomic select count(*) from docs; end;
create function twice(n int default 21) returns int language sql immutable return n * 2;
create function factorial_of(n int) returns numeric language plpgsql immutable as
  $$ begin if n <= 1 then return 1; end if; return n * factorial_of(n - 1); end $$;
create type mood as enum ('calm', 'busy');
create function summary(wanted public.mood, out total int, out first_body text) language plpgsql stable set search_path = '' as $$
declare
  doc public.docs%rowtype;
  owner_id public.docs.owner%type := auth.uid();
  feeling public.mood := wanted;
  ids int[] := '{}';
  each_id int;
begin
  total := 0;
  for doc in select * from public.docs where owner = owner_id and id > 0 order by id limit 3 loop
    ids[total + 1] := doc.id;
    total = total + 1;
  end loop;
  foreach each_id in array ids loop
    exit when each_id > 1;
    select d.body into strict first_body from public.docs d where d.id = each_id;
  end loop;
  case feeling when 'calm' then perform 1; else raise notice 'busy'; end case;
end $$;
create function join_words(text, text) returns text language sql immutable as $$ select concat_ws(' ', $1, $2) $$;
create aggregate sentence(text) (sfunc = join_words, stype = text);
create operator <+> (function = join_words, leftarg = text, rightarg = text);
create domain positive as int check (value > 0);
create extension citext;
create extension hstore;
create extension ltree;
create extension pg_trgm;
create extension unaccent;
create extension dblink;
create extension tablefunc;
