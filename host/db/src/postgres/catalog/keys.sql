-- Primary, unique and foreign keys, with their columns by number.
select conrelid as relation, conname as name,
    case contype when 'p' then 'primary' when 'u' then 'unique' else 'foreign' end as kind,
    to_json(conkey) as columns, confrelid as references, to_json(confkey) as referenced_columns,
    case confdeltype when 'c' then 'cascade' when 'n' then 'set null' when 'd' then 'set default' when 'r' then 'restrict' else 'no action' end as on_delete
from pg_constraint
where conrelid >= 16384 and (contype in ('p', 'u') or contype = 'f' and conparentid = 0)
order by conrelid, conname
