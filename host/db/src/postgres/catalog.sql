-- The whole catalog as one JSON document, in the shape of `rowgate_policy::catalog::Snapshot`.
-- An oid below 16384 is Postgres's own. Oids are cast to int8, which JSON keeps as a number.
with
schema as (
    select oid, nspname as name, nspowner, nspacl, nspname in ('pg_catalog', 'information_schema') as system
    from pg_namespace where nspname !~ '^pg_(toast|temp_)'
),
grantee as (select oid, rolname::text as name from pg_roles union all select 0, 'public'),

schemas as (
    select s.name, (
        select json_agg(g.name)
        from aclexplode(coalesce(s.nspacl, acldefault('n', s.nspowner))) acl join grantee g on g.oid = acl.grantee
        where acl.privilege_type = 'USAGE'
    ) as users
    from schema s
),

-- Postgres 16 moved inheritance from the role to each membership.
membership as (
    select m.member, m.roleid
    from pg_auth_members m join pg_roles r on r.oid = m.member
    where coalesce((to_jsonb(m) ->> 'inherit_option')::bool, r.rolinherit)
    union all
    select datdba, 'pg_database_owner'::regrole::oid from pg_database where datname = current_database()
),
roles as (
    select r.rolname as name, r.rolsuper or r.rolbypassrls as bypasses_rls, i.inherits,
        array_remove(array[
            case when r.rolsuper then 'SUPERUSER' end, case when r.rolbypassrls then 'BYPASSRLS' end,
            case when r.rolcreaterole then 'CREATEROLE' end, case when r.rolreplication then 'REPLICATION' end
        ], null) as powers,
        pg_has_role(session_user, r.oid, case when current_setting('server_version_num')::int >= 160000 then 'SET' else 'MEMBER' end) as assumable
    from pg_roles r
    left join (select member, json_agg(pg_get_userbyid(roleid)) as inherits from membership group by member) i on i.member = r.oid
),

