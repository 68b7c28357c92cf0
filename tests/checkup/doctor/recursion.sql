do $$
declare name text;
begin
  foreach name in array array[
    'Équipe', 'ring_a', 'ring_b', 'by_view', 'by_sql', 'by_plpgsql', 'by_bound_definer', 'on_insert', 'by_user',
    'by_bound_view', 'safe_definer', 'safe_owner_view', 'safe_insert', 'safe_roles_a', 'safe_roles_b', 'safe_commands_a',
    'safe_commands_b', 'safe_update', 'safe_folded', 'safe_name', 'safe_until_wrapped'
  ] loop
    execute format('create table %I (id int, owner uuid)', name);
    execute format('insert into %I values (1, gen_random_uuid())', name);
    execute format('create index on %1$I (id); create index on %1$I (owner)', name);
    execute format('alter table %I enable row level security', name);
  end loop;
end $$;
create schema hidden;

-- error rls_policy_recursion public."Équipe"
create policy "Les membres d'une équipe voient tous ses membres, $$ où qu'ils" on "Équipe"
  using (id in (select e.id from "Équipe" e where e.owner = (select auth.uid())))
  with check (exists (select from "Équipe" e where e.id = "Équipe".id and '$$' <> ''));
-- error rls_policy_recursion public.ring_a
create policy p on ring_a for select using (exists (select from ring_b b where b.id = ring_a.id));
-- error rls_policy_recursion public.ring_b
create policy p on ring_b for select to authenticated using (id in (select id from ring_a));
-- error rls_policy_recursion public.by_view
create view invoker with (security_invoker) as select * from by_view;
create policy p on by_view for select using (id in (select id from invoker));
-- error rls_policy_recursion public.by_sql
create function inner_sql(int) returns bool language sql stable return exists (select from by_sql where id = $1);
create function outer_sql(n int) returns bool language sql stable as 'select inner_sql(n)';
create policy p on by_sql for select using (outer_sql(id));
-- error rls_policy_recursion public.by_plpgsql
create function in_plpgsql() returns bool language plpgsql stable as $$
declare n int := 0;
begin
  if n = 0 then select count(*) into strict n from by_plpgsql; end if;
  return n > 0;
end $$;
create policy p on by_plpgsql for select using (in_plpgsql());
-- error rls_policy_recursion public.by_bound_definer
create role doctor_recursion_owner;
grant select on by_bound_definer to doctor_recursion_owner;
create function hidden.bound() returns bool language sql security definer set search_path = public
  as 'select exists (select from by_bound_definer)';
alter function hidden.bound owner to doctor_recursion_owner;
create policy p on by_bound_definer for select using (hidden.bound());
-- error rls_policy_recursion public.by_bound_view
grant select on by_bound_view to doctor_recursion_owner;
create view hidden.bound as select * from by_bound_view;
grant select on hidden.bound to authenticated;
alter view hidden.bound owner to doctor_recursion_owner;
create policy p on by_bound_view for select using (id in (select id from hidden.bound));
-- error rls_policy_recursion public.on_insert
create policy r on on_insert for select using (owner = (select auth.uid()));
create policy w on on_insert for insert with check (not exists (select from on_insert));
-- error rls_policy_recursion public.by_user
create policy p on by_user for select using (exists (select from by_user where current_user = 'authenticated'));

create function hidden.bypassing() returns bool language sql security definer set search_path = public
  as 'select exists (select from safe_definer)';
create policy p on safe_definer for select using (hidden.bypassing());
create view hidden.as_owner as select * from safe_owner_view;
grant select on hidden.as_owner to anon, authenticated;
create policy p on safe_owner_view for select using (id in (select id from hidden.as_owner));
create policy r on safe_insert for select using (id > 0);
create policy w on safe_insert for insert with check (exists (select from safe_insert));
create policy p on safe_roles_a for select to authenticated using (exists (select from safe_roles_b));
create policy p on safe_roles_b for select to anon using (exists (select from safe_roles_a));
create policy p on safe_commands_a for select using (exists (select from safe_commands_b));
create policy p on safe_commands_b for delete using (exists (select from safe_commands_a));
create function sees_own() returns bool language plpgsql as 'begin return exists (select from safe_update); end';
create policy r on safe_update for select using (owner = (select auth.uid()));
create policy w on safe_update for update using (sees_own());
create function is_admin() returns bool language plpgsql as 'begin return exists (select from safe_folded); end';
create policy r on safe_folded for select using (true);
create policy w on safe_folded using (is_admin());
create function shadowed() returns bool language sql as 'with safe_name as (select 1) select exists (table safe_name)';
create policy p on safe_name for select using (shadowed() and 'safe_name' <> '');
-- warning auth_rls_initplan public.safe_until_wrapped
create policy r on safe_until_wrapped for select using (owner = auth.uid());
create policy w on safe_until_wrapped for insert with check (not exists (select from safe_until_wrapped));
