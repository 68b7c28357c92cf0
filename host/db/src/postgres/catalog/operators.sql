-- Each name of Postgres's own once, and every operator that was added.
select min(oid::int8) as id, 'pg_catalog' as schema, oprname as name, null as routines, null as operands
from pg_operator where oid < 16384 group by oprname
union all
select o.oid::int8, s.nspname, o.oprname,
    to_json(array(
        select distinct kin.oprcode::oid::int8
        from pg_operator near join pg_operator kin on kin.oid = any (array[near.oid, near.oprcom, near.oprnegate])
        where near.oid = any (array[o.oid, o.oprcom, o.oprnegate]) and kin.oid >= 16384 and kin.oprcode::oid <> 0
    )),
    to_json(array_remove(array[o.oprleft, o.oprright]::int8[], 0))
from pg_operator o join pg_namespace s on s.oid = o.oprnamespace and s.nspname !~ '^pg_(toast|temp_)' where o.oid >= 16384
