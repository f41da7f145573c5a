-- Guards are failed on purpose.
-- options: --jit-stress=exits
local total = 0
for i = 1, 1000 do
  total = total + i
end
print(total)
