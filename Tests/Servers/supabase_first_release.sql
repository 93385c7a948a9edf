-- What the first release printed for `mailboat sql --table notes --owner owner`. Servers still have it, so never edit it.
-- Mailboat's set-up for Supabase. Run it as the owner of the tables. Running it again is safe.
begin;
set local client_min_messages = warning;

create schema if not exists mailboat;

-- An older script must not put its functions in the place of a newer one's.
create table if not exists mailboat.format (
  single boolean primary key default true check (single), version integer not null);
insert into mailboat.format as f (version) values (1)
  on conflict (single) do update set version = excluded.version where f.version < excluded.version;
do $$ begin
  if (select version from mailboat.format) > 1 then
    raise exception 'This database was set up by a newer Mailboat. Print the script with that one.';
  end if;
end $$;

-- A table with neither an owner nor a team column is for every signed-in user.
create table if not exists mailboat.tables (
  name text primary key, id_column text not null, owner_column text, team_column text,
  members text, members_team text, members_user text,
  epoch uuid not null default gen_random_uuid());

-- The last transaction to touch each row, for each audience that the row has or had. An entry whose row the
-- caller cannot find is a tombstone.
create table if not exists mailboat.changes (
  table_name text, id text collate "C", audience text, xid xid8 not null, at timestamptz not null,
  primary key (table_name, id, audience),
  -- The feed's index. `create index if not exists` would block writers whenever this script runs.
  unique (table_name, audience, xid, id));

create table if not exists mailboat.receipts (
  caller text, key text, answer jsonb not null, at timestamptz not null default now(),
  primary key (caller, key));

-- Written once, so that its xmin changes only when a dump is restored.
create table if not exists mailboat.installation (
  single boolean primary key default true check (single), id uuid not null default gen_random_uuid());
insert into mailboat.installation default values on conflict do nothing;

-- A crash, a failover or a physical restore can hand out transaction ids again. Each empties an unlogged table.
create unlogged table if not exists mailboat.run (
  single boolean primary key default true check (single), id uuid not null default gen_random_uuid());

-- The newest transaction whose changes were pruned.
create table if not exists mailboat.horizon (identity text primary key, xid xid8 not null);

-- Functions that run as the caller leave search_path alone: the app's triggers and policies may rely on it.
create or replace function mailboat.caller() returns text language plpgsql stable as $$
declare
  subject text := nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub';
begin
  if subject is null then raise sqlstate 'PT401' using message = 'The token names no user.'; end if;
  return subject;
end $$;

create or replace function mailboat.digest(value text) returns text language sql stable as $$
  select left(encode(sha256(convert_to(value, 'UTF8')), 'hex'), 32)
$$;

-- Null if there is no such column. A cast must not have the declared length, to which it would cut text.
create or replace function mailboat.type_of(
  table_name text, column_name text, with_length boolean default false)
returns text language plpgsql stable as $$
begin
  return (
    select format_type(a.atttypid, case when with_length then a.atttypmod else -1 end)
    from pg_catalog.pg_attribute a
    where a.attrelid = to_regclass('public.' || quote_ident(table_name)) and a.attname = column_name
      and a.attnum > 0 and not a.attisdropped);
end $$;

-- SQL that says whether a column of the row t holds a wanted value, or one of an array of them.
create or replace function mailboat.condition(table_name text, column_name text, wanted jsonb)
returns text language plpgsql stable as $$
declare
  column_type text := mailboat.type_of(table_name, column_name);
  choices jsonb := case jsonb_typeof(wanted) when 'array' then wanted else jsonb_build_array(wanted) end;
  texts text[] := array(select choice from jsonb_array_elements_text(choices) choice where choice is not null);
begin
  if column_type is null then
    raise sqlstate 'PT422' using message =
      format('The table %I has no column %I to filter by.', table_name, column_name);
  end if;
  return format(
    case when column_type like '%[]' then '(t.%I && %L::%s%s)' else '(t.%I = any (%L::%s[])%s)' end,
    column_name, texts, column_type,
    case when choices @> 'null' then format(' or t.%I is null', column_name) end);
end $$;

-- An id, given as JSON text, as its column prints it. Null if no row can have it.
create or replace function mailboat.canonical(synced mailboat.tables, id text)
returns text language plpgsql stable as $$
declare
  result text;
