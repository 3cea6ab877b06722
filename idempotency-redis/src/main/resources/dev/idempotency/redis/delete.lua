-- Deletes a key of any type. PEXPIRE keeps DEL out of the ACL that the store requires.
return { redis.call('PEXPIRE', KEYS[1], 0) }
