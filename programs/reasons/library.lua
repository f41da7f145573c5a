-- A hot loop calls `pcall`.
local total = 0
for i = 1, 1000 do
  if pcall(math.abs, i) then total = total + 1 end
end
print(total)
