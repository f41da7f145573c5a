-- A hot function that is redefined. Try: offramp --jit-stats programs/examples/redefine.lua
-- Traces take the global `scale` for a constant and inline it, so the assignment on line 15 drops them.

function scale(x) return x * 2 end

local function total(n)
  local sum = 0
  for i = 1, n do
    sum = sum + scale(i)
  end
  return sum
end

print(total(1000000))
function scale(x) return x * 3 end
print(total(1000000))
