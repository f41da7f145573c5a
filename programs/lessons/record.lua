-- Only the path that runs is recorded.
local function clamp(x)
  if x < 0 then return 0 end
  return x
end

local function sum(list)
  local total = 0
  for i = 1, #list do
    total = total + clamp(list[i])
  end
  return total
end

print(sum({ string.byte(string.rep("lua", 2000), 1, -1) }))
