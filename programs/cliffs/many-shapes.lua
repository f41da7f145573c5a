-- Cliff: the same three fields are read from records with hundreds of layouts, which also gain and lose fields.
local seed, records = 4, {}
local function rnd(n) seed = seed * 16807 % 2147483647; return seed % n + 1 end
for i = 1, 3000 do
  local keys, record = {"id", "price", "count", "note", "owner", "colour"}, {}
  while #keys > 0 do
    local key = table.remove(keys, rnd(#keys))
    if key == "price" or key == "count" or rnd(3) > 1 then record[key] = rnd(50) end
  end
  records[i] = record
end
local total = 0
for round = 1, 3000 do
  for i = 1, #records do
    local record = records[i]
    total = total + record.price * record.count + (record.note or 0)
    if (i + round) % 16 == 0 then record.note = not record.note and round or nil end
  end
end
print(string.format("%d", total))
