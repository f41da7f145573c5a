-- A tiny function is called in a hot loop.
local function double(x) return x * 2 end
local total = 0
for i = 1, 1000 do
  total = total + double(i)
end
print(total)
