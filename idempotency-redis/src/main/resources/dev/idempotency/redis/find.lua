-- ARGV[1]: the number of leading bytes to return of each value, or -1 for all.
-- Returns per key the value (0 if it is absent or not a string) and its PTTL; then the server time.
local values = redis.call('MGET', unpack(KEYS))
local results = {}
for i = 1, #KEYS do
  local value = values[i]
  results[2 * i - 1] = value and (ARGV[1] == '-1' and value or sub(value, 1, ARGV[1])) or 0
  results[2 * i] = redis.call('PTTL', KEYS[i])
end
results[#results + 1] = get_time_millis()
return results
