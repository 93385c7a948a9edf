extension SetUpScript {
    /// A refusal's message is cut to this length. It can quote what the caller sent, and is kept in the receipt.
    private static let maxMessageCharacters = 500

    /// Names the `GRANT` that a table lacks, both to whoever runs the set-up and to a device.
    ///
    /// Supabase grants nothing useful on a new table. The set-up never grants for the owner, since that would open the
    /// table to the whole API, and a table may be read-only or append-only on purpose.
    static let grants = #"""
        -- Which of select, insert, update and delete a role lacks. A write may be granted on some columns only.
        create or replace function mailboat.missing_rights(table_name text, grantee name) returns text[]
        language plpgsql stable set search_path = pg_catalog, pg_temp as $$
        declare
          relation oid := to_regclass('public.' || quote_ident(table_name));
        begin
          return array_remove(array[
            case when exists (
              select from pg_attribute
              where attrelid = relation and (attnum > 0 or attname = 'xmin') and not attisdropped
                and not has_column_privilege(grantee, relation, attnum, 'select')) then 'select' end,
            case when not has_any_column_privilege(grantee, relation, 'insert') then 'insert' end,
            case when not has_any_column_privilege(grantee, relation, 'update') then 'update' end,
            case when not has_table_privilege(grantee, relation, 'delete') then 'delete' end], null);
        end $$;

        create or replace function mailboat.grant_advice(table_name text, grantee name, rights text[]) returns text
        language sql stable set search_path = pg_catalog, pg_temp as $$
          select format('The role %1$I lacks a grant on the table %2$I. Its owner can run: '
            'grant %3$s on public.%2$I to %1$I;', grantee, table_name, array_to_string(rights, ', '))
        $$;

        create or replace function mailboat.check_grants(table_name text) returns void
        language plpgsql stable set search_path = pg_catalog, pg_temp as $$
        declare
          missing text[] := mailboat.missing_rights(table_name, 'authenticated');
          advice text := mailboat.grant_advice(table_name, 'authenticated', missing);
        begin
          if 'select' = any (missing) then raise exception '%', advice; end if;
          if missing <> '{}' then
            raise warning '%', advice using hint = 'Ignore this if devices are not meant to make those writes.';
          end if;
        end $$;

        create or replace function mailboat.require_select(table_name text) returns void
        language plpgsql stable set search_path = pg_catalog, pg_temp as $$
        begin
          if 'select' = any (mailboat.missing_rights(table_name, current_user)) then
            raise sqlstate 'PT422' using message = mailboat.grant_advice(table_name, current_user, '{select}');
          end if;
        end $$;

        -- The answer to a write that was denied for want of a grant, or null if it was denied for another reason.
        -- A table that cannot be read, or takes no write at all, was most likely forgotten. That would reject every write
        -- of every user, so they wait. Where some writes are granted, the owner has chosen against the others.
        create or replace function mailboat.permission_refusal(table_name text, operation text) returns jsonb
        language plpgsql stable set search_path = pg_catalog, pg_temp as $$
        declare
          missing text[] := mailboat.missing_rights(table_name, current_user);
          needed text := case operation when 'create' then 'insert' else operation end;
        begin
          if 'select' = any (missing) or missing @> '{insert, update, delete}' then
            return jsonb_build_object(
              'status', 'failed', 'code', '42501', 'message', mailboat.grant_advice(table_name, current_user, missing));
          elsif needed = any (missing) then
            return jsonb_build_object('status', 'rejected', 'code', '42501',
              'message', mailboat.grant_advice(table_name, current_user, array[needed]));
          end if;
          return null;
        end $$;
        """#

    /// Decides whether an error rejects its write, or leaves it to be tried again.
    static let refusals = #"""
        create or replace function mailboat.refusal(code text, message text, detail text, context text) returns jsonb
        language plpgsql stable set search_path = pg_catalog, pg_temp as $$
        declare
          is_final boolean;
        begin
          -- PostgREST's way to raise: the message and the HTTP status come as JSON.
          if code = 'PGRST' then
            begin
              code := coalesce('PT' || left(detail::jsonb ->> 'status', 3), code);
              message := coalesce(message::jsonb ->> 'message', message);
            exception when data_exception then
              -- It is no JSON, so it is shown as it was raised.
            end;
          end if;
          is_final := case
            -- These pass, whoever raised them: a connection, a deadlock, resources, a lock, or a status that says so.
            when code ~ '^(08|40|53|55006|55P03|57|58|XX|PT4(01|08|23|25|29)|PT5)' then false
            -- A fault in the write, or in who makes it.
            when code ~ '^(22|23|28|44|54|42501|42703|428C9|P0001|P0004|PGRST|PT4)' then true
            -- A trigger refused on purpose, under any code. One that is only broken may be mended.
            else split_part(context, chr(10), 1) ~ ' RAISE$' end;
          -- Errors about data quote it.
          if code like '22%' then message := regexp_replace(message, '".*"', '(a value)'); end if;
          return jsonb_build_object('status', case when is_final then 'rejected' else 'failed' end,
            'code', code, 'message', left(message, \#(maxMessageCharacters)));
        end $$;
        """#
}
