-- A function with a loop is called directly, and as a metamethod.
local function sum(_, n)
  local result = 0
  for i = 1, n do result = result + i end
  return result
end
local sums = setmetatable({}, { __index = sum })
local total = 0
for i = 1, 1000 do
  total = total + sum(nil, 10) + sums[i % 10 + 10]
end
print(total)
