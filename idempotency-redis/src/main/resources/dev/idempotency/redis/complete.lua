-- ARGV per key: the owner token followed by the status byte, the outcome, the ttl.
-- Returns LOST, DONE or AGAIN per key.
local results = redis.call('MGET', unpack(KEYS))
for i = 1, #KEYS do
  local value, owner_and_status = results[i], ARGV[3 * i - 2]
  local status, header_length = parse_header(value)
  if status and get_owner(value) == sub(owner_and_status, 1, 8) then
    local completed = sub(value, 1, header_length) .. sub(owner_and_status, 9) .. ARGV[3 * i - 1]
    results[i] = replace_value(KEYS[i], completed, ARGV[3 * i])
  else
    results[i] = LOST
  end
end
return results
