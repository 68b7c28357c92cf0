-- What the views and functions with ids from @P1 to @P2 name. sys.sql_expression_dependencies has no
-- columns unless a view is schema-bound, and by default only db_owner may read it.
select (
    select m.object_id as [object],
        case when r.referenced_server_name is null
                and (r.referenced_database_name is null or db_id(r.referenced_database_name) = db_id())
            then r.referenced_id end as [target],
        r.referenced_minor_name as [column],
        cast(case when r.is_select_all = 1 or r.is_all_columns_found = 0 then 1 else 0 end as bit) as [any_column]
    from (
        select o.object_id, quotename(schema_name(o.schema_id)) + '.' + quotename(o.name) as full_name
        from sys.objects as o
        where o.type in ('V', 'FN', 'IF', 'TF') and o.is_ms_shipped = 0 and o.object_id between @P1 and @P2
            and object_definition(o.object_id) is not null
    ) as m
    cross apply sys.dm_sql_referenced_entities(m.full_name, 'OBJECT') as r
    where r.referenced_class = 1
    for json path
)
