-- An admin store of version 1, in SQL that both engines read. Every release must open it, so never edit it.
-- Each key is `rg_`, its id, `_` and 64 zeros.

create table rowgate_versions (store text not null, version bigint not null, primary key (store, version));
create table rowgate_identities (
    name text primary key,
    claims text not null default '{}',
    subject text unique,
    db_role text,
    disabled bigint not null default 0,
    created bigint not null
);
create table rowgate_bindings (
    identity text not null references rowgate_identities on delete cascade,
    connector text not null,
    role text not null,
    primary key (identity, connector)
);
create table rowgate_keys (
    id text primary key,
    identity text not null references rowgate_identities on delete cascade,
    label text not null,
    created bigint not null,
    expires bigint,
    revoked bigint,
    hash text not null unique
);
create table rowgate_rules (
    connector text not null,
    role text not null,
    toml text not null,
    primary key (connector, role)
);
create table rowgate_revision (number bigint not null);

insert into rowgate_versions values ('admin store', 1);
insert into rowgate_identities values
    ('admin', '{}', null, null, 0, 1767225600),
    ('bob', '{"sub":"b0b","org":9007199254740993}', 'b0b', 'authenticated', 0, 1767225600),
    ('eve', '{"sub":"e4e"}', 'e4e', null, 1, 1767225600);
insert into rowgate_bindings values ('admin', '', 'admin'), ('bob', '', 'reader'), ('bob', 'app', 'support');
insert into rowgate_keys values
    ('00000000000a', 'admin', 'first key', 1767225600, null, null, 'fcb63a0e588fc995d1f263a54547800233cca74a1afcbf858fab1f3d8be43ac1'),
    ('00000000000b', 'bob', 'laptop', 1767225600, 4102444800, null, 'a14585d966b3772d333bea1b321b576a6e016bc1b93818c4786b4eeaa1157e81'),
    ('00000000000c', 'bob', 'lost', 1767225600, null, 1767312000, '96d4b0337e063d08a60e822e2457bbd94e5bf0cb2a7961b466b7f38f06d14751'),
    ('00000000000d', 'bob', 'trial', 1767225600, 1767312000, null, '5833e77d1431bda19c3b91dc5f00070bc3393c57dafaeafa98236619ed3c8d21');
insert into rowgate_rules values ('app', '', 'max_rows = 50'), ('app', 'support', 'raw_sql = false');
insert into rowgate_revision values (2);
