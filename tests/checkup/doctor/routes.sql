create table notes (id int primary key, owner uuid not null, body text);
insert into notes select g, case when g <= 3 then '00000000-0000-4000-8000-00000000000a' else gen_random_uuid() end, 'note ' || g
from generate_series(1, 10) g;
create index on notes (owner);
alter table notes enable row level security;
create policy own on notes to authenticated using (owner = (select auth.uid()));

-- error rls_disabled_in_public public.open
create table open (id int);
-- error rls_disabled_in_public public."Größe ""x""; --"
create table "Größe ""x""; --" (id int);
-- error policy_exists_rls_disabled public.idle
create table idle (id int);
create policy none on idle using (false);
-- warning rls_enabled_no_policy public."Closed"
create table "Closed" (id int);
alter table "Closed" enable row level security;

-- Reach takes the schema and a grant, however it is held.
create schema "Sales";
create schema unusable;
create role doctor_routes_owner;
grant usage on schema "Sales" to public;
create table "Sales".ungranted (id int);
create table "Sales".for_the_server (id int);
grant all on "Sales".for_the_server to service_role;
create table unusable.granted (id int);
grant all on unusable.granted to anon;
-- error rls_disabled_in_public "Sales".by_public
create table "Sales".by_public (id int);
grant select on "Sales".by_public to public;
-- error rls_disabled_in_public "Sales".by_column
create table "Sales".by_column (id int, secret text);
grant select (id) on "Sales".by_column to anon;
-- error rls_disabled_in_public "Sales".by_write
create table "Sales".by_write (id int);
grant delete on "Sales".by_write to authenticated;
-- error rls_not_forced "Sales".owned
create table "Sales".owned (id int);
alter table "Sales".owned enable row level security, owner to authenticated;
create policy none on "Sales".owned using (false);
-- error foreign_table_in_api public.remote
create foreign data wrapper inert;
create server nowhere foreign data wrapper inert;
create foreign table remote (id int) server nowhere;

-- error security_definer_view public."Owner's View"
create view "Owner's View" as select id as "Nr", upper(body) as body from notes;
-- error security_definer_view public.twice
create view twice as select v."Nr" from "Owner's View" v join open on true;
-- error security_definer_view public.over_hidden
create view unusable.hidden as select * from notes;
grant select on unusable.hidden to authenticated;
create view over_hidden with (security_invoker) as select * from unusable.hidden;
create view unusable.kept as select * from notes;
create view over_ungranted with (security_invoker) as select * from unusable.kept;
create view as_caller with (security_invoker) as select * from notes;
create view over_caller as select * from as_caller;
create view over_open as select * from "Sales".ungranted;
-- Its owner has no policy, and so no rows.
create view of_a_bound_owner as select * from notes;
grant select on notes to doctor_routes_owner;
alter view of_a_bound_owner owner to doctor_routes_owner;
-- error security_definer_view public.in_a_subquery
create view in_a_subquery as select (select count(*) from notes) as total;
-- error security_definer_view public.emails
create view emails as select email from auth.users;

-- error materialized_view_in_api public."Kopie ü"
create materialized view "Kopie ü" as select * from as_caller;
-- error materialized_view_in_api public.by_function
create function all_notes() returns setof notes language sql as 'select * from public.notes';
create materialized view by_function as select * from all_notes();
create materialized view of_open as select * from "Sales".ungranted;
-- error security_definer_view public.over_copy
create materialized view unusable.copy as select * from notes;
create view over_copy as select * from unusable.copy;

create table log (at int, owner uuid) partition by range (at);
create index on log (owner);
alter table log enable row level security;
create policy own on log using (owner = (select auth.uid()));
-- error partition_bypasses_rls public.log_1
create table log_1 partition of log for values from (0) to (10) partition by range (at);
-- error partition_bypasses_rls public."Log 1a"
create table "Log 1a" partition of log_1 default;
create table log_closed partition of log for values from (10) to (20);
alter table log_closed enable row level security;
create table log_alike partition of log for values from (20) to (30);
alter table log_alike enable row level security;
create policy same on log_alike using (owner = (select auth.uid()));
-- error partition_bypasses_rls public.log_wider
create table log_wider partition of log for values from (30) to (40);
alter table log_wider enable row level security;
create policy wide on log_wider for select using (owner is not null);
-- error security_definer_view public.over_partition
create table unusable.log_4 partition of log for values from (40) to (50);
create view over_partition as select * from unusable.log_4;
insert into log select at, owner from notes, (values (1), (30), (40)) ats (at);
-- error partition_bypasses_rls public.old_notes
create table old_notes () inherits (notes);

-- Supabase's own, and an extension's.
create schema storage;
create table storage.migrations (id int);
grant usage on schema storage to anon;
grant all on storage.migrations to anon;
create table of_an_extension (id int);
create function of_an_extension() returns int language sql security definer as 'select 1';
alter extension pgcrypto add table of_an_extension;
alter extension pgcrypto add function of_an_extension();
