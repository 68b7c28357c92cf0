-- What an application's migrations expect of Supabase, added wherever it is missing.
create schema if not exists auth;

do $$
declare
    api_role text;
    claim record;
begin
    foreach api_role in array array['anon', 'authenticated', 'service_role'] loop
        begin
            execute format('create role %I nologin noinherit', api_role);
            if api_role = 'service_role' then
                alter role service_role bypassrls;
            end if;
        exception when duplicate_object or unique_violation then
            -- Roles belong to the whole cluster, so another database may have made it.
        end;
        execute format('grant usage on schema public, auth to %I', api_role);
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
end $$;
