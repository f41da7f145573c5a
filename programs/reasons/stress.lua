-- Traces are dropped on purpose.
-- options: --jit-stress=invalidate
local total = 0
for i = 1, 2000 do
  total = total + #tostring(i) + select("#", debug.getinfo(1, "l"))
end
print(total)
