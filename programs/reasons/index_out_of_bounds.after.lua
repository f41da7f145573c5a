-- The array is filled as far as it is indexed.
math.randomseed(1)
local bonus, keys = {}, {}
for i = 1, 1000 do bonus[i] = i <= 500 and i or 0 end
for i = 1, 200000 do keys[i] = math.random(1000) end
local total = 0
for _ = 1, 40 do
  for i = 1, #keys do
    total = total + (bonus[keys[i]] or 0)
  end
end
print(total)
