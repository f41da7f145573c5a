-- Cliff: six loop-carried variables that each switch at random between integer, float, string and false.
local seed, values = 9, {3, 0.5, "four", false, 7, 2.25}
local function pick() seed = seed * 16807 % 2147483647; return values[seed % 6 + 1] end
local function weight(v)
  if type(v) == "number" then return v end
  return v and #v or 1
end
local a, b, c, d, e, f, total = 1, 1, 1, 1, 1, 1, 0
for _ = 1, 3500000 do
  a, b, c, d, e, f = pick(), a, b, c, d, e
  total = total + weight(c) * weight(f)
end
print(string.format("%.4f", total))
