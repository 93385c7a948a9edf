extension SetUpScript {
    /// Works out whose rows the caller gets, and what the policies that decide it may have read.
    static let access = #"""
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
        create or replace function mailboat.claims() returns jsonb
        language sql stable set search_path = pg_catalog, pg_temp as $$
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
        language plpgsql stable set search_path = pg_catalog, pg_temp as $$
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
        """#
}
