-- Who may read what.

-- The helpers run with their owner's rights, because a policy on organization_members that read
-- organization_members would recurse. Each answers only about its caller.
create function public.current_user_org_ids() returns setof uuid
language sql stable security definer set search_path = ''
as $$
    select organization_id from public.organization_members where user_id = (select auth.uid())
$$;
comment on function public.current_user_org_ids is 'The organizations that the caller belongs to.';

create function public.is_org_admin(org_id uuid) returns boolean
language sql stable security definer set search_path = ''
as $$
    select exists (
        select from public.organization_members
        where organization_id = org_id and user_id = (select auth.uid()) and role = 'admin'
    )
$$;
comment on function public.is_org_admin is 'Whether the caller is an admin of that organization.';

revoke all on function public.current_user_org_ids, public.is_org_admin from public, anon;
grant execute on function public.current_user_org_ids, public.is_org_admin to authenticated;

alter table public.organizations enable row level security;
alter table public.profiles enable row level security;
alter table public.organization_members enable row level security;
alter table public.customers enable row level security;
alter table public.projects enable row level security;
alter table public.tickets enable row level security;
alter table public.notes enable row level security;
alter table public.subscriptions enable row level security;
alter table public.audit_logs enable row level security;

create policy members_read_their_organizations on public.organizations for select to authenticated
using (id in (select public.current_user_org_ids()));

create policy people_read_themselves_and_colleagues on public.profiles for select to authenticated
using (
    id = (select auth.uid())
    or id in (
        select user_id from public.organization_members
        where organization_id in (select public.current_user_org_ids())
    )
);

create policy members_read_memberships on public.organization_members for select to authenticated
using (organization_id in (select public.current_user_org_ids()));

create policy members_read_customers on public.customers for select to authenticated
using (organization_id in (select public.current_user_org_ids()));

create policy members_read_projects on public.projects for select to authenticated
using (organization_id in (select public.current_user_org_ids()));

create policy members_read_tickets on public.tickets for select to authenticated
using (organization_id in (select public.current_user_org_ids()));

create policy members_read_shared_and_own_notes on public.notes for select to authenticated
using (
    organization_id in (select public.current_user_org_ids())
    and (not is_private or author_id = (select auth.uid()) or public.is_org_admin(organization_id))
);

create policy admins_read_subscriptions on public.subscriptions for select to authenticated
using (public.is_org_admin(organization_id));

create policy admins_read_audit_logs on public.audit_logs for select to authenticated
using (public.is_org_admin(organization_id));

-- Older Supabase projects grant every new table in full to both roles, and newer ones to neither.
revoke all on all tables in schema public from anon, authenticated;
revoke all on all sequences in schema public from anon, authenticated;
grant select on
    public.organizations, public.profiles, public.organization_members, public.customers, public.projects,
    public.tickets, public.notes, public.subscriptions, public.audit_logs
to authenticated;
