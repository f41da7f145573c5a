-- They get it first.
local strict = { __index = function(_, name) error("no global " .. name) end }
setmetatable(_G, strict)
local function run()
  local total = 0
  for i = 1, 1000 do total = total + math.abs(i) end
  return total
end
print(run())
print(run())
