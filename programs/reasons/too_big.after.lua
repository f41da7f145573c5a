-- The rare part is a function of its own.
-- options: --jit-param inline_size=30
local function mix_small(x)
  x = (x * 31 + 7) % 65521 ~ x >> 1
  x = (x * 33 + 8) % 65521 ~ x >> 2
  x = (x * 35 + 9) % 65521 ~ x >> 3
  x = (x * 37 + 10) % 65521 ~ x >> 4
  x = (x * 39 + 11) % 65521 ~ x >> 5
  x = (x * 41 + 12) % 65521 ~ x >> 1
  return x
end
local function mix(x)
  if x > 3 then return x end
  return mix_small(x)
end
local total = 0
for i = 1, 1000 do
  total = total + mix(i)
end
print(total)
