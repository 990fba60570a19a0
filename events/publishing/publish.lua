-- Applies a run of outbox messages exactly once, and merges the passages that they repeat.
--
-- ARGV: the outbox run's id, the position that the sender believes Redis to be at, and then a
-- position and a body for each message. Returns the position that Redis is at afterwards, and
-- for each event that was merged, its position and the event that stands for it.
-- The position is stored with the events, so a retry finds it advanced, and a Redis that has
-- lost history shows by how much.

local stream, positions = KEYS[1], KEYS[2]
local erasure_keys, erased, lifted = KEYS[3], KEYS[4], KEYS[5]
local run, expected = ARGV[1], ARGV[2]

if redis.call('EXISTS', KEYS[6]) == 1 then
  return redis.error_reply('ERR a restore is under way')
end

local COVERAGE = 'doorpost:coverage:'
local PASSAGES = 'doorpost:passages:'
local PASSAGES_KEPT_MS = 7 * 24 * 3600 * 1000
-- Strangers are compared by position alone, which says little after a longer absence.
local STRANGER_GAP_MS = 2000

local function integer(number)
  return string.format('%d', number)
end

local function same_place(a, b)
  local width = math.max(a[3] - a[1], b[3] - b[1])
  local across, down = a[1] + a[3] - b[1] - b[3], a[2] + a[4] - b[2] - b[4]
  return math.sqrt(across * across + down * down) / 2 < width
end

-- Whether a presence belongs to a stored passage. An outage counts as absence, since another
-- worker may have seen the face leave, and not have published that yet.
local function continues(passage, face)
  local gap_ms = face.who == 'unknown' and STRANGER_GAP_MS or face.gap_ms
  local apart_ms = math.max(passage.first_ms - face.last_ms, face.first_ms - passage.last_ms)
  if apart_ms > gap_ms then
    return false
  end
  -- Within one watch_id, the worker has already told its strangers apart by their faces.
  return face.who ~= 'unknown'
    or (not passage.watches[face.watch_id] and same_place(passage.box_xyxy, face.box_xyxy))
end

local function publish(message)
  return redis.call('XADD', stream, '*', 'type', message.type, 'json', message.json)
end

-- Records the presence, and publishes its event. If the passage has an event already, this
-- publishes nothing, and returns that earlier event.
local function record(message)
  local face = message.presence
  local key = PASSAGES .. face.who .. ':' .. face.camera
  local passage, stored
  local nearby = redis.call('ZRANGEBYSCORE', key, integer(face.first_ms - face.gap_ms), '+inf',
    'LIMIT', 0, 200)
  for _, member in ipairs(nearby) do
    local candidate = cjson.decode(member)
    -- A candidate that begins later is this same passage, as a clock that was ahead had dated it.
    local own = candidate.watches[face.watch_id] == face.passage_id
      and candidate.first_ms <= face.last_ms + face.gap_ms
    if own or (not passage and continues(candidate, face)) then
      passage, stored = candidate, member
    end
  end

  if stored then
    redis.call('ZREM', key, stored)
  else
    passage = {first_ms = face.first_ms, last_ms = face.last_ms, watches = {}}
  end
  if face.last_ms >= passage.last_ms then
    passage.last_ms, passage.box_xyxy = face.last_ms, face.box_xyxy
  end
  passage.first_ms = math.min(passage.first_ms, face.first_ms)
  passage.watches[face.watch_id] = face.passage_id
  local earlier
  if message.json and passage.entry then
    earlier = redis.call('XRANGE', stream, passage.entry, passage.entry)[1]
  elseif message.json then
    passage.entry = publish(message)
  end
  redis.call('ZADD', key, integer(passage.last_ms), cjson.encode(passage))
  redis.call('ZREMRANGEBYSCORE', key, '-inf', integer(face.last_ms - PASSAGES_KEPT_MS))
  redis.call('PEXPIRE', key, PASSAGES_KEPT_MS)
  return earlier and earlier[2][4]
end

-- The same test as Tombstones.blocks in events/tombstones.py.
local function is_erased(person_id, time_ms)
  if type(person_id) ~= 'string' then
    return false
  end
  for _, key in ipairs(redis.call('SMEMBERS', erasure_keys)) do
    local mark = key .. ':' .. redis.sha1hex(key .. person_id)
    local erased_ms = tonumber(redis.call('ZSCORE', erased, mark))
    local lifted_ms = tonumber(redis.call('ZSCORE', lifted, mark)) or 0
    if erased_ms and (lifted_ms < erased_ms or time_ms <= lifted_ms) then
      return true
    end
  end
  return false
end

-- The event without its hint, if that points at an erased person. See events/hints.py.
local function screened(json, time_ms)
  local is_intact, event = pcall(cjson.decode, json)
  local nearest = is_intact and type(event) == 'table' and event.nearest
  if type(nearest) ~= 'table' or not is_erased(nearest.person_id, time_ms) then
    return json
  end
  event.nearest = nil
  return cjson.encode(event)
end

local function apply(message)
  local covered, face = message.coverage, message.presence
  if covered then
    local member = integer(covered.start_ms) .. ':' .. covered.watch_id
    redis.call('ZADD', COVERAGE .. covered.camera, 'GT', integer(covered.end_ms), member)
  elseif not face then
    publish(message)
  elseif not is_erased(face.person_id, face.last_ms) then
    message.json = message.json and screened(message.json, face.last_ms)
    local earlier = record(message)
    -- `again` corrects the time of an event that is out already, so no other may stand for it.
    if earlier and message.again and cjson.decode(earlier).id ~= cjson.decode(message.json).id then
      publish(message)
    else
      return earlier and screened(earlier, face.last_ms)
    end
  end
end

local position, merged = redis.call('HGET', positions, run) or '0', {}
if position == expected then
  for i = 3, #ARGV, 2 do
    local is_intact, message = pcall(cjson.decode, ARGV[i + 1])
    -- A message that the disk has garbled must not block the others. The recorder sets it aside.
    local earlier = apply(is_intact and message or {type = 'damaged', json = ARGV[i + 1]})
    position = ARGV[i]
    redis.call('HSET', positions, run, position)
    if earlier then
      table.insert(merged, {tonumber(position), earlier})
    end
  end
end
return {tonumber(position), merged}
