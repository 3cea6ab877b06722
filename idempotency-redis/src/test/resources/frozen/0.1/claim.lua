-- Arguments per key: the claim, which is a record's bytes from the owner to the lease. Then comes the ttl.
-- Answers per key: the attempt that won, negated if it took over a lapsed claim; 0 for refused; or
-- the value that stands.
-- Then come the time and the reason for refusing.
local values = redis.call('MGET', unpack(KEYS))
local now, stamp = clock()
local first = struct.pack('>Bc6I4', VERSION, stamp, 1)
local ttl = ARGV[#ARGV]
local refusal

-- Returns the record that the claim puts in the place of an earlier one, and its attempt.
local function succeed(value, status, header, claim)
  local open = status == OPEN_RUNNING or status == OPEN_HELD
  local attempt = struct.unpack('>I4', value, ATTEMPT)
  if sub(value, OWNER, HASH - 1) == sub(claim, 1, 8) then
    if not open then
      return
    end
  else
    if status ~= RELEASED then
      local lease, since = 0, 0
      if open then
        lease, since = struct.unpack('>I6I6', value, header + 2)
      end
      if since + lease > now
          or (status ~= OPEN_RUNNING and status ~= RUNNING)
          or byte(claim, -7) == OPEN_HELD
          or sub(value, HASH, TRACE_LENGTH - 1) ~= sub(claim, 9, 40) then
        return
      end
    end
    attempt = attempt + 1
  end
  return sub(value, 1, ATTEMPT - 1) .. struct.pack('>I4', attempt) .. sub(claim, 1, 40)
      .. sub(value, TRACE_LENGTH, header) .. sub(claim, -7) .. stamp, attempt
end

local count = #KEYS
for i = 1, count do
  local value = values[i]
  if not value then
    local failure = set(KEYS[i], first .. ARGV[i] .. stamp, ttl, 'NX')
    values[i] = failure and 0 or 1
    refusal = failure or refusal
  else
    local status, header = inspect(value)
    if status == OPEN_RUNNING or status == OPEN_HELD or status == RUNNING or status == RELEASED then
      local record, attempt = succeed(value, status, header, ARGV[i])
      if record then
        local failure = set(KEYS[i], record, ttl)
        -- A claim that was sent twice has won already, even if its lease can't start anew.
        local resent = attempt == struct.unpack('>I4', value, ATTEMPT)
        local won = (resent or status == RELEASED) and attempt or -attempt
        values[i] = (failure and not resent) and 0 or won
        refusal = failure or refusal
      end
    end
  end
end
values[count + 1] = now
values[count + 2] = refusal
return values
