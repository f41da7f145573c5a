-- The tables are alike, and a field says which kind each is.
local records = {}
for i = 1, 1200 do records[i] = { kind = i % 12 + 1, size = i } end
local total = 0
for _ = 1, 5000 do
  for i = 1, #records do
    total = total + records[i].size
  end
end
print(total)
