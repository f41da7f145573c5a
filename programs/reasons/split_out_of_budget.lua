-- Two callers pass different functions, and there is no budget for copies.
-- options: --jit-param split_growth=0
-- after: --jit-param split_growth=50
local function sum(n, f)
  local total = 0
  for i = 1, n do total = total + f(i) end
  return total
end
local function double(x) return x * 2 end
local function square(x) return x * x end
local total = 0
for i = 1, 1000 do
  total = total + sum(i % 20, double)
  total = total + sum(i % 20, square)
end
print(total)
