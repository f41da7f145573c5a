-- The function to use is an argument.
function double(x) return x * 2 end
local function run(scale)
  local total = 0
  for i = 1, 1000 do total = total + scale(i) end
  return total
end
print(run(double))
function triple(x) return x * 3 end
print(run(triple))
