-- Eight values that are all alive all the time.
local function mix(n)
  local a, b, c, d, e, f, g, h = 1, 2, 3, 4, 5, 6, 7, 8
  for i = 1, n do
    a, b, c, d = a + e, b ~ f, c + g, d ~ h
    e, f, g, h = e ~ b, f + c, g ~ d, h + i
  end
  return a ~ b ~ c ~ d ~ e ~ f ~ g ~ h
end

print(mix(100000))
