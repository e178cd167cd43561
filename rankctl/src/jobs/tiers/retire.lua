#!lua flags=allow-oom
-- Moves members' all-time rows from the board KEYS[1] to the hash KEYS[2], and counts them.
-- ARGV has, for each, a receipt, the member, and the position that it was chosen at.
-- It runs on a full server too, since the hash holds the rows only until they are in SQL.
local moved = 0
for i = 1, #ARGV, 3 do
  local receipt, member, position = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local row = redis.call('RANK.GET', KEYS[1], member, 'VIEW', 'all',
    'WITHMETA', 'WITHTIME', 'WITHGROUPS', 'WITHPOSITION', 'WITHTTL')
  -- A member with a deadline is meant to vanish, not to come back.
  if row and row[7] == position and row[8] == -1 then
    -- A script is not rolled back, so the copy is made first.
    redis.call('HSET', KEYS[2], receipt, cmsgpack.pack({unpack(row, 1, 6)}))
    local removed = redis.pcall('RANK.REM', KEYS[1], member, 'VIEW', 'all')
    if removed ~= 1 then
      redis.call('HDEL', KEYS[2], receipt)
      return removed
    end
    moved = moved + 1
  end
end
return moved
