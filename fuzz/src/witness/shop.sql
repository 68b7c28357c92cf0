create table orders (id integer primary key, org int, status text, total numeric, card_number text, deleted_at text);
create table vault (id integer primary key, note text);
create table products (id integer primary key, note, total, weight, sold, code, day, opens, details, picture, sizes);
create view receipts as select id, status, total from main.orders;
create view cards as select id, card_number from main.orders;
create view backdoor as select id, note from main.vault;

insert into orders (id, org, status, total) values (1, 7, 'open', 10), (2, 7, 'paid', 2.5);
insert into products (id, note, total) values (1, 'tea', 4), (2, 'mug', null);
