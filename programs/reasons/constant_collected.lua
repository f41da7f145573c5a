-- The same code is loaded anew for each use.
local source = "local total = 0 for i = 1, 1000 do total = total + i % 7 end return total"
local total = 0
for i = 1, 300 do
  total = total + load(source)()
  if i % 100 == 0 then collectgarbage() end
end
print(total)
