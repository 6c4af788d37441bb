-- One step of an overwrite's transaction, for the keys after the first, which is its claim.
local step, id, staged, ttl, id_start, schema_prefix, schema_suffix = unpack(ARGV)

local function is_of_inner_table(key)
  local colon = key:find(':', id_start + 1, true)
  while colon do
    local schema = schema_prefix .. key:sub(1, colon - 1) .. schema_suffix
    if redis.call('EXISTS', schema) == 1 then return true end
    colon = key:find(':', colon + 1, true)
  end
  return false
end

-- A step that stops early leaves no claim, and so the later ones do nothing.
if redis.call('GET', KEYS[1]) ~= id then return 0 end
redis.call('DEL', KEYS[1])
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
