-- Sets every key to ARGV[1], with a TTL of one day.
for i = 1, #KEYS do
  redis.call('SET', KEYS[i], ARGV[1], 'EX', '86400')
end
return 0
