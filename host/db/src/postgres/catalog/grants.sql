-- Each list of privileges once, with the relations that have it. One with grants on columns stands alone.
select alike.relations, (
    select json_agg(json_build_object(
        'role', case acl.grantee when 0 then 'public' else pg_get_userbyid(acl.grantee) end,
        'privilege', acl.privilege_type,
        'column', granted.attname
    ))
    from (
        select null::name as attname, alike.acl
        union all
        select attname, attacl from pg_attribute where attrelid = alike.alone and attacl is not null and not attisdropped
    ) granted, aclexplode(granted.acl) acl
) as privileges
from (
    select coalesce(c.relacl, acldefault('r', c.relowner)) as acl, by_column.attrelid as alone, json_agg(c.oid::int8) as relations
    from pg_class c
    left join (select distinct attrelid from pg_attribute where attacl is not null) by_column on by_column.attrelid = c.oid
    where c.oid >= 16384 and c.relkind in ('r', 'p', 'v', 'm', 'f', 'S')
    group by 1, 2
) alike
