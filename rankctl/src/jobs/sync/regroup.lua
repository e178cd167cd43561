-- Runs a write on the board KEYS[1] if a member's groups are still as they were, and otherwise gives 0.
-- ARGV: the member, the view, a count of groups, each one's name and value ('' for none), and then the write.
local read = {'RANK.GET', KEYS[1], ARGV[1], 'VIEW', ARGV[2], 'WITHGROUPS'}
local row = redis.call(unpack(read))
if not row then
  read[#read + 1] = 'WITHHIDDEN'
  row = redis.call(unpack(read))
end
if not row then return 0 end
local groups, write = {}, 4 + 2 * tonumber(ARGV[3])
for _, group in ipairs(row[4]) do groups[group[1]] = group[2] end
for i = 4, write - 1, 2 do
  if (groups[ARGV[i]] or '') ~= ARGV[i + 1] then return 0 end
end
return redis.call(unpack(ARGV, write))
