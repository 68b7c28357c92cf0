select nspname as name, (
    select json_agg(case acl.grantee when 0 then 'public' else pg_get_userbyid(acl.grantee) end)
    from aclexplode(coalesce(nspacl, acldefault('n', nspowner))) acl
    where acl.privilege_type = 'USAGE'
) as users
from pg_namespace where nspname !~ '^pg_(toast|temp_)'
