-- A loop ends.
local total = 0
for i = 1, 1000 do
  total = total + i
end
print(total)
