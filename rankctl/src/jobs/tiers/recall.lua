-- Adds a retired score to a member of the board KEYS[1], unless the set KEYS[2] has its receipt.
-- Gives 1 if it did. ARGV: receipt, member, tie time or '', the number of fields, for each field
-- 'exact' or 'float', its value and its place in a score, then words to restore: 'META' '' bytes,
-- or 'IN' group value.
--
-- RANK.INCR would spend a cap's allowance, and be cut by it, so the sum is made here and set.
local board, receipt, member, time, count = KEYS[1], ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
if redis.call('SISMEMBER', KEYS[2], receipt) == 1 then return 0 end
if redis.call('EXISTS', board) == 0 then return redis.error_reply('ERR the board is gone') end

-- Lua's numbers are doubles, so 64-bit values are added in two parts of nine digits and ten.
local function add_exact(a, b)
  local high, low, decimals = 0, 0, #(a:match('%.(%d+)') or '')
  for _, value in ipairs({a, b}) do
    local sign, digits = value:sub(1, 1) == '-' and -1 or 1, value:gsub('%D', '')
    high = high + sign * (tonumber(digits:sub(1, -10)) or 0)
    low = low + sign * tonumber(digits:sub(-9))
  end
  local sign = high * 1e9 + low < 0 and -1 or 1
  high, low = sign * high + math.floor(sign * low / 1e9), (sign * low) % 1e9
  local digits = string.format('%.0f%09.0f', math.abs(high), math.abs(low))
  if decimals > 0 then digits = digits:sub(1, -decimals - 1) .. '.' .. digits:sub(-decimals) end
  return (sign < 0 and '-' or '') .. digits
end

local function set(values, ...)
  local words = {'RANK.SET', board, member, unpack(values)}
  for _, word in ipairs({'VIEW', 'all', 'KEEPTTL', ...}) do words[#words + 1] = word end
  if time ~= '' then words[#words + 1] = 'AT'; words[#words + 1] = time end
  local reply, map = redis.pcall(unpack(words)), {}
  for i = 1, #reply, 2 do map[reply[i]] = reply[i + 1] end
  map.err = reply.err
  return map
end

-- A script is not rolled back, so the receipt comes first and goes if the write is refused.
redis.call('SADD', KEYS[2], receipt)
local values = {}
for i = 1, count do values[i] = ARGV[3 + 3 * i] end
local outcome = set(values, 'NX')
local absent = outcome.status == 'applied'
if outcome.status == 'skipped' then
  -- The reply has the present score even of a hidden member.
  local score = type(outcome.score) == 'table' and outcome.score or {outcome.score}
  for i = 1, count do
    local present = score[tonumber(ARGV[4 + 3 * i])]
    values[i] = ARGV[2 + 3 * i] == 'exact' and add_exact(present, values[i])
      or string.format('%.17g', tonumber(present) + tonumber(values[i]))
  end
  local row = redis.pcall('RANK.GET', board, member, 'VIEW', 'all', 'WITHTIME')
  local reached = row and row[4] or ''
  if reached == '' or reached > time then time = reached end
  outcome = set(values)
end
if outcome.status ~= 'applied' then
  redis.call('SREM', KEYS[2], receipt)
  return redis.error_reply(outcome.err or 'ERR the write was ' .. tostring(outcome.status))
end

-- Metadata and groups that the member has got meanwhile win.
local row = redis.call('RANK.GET', board, member, 'VIEW', 'all', 'WITHMETA', 'WITHGROUPS')
local has = {}
for _, group in ipairs(row and row[5] or {}) do has[group[1]] = true end
for i = 5 + 3 * count, (row or absent) and #ARGV or 0, 3 do
  if ARGV[i] == 'META' then
    if not (row and row[4]) then redis.call('RANK.SET', board, member, 'META', ARGV[i + 2]) end
  elseif not has[ARGV[i + 1]] then
    redis.call('RANK.SET', board, member, 'IN', ARGV[i + 1], ARGV[i + 2])
  end
end
return 1
