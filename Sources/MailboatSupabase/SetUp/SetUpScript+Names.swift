extension SetUpScript {
    /// Turns a caller's names and values into SQL.
    static let names = #"""
        create or replace function mailboat.caller() returns text
        language plpgsql stable set search_path = pg_catalog, pg_temp as $$
        declare
          subject text := nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub';
        begin
          if subject is null then raise sqlstate 'PT401' using message = 'The token names no user.'; end if;
          return subject;
        end $$;

        create or replace function mailboat.digest(value text) returns text
        language sql stable set search_path = pg_catalog, pg_temp as $$
          select left(encode(sha256(convert_to(value, 'UTF8')), 'hex'), 32)
        $$;

        -- Null if there is no such column. A cast must not have the declared length, to which it would cut text.
        create or replace function mailboat.type_of(
          table_name text, column_name text, with_length boolean default false)
        returns text language plpgsql stable set search_path = pg_catalog, pg_temp as $$
        begin
          return (
            select format_type(a.atttypid, case when with_length then a.atttypmod else -1 end)
            from pg_catalog.pg_attribute a
            where a.attrelid = to_regclass('public.' || quote_ident(table_name)) and a.attname = column_name
              and a.attnum > 0 and not a.attisdropped);
        end $$;

        -- SQL that says whether a column of the row t holds a wanted value, or one of an array of them.
        create or replace function mailboat.condition(table_name text, column_name text, wanted jsonb)
        returns text language plpgsql stable set search_path = pg_catalog, pg_temp as $$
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
        returns text language plpgsql stable set search_path from current as $$
        declare
          result text;
        begin
          execute format('select $1::%s::text', mailboat.type_of(synced.name, synced.id_column))
            into result using id::jsonb #>> '{}';
          return result;
        exception when data_exception or integrity_constraint_violation then
          return null;
        end $$;
        """#
}
