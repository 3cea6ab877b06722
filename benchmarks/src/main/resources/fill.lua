-- Adds keys of a record's size. ARGV[1] is the first index, ARGV[2] the key count.
local value = string.rep('r', 153)
for n = ARGV[1], ARGV[1] + ARGV[2] - 1 do
  redis.call('SET', string.format('idempotency:orders.place::%036d', n), value, 'EX', 86400)
end
return 0