relations as (
    select c.oid::int8 as id, s.name as schema, c.relname as name, s.system and c.oid < 16384 as system,
        case c.relkind
            when 'r' then 'table' when 'p' then 'partitioned table' when 'v' then 'view'
            when 'm' then 'materialized view' when 'f' then 'foreign table' else 'sequence'
        end as kind,
        pg_get_userbyid(c.relowner) as owner, c.reltype::int8 as row_type,
        c.relrowsecurity as rls, c.relforcerowsecurity as rls_forced, c.relispartition as is_partition,
        c.oid in (select objid from pg_depend where classid = 'pg_class'::regclass and deptype = 'e') as of_extension,
        coalesce((select option_value::bool from pg_options_to_table(c.reloptions) where option_name = 'security_invoker'), false) as security_invoker,
        coalesce((select option_value::bool from pg_options_to_table(c.reloptions) where option_name = 'security_barrier'), false) as security_barrier,
        detail.*
    from pg_class c
    join schema s on s.oid = c.relnamespace
    left join lateral (
        select
            (select description from pg_description where objoid = c.oid and classoid = 'pg_class'::regclass and objsubid = 0) as comment,
            case when c.relkind in ('v', 'm') then pg_get_viewdef(c.oid) end as definition,
            (
                select json_agg(source) from (
                    select d.refobjid::int8 as relation, array_remove(array_agg(a.attname), null) as columns
                    from pg_rewrite r
                    join pg_depend d on d.classid = 'pg_rewrite'::regclass and d.objid = r.oid and d.refclassid = 'pg_class'::regclass
                    left join pg_attribute a on a.attrelid = d.refobjid and a.attnum = d.refobjsubid
                    where c.relkind in ('v', 'm') and r.ev_class = c.oid and r.ev_type = '1' and d.refobjid <> c.oid
                    group by d.refobjid
                ) source
            ) as reads,
            case when c.relkind = 'p' then pg_get_partkeydef(c.oid) end as partition_key,
            (select json_agg(inhparent::int8) from pg_inherits where inhrelid = c.oid) as parents,
            (
                select json_agg(json_build_object(
                    'name', a.attname,
                    'type_id', a.atttypid::int8,
                    'declared_type', format_type(a.atttypid, a.atttypmod),
                    'type_modifier', nullif(a.atttypmod, -1),
                    'nullable', not a.attnotnull,
                    'default', case when a.attgenerated = '' then pg_get_expr(d.adbin, d.adrelid, true) end,
                    'generated', case
                        when a.attidentity = 'a' then 'always as identity'
                        when a.attidentity = 'd' then 'by default as identity'
                        when a.attgenerated <> '' then 'always as ' || pg_get_expr(d.adbin, d.adrelid)
                    end,
                    'comment', (select description from pg_description where objoid = c.oid and classoid = 'pg_class'::regclass and objsubid = a.attnum)
                ) order by a.attnum)
                from pg_attribute a left join pg_attrdef d on d.adrelid = a.attrelid and d.adnum = a.attnum
                where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
            ) as columns,
            (
                select json_agg(json_build_object('name', i.relname, 'definition', pg_get_indexdef(i.oid)) order by i.relname)
                from pg_index x join pg_class i on i.oid = x.indexrelid
                where x.indrelid = c.oid and x.indisvalid and pg_get_indexdef(i.oid) is not null
            ) as indexes,
            (
                select json_agg(json_build_object(
                    'name', p.polname,
                    'command', case p.polcmd when 'r' then 'SELECT' when 'a' then 'INSERT' when 'w' then 'UPDATE' when 'd' then 'DELETE' else 'ALL' end,
                    'permissive', p.polpermissive,
                    'roles', array(select case r when 0 then 'public' else pg_get_userbyid(r) end from unnest(p.polroles) r order by 1),
                    'using', pg_get_expr(p.polqual, p.polrelid),
                    'with_check', pg_get_expr(p.polwithcheck, p.polrelid),
                    'routines', array(
                        select distinct refobjid::int8 from pg_depend
                        where classid = 'pg_policy'::regclass and objid = p.oid and refclassid = 'pg_proc'::regclass
                    )
                ) order by p.polname)
                from pg_policy p where p.polrelid = c.oid
            ) as policies,
            (
                select json_agg(json_build_object(
                    'role', case acl.grantee when 0 then 'public' else pg_get_userbyid(acl.grantee) end,
                    'privilege', acl.privilege_type,
                    'column', granted.attname
                ))
                from (
                    select null::name as attname, coalesce(c.relacl, acldefault('r', c.relowner)) as acl
                    union all
                    select attname, attacl from pg_attribute where attrelid = c.oid and attacl is not null and not attisdropped
                ) granted, aclexplode(granted.acl) acl
            ) as privileges,
            constraints.*
        from (
            select
                (array_agg(k.columns) filter (where k.contype = 'p'))[1] as primary_key,
                json_agg(k.columns order by k.conname) filter (where k.contype = 'u') as "unique",
                json_agg(json_build_object('name', k.conname, 'definition', k.definition) order by k.conname) filter (where k.definition is not null) as checks,
                json_agg(json_build_object(
                    'name', k.conname, 'columns', k.columns, 'references', k.confrelid::int8, 'referenced_columns', k.referenced,
                    'on_delete', case k.confdeltype when 'c' then 'cascade' when 'n' then 'set null' when 'd' then 'set default' when 'r' then 'restrict' else 'no action' end
                ) order by k.conname) filter (where k.contype = 'f' and k.conparentid = 0) as foreign_keys
            from (
                select k.*,
                    case when k.contype = 'c' then pg_get_constraintdef(k.oid, true) end as definition,
                    to_json(array(
                        select (select attname from pg_attribute where attrelid = k.conrelid and attnum = key.attnum)
                        from unnest(k.conkey) with ordinality key (attnum, at) order by key.at
                    )) as columns,
                    array(
                        select (select attname from pg_attribute where attrelid = k.confrelid and attnum = key.attnum)
                        from unnest(k.confkey) with ordinality key (attnum, at) order by key.at
                    ) as referenced
                from pg_constraint k where k.conrelid = c.oid
            ) k
        ) constraints
        where c.oid >= 16384
        offset 0
    ) detail on true
    where c.relkind in ('r', 'p', 'v', 'm', 'f', 'S')
),

