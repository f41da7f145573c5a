-- A condition goes both ways.
local total = 0
for i = 1, 1000 do
  if i % 3 == 0 then total = total + 1 end
end
print(total)
