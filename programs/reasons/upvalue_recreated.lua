-- A function that makes a closure runs for the second time.
local function multiples(factor)
  return function()
    local total = 0
    for i = 1, 1000 do total = total + i * factor end
    return total
  end
end
print(multiples(2)())
print(multiples(3)())
