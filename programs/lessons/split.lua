-- One loop, shared by two callers that each always pass the same function.
local function fold(n, step)
  local value = 0
  for i = 1, n do
    value = step(value, i)
  end
  return value
end

local function add(a, b) return a + b end
local function mix(a, b) return a ~ b end

local total = 0
for _ = 1, 2000 do
  total = total + fold(100, add)
  total = total + fold(100, mix)
end
print(total)
