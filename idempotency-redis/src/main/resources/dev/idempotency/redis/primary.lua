-- Runs the read-only command in ARGV. A client may route that command to a replica, but routes a
-- script to the primary.
local reply = redis.call(unpack(ARGV))
return type(reply) == 'table' and reply or { reply }
