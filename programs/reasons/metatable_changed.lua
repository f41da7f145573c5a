-- The globals get a metatable after they have been used.
local strict = { __index = function(_, name) error("no global " .. name) end }
local function run()
  local total = 0
  for i = 1, 1000 do total = total + math.abs(i) end
  return total
end
print(run())
setmetatable(_G, strict)
print(run())