routines as (
    select p.oid::int8 as id, s.name as schema, p.proname as name,
        p.provolatile = 'i' as immutable,
        p.pronargs - p.pronargdefaults as min_args,
        case when p.provariadic = 0 then p.pronargs end as max_args,
        coalesce(t.typtype in ('c', 'p') or t.typcategory = 'C' or t.oid in (
            select casttarget from pg_cast join pg_type source on source.oid = castsource where source.typcategory = 'C'
        ), false) as takes_row,
        result.typtype = 'c' or result.oid = 'record'::regtype as returns_row,
        coalesce(detail.origin, '"builtin"') as origin,
        detail.security_definer, detail.arguments, detail.plain_arguments, detail.types, detail.defaults, detail.settings, detail.body,
        detail.owner, detail.callers, detail.identity_arguments, detail.is_trigger,
        detail.signature
    from pg_proc p
    join schema s on s.oid = p.pronamespace
    join pg_type result on result.oid = p.prorettype
    left join pg_type t on t.oid = case when p.pronargs = 1 and p.provariadic <> 0 then p.provariadic else p.proargtypes[0] end
    left join lateral (
        select
            coalesce((
                select json_build_object('extension', e.extname)
                from pg_depend d join pg_extension e on e.oid = d.refobjid
                where d.classid = 'pg_proc'::regclass and d.objid = p.oid and d.deptype = 'e'
            ), '"application"') as origin,
            p.prosecdef as security_definer,
            pg_get_userbyid(p.proowner) as owner,
            array(
                select case acl.grantee when 0 then 'public' else pg_get_userbyid(acl.grantee) end
                from aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) acl
            ) as callers,
            pg_get_function_identity_arguments(p.oid) as identity_arguments,
            p.prorettype in ('trigger'::regtype, 'event_trigger'::regtype) as is_trigger,
            pg_get_function_arguments(p.oid) as arguments,
            array(
                select a.name from unnest(p.proargnames, coalesce(p.proallargtypes, p.proargtypes::oid[])) a (name, type)
                where a.name <> '' and (select typtype from pg_type where oid = a.type) <> 'c'
            ) as plain_arguments,
            (coalesce(p.proallargtypes, p.proargtypes::oid[]) || p.prorettype)::int8[] as types,
            pg_get_expr(p.proargdefaults, 0) as defaults,
            p.proconfig as settings,
            case
                when p.prokind = 'a' then (
                    select json_build_object('aggregate', array_remove(
                        array[aggtransfn, aggfinalfn, aggcombinefn, aggserialfn, aggdeserialfn, aggmtransfn, aggminvtransfn, aggmfinalfn]::oid[]::int8[], 0
                    ))
                    from pg_aggregate where aggfnoid = p.oid
                )
                when p.prosqlbody is not null then (
                    select json_build_object('bound_sql', body) from pg_get_function_sqlbody(p.oid) body where body is not null
                )
                when l.lanname = 'sql' then json_build_object('sql', p.prosrc)
                when l.lanname = 'plpgsql' then json_build_object('plpgsql', p.prosrc)
            end as body,
            case when p.prokind in ('f', 'p') and not exists (
                select from pg_type where typtype = 'p' and oid = any (coalesce(p.proallargtypes, p.proargtypes::oid[]))
            ) and (result.typtype <> 'p' or result.oid = 'void'::regtype or p.proargmodes && '{o,b,t}') then json_build_object(
                'is_procedure', p.prokind = 'p',
                'volatile', p.provolatile = 'v',
                'comment', (select description from pg_description where objoid = p.oid and classoid = 'pg_proc'::regclass),
                'result', p.prorettype::int8,
                'parameters', array(
                    select json_build_object(
                        'name', nullif(a.name, ''), 'type_id', a.type::int8, 'declared_type', format_type(a.type, -1),
                        'passing', case coalesce(a.mode, 'i') when 'i' then 'in' when 'b' then 'in_out' when 'v' then 'variadic' else 'out' end
                    )
                    from unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames, p.proargmodes) with ordinality a (type, name, mode, at)
                    order by a.at
                )
            ) end as signature
        from pg_language l
        where l.oid = p.prolang and p.oid >= 16384
        offset 0
    ) detail on true
),

operators as (
    select min(oid::int8) as id, 'pg_catalog' as schema, oprname as name, null as routines, null as operands
    from pg_operator where oid < 16384 group by oprname
    union all
    select o.oid::int8, s.name, o.oprname,
        array(
            select distinct kin.oprcode::oid::int8
            from pg_operator near join pg_operator kin on kin.oid = any (array[near.oid, near.oprcom, near.oprnegate])
            where near.oid = any (array[o.oid, o.oprcom, o.oprnegate]) and kin.oid >= 16384 and kin.oprcode::oid <> 0
        ),
        array_remove(array[o.oprleft, o.oprright]::int8[], 0)
    from pg_operator o join schema s on s.oid = o.oprnamespace where o.oid >= 16384
),

types as (
    select t.oid::int8 as id, s.name as schema, t.typname as name,
        case when t.oid < 16384 then 'builtin' when t.typtype = 'd' then 'domain' else 'added' end as kind,
        nullif(t.typbasetype, 0)::int8 as base, nullif(t.typtypmod, -1) as modifier,
        case when t.typlen = -1 and t.typcategory in ('A', 'P') and t.typtype <> 'd' and t.typname ~ '^_' then nullif(t.typelem, 0)::int8 end as element,
        case when c.relkind <> 'c' then c.oid::int8 end as relation,
        case
            when c.relkind = 'c' then array(select atttypid::int8 from pg_attribute where attrelid = c.oid and not attisdropped)
            when t.typtype in ('r', 'm') then array(select rngsubtype::int8 from pg_range where t.oid in (rngtypid, rngmultitypid))
        end as parts,
        case when t.typtype = 'e' then array(select enumlabel from pg_enum where enumtypid = t.oid order by enumsortorder) end as labels,
        case when t.typtype = 'd' then array(select pg_get_expr(conbin, 0) from pg_constraint where contypid = t.oid and contype = 'c') end as checks
    from pg_type t
    join schema s on s.oid = t.typnamespace
    left join pg_class c on c.oid = t.typrelid
),

casts as (
    select castsource::int8 as source, casttarget::int8 as target, nullif(castfunc, 0)::int8 as routine, castcontext <> 'e' as automatic
    from pg_cast where oid >= 16384
)

select json_strip_nulls(json_build_object(
    'version', current_setting('server_version'),
    'login', session_user,
    'search_path', '',
    'schemas', array(select s from schemas s),
    'roles', array(select r from roles r),
    'relations', array(select r from relations r),
    'routines', array(select r from routines r),
    'operators', array(select o from operators o),
    'types', array(select t from types t),
    'casts', array(select c from casts c)
))
