-- A captured local is assigned after it has been taken for a constant.
local factor = 2
local function run()
  local total = 0
  for i = 1, 1000 do total = total + i * factor end
  return total
end
print(run())
factor = 3
print(run())
