-- One loop, and nothing that varies.
local function sum(n)
  local total = 0
  for i = 1, n do
    total = total + i * 3
  end
  return total
end

print(sum(100000))
