-- Half of the lookups fall beyond the end of the array.
math.randomseed(1)
local bonus, keys = {}, {}
for i = 1, 500 do bonus[i] = i end
for i = 1, 200000 do keys[i] = math.random(1000) end
local total = 0
for _ = 1, 40 do
  for i = 1, #keys do
    total = total + (bonus[keys[i]] or 0)
  end
end
print(total)
