-- A global function is redefined after it has become hot.
function scale(x) return x * 2 end
local function run()
  local total = 0
  for i = 1, 1000 do total = total + scale(i) end
  return total
end
print(run())
function scale(x) return x * 3 end
print(run())
