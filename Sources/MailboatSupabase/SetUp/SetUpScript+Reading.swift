extension SetUpScript {
    /// A reply takes no further rows once it holds this many bytes.
    static let replyBytes = 4 << 20

    /// Says which ids changed. It runs as the owner, so it works out the caller's audiences itself.
    static let feed = #"""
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
        """#

    /// Fetches rows as the caller, so that row-level security decides.
    static let reading = #"""
        -- For each id in order, {row, version} or {gone}, until the reply is full. The version needs no column: xmin
        -- changes with every transaction that writes the row, and the contents cover the rest.
        -- A policy may show a row whose changes the caller is not told of. A device that kept it would never lose it.
        create or replace function mailboat.items(synced mailboat.tables, ids text[], only_followed boolean)
        returns jsonb[] language plpgsql stable set search_path from current as $$
        declare
          binary_columns text[] := mailboat.binary_columns(synced);
          items jsonb[] := '{}';
          item jsonb;
          bytes bigint := 0;
        begin
          for item in execute format(
            'select coalesce(
               (select jsonb_build_object(''row'', %s, ''version'', \#(version))
                from public.%I t where t.%I = wanted.id and %s),
               jsonb_build_object(''gone'', wanted.id))
             from unnest($1::%s[]) wanted(id)',
            case when binary_columns = '{}' then 'to_jsonb(t.*)'
              else format('mailboat.recode(to_jsonb(t.*), %L, to_base64 => true)', binary_columns) end,
            array_to_string(binary_columns, ','), synced.name, synced.id_column,
            case when only_followed then mailboat.followed(synced, '{}') else 'true' end,
            mailboat.type_of(synced.name, synced.id_column)) using ids
          loop
            items := items || item;
            bytes := bytes + octet_length(item::text);
            exit when bytes >= \#(replyBytes);
          end loop;
          return items;
        end $$;

        create or replace function mailboat.listed(synced mailboat.tables, filters jsonb, after_id text, count integer)
        returns text[] language plpgsql stable set search_path from current as $$
        declare
          conditions text[] := array(
            select mailboat.condition(synced.name, key, value)
            from jsonb_each(mailboat.recode(filters, mailboat.binary_columns(synced), to_base64 => false)));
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
        language plpgsql stable set search_path = pg_catalog, pg_temp as $$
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
        returns jsonb language plpgsql stable set search_path from current as $$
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
        returns jsonb language plpgsql set search_path from current set extra_float_digits = 1 as $$
        declare
          synced mailboat.tables := mailboat.tracked(table_name, id_key);
        begin
          perform mailboat.require_select(table_name);
          perform mailboat.begin_run();
          return (select mailboat.page(synced, filters, since, page, least(greatest(count, 1), \#(maxPageCount))));
        end $$;

        -- Ids come as JSON text, so that one which PostgreSQL cannot hold does not fail the others.
        create or replace function public.mailboat_read(table_name text, id_key text, ids jsonb)
        returns jsonb language plpgsql stable set search_path from current set extra_float_digits = 1 as $$
        declare
          synced mailboat.tables := mailboat.tracked(table_name, id_key);
        begin
          perform mailboat.caller();
          perform mailboat.require_select(table_name);
          return jsonb_build_object('items', mailboat.items(
            synced, array(select mailboat.canonical(synced, id) from jsonb_array_elements_text(ids) id), true));
        end $$;
        """#

    /// The version of the row `t`, for a `format` that gives the names of the binary columns. Those are in it because
    /// format 1 showed the same row differently. It spells out `mailboat.digest`, which would cost a call for each row.
    static let version =
        "left(encode(sha256(convert_to(t.xmin::text || to_jsonb(t.*)::text || %L, ''UTF8'')), ''hex''), 32)"

    /// The most rows in a page, whatever a device asks for.
    static let maxPageCount = 1000
}
