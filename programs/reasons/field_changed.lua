-- A module keeps a setting beside its functions.
local Tax = { rate = 2 }
function Tax.on(price) return price * Tax.rate end
local function run()
  local total = 0
  for i = 1, 1000 do total = total + Tax.on(i) end
  return total
end
print(run())
Tax.rate = 3
print(run())
