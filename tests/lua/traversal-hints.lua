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

-- A table whose keys move to slots, because it turns out to be a class or a module, is still visited whole.
do
  local function visit(size, use)
    local module, count = {}, 0
    for i = 1, size do module["k" .. i] = function() return i end end
    for _ in pairs(module) do
      use(module)
      count = count + 1
    end
    return count
  end
  for _, size in ipairs { 10, 500, 5000 } do
    print(visit(size, function(module) setmetatable({}, module) end),
      visit(size, function(module) setmetatable({}, { __index = module }) end))
  end
  local module, count = {}, 0
  for i = 1, 500 do module["k" .. i] = function() return 1 end end
  for _ in pairs(module) do
    for _ = 1, 100 do count = count + module.k1() end
  end
  print(count)
end
