-- `pairs` goes through items, and then through fields.
local mixed = { 1, 2, 3, 4, 5, x = 6, y = 7 }
local total = 0
for i = 1, 1000 do
  for _, value in pairs(mixed) do total = total + value end
end
print(total)
