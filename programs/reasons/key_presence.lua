-- A set is given keys that it has, and keys that it lacks.
local seen = setmetatable({}, { __index = function() return 0 end })
local total = 0
for i = 1, 5000 do
  local key = "key" .. i * i % 701
  seen[key] = seen[key] + 1
  total = total + seen[key]
end
print(total)
