-- A support desk that several organizations share.
--
-- Deleting an organization deletes all that it owns. Deleting a person keeps the work and drops
-- the name. Keys between product tables include organization_id, so that no row can point into
-- another organization.

create table public.organizations (
    id uuid primary key default gen_random_uuid(),
    slug text not null unique check (slug ~ '^[a-z0-9-]+$'),
    name text not null,
    created_at timestamptz not null default now()
);
comment on table public.organizations is 'The tenants. Every other row belongs to one of them.';

create table public.profiles (
    id uuid primary key default gen_random_uuid(),
    email text not null unique,
    full_name text not null,
    created_at timestamptz not null default now()
);
comment on table public.profiles is 'The people who can sign in.';
comment on column public.profiles.id is 'The value of auth.uid() while this person is signed in.';

create table public.organization_members (
    organization_id uuid not null references public.organizations on delete cascade,
    user_id uuid not null references public.profiles on delete cascade,
    role text not null default 'member' check (role in ('admin', 'member', 'support')),
    joined_at timestamptz not null default now(),
    primary key (organization_id, user_id)
);
comment on table public.organization_members is 'Who belongs to which organization, and in what role.';
comment on column public.organization_members.role is 'Admins also see billing, the audit log and private notes.';

create table public.customers (
    id uuid primary key default gen_random_uuid(),
    organization_id uuid not null references public.organizations on delete cascade,
    name text not null,
    contact_email text,
    plan text not null default 'free' check (plan in ('free', 'starter', 'pro', 'enterprise')),
    status text not null default 'trial' check (status in ('active', 'trial', 'churned')),
    monthly_revenue numeric(10, 2) not null default 0 check (monthly_revenue >= 0),
    created_at timestamptz not null default now(),
    unique (organization_id, name),
    unique (organization_id, id)
);
comment on table public.customers is 'The companies that an organization supports.';
comment on column public.customers.monthly_revenue is 'What the customer pays each month, in US dollars.';

create table public.projects (
    id uuid primary key default gen_random_uuid(),
    organization_id uuid not null references public.organizations on delete cascade,
    customer_id uuid not null,
    name text not null,
    status text not null default 'planned' check (status in ('planned', 'active', 'done')),
    created_at timestamptz not null default now(),
    unique (organization_id, name),
    unique (organization_id, id),
    foreign key (organization_id, customer_id) references public.customers (organization_id, id) on delete cascade
);
comment on table public.projects is 'Longer pieces of work for one customer.';

create table public.tickets (
    id uuid primary key default gen_random_uuid(),
    organization_id uuid not null references public.organizations on delete cascade,
    customer_id uuid not null,
    project_id uuid,
    assignee_id uuid references public.profiles on delete set null,
    title text not null,
    body text not null default '',
    status text not null default 'open' check (status in ('open', 'pending', 'resolved', 'closed')),
    priority text not null default 'normal' check (priority in ('low', 'normal', 'high', 'urgent')),
    created_at timestamptz not null default now(),
    resolved_at timestamptz,
    unique (organization_id, id),
    -- A customer with tickets is marked churned, not deleted. The check waits for the commit, so
    -- that deleting a whole organization still works.
    foreign key (organization_id, customer_id) references public.customers (organization_id, id)
        on delete no action deferrable initially deferred,
    foreign key (organization_id, project_id) references public.projects (organization_id, id)
        on delete set null (project_id)
);
comment on table public.tickets is 'Requests for help, each from one customer.';
comment on column public.tickets.body is 'In the customer''s own words.';
comment on column public.tickets.status is 'Pending means waiting for the customer.';

create table public.notes (
    id uuid primary key default gen_random_uuid(),
    organization_id uuid not null references public.organizations on delete cascade,
    ticket_id uuid not null,
    author_id uuid references public.profiles on delete set null,
    body text not null,
    is_private boolean not null default false,
    created_at timestamptz not null default now(),
    foreign key (organization_id, ticket_id) references public.tickets (organization_id, id) on delete cascade
);
comment on table public.notes is 'What the staff write on a ticket.';
comment on column public.notes.is_private is 'A private note is for its author and the admins.';

create table public.subscriptions (
    id uuid primary key default gen_random_uuid(),
    organization_id uuid not null unique references public.organizations on delete cascade,
    plan text not null check (plan in ('team', 'business', 'enterprise')),
    status text not null default 'active' check (status in ('active', 'past_due', 'canceled')),
    seats integer not null check (seats > 0),
    monthly_price numeric(10, 2) not null check (monthly_price >= 0),
    renews_on date not null
);
comment on table public.subscriptions is 'What an organization pays for the desk itself. For admins.';
comment on column public.subscriptions.monthly_price is 'In US dollars.';

create table public.audit_logs (
    id bigint generated always as identity primary key,
    organization_id uuid not null references public.organizations on delete cascade,
    actor_id uuid references public.profiles on delete set null,
    action text not null,
    details jsonb not null default '{}',
    created_at timestamptz not null default now()
);
comment on table public.audit_logs is 'Who changed what. For admins.';

-- The policies filter by these. The other tables' unique keys already start with organization_id.
create index on public.organization_members (user_id);
create index on public.notes (organization_id, ticket_id);
create index on public.notes (author_id);
create index on public.audit_logs (organization_id, created_at);

create index on public.projects (customer_id);
create index on public.tickets (customer_id);
create index on public.tickets (project_id);
create index on public.tickets (assignee_id);
