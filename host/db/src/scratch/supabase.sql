-- What an application's migrations expect of Supabase, added wherever it is missing.
create schema if not exists auth;
create schema if not exists extensions;
create schema if not exists realtime;
create schema if not exists storage;

do $$
declare
    api_role text;
    claim record;
    extension text;
begin
    foreach api_role in array array[
        'anon', 'authenticated', 'service_role', 'authenticator', 'dashboard_user', 'supabase_admin',
        'supabase_auth_admin', 'supabase_storage_admin'
    ] loop
        begin
            execute format('create role %I nologin noinherit', api_role);
            if api_role = 'service_role' then
                alter role service_role bypassrls;
            end if;
        exception when duplicate_object or unique_violation then
            -- Roles belong to the whole cluster, so another database may have made it.
        end;
        execute format('grant usage on schema public, auth, extensions, realtime, storage to %I', api_role);
    end loop;

    if to_regprocedure('auth.jwt()') is null then
        create function auth.jwt() returns jsonb language sql stable
            as $body$ select nullif(current_setting('request.jwt.claims', true), '')::jsonb $body$;
    end if;

    for claim in values ('uid', 'sub', 'uuid'), ('role', 'role', 'text'), ('email', 'email', 'text') loop
        if to_regprocedure(format('auth.%s()', claim.column1)) is null then
            execute format(
                'create function auth.%s() returns %s language sql stable as %L',
                claim.column1, claim.column3, format('select (auth.jwt() ->> %L)::%s', claim.column2, claim.column3)
            );
        end if;
    end loop;

    for extension in select name from pg_available_extensions where name in ('pgcrypto', 'uuid-ossp') loop
        execute format('create extension if not exists %I with schema extensions', extension);
    end loop;
    execute format('alter database %I set search_path = "$user", public, extensions', current_database());

    if not exists (select from pg_publication where pubname = 'supabase_realtime') then
        create publication supabase_realtime;
    end if;
end $$;

-- As in older projects, whose migrations count on it. A newer project's own grants do no harm.
alter default privileges in schema public grant all on tables to anon, authenticated, service_role;
alter default privileges in schema public grant all on sequences to anon, authenticated, service_role;
alter default privileges in schema public grant all on functions to anon, authenticated, service_role;

create table if not exists auth.users (
    instance_id uuid,
    id uuid primary key,
    aud varchar(255),
    role varchar(255),
    email varchar(255) unique,
    encrypted_password varchar(255),
    email_confirmed_at timestamptz,
    invited_at timestamptz,
    confirmation_token varchar(255),
    confirmation_sent_at timestamptz,
    recovery_token varchar(255),
    recovery_sent_at timestamptz,
    email_change_token_new varchar(255),
    email_change varchar(255),
    email_change_sent_at timestamptz,
    last_sign_in_at timestamptz,
    raw_app_meta_data jsonb,
    raw_user_meta_data jsonb,
    is_super_admin boolean,
    created_at timestamptz,
    updated_at timestamptz,
    phone text unique,
    phone_confirmed_at timestamptz,
    phone_change text default '',
    phone_change_token varchar(255) default '',
    phone_change_sent_at timestamptz,
    confirmed_at timestamptz generated always as (least(email_confirmed_at, phone_confirmed_at)) stored,
    email_change_token_current varchar(255) default '',
    email_change_confirm_status smallint default 0,
    banned_until timestamptz,
    reauthentication_token varchar(255) default '',
    reauthentication_sent_at timestamptz,
    is_sso_user boolean not null default false,
    deleted_at timestamptz,
    is_anonymous boolean not null default false
);

create table if not exists auth.identities (
    provider_id text not null,
    user_id uuid not null references auth.users on delete cascade,
    identity_data jsonb not null,
    provider text not null,
    last_sign_in_at timestamptz,
    created_at timestamptz,
    updated_at timestamptz,
    email text generated always as (lower(identity_data ->> 'email')) stored,
    id uuid primary key default gen_random_uuid(),
    unique (provider_id, provider)
);

create table if not exists auth.sessions (
    id uuid primary key,
    user_id uuid not null references auth.users on delete cascade,
    created_at timestamptz,
    updated_at timestamptz,
    factor_id uuid,
    aal text,
    not_after timestamptz,
    refreshed_at timestamp,
    user_agent text,
    ip inet,
    tag text
);

create table if not exists auth.mfa_factors (
    id uuid primary key,
    user_id uuid not null references auth.users on delete cascade,
    friendly_name text,
    factor_type text not null,
    status text not null,
    created_at timestamptz not null,
    updated_at timestamptz not null,
    secret text
);

create table if not exists auth.refresh_tokens (
    instance_id uuid,
    id bigserial primary key,
    token varchar(255) unique,
    user_id varchar(255),
    revoked boolean,
    created_at timestamptz,
    updated_at timestamptz,
    parent varchar(255),
    session_id uuid references auth.sessions on delete cascade
);

create table if not exists auth.audit_log_entries (
    instance_id uuid,
    id uuid primary key,
    payload json,
    created_at timestamptz,
    ip_address varchar(64) not null default ''
);

create table if not exists realtime.messages (
    topic text not null,
    extension text not null,
    payload jsonb,
    event text,
    private boolean default false,
    updated_at timestamp not null default now(),
    inserted_at timestamp not null default now(),
    id uuid primary key default gen_random_uuid()
);
alter table realtime.messages enable row level security;

create or replace function realtime.topic() returns text language sql stable
    return nullif(current_setting('realtime.topic', true), '');

create table if not exists storage.buckets (
    id text primary key,
    name text not null unique,
    owner uuid,
    created_at timestamptz default now(),
    updated_at timestamptz default now(),
    public boolean default false,
    avif_autodetection boolean default false,
    file_size_limit bigint,
    allowed_mime_types text[],
    owner_id text
);

create table if not exists storage.objects (
    id uuid primary key default gen_random_uuid(),
    bucket_id text references storage.buckets,
    name text,
    owner uuid,
    created_at timestamptz default now(),
    updated_at timestamptz default now(),
    last_accessed_at timestamptz default now(),
    metadata jsonb,
    path_tokens text[] generated always as (string_to_array(name, '/')) stored,
    version text,
    owner_id text,
    user_metadata jsonb,
    unique (bucket_id, name)
);

alter table storage.buckets enable row level security;
alter table storage.objects enable row level security;
grant all on storage.buckets, storage.objects to anon, authenticated, service_role;

create or replace function storage.foldername(name text) returns text[] language sql immutable
    return trim_array(string_to_array(name, '/'), 1);
create or replace function storage.filename(name text) returns text language sql immutable
    return split_part(name, '/', -1);
create or replace function storage.extension(name text) returns text language sql immutable
    return split_part(split_part(name, '/', -1), '.', -1);
