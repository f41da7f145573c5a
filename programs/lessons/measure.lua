-- Two functions that do the same work, one 7 times and the other 3 times as often.
local function churn(x)
  x = x * 1103515245 + 12345
  x = (x ~ (x >> 13)) * 1103515245
  return x ~ (x >> 17)
end

local function larger(x)
  for _ = 1, 70000000 do x = churn(x) end
  return x
end

local function smaller(x)
  for _ = 1, 30000000 do x = churn(x) end
  return x
end

print(smaller(larger(1)))
