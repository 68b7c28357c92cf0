create schema hidden;
create table hidden.staff as select 1 as id, 2 as pay;
create table hidden.partly as table hidden.staff;
create table hidden.for_users as table hidden.staff;
grant select (id) on hidden.partly to anon, authenticated;
grant select on hidden.for_users to authenticated;
create view invoker with (security_invoker) as table hidden.staff;
create function reads() returns bool language sql as 'select exists (select from auth.users)';
create function recovers() returns bool language plpgsql
  as 'begin return reads(); exception when others then return false; end';
create function withheld() returns bool language plpgsql as 'begin return random() < 2; end';
revoke all on function withheld from public, anon, authenticated;
create procedure guard(name text, policy text) language plpgsql as $$
begin
  execute format('create table %1$I as select 1 as n; alter table %1$I enable row level security', name);
  execute format('create policy p on %I %s', name, policy);
end $$;

-- error rls_policy_lacks_grant public.of_users
call guard('of_users', 'to authenticated using (exists (select from auth.users u where u.id = auth.uid()))');
-- error rls_policy_lacks_grant public.by_view
call guard('by_view', 'using (exists (select from invoker))');
-- error rls_policy_lacks_grant public.by_function
call guard('by_function', 'using (reads())');
-- error rls_policy_lacks_grant public.by_call
call guard('by_call', 'using (withheld())');
-- error rls_policy_lacks_grant public.by_column
call guard('by_column', 'using (exists (select from hidden.partly where pay > 0))');
-- warning rls_policy_lacks_grant public.safe_for_users
call guard('safe_for_users', 'using (exists (select from hidden.for_users))');
call guard('safe_column', 'using (exists (select from hidden.partly where id > 0))');
call guard('safe_recovered', 'using (recovers())');
call guard('safe_dropped', 'for select using (exists (select from hidden.staff))');
create policy everyone on safe_dropped for select using (true);
call guard('safe_never_run', 'for delete using (exists (select from hidden.staff))');
revoke delete on safe_never_run from anon, authenticated;
drop procedure guard;
