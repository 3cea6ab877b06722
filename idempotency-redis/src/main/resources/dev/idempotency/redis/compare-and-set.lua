-- SET KEYS[1] ARGV[2] IFEQ ARGV[1] followed by the remaining ARGV, for servers without IFEQ.
-- Returns 1 if the value was replaced, otherwise 0.
if redis.call('MGET', KEYS[1])[1] ~= ARGV[1] then
  return { 0 }
end
redis.call('SET', KEYS[1], unpack(ARGV, 2))
return { 1 }
