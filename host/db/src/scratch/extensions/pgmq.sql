-- Queues, each with its two tables, on which migrations put grants and policies.
create schema if not exists pgmq;

create table pgmq.meta (
    queue_name varchar primary key,
    is_partitioned boolean not null default false,
    is_unlogged boolean not null default false,
    created_at timestamptz not null default now()
);
create type pgmq.message_record as (msg_id bigint, read_ct integer, enqueued_at timestamptz, vt timestamptz, message jsonb);

-- Runs `template`, in which %1$s is the queue's table and %2$s its archive.
create function pgmq.run(queue_name text, template text, ids bigint[] default null, seconds integer default null, amount integer default null, body jsonb default null)
returns setof pgmq.message_record language plpgsql as $$
begin
    return query execute format(
        template || ' returning msg_id, read_ct, enqueued_at, vt, message',
        format('pgmq.%I', 'q_' || lower(queue_name)), format('pgmq.%I', 'a_' || lower(queue_name))
    ) using ids, clock_timestamp() + make_interval(secs => seconds), amount, body;
end $$;

create function pgmq.create(queue_name text) returns void language plpgsql as $$
begin
    execute format(
        'create table if not exists pgmq.%1$I (
            msg_id bigint generated always as identity primary key, read_ct integer not null default 0,
            enqueued_at timestamptz not null default now(), vt timestamptz not null, message jsonb, headers jsonb
        );
        create table if not exists pgmq.%2$I (like pgmq.%1$I, archived_at timestamptz not null default now())',
        'q_' || lower(queue_name), 'a_' || lower(queue_name)
    );
    insert into pgmq.meta values (queue_name) on conflict do nothing;
end $$;
create function pgmq.create_unlogged(queue_name text) returns void language sql as 'select pgmq.create($1)';
create function pgmq.create_non_partitioned(queue_name text) returns void language sql as 'select pgmq.create($1)';
create function pgmq.list_queues() returns setof pgmq.meta language sql as 'table pgmq.meta';

create function pgmq.drop_queue(queue_name text) returns boolean language plpgsql as $$
begin
    execute format('drop table if exists pgmq.%I, pgmq.%I', 'q_' || lower($1), 'a_' || lower($1));
    delete from pgmq.meta where meta.queue_name = $1;
    return found;
end $$;

create function pgmq.send(queue_name text, msg jsonb, delay integer default 0) returns setof bigint language sql as $$
    select msg_id from pgmq.run(queue_name, 'insert into %1$s (vt, message) values ($2, $4)', seconds => delay, body => msg)
$$;
create function pgmq.send_batch(queue_name text, msgs jsonb[], delay integer default 0) returns setof bigint
    language sql as 'select pgmq.send(queue_name, msg, delay) from unnest(msgs) msg';

create function pgmq.read(queue_name text, vt integer, qty integer, conditional jsonb default '{}')
returns setof pgmq.message_record language sql as $$
    select * from pgmq.run(queue_name, 'update %1$s set vt = $2, read_ct = read_ct + 1 where msg_id in (
        select msg_id from %1$s where vt <= clock_timestamp() and ($4 = ''{}'' or message @> $4) order by 1 limit $3
    )', null, vt, qty, conditional)
$$;
create function pgmq.set_vt(queue_name text, msg_id bigint, vt integer) returns setof pgmq.message_record language sql
    as $$ select * from pgmq.run($1, 'update %1$s set vt = $2 where msg_id = any ($1)', array[$2], $3) $$;

create function pgmq.delete(queue_name text, msg_ids bigint[]) returns setof bigint language sql
    as $$ select msg_id from pgmq.run(queue_name, 'delete from %1$s where msg_id = any ($1)', msg_ids) $$;
create function pgmq.archive(queue_name text, msg_ids bigint[]) returns setof bigint language sql as $$
    select msg_id from pgmq.run(
        queue_name, 'with gone as (delete from %1$s where msg_id = any ($1) returning *) insert into %2$s table gone', msg_ids
    )
$$;
create function pgmq.delete(queue_name text, msg_id bigint) returns boolean
    return exists (select from pgmq.delete(queue_name, array[msg_id]));
create function pgmq.archive(queue_name text, msg_id bigint) returns boolean
    return exists (select from pgmq.archive(queue_name, array[msg_id]));
create function pgmq.pop(queue_name text) returns setof pgmq.message_record language sql
    as 'select * from pgmq.read(queue_name, 0, 1) where pgmq.delete(queue_name, msg_id)';
create function pgmq.purge_queue(queue_name text) returns bigint
    return (select count(*) from pgmq.run(queue_name, 'delete from %1$s'));
