-- ARGV per key: the owner token, the lease length, the ttl.
-- Returns LOST, DONE or AGAIN per key.
local timestamp = struct.pack('>I6', get_time_millis())
local results = redis.call('MGET', unpack(KEYS))
for i = 1, #KEYS do
  local value = results[i]
  local status, header_length = parse_header(value)
  if is_open(status) and get_owner(value) == ARGV[3 * i - 2] then
    local renewed = sub(value, 1, header_length + 1) .. ARGV[3 * i - 1] .. timestamp
    results[i] = replace_value(KEYS[i], renewed, ARGV[3 * i])
  else
    results[i] = LOST
  end
end
return results
