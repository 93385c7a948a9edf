-- The food-sharing app's tables. food_server.py then runs what `mailboat sql` prints for each.
create table listings (
  id uuid primary key, user_id uuid not null default auth.uid(),
  title text not null check (title <> ''), details text not null, portions integer not null check (portions >= 0));
alter table listings enable row level security;
create policy browse on listings for select to authenticated using (true);
create policy own on listings to authenticated using (user_id = (select auth.uid()));

create table pickups (
  id uuid primary key, user_id uuid not null default auth.uid(),
  listing_id uuid not null references listings on delete cascade, time timestamptz not null);
alter table pickups enable row level security;
create policy own on pickups to authenticated using (user_id = (select auth.uid()));

create table searches (id uuid primary key, user_id uuid not null default auth.uid(), words text not null);
alter table searches enable row level security;
create policy own on searches to authenticated using (user_id = (select auth.uid()));

create table profiles (id uuid primary key, name text not null, edited_at timestamptz not null);
alter table profiles enable row level security;
create policy own on profiles to authenticated using (id = (select auth.uid()));

-- Supabase opens no new table to its API. The policies above decide which rows these reach.
grant select, insert, update, delete on listings, pickups, searches, profiles to authenticated;
