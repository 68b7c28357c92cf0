-- Stays the same until the server restarts or a transaction ends. A replica does not tell which
-- transactions are still running, so there it is null while any is.
select concat_ws(' ', extract(epoch from pg_postmaster_start_time()), snapshot)
from pg_current_snapshot() snapshot
where not pg_is_in_recovery() or pg_snapshot_xmin(snapshot) = pg_snapshot_xmax(snapshot)
