-- A global that is constant until line 12.
scale = 5
local function sum(n)
  local total = 0
  for i = 1, n do
    total = total + i * scale
  end
  return total
end

print(sum(100000))
scale = 7
print(sum(100000))
