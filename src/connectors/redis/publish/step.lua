-- One step of an overwrite's transaction, for the keys after the first, which is its claim.
local step, id, staged, ttl, id_start, schema_prefix, schema_suffix, eviction_limit = unpack(ARGV)

local function is_of_inner_table(key)
  local colon = key:find(':', id_start + 1, true)
  while colon do
    local schema = schema_prefix .. key:sub(1, colon - 1) .. schema_suffix
    if redis.call('EXISTS', schema) == 1 then return true end
    colon = key:find(':', colon + 1, true)
  end
  return false
end

local function has_evicted()
  local evicted = redis.call('INFO', 'stats'):match('evicted_keys:(%d+)')
  return tonumber(evicted or 0) > tonumber(eviction_limit)
end

-- A step that stops early leaves no claim, and so the later ones do nothing.
if redis.call('GET', KEYS[1]) ~= id then return 0 end
local is_spoilt = step == 'check' and eviction_limit ~= '' and has_evicted()
redis.call('DEL', KEYS[1])
if is_spoilt then return 0 end
for i = 2, #KEYS do
  local key = KEYS[i]
  if step == 'check' then
    if redis.call('EXISTS', staged .. key) == 0 or is_of_inner_table(key) then return 0 end
  elseif step == 'delete' then
    if not is_of_inner_table(key) then redis.call('UNLINK', key) end
  else
    redis.call('RENAME', staged .. key, key)
    if ttl ~= '0' then redis.call('EXPIRE', key, ttl) end
  end
end
redis.call('SET', KEYS[1], id)
return 1
