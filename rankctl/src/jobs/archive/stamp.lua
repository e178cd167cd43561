-- Gives the stamp of the view ARGV[1] on each of the boards KEYS: a text that changes whenever the view does, or
-- nil where there is no such view. With one more argument for each key, first drops the view from all of them,
-- unless one has a stamp other than that argument. What is not there cannot be lost, and so is no obstacle.
--
-- A snapshot's `to` is the instant it was taken, which no other snapshot shares. A period's is its end, so the
-- first row's position tells it from the same period of a board that was made anew. `revision` rises with every
-- amendment. A period that was dropped is like one that has nothing, and its stamp begins with 'empty'.
local function stamp(key)
  local views = redis.pcall('RANK.VIEWS', key, 'VIEW', ARGV[1])
  if views.err then
    -- An error about the view is an answer; one about the key or the user is not.
    redis.call('RANK.VIEWS', key, 'VIEW', 'all')
  end
  if not views[1] then return false end
  local view = {revision = 0}
  for i = 1, #views[1], 2 do view[views[1][i]] = views[1][i + 1] end
  if view.state ~= 'frozen' then return false end
  if view.from and view.total == 0 and view.revision == 0 then view.state = 'empty' end
  local first = redis.call('RANK.TOP', key, 1, 'VIEW', view.name, 'WITHPOSITION')[1]
  local words = {view.state, view.revision, view.members, view.total, view.from or '', view.to, first and first[4]}
  return table.concat(words, ' ')
end

local stamps, drops = {}, #ARGV > 1
for i, key in ipairs(KEYS) do
  stamps[i] = stamp(key)
  drops = drops and (not stamps[i] or stamps[i]:find('^empty') or stamps[i] == ARGV[i + 1])
end
for i, key in ipairs(drops and KEYS or {}) do
  if stamps[i] == ARGV[i + 1] then redis.call('RANK.DROP', key, ARGV[1]) end
  stamps[i] = false
end
return stamps
