-- A branch that goes the other way one time in sixteen.
local function count(n)
  local often, seldom = 0, 0
  for i = 1, n do
    if i & 15 ~= 0 then
      often = often + 1
    else
      seldom = seldom + 1
    end
  end
  return often, seldom
end

print(count(1600000))
