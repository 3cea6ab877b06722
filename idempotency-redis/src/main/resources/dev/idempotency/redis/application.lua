-- Returns the application name in KEYS[1], or 0. If the key is absent, stores ARGV[1] if given.
-- Reads first, because a server at maxmemory rejects SET NX even for an existing key.
local name = redis.call('MGET', KEYS[1])[1]
if not name and ARGV[1] then
  name = ARGV[1]
  redis.call('SET', KEYS[1], name)
end
return { name or 0 }
