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
  local mixed, steps = { [100] = true }, 0
  for i = 1, 10 do mixed["k" .. i] = i end
  for key in pairs(mixed) do
    steps = steps + 1
    if key == 100 then mixed[key] = nil end
    setmetatable({}, mixed)
  end
  print(steps)
  local module, count = {}, 0
  for i = 1, 500 do module["k" .. i] = function() return 1 end end
  for _ in pairs(module) do
    for _ = 1, 100 do count = count + module.k1() end
  end
  print(count)
end

-- Backtracking takes an item out and puts it back.
do
  local function orders(set)
    if next(set) == nil then return 1 end
    local count = 0
    for key, value in pairs(set) do
      set[key] = nil
      count = count + orders(set)
      set[key] = value
    end
    return count
  end
  for size = 3, 7 do
    local set = {}
    for i = 1, size do set[i] = true end
    print(orders(set), #set)
  end
end

-- The interpreter and traces take turns in one traversal.
do
  local function count(list)
    local steps = 0
    for key, _, nothing in pairs(list) do
      if key % 100 == 0 then assert(nothing == nil) end
      steps = steps + 1
    end
    return steps
  end
  local list = { 1, 2 }
  for _ = 1, 200 do count(list) end
  for i = 1, 1000 do list[i] = i end
  local steps, inner = 0, 0
  for _ in pairs(list) do
    steps = steps + 1
    if steps == 500 then debug.sethook(function() end, "l") elseif steps == 600 then debug.sethook() end
    for _ = 1, 10 do inner = inner + 1 end
  end
  print(count(list), steps)
end
