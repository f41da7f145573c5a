-- It is loaded once.
local source = "local total = 0 for i = 1, 1000 do total = total + i % 7 end return total"
local sum, total = load(source), 0
for i = 1, 300 do
  total = total + sum()
  if i % 100 == 0 then collectgarbage() end
end
print(total)
