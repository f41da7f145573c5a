-- One caller passes different functions.
local function sum(n, f)
  local total = 0
  for i = 1, n do total = total + f(i) end
  return total
end
local function double(x) return x * 2 end
local function square(x) return x * x end
local choices = { double, square }
local total = 0
for i = 1, 1000 do
  total = total + sum(i % 20, choices[i % 2 + 1])
end
print(total)
