-- A guard that fails three times, too seldom to be compiled.
local function count(n)
  local plain, rare = 0, 0
  for i = 1, n do
    plain = plain + 1
    if i & 32767 == 0 then
      rare = rare + plain
    end
  end
  return plain, rare
end

print(count(100000))