begin
  execute format('select $1::%s::text', mailboat.type_of(synced.name, synced.id_column))
    into result using id::jsonb #>> '{}';
  return result;
exception when data_exception or integrity_constraint_violation then
  return null;
end $$;

-- Makes every device list the table afresh.
create or replace function mailboat.relist(table_name text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  update mailboat.tables set epoch = gen_random_uuid() where name = table_name;
  if not found then raise exception 'Mailboat does not track the table %.', quote_ident(table_name); end if;
end $$;

create or replace function mailboat.has_columns(synced mailboat.tables) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return not exists (
    select from unnest(array[synced.id_column, synced.owner_column, synced.team_column]) name
    where name is not null and mailboat.type_of(synced.name, name) is null);
end $$;

create or replace function mailboat.has_triggers(table_name text) returns boolean
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return (
    select count(*) = 4 from pg_trigger
    where tgrelid = to_regclass('public.' || quote_ident(table_name)) and tgenabled in ('O', 'A')
      and tgname in ('mailboat_insert', 'mailboat_update', 'mailboat_delete', 'mailboat_truncate'));
end $$;

create or replace function mailboat.log() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  synced mailboat.tables;
  audiences text;
begin
  select * into synced from mailboat.tables where name = tg_argv[0];
  if not found then return null; end if;
  -- A renamed table or column stops syncing, but never the app's own writes.
  if tg_op = 'TRUNCATE' or tg_table_name <> synced.name or not mailboat.has_columns(synced) then
    perform mailboat.relist(synced.name);
    return null;
  end if;
  audiences := concat_ws(', ',
    '''user:'' || t.' || quote_ident(synced.owner_column) || '::text',
    '''team:'' || t.' || quote_ident(synced.team_column) || '::text');
  execute format(
    'insert into mailboat.changes
     select distinct $1, t.%I::text collate "C", coalesce(a.name, ''nobody''), pg_current_xact_id(), now()
     from %s t, unnest(array[%s]) a(name)
     on conflict (table_name, id, audience) do update set xid = excluded.xid, at = excluded.at',
    synced.id_column,
    case tg_op when 'INSERT' then 'new_rows' when 'DELETE' then 'old_rows'
      else '(table old_rows union all table new_rows)' end,
    coalesce(nullif(audiences, ''), '''all'''))
  using synced.name;
  return null;
end $$;

-- Refuses a table that cannot be synced as described, and returns its primary key.
create or replace function mailboat.inspect(wanted mailboat.tables) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
  relation pg_class :=
    (select c from pg_class c where c.oid = to_regclass('public.' || quote_ident(wanted.name)));
  shown text := quote_ident(wanted.name);
  place record;
  id_column text;
begin
  if relation.oid is null then raise exception 'There is no table % in the schema public.', shown; end if;
  -- A statement on a parent or a partition does not fire the other's triggers.
  if relation.relkind <> 'r'
    or exists (select from pg_inherits where relation.oid in (inhrelid, inhparent)) then
    raise exception '% is a view, or is partitioned or inherited. Only plain tables can be synced.', shown;
  end if;
  if coalesce(wanted.owner_column, wanted.team_column) is not null and not relation.relrowsecurity then
    raise exception 'Enable row-level security on %: without it every user can reach every row.', shown;
  end if;
  for place in
    values (wanted.name, wanted.owner_column), (wanted.name, wanted.team_column),
      (wanted.members, wanted.members_team), (wanted.members, wanted.members_user)
  loop
    if place.column2 is not null
      and coalesce(mailboat.type_of(place.column1, place.column2) like '%[]', true) then
      raise exception 'The table % has no column % that holds one value.',
        quote_ident(place.column1), quote_ident(place.column2);
    end if;
  end loop;
  select a.attname into id_column
  from pg_index i join pg_attribute a on a.attrelid = i.indrelid and a.attnum = i.indkey[0]
  where i.indrelid = relation.oid and i.indisprimary and i.indnkeyatts = 1;
  if not found then raise exception 'The table % needs a primary key of one column.', shown; end if;
  return id_column;
end $$;

-- Existing rows need no entries: a device's first pull lists the table itself.
create or replace function mailboat.track(
  table_name text, owner_column text default null, team_column text default null,
  members text default null, members_team text default null, members_user text default null)
returns void language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
  wanted mailboat.tables :=
    row(table_name, null, owner_column, team_column, members, members_team, members_user, null);
  event record;
begin
  wanted.id_column := mailboat.inspect(wanted);
  wanted.epoch := (select t.epoch from mailboat.tables t where t.name = table_name);
  -- With nothing to change, cursors stay valid and the table is not locked.
  if mailboat.has_triggers(table_name) and exists (select from mailboat.tables t where t = wanted) then
    return;
  end if;
  for event in
    values ('insert', 'referencing new table as new_rows'), ('delete', 'referencing old table as old_rows'),
      ('update', 'referencing old table as old_rows new table as new_rows'), ('truncate', '')
  loop
    execute format(
      'create or replace trigger %I after %s on public.%I %s
       for each statement execute function mailboat.log(%L)',
      'mailboat_' || event.column1, event.column1, table_name, event.column2, table_name);
  end loop;
  wanted.epoch := gen_random_uuid();
  delete from mailboat.tables t where t.name = table_name;
  insert into mailboat.tables select wanted.*;
end $$;

create or replace function mailboat.tracked(table_name text, id_key text) returns mailboat.tables
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
  synced mailboat.tables;
begin
  select * into synced from mailboat.tables where name = table_name;
  if not found or not mailboat.has_triggers(table_name) or not mailboat.has_columns(synced) then
    raise sqlstate 'PT424' using message = 'The table lacks the set-up.';
  end if;
  if id_key is distinct from synced.id_column then
    raise sqlstate 'PT422' using message =
      format('The primary key of %I is %I, but the app keeps ids in %I.', table_name, synced.id_column, id_key);
  end if;
  return synced;
end $$;

create or replace function mailboat.identity() returns text
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select mailboat.digest(concat_ws('/', id, xmin, tableoid)) from mailboat.installation
$$;

create or replace function mailboat.begin_run() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if not exists (select from mailboat.run) then
    insert into mailboat.run default values on conflict do nothing;
  end if;
end $$;

-- A device that has been away for longer than `keep` lists afresh.
-- Devices count on receipts for 30 days.
create or replace function mailboat.prune(keep interval default '30 days') returns void
language sql set search_path = pg_catalog, pg_temp as $$
  delete from mailboat.receipts where at < now() - greatest(keep, '30 days');
  with pruned as (
    delete from mailboat.changes where (table_name, id, audience) in (
      select table_name, id, audience from mailboat.changes
      where at < now() - keep and xid < pg_snapshot_xmin(pg_current_snapshot()) for update skip locked)
    returning xid)
  insert into mailboat.horizon select mailboat.identity(), xid from pruned order by xid desc limit 1
  on conflict (identity) do update set xid = greatest(horizon.xid, excluded.xid);
$$;

-- SQL that says whether the row t of the members is the caller's, in a team that the filters leave.
create or replace function mailboat.membership(synced mailboat.tables, filters jsonb) returns text
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
  return concat_ws(' and ',
    format('t.%I is not null', synced.members_team),
    mailboat.condition(synced.members, synced.members_user, to_jsonb(mailboat.caller())),
    case when filters ? synced.team_column
      then mailboat.condition(synced.members, synced.members_team, filters -> synced.team_column) end);
end $$;

create or replace function mailboat.teams(table_name text, filters jsonb) returns text[]
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
  synced mailboat.tables := (select t from mailboat.tables t where t.name = table_name);
  teams text[];
begin
  if synced.team_column is null then return '{}'; end if;
  execute format('select array(select distinct t.%I::text from public.%I t where %s order by 1)',
    synced.members_team, synced.members, mailboat.membership(synced, filters)) into teams;
  return teams;
end $$;

-- The whole rows, since a policy may read a role or a status in them.
create or replace function mailboat.member_rows(synced mailboat.tables, filters jsonb) returns text[]
language plpgsql stable set search_path = pg_catalog, pg_temp set timezone = 'UTC' as $$
declare
  texts text[];
begin
  if synced.team_column is null then return '{}'; end if;
  execute format('select array(select to_jsonb(t.*)::text from public.%I t where %s order by 1)',
    synced.members, mailboat.membership(synced, filters)) into texts;
  return texts;
end $$;

-- Less those that differ from one token or sign-in to the next, and the metadata that users edit themselves.
create or replace function mailboat.claims() returns jsonb language sql stable as $$
  select nullif(current_setting('request.jwt.claims', true), '')::jsonb - array[
    'exp', 'iat', 'nbf', 'jti', 'session_id', 'amr', 'user_metadata',
    'auth_time', 'nonce', 'sid', 'at_hash', 'c_hash', 'origin_jti', 'event_id', 'fva']
$$;

-- The names under which the caller's changes are logged.
create or replace function mailboat.audiences(table_name text, filters jsonb) returns text[]
language sql stable set search_path = pg_catalog, pg_temp as $$
  select array['all', 'user:' || mailboat.caller()]
    || array(select 'team:' || team from unnest(mailboat.teams(table_name, filters)) team)
$$;

-- SQL that says whether changes to the row t are logged for the caller.
create or replace function mailboat.followed(synced mailboat.tables, filters jsonb) returns text
language plpgsql stable as $$
declare
  ways text[];
begin
  if synced.owner_column is not null then
    ways := ways || mailboat.condition(synced.name, synced.owner_column, to_jsonb(mailboat.caller()));
  end if;
  if synced.team_column is not null then
    ways := ways
      || mailboat.condition(synced.name, synced.team_column, to_jsonb(mailboat.teams(synced.name, filters)));
  end if;
  return coalesce('(' || array_to_string(ways, ' or ') || ')', 'true');
end $$;

-- All that a cursor depends on. A membership, a claim, a column, a policy, and triggers that were off for a
-- while each change what a device should hold without logging a row, but they change this.
create or replace function mailboat.stamp(table_name text, filters jsonb) returns text
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select mailboat.digest(jsonb_build_array(
    mailboat.identity(), (select id from mailboat.run), t.epoch, mailboat.caller(), mailboat.claims(), filters,
    mailboat.member_rows(t, filters), c.relrowsecurity,
    array(select (attnum, attname, atttypid, atttypmod)::text from pg_attribute
      where attrelid = c.oid and attnum > 0 order by attnum),
    array(select xmin::text from pg_policy where polrelid = c.oid order by oid),
    array(select xmin::text from pg_trigger
      where tgrelid = c.oid and tgname ^@ 'mailboat_' order by oid))::text)
  from mailboat.tables t, pg_class c
  where t.name = table_name and c.oid = to_regclass('public.' || quote_ident(t.name))
$$;

-- What the snapshot `upto` sees and `since` did not, which no order of commits can slip past.
create or replace function mailboat.changed(
  synced_name text, filters jsonb, since pg_snapshot, upto pg_snapshot,
  after_xid xid8, after_id text, count integer)
returns table (xid xid8, id text)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
  audiences text[] := mailboat.audiences(synced_name, filters);
begin
  if exists (
    select from mailboat.horizon h where h.identity = mailboat.identity() and h.xid >= pg_snapshot_xmin(since))
  then raise sqlstate 'PT410' using message = 'The cursor has expired.'; end if;
  -- An index range for each transaction that was open, and one for all later ones.
  return query
    select distinct entry.xid, entry.id collate "C"
    from unnest(audiences) a(name),
      (select late, late from pg_snapshot_xip(since) late
       union all select pg_snapshot_xmax(since), pg_snapshot_xmax(upto)) span(first, last),
      lateral (
        select c.xid, c.id from mailboat.changes c
        where c.table_name = synced_name and c.audience = a.name and c.xid <= span.last
          and (c.xid, c.id) > (greatest(span.first, after_xid),
            case when after_xid >= span.first then after_id else '' end)
          and pg_visible_in_snapshot(c.xid, upto)
        order by c.xid, c.id limit count) entry
    order by 1, 2 limit count;
end $$;

-- For each id in order, {row, version} or {gone}, until the reply is full. The version needs no column: xmin
-- changes with every transaction that writes the row, and the contents cover the rest.
-- A policy may show a row whose changes the caller is not told of. A device that kept it would never lose it.
create or replace function mailboat.items(synced mailboat.tables, ids text[], only_followed boolean)
returns jsonb[] language plpgsql stable as $$
declare
  items jsonb[] := '{}';
  item jsonb;
  bytes bigint := 0;
begin
  for item in execute format(
    'select coalesce(
       (select jsonb_build_object(''row'', to_jsonb(t.*), ''version'', mailboat.digest(t.xmin::text || to_jsonb(t.*)::text))
        from public.%I t where t.%I = wanted.id and %s),
       jsonb_build_object(''gone'', wanted.id))
     from unnest($1::%s[]) wanted(id)',
    synced.name, synced.id_column, case when only_followed then mailboat.followed(synced, '{}') else 'true' end,
    mailboat.type_of(synced.name, synced.id_column)) using ids
  loop
    items := items || item;
    bytes := bytes + octet_length(item::text);
    exit when bytes >= 4194304;
  end loop;
  return items;
end $$;

create or replace function mailboat.listed(synced mailboat.tables, filters jsonb, after_id text, count integer)
returns text[] language plpgsql stable as $$
declare
  conditions text[] := array(select mailboat.condition(synced.name, key, value) from jsonb_each(filters));
  ids text[];
begin
  conditions := conditions || mailboat.followed(synced, filters);
  if after_id is not null then
    conditions := conditions
      || format('t.%I > %L::%s', synced.id_column, after_id, mailboat.type_of(synced.name, synced.id_column));
  end if;
  execute format('select array(select t.%1$I::text from public.%2$I t where %3$s order by t.%1$I limit $1)',
    synced.id_column, synced.name, array_to_string(conditions, ' and ')) into ids using count;
  return ids;
end $$;

-- Unpacks a cursor or a page. One that is malformed, foreign or ahead of this server has expired.
create or replace function mailboat.token(
  token text, stamp text, out snapshot pg_snapshot, out xid xid8, out id text)
language plpgsql stable as $$
begin
  if token is null then return; end if;
  snapshot := token::jsonb ->> 1;
  xid := token::jsonb ->> 2;
  id := token::jsonb ->> 3;
  if (token::jsonb ->> 0 = stamp and pg_snapshot_xmax(snapshot) <= pg_snapshot_xmax(pg_current_snapshot()))
    is not true then raise data_exception; end if;
exception when data_exception then
  raise sqlstate 'PT410' using message = 'The cursor has expired.';
end $$;

-- Stable, so that the snapshot in the cursor is the one that the rows are read with.
create or replace function mailboat.page(
  synced mailboat.tables, filters jsonb, since text, page text, count integer)
returns jsonb language plpgsql stable as $$
declare
  stamp text := mailboat.stamp(synced.name, filters);
  place record := mailboat.token(page, stamp);
  upto pg_snapshot := coalesce(place.snapshot, pg_current_snapshot());
  xids xid8[];
  ids text[];
  items jsonb[];
  served integer;
begin
  if since is null then
    ids := mailboat.listed(synced, filters, place.id, count + 1);
  else
    select array_agg(c.xid order by c.ordinality), array_agg(c.id order by c.ordinality) into xids, ids
    from mailboat.changed(synced.name, filters, (mailboat.token(since, stamp)).snapshot, upto,
      place.xid, place.id, count + 1) with ordinality c;
  end if;
  items := mailboat.items(synced, ids[:count], true);
  served := cardinality(items);
  return jsonb_build_object(
    'items', items, 'identity', mailboat.identity(),
    'next', case when served < cardinality(ids)
      then jsonb_build_array(stamp, upto::text, xids[served]::text, ids[served])::text end,
    'cursor', case when since is null or served = coalesce(cardinality(ids), 0)
      then jsonb_build_array(stamp, upto::text)::text end);
end $$;

-- Each call returns one value, which max-rows cannot cut short. extra_float_digits keeps doubles exact.
create or replace function public.mailboat_pull(
  table_name text, id_key text, filters jsonb, since text, page text, count integer)
returns jsonb language plpgsql set extra_float_digits = 1 as $$
begin
  perform mailboat.begin_run();
  return (select mailboat.page(
    mailboat.tracked(table_name, id_key), filters, since, page, least(greatest(count, 1), 1000)));
end $$;

-- Ids come as JSON text, so that one which PostgreSQL cannot hold does not fail the others.
create or replace function public.mailboat_read(table_name text, id_key text, ids jsonb)
returns jsonb language plpgsql stable set extra_float_digits = 1 as $$
declare
  synced mailboat.tables := mailboat.tracked(table_name, id_key);
begin
  perform mailboat.caller();
  return jsonb_build_object('items', mailboat.items(
    synced, array(select mailboat.canonical(synced, id) from jsonb_array_elements_text(ids) id), true));
end $$;

create or replace function mailboat.replay(write_key text) returns jsonb
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
  return (select answer from mailboat.receipts where caller = mailboat.caller() and key = write_key);
end $$;

create or replace function mailboat.touched(synced_name text, row_id text) returns boolean
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
  return exists (
    select from mailboat.changes where table_name = synced_name and id = row_id and xid = pg_current_xact_id());
end $$;

-- Only the transaction that changed a row can record an acceptance, and no receipt is ever replaced.
create or replace function mailboat.settle(write_key text, synced_name text, row_id text, answer jsonb)
returns void language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if answer ->> 'status' = 'accepted' then
    if not mailboat.touched(synced_name, row_id) then
      raise insufficient_privilege using message = 'No write in this transaction changed that row.';
    end if;
    -- A row that was written for someone else must leave the writer's device too.
    insert into mailboat.changes
    select synced_name, row_id, 'user:' || mailboat.caller(), pg_current_xact_id(), now()
    where not exists (
      select from mailboat.changes c
      where c.table_name = synced_name and c.id = row_id and c.xid = pg_current_xact_id()
        and (c.audience in ('all', 'user:' || mailboat.caller())
          or c.audience = any (mailboat.audiences(synced_name, '{}'))))
    on conflict (table_name, id, audience) do update set xid = excluded.xid, at = excluded.at;
  elsif (answer ->> 'status' in ('conflict', 'gone', 'rejected')) is not true then
    raise insufficient_privilege using message = 'No receipt is kept for that status.';
  end if;
  insert into mailboat.receipts (caller, key, answer) values (mailboat.caller(), write_key, answer);
end $$;

-- The statement for a write, with $1 for its fields, $2 for its id and $3 for the version that it expects.
-- Only the columns that the write names appear, so the others keep their values or get their defaults.
create or replace function mailboat.statement(synced mailboat.tables, operation text, fields jsonb)
returns text language plpgsql stable as $$
declare
  name text;
  column_type text;
  names text;
  typed text;
  source text;
  target text := format('t.%I = $2::%s and ($3 is null or $3 = mailboat.digest(t.xmin::text || to_jsonb(t.*)::text))',
    synced.id_column, mailboat.type_of(synced.name, synced.id_column));
begin
  for name in select jsonb_object_keys(fields) loop
    column_type := mailboat.type_of(synced.name, name, with_length => true);
    if column_type is null then
      raise undefined_column using message = format('The table %I has no column %I.', synced.name, name);
    end if;
    names := concat_ws(', ', names, quote_ident(name));
    typed := concat_ws(', ', typed, quote_ident(name) || ' ' || column_type);
  end loop;
  source := 'select * from jsonb_to_record($1) given(' || typed || ')';
  return case operation
    when 'create' then
      format('insert into public.%I %s', synced.name,
        coalesce('(' || names || ') ' || source, 'default values'))
    when 'update' then format('update public.%I t set (%s) = (%s) where %s', synced.name, names, source, target)
    when 'delete' then format('delete from public.%I t where %s', synced.name, target) end;
end $$;

create or replace function mailboat.apply(synced mailboat.tables, write jsonb, inout id text, out answer jsonb)
language plpgsql as $$
declare
  operation text := write ->> 'operation';
  fields jsonb := write ->> 'fields';
  statement text := mailboat.statement(synced, operation, fields);
  is_empty boolean := operation = 'update' and fields = '{}';
  was_untouched boolean := operation = 'delete' and not mailboat.touched(synced.name, id);
  written bigint := 0;
  item jsonb;
begin
  -- RETURNING needs the right to read the new row, so it is used only for an id that the server assigns.
  if operation = 'create' and id is null then
    execute format('%s returning %I::text', statement, synced.id_column) into id using fields;
    get diagnostics written = row_count;
  elsif not is_empty then
    execute statement using fields, id, write ->> 'version';
    get diagnostics written = row_count;
  end if;
  item := (mailboat.items(synced, array[id], false))[1] - 'gone';
  -- Row-level security filters a statement to no rows without an error.
  answer := case
    when written > 0 then item || '{"status": "accepted"}'
    -- A trigger made an update of the delete. The feed brings the row back if the user can still see it.
    when was_untouched and mailboat.touched(synced.name, id) then '{"status": "accepted"}'
    when operation <> 'create' and item = '{}' then '{"status": "gone"}'
    when item ->> 'version' <> write ->> 'version' then item || '{"status": "conflict"}'
    when is_empty then item || '{"status": "unchanged"}' end;
  if answer is null then
    raise insufficient_privilege using message =
      'A policy or a trigger does not let this account make the change.';
  end if;
end $$;

-- A fault in the write is final. Any other, such as a deadlock or a broken trigger, may pass.
create or replace function mailboat.refusal(code text, message text) returns jsonb language sql immutable as $$
  select jsonb_build_object(
    'code', code,
    'status', case when code ~ '^(22|23|44|54|42501|42703|428C9|P0001|PGRST|PT4(?!01|08|29))'
      then 'rejected' else 'failed' end,
    -- Errors about data quote it.
    'message', case when code like '22%' then regexp_replace(message, '".*"', '(a value)') else message end)
$$;

create or replace function mailboat.answer(write jsonb) returns jsonb language plpgsql as $$
declare
  answer jsonb := mailboat.replay(write ->> 'key');
  synced mailboat.tables;
  id text;
  item jsonb;
begin
  if answer is not null then return answer; end if;
  synced := mailboat.tracked(write ->> 'table', write ->> 'id_key');
  id := mailboat.canonical(synced, write ->> 'id');
  begin
    select * into id, answer from mailboat.apply(synced, write, id);
  exception when others then
    answer := mailboat.refusal(sqlstate, sqlerrm);
    if answer ->> 'status' = 'failed' then return answer; end if;
    if write ->> 'operation' = 'create' then item := (mailboat.items(synced, array[id], false))[1]; end if;
    if item ? 'row' then answer := item || '{"status": "conflict"}'; end if;
  end;
  -- An empty write is safe to repeat, and its receipt would be an acceptance that no changed row vouches for.
  if answer ->> 'status' <> 'unchanged' then
    perform mailboat.settle(write ->> 'key', synced.name, id, answer);
  end if;
  return answer;
exception when others then
  return mailboat.refusal(sqlstate, sqlerrm) || '{"status": "failed"}';
end $$;

-- Answers writes in order, and leaves the rest for another call when the reply is full or time is short.
-- Ids and fields come as JSON text, so that one which PostgreSQL cannot hold does not fail the others.
create or replace function public.mailboat_push(writes jsonb) returns jsonb
language plpgsql set extra_float_digits = 1 as $$
declare
  answers jsonb[] := '{}';
  write jsonb;
  bytes bigint := 0;
begin
  perform mailboat.caller();
  -- At commit, one write's deferred constraint would fail them all.
  set constraints all immediate;
  -- A copy of this request waits here and then finds the receipts. One order for all prevents deadlocks.
  perform pg_advisory_xact_lock(lock) from (
    select distinct
      hashtextextended(concat('mailboat/', w ->> 'table', '/', coalesce(w ->> 'id', w ->> 'key')), 0)
    from jsonb_array_elements(writes) w order by 1) locks(lock);
  -- A row that someone else holds fails its own write, before the statement's time-out fails them all.
  set local lock_timeout = '2s';
  for write in select jsonb_array_elements(writes) loop
    answers := answers || mailboat.answer(write);
    bytes := bytes + octet_length(answers[cardinality(answers)]::text);
    exit when bytes >= 4194304 or clock_timestamp() - statement_timestamp() > '3 s';
  end loop;
  return jsonb_build_object('answers', answers);
end $$;

-- Supabase grants new functions to the anonymous role by name, so revoking from public is not enough.
revoke all on schema mailboat from public, anon, authenticated;
revoke all on all tables in schema mailboat from public, anon, authenticated;
revoke all on all functions in schema mailboat from public, anon, authenticated;
revoke all on function public.mailboat_pull, public.mailboat_read, public.mailboat_push from public, anon;
grant usage on schema mailboat to authenticated;
grant execute on function
  public.mailboat_pull, public.mailboat_read, public.mailboat_push,
  mailboat.caller, mailboat.type_of, mailboat.condition, mailboat.canonical, mailboat.digest,
  mailboat.tracked, mailboat.identity, mailboat.begin_run, mailboat.teams, mailboat.stamp, mailboat.changed,
  mailboat.followed,
  mailboat.items, mailboat.listed, mailboat.token, mailboat.page,
  mailboat.replay, mailboat.touched, mailboat.settle,
  mailboat.statement, mailboat.apply, mailboat.refusal, mailboat.answer
  to authenticated;

select mailboat.track(table_name => 'notes', owner_column => 'owner');

notify pgrst, 'reload schema';
commit;
