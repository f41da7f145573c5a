-- The setting has a table of its own.
local Tax, settings = {}, { rate = 2 }
function Tax.on(price) return price * settings.rate end
local function run()
  local total = 0
  for i = 1, 1000 do total = total + Tax.on(i) end
  return total
end
print(run())
settings.rate = 3
print(run())
