select castsource as source, casttarget as target, nullif(castfunc, 0) as routine, castcontext <> 'e' as automatic
from pg_cast where oid >= 16384
