-- The hook is gone.
local total = 0
for i = 1, 500000 do
  total = total + i
end
print(total)
