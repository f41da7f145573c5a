-- One line reads a field of a dozen kinds of table.
local kinds, records = {}, {}
for i = 1, 12 do kinds[i] = load("return function(size) return { field" .. i .. " = true, size = size } end")() end
for i = 1, 1200 do records[i] = kinds[i % 12 + 1](i) end
local total = 0
for _ = 1, 5000 do
  for i = 1, #records do
    total = total + records[i].size
  end
end
print(total)
