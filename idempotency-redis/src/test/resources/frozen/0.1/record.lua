-- Goes in front of every script that takes keys. RecordFormat describes the bytes.
local byte, sub, try = string.byte, string.sub, redis.pcall
local KEYS, ARGV = KEYS, ARGV

local VERSION, ATTEMPT, OWNER, HASH, TRACE_LENGTH = 1, 8, 12, 20, 52
local OPEN_RUNNING, OPEN_HELD = 114, 104 -- r, h
local RUNNING, RELEASED = 82, 88 -- R, X

-- Returns the server's time in milliseconds, and the same as six bytes.
local function clock()
  local time = redis.call('TIME')
  local millis = time[1] * 1000 + math.floor(time[2] / 1000)
  return millis, struct.pack('>I6', millis)
end

-- Returns a record's status and the length of the header before it; nothing for any other value.
local function inspect(value)
  if value and #value > TRACE_LENGTH and byte(value) == VERSION then
    local header = TRACE_LENGTH + byte(value, TRACE_LENGTH)
    local status = byte(value, header + 1)
    if (status ~= OPEN_RUNNING and status ~= OPEN_HELD) or #value == header + 13 then
      return status, header
    end
  end
end

-- Returns the server's error if it refused the write. An empty ttl means for ever.
local function set(key, value, ttl, ...)
  local reply
  if ttl == '' then
    reply = try('SET', key, value, ...)
  else
    reply = try('SET', key, value, 'PX', ttl, ...)
  end
  if not reply then
    return 'WRONGTYPE the key holds something that is not a record'
  end
  local failure = reply.err
  if failure and string.find(failure, 'READONLY') then
    error(reply) -- No longer the primary: the client has to connect anew.
  end
  return failure
end

-- Rewrites a record even if memory is full, and answers 1 for done or 2 for ask again.
local function overwrite(key, value, ttl)
  if not set(key, value, ttl) then
    return 1
  end
  -- A full server lets a script go on once it has written. This counts, and changes nothing.
  try('GETEX', key)
  return set(key, value, ttl) and 2 or 1
end

