-- Shared functions, prepended to the scripts that parse records. RecordFormat defines the layout.
local byte, sub = string.byte, string.sub
local KEYS, ARGV = KEYS, ARGV

local VERSION = 1
local ATTEMPT_INDEX, OWNER_INDEX, HASH_INDEX, TRACE_LENGTH_INDEX = 8, 12, 20, 52
local OPEN_RUNNING, OPEN_HELD = 114, 104 -- r, h
local ENDED_RUNNING, RELEASED = 82, 88 -- R, X
local LOST, DONE, AGAIN = 0, 1, 2

local function get_time_millis()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function is_open(status)
  return status == OPEN_RUNNING or status == OPEN_HELD
end

-- Returns the status byte and the length of the header before it, or nil for an invalid value.
local function parse_header(value)
  if value and #value > TRACE_LENGTH_INDEX and byte(value) == VERSION then
    local header_length = TRACE_LENGTH_INDEX + byte(value, TRACE_LENGTH_INDEX)
    local status = byte(value, header_length + 1)
    if not is_open(status) or #value == header_length + 13 then
      return status, header_length
    end
  end
end

local function get_owner(value)
  return sub(value, OWNER_INDEX, HASH_INDEX - 1)
end

-- Returns nil on success, or the error message. An empty ttl means no expiry.
local function set_value(key, value, ttl, ...)
  local reply
  if ttl == '' then
    reply = redis.pcall('SET', key, value, ...)
  else
    reply = redis.pcall('SET', key, value, 'PX', ttl, ...)
  end
  if not reply then
    return 'WRONGTYPE the key does not hold a string' -- MGET returned nil, but NX found the key.
  end
  if reply.err and string.find(reply.err, 'READONLY') then
    error(reply) -- Fails the whole script, so that the client reconnects.
  end
  return reply.err
end

-- Replaces an existing record, even at maxmemory. Returns DONE or AGAIN.
local function replace_value(key, value, ttl)
  if not set_value(key, value, ttl) then
    return DONE
  end
  -- The maxmemory check applies only until a script's first write command. GETEX without options
  -- is a write command that changes nothing.
  redis.pcall('GETEX', key)
  return set_value(key, value, ttl) and AGAIN or DONE
end

