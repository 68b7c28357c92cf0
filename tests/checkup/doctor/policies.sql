alter table auth.users add raw_app_meta_data jsonb;
create procedure guard(name text, policy text) language plpgsql as $$
begin
  execute format('create table %I (id int primary key, owner uuid references auth.users, data jsonb, "Org ü" int)', name);
  execute format('create index on %1$I (owner); alter table %1$I enable row level security', name);
  execute format('create policy "Die Regel" on %I %s', name, policy);
end $$;

-- error rls_policy_always_true public."Wahr ü"
call guard('Wahr ü', 'for insert to anon with check (true)');
-- error rls_policy_always_true public.one_is_one
call guard('one_is_one', 'for delete using (1 = 1)');
-- error rls_policy_always_true public.or_true
call guard('or_true', 'for update to authenticated using (owner = (select auth.uid()) or true)');
-- error rls_policy_always_true public.gives_away
call guard('gives_away', 'for update using (owner = (select auth.uid())) with check (true)');
-- error rls_policy_always_true public.folded
call guard('folded', $$using (not false and 'a' = 'a' and (select 2.5 > 1) is true and 1 is not null)$$);
-- error rls_policy_always_true public.itself
call guard('itself', 'for delete using (owner = owner)');
-- error rls_policy_always_true public.by_function
create function yes() returns bool language plpgsql as 'begin return true; end';
call guard('by_function', 'for delete using (yes())');
-- warning rls_policy_always_true public.narrowed
call guard('narrowed', 'using (true)');
create policy tenant on narrowed as restrictive using (owner = (select auth.uid()));
-- warning rls_policy_always_true public.read_only
call guard('read_only', 'using (true)');
create policy "Die Regel_reads" on read_only for select using (false);
revoke insert, update, delete on read_only from anon, authenticated;
insert into read_only (id) values (1);
-- warning rls_policy_always_true public.only_inserted
call guard('only_inserted', 'using (true) with check (owner = (select auth.uid()))');
revoke update, delete on only_inserted from anon, authenticated;
-- warning rls_policy_always_true public.signed_in
call guard('signed_in', 'for update to authenticated using (auth.uid() is not null)');
-- warning rls_policy_always_true public.in_the_role
call guard('in_the_role', $$using ((select auth.role()) = 'authenticated')$$);
-- warning rls_policy_always_true public.in_either_role
call guard('in_either_role', $$for insert with check (auth.jwt() ->> 'role' in ('anon', 'service_role'))$$);
-- warning rls_policy_always_true public.as_the_role
call guard('as_the_role', $$for delete using (current_user <> 'anon')$$);
call guard('in_another_role', $$using ((select auth.role()) = 'service_role')$$);
call guard('never_signed_in', 'to anon using ((select auth.uid()) is not null)');
call guard('signed_in_owner', 'using ((select auth.uid()) is not null and owner = (select auth.uid()))');
-- warning rls_policy_without_condition public.no_clause
call guard('no_clause', 'for insert');
call guard('public_read', 'for select using (true)');
call guard('for_the_server', 'to service_role using (true) with check (true)');
call guard('restrictive', 'as restrictive using (true)');
call guard('and_true', 'using (true and owner = (select auth.uid()))');
call guard('one_is_two', $$using (1 = 2 or data ->> 'true' = 'true')$$);
call guard('check_falls_back', 'for update using (owner = (select auth.uid()))');

-- error rls_references_user_metadata public."Pfeil →"
call guard('Pfeil →', $$using ((auth.jwt() -> 'user_metadata' ->> 'admin')::bool)$$);
-- error rls_references_user_metadata public.by_path
call guard('by_path', $$using ((select auth.jwt()) #>> '{user_metadata,role}' = 'admin')$$);
-- error rls_references_user_metadata public.by_setting
call guard('by_setting', $$using (jsonb_extract_path_text(current_setting('request.jwt.claims')::jsonb, 'user_metadata', 'a') = '')$$);
-- error rls_references_user_metadata public.by_subscript
call guard('by_subscript', $$for insert with check ((auth.jwt())['user_metadata']['admin'] = 'true')$$);
-- error rls_references_user_metadata public.by_containment
call guard('by_containment', $$using (auth.jwt() @> '{"user_metadata": {"admin": true}}')$$);
-- error rls_references_user_metadata public.by_column
-- error rls_policy_lacks_grant public.by_column
call guard('by_column', $$using (exists (select from auth.users u where u.id = auth.uid() and raw_user_meta_data ? 'admin'))$$);
-- error rls_references_user_metadata public.by_variable
create function is_admin() returns bool language plpgsql stable as $$
declare token jsonb;
begin
  select auth.jwt() into token;
  return coalesce(token -> 'user_metadata' ->> 'admin', 'false')::bool;
end $$;
call guard('by_variable', 'using (is_admin())');
-- error rls_references_user_metadata public.by_argument
create function claim(name text) returns jsonb language sql stable as 'select auth.jwt() -> name';
call guard('by_argument', $$using (claim('user_metadata') ->> 'role' = 'admin')$$);
-- error rls_references_user_metadata public.by_view
create schema hidden;
create view hidden.people as select id, raw_user_meta_data ->> 'role' as job from auth.users;
call guard('by_view', $$using (exists (select from hidden.people where job = 'admin'))$$);
call guard('by_other_column', $$using (owner in (select id from hidden.people))$$);
call guard('by_other_argument', $$using (claim('app_metadata') ->> 'role' = 'admin')$$);
call guard('own_key', $$using (data -> 'user_metadata' = '1' and owner = (select auth.uid()))$$);
call guard('nested_key', $$using ((select auth.jwt() -> 'app_metadata' ->> 'user_metadata') = 'user_metadata')$$);
-- error rls_references_user_metadata storage.objects
create schema storage;
create table storage.objects (name text, user_metadata jsonb);
alter table storage.objects enable row level security;
create policy trusting on storage.objects using (auth.jwt() -> 'user_metadata' ? name);
create policy plain on storage.objects using (user_metadata ->> 'owner' = auth.uid()::text);

-- warning auth_rls_initplan public."Je Zeile"
call guard('Je Zeile', $$using (data ->> 'größe' = auth.role() and owner = auth.uid()) with check (owner = auth.uid())$$);
-- warning auth_rls_initplan public.in_a_subquery
call guard('in_a_subquery', 'using (id in (select id from and_true where owner = auth.uid()))');
-- warning rls_references_missing_claim public.by_org
-- warning unindexed_policy_column public.by_org
call guard('by_org', $$using ("Org ü" = (select auth.jwt() ->> 'org_id')::int)$$);
-- warning unindexed_policy_column public.second_in_index
call guard('second_in_index', 'using ("Org ü" in (select id from and_true))');
create index on second_in_index (data, "Org ü");
call guard('after_compared', 'using (owner = (select auth.uid()) and "Org ü" in (select id from and_true))');
create index on after_compared (owner, "Org ü");
call guard('constant', 'using ("Org ü" = 1)');
-- warning unindexed_policy_column hidden.members
create table hidden.members (person uuid, org int);
grant select on hidden.people, hidden.members to anon, authenticated;
call guard('by_members', 'using (id in (select org from hidden.members where person = (select auth.uid())))');
drop procedure guard;
