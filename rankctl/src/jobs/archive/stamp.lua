-- Gives the stamp of the view ARGV[1] of the board KEYS[1], or nil if it has no such view.
-- With ARGV[2], first drops the view if that is its stamp.
--
-- A snapshot's `to` is the instant it was taken, which no other snapshot shares. A period's is its
-- end, so the first row's position tells it from the same period of a board that was made anew.
local function find(views)
  for _, items in ipairs(views) do
    local view = {}
    for i = 1, #items, 2 do view[items[i]] = items[i + 1] end
    if view.name == ARGV[1] then return view end
  end
end

-- Asking by name is quick, but only the whole list tells an empty view from one that is gone.
local view = find(redis.pcall('RANK.VIEWS', KEYS[1], 'VIEW', ARGV[1]))
if not view or view.members == 0 then view = find(redis.call('RANK.VIEWS', KEYS[1])) end
if not view then return false end
local first = redis.call('RANK.TOP', KEYS[1], 1, 'VIEW', view.name, 'WITHPOSITION')[1]
local stamp = table.concat({view.state, view.to or '', view.members, view.total, first and first[4] or ''}, ' ')
if stamp ~= ARGV[2] then return stamp end
redis.call('RANK.DROP', KEYS[1], view.name)
return false
