-- A subclass gets a method of its own after the inherited one has become hot.
local Shape = {}
function Shape:sides() return 4 end
local Square = setmetatable({}, { __index = Shape })
local square = setmetatable({}, { __index = Square })
local function run()
  local total = 0
  for i = 1, 1000 do total = total + i * square:sides() end
  return total
end
print(run())
function Square:sides() return 4 end
print(run())
