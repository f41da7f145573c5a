-- It always returns two.
-- options: --jit-param inlining=off
local function divide(a, b)
  if a % b == 0 then return a // b, nil end
  return a // b, a % b
end
local total = 0
for i = 1, 1000 do
  local quotient, rest = divide(i, 3)
  total = total + quotient + (rest or 0)
end
print(total)
