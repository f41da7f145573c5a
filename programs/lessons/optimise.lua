-- A table that need not exist, a field that need not be read again, and a product that need not be one.
local function walk(n, settings)
  local total = 0
  for i = 1, n do
    local point = { x = i * 8, y = settings.step }
    total = total + point.x + point.y
  end
  return total
end

print(walk(1000000, { step = 5 }))
