-- Where `next` last stopped, in one table, says nothing of where the same key is in another.
local function count(t, disturb)
  local seen, key = 0, next(t)
  while key ~= nil and seen < 100 do
    seen = seen + 1
    disturb(key)
    key = next(t, key)
  end
  return seen
end
local list, record = {1, 2, 3, 4, 5, 6, 7, 8, 9}, {x = 1, y = 2}
local function stop_at(key)
  if math.type(key) and key >= 1 and key <= #list then next(list, key > 1 and key - 1 or nil) else next(record) end
end
local total = 0
for _ = 1, 100 do
  for _, t in ipairs{{[2] = 1, [0] = 1}, {[9] = 1, [5] = 1, x = 1}, {1, [7] = 1, y = 2, [0] = 3}, {y = 1, [8] = 2, x = 3}} do
    total = total + count(t, stop_at)
  end
end
print(total)
