-- `__eq` is defined after tables have been compared without it.
local class = {}
local things = { setmetatable({}, class), setmetatable({}, class) }
local function run()
  local total = 0
  for i = 1, 1000 do total = total + (things[1] == things[i % 2 + 1] and 1 or 0) end
  return total
end
print(run())
class["__" .. "eq"] = function() return true end
print(run())
