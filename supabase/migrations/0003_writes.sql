-- Who may write what: staff update tickets, and every member adds notes. No one deletes.

create function public.is_org_staff(org_id uuid) returns boolean
language sql stable security definer set search_path = ''
as $$
    select exists (
        select from public.organization_members
        where organization_id = org_id and user_id = (select auth.uid()) and role in ('admin', 'support')
    )
$$;
comment on function public.is_org_staff is 'Whether the caller is an admin or support staff of that organization.';

revoke all on function public.is_org_staff from public, anon;
grant execute on function public.is_org_staff to authenticated;

create policy staff_update_tickets on public.tickets for update to authenticated
using (public.is_org_staff(organization_id))
with check (public.is_org_staff(organization_id));

-- A policy cannot compare the old row with the new, so it would let the staff of two organizations
-- move a ticket between them.
create function public.refuse_move() returns trigger
language plpgsql set search_path = ''
as $$
begin
    raise insufficient_privilege using message = 'a ticket cannot move to another organization';
end
$$;

create trigger stays_in_its_organization after update on public.tickets
for each row when (old.organization_id <> new.organization_id) execute function public.refuse_move();

alter table public.notes alter author_id set default auth.uid();

create policy members_add_their_own_notes on public.notes for insert to authenticated
with check (organization_id in (select public.current_user_org_ids()) and author_id = (select auth.uid()));

grant update on public.tickets to authenticated;
grant insert on public.notes to authenticated;
