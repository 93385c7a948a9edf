extension SetUpScript {
    /// Bridges the columns that PostgreSQL does not take as a device sends them.
    ///
    /// A record's `Data` is base64, while JSON for a `bytea` is hex. Rows are recoded on their way out, and fields and
    /// filters on their way in. A record also holds its generated columns, which PostgreSQL lets nobody write.
    static let columns = #"""
        -- Those of type bytea, with its domains and arrays. An id stays as PostgreSQL prints it, as it is in the feed.
        create or replace function mailboat.binary_columns(synced mailboat.tables) returns text[]
        language plpgsql stable set search_path = pg_catalog, pg_temp as $$
        begin
          return array(
            select a.attname::text from pg_attribute a
            where a.attrelid = to_regclass('public.' || quote_ident(synced.name)) and a.attnum > 0
              and not a.attisdropped and a.attname <> synced.id_column
              -- A domain prints with its base type's function.
              and 'byteaout'::regproc = (
                select coalesce((select e.typoutput from pg_type e where e.oid = base.typelem), base.typoutput)
                from pg_type base
                where base.oid = (
                  select coalesce(nullif(d.typbasetype, 0), d.oid) from pg_type d where d.oid = a.atttypid))
            order by a.attnum);
        end $$;

        create or replace function mailboat.recode_value(value jsonb, to_base64 boolean) returns jsonb
        language plpgsql stable set search_path = pg_catalog, pg_temp as $$
        declare
          letters text := value #>> '{}';
        begin
          if letters is null then
            return value;
          elsif jsonb_typeof(value) = 'array' then
            return to_jsonb(array(select mailboat.recode_value(e, to_base64) from jsonb_array_elements(value) e));
          elsif jsonb_typeof(value) <> 'string' then
            raise invalid_parameter_value using message = 'A bytea column takes base64 text.';
          elsif to_base64 then
            return to_jsonb(replace(encode(letters::bytea, 'base64'), chr(10), ''));
          elsif letters ^@ (chr(92) || 'x') then
            -- PostgreSQL's own hex, which no base64 looks like.
            return value;
          end if;
          return to_jsonb(decode(letters, 'base64'));
        end $$;

        create or replace function mailboat.recode(fields jsonb, names text[], to_base64 boolean) returns jsonb
        language plpgsql stable set search_path = pg_catalog, pg_temp as $$
        declare
          name text;
        begin
          foreach name in array names loop
            continue when not fields ? name;
            fields := fields || jsonb_build_object(name, mailboat.recode_value(fields -> name, to_base64));
          end loop;
          return fields;
        end $$;

        -- A write's fields as the table takes them. PostgreSQL is left to refuse an id that it would have generated, and
        -- an edit of nothing but generated columns: neither write would do what it says without them.
        create or replace function mailboat.storable(synced mailboat.tables, operation text, fields jsonb) returns jsonb
        language plpgsql stable set search_path = pg_catalog, pg_temp as $$
        declare
          writable jsonb := fields - array(
            select attname::text from pg_attribute
            where attrelid = to_regclass('public.' || quote_ident(synced.name)) and attname <> synced.id_column
              and (attgenerated <> '' or attidentity = 'a'));
        begin
          if operation = 'update' and writable = '{}' then return fields; end if;
          return mailboat.recode(writable, mailboat.binary_columns(synced), to_base64 => false);
        end $$;
        """#
}
