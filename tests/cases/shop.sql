-- A shop whose policy is shop.toml. Load after supabase-shim.sql. Each value that the policy keeps
-- from an agent holds the word MARK, or is computed from one.
create type plan as enum ('free', 'pro');

create table customers (
    id int generated always as identity primary key,
    owner uuid not null default auth.uid(),
    name varchar(20) not null,
    card_number text unique check (card_number <> ''),
    last_digits text generated always as (right(card_number, 9)) stored,
    email text,
    plan plan not null default 'free',
    balance numeric(8, 2) not null default 0 check (balance >= 0),
    tags text[],
    notes json,
    deleted_at timestamptz
);
comment on column customers.name is 'As printed beside the card_number.';
alter table customers enable row level security;
create policy own on customers to authenticated using (owner = auth.uid());
insert into customers (owner, name, card_number, email, balance, deleted_at) values
    ('00000000-0000-4000-8000-00000000000a', 'Ada', '1-MARK', 'MARK-1@a.test', 10, null),
    ('00000000-0000-4000-8000-00000000000a', 'Ben', '2-MARK', 'MARK-2@a.test', 20, null),
    ('00000000-0000-4000-8000-00000000000a', 'MARK gone', '3-MARK', null, 30, '2026-01-01Z'),
    ('00000000-0000-4000-8000-00000000000b', 'MARK other', '4-MARK', null, 40, null);

create table orders (
    customer_id int references customers deferrable initially deferred,
    number int,
    status text not null default 'new' check (status in ('new', 'paid')),
    cancelled boolean not null default false,
    primary key (customer_id, number)
);
insert into orders values (1, 1, 'new', false), (1, 2, 'paid', false), (2, 1, 'new', false), (2, 2, 'new', true);

create table contacts (id uuid primary key, email text);
insert into contacts values ('00000000-0000-4000-8000-000000000001', 'desk@shop.test');

create table payroll (id int primary key, customer_id int references customers, salary text);
create table payroll_2025 () inherits (payroll);
insert into payroll values (1, 2, 'MARK 100');
insert into payroll_2025 values (2, null, 'MARK 90');

create table visits (at date, address text) partition by range (at);
create table visits_all partition of visits default;
insert into visits values ('2026-01-01', 'MARK street');

create table archive (id int, old customers);
insert into archive select id, c from customers c where id = 1;

create view names with (security_invoker) as select id, name from customers;
create view live_names with (security_invoker) as
    select n.name, count(o.number) as orders from names n left join orders o on o.customer_id = n.id group by 1;
create view cards with (security_invoker) as select id, card_number from customers;
create view card_hints with (security_invoker) as select id from cards;
create view with_card with (security_invoker) as select id from customers where card_number like '1%';
create view whole_rows with (security_invoker) as select to_jsonb(c) as whole from customers c;
create view salaries with (security_invoker) as select salary from payroll;
create view visit_days as select at from visits;
create materialized view order_copies as select * from orders;

create function card_of(int) returns text language sql stable as 'select card_number from customers where id = $1';
create function all_customers() returns setof customers language sql stable as 'select * from customers where deleted_at is null';
create function order_count() returns bigint language sql stable as 'select count(*) from orders';

create function no_overdraft() returns trigger language plpgsql as $$
begin
    if new.balance > 9000 then raise exception 'card % is over its limit', new.card_number; end if;
    return new;
end $$;
create trigger no_overdraft before update on customers for each row execute function no_overdraft();

create table changes (
    id bigint generated always as identity primary key, at timestamptz not null default now(),
    actor text not null, type text not null, dataset text not null, item_id jsonb, payload jsonb
);
