-- The value is an argument.
local function run(factor)
  local total = 0
  for i = 1, 1000 do total = total + i * factor end
  return total
end
print(run(2))
print(run(3))
